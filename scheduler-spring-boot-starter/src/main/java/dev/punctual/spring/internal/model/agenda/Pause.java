package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A job is paused by itself, with its family, or both. Each is resumed apart from the other.
 *
 * @param familyRevision which change of the family it has followed last. A node that knows only of
 *     an earlier one cannot undo that.
 * @param resumedAt when a durable family's own pause has ended. No other job has this.
 */
public record Pause(
    boolean own, boolean withFamily, long familyRevision, @Nullable Instant resumedAt) {
  public static final Pause NONE = new Pause(false, false, 0, null);

  boolean holds() {
    return own || withFamily;
  }

  public Pause withOwn(boolean paused) {
    return new Pause(paused, withFamily, familyRevision, resumedAt);
  }

  public Pause withResumeAt(@Nullable Instant time) {
    return new Pause(own, withFamily, familyRevision, time);
  }

  public Pause following(Event.PauseFamily change) {
    return change.revision() > familyRevision
        ? new Pause(own, change.paused(), change.revision(), resumedAt)
        : this;
  }
}
