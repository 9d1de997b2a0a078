package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.timetable.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The schedule that this node was configured with, and how it gets into the row. */
final class OwnSchedule {
  /** Many polls long, so that any node that has the stored schedule will have answered. */
  static final Duration DISPUTE = Duration.ofSeconds(30);

  /** As it is stored, and so without its initial delay. */
  final Timetable timetable;

  private final Instant since;
  private final @Nullable Instant firstSlot;

  OwnSchedule(Timetable configured, Instant since) {
    Instant first = configured.first(since);
    this.timetable = Schedules.asStored(configured);
    this.since = since;
    this.firstSlot = first == null ? null : first.truncatedTo(ChronoUnit.MILLIS);
  }

  /** Returns the row of a job that is new, or whose row was deleted. Neither makes up anything. */
  JobRow newRow(boolean isNew, Instant now) {
    Instant first = isNew ? firstSlot : timetable.after(now.truncatedTo(ChronoUnit.MILLIS));
    return new JobRow(
        now.toEpochMilli(), JobState.startingAt(timetable, first), null, null, 0, 0, 0, null);
  }

  /** A node that starts brings its schedule with it. */
  boolean register(Edit edit) {
    return !edit.state.configured().isSameAs(timetable) && configure(edit, firstSlot, since);
  }

  /**
   * A node that has lost its schedule to a newer one follows that, but asks whether any node still
   * has it. If none answers, as after a deploy that was called off, its own comes back.
   *
   * @param poll the longest time between two polls of a node
   * @param couldAnswer whether the store has been there for all of that time
   */
  boolean settleDispute(Edit edit, Instant now, Duration poll, BooleanSupplier couldAnswer) {
    if (edit.state.configured().isSameAs(timetable)) {
      edit.disputedAt = null;
      return edit.before.disputedAt() != null;
    }
    if (edit.disputedAt == null) {
      edit.disputedAt = now.truncatedTo(ChronoUnit.MILLIS);
      return true;
    }
    return now.isAfter(edit.disputedAt.plus(DISPUTE).plus(poll.multipliedBy(2)))
        && couldAnswer.getAsBoolean()
        && configure(edit, timetable.after(now.truncatedTo(ChronoUnit.MILLIS)), now);
  }

  private boolean configure(Edit edit, @Nullable Instant first, Instant now) {
    edit.disputedAt = null;
    return edit.apply(new Event.Configure(timetable, first), now);
  }
}
