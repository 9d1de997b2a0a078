package dev.punctual.spring.internal.model.agenda;

/**
 * A job is paused by itself, with its family, or both. Each is resumed apart from the other.
 *
 * @param familyRevision which change of the family it has followed last. A node that knows only of
 *     an earlier one cannot undo that.
 */
public record Pause(boolean own, boolean withFamily, long familyRevision) {
  public static final Pause NONE = new Pause(false, false, 0);

  boolean holds() {
    return own || withFamily;
  }

  public Pause withOwn(boolean paused) {
    return new Pause(paused, withFamily, familyRevision);
  }

  public Pause following(Event.PauseFamily change) {
    return change.revision() > familyRevision
        ? new Pause(own, change.paused(), change.revision())
        : this;
  }
}
