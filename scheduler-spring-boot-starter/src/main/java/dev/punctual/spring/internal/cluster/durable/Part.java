package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.timetable.Timetable;
import org.jspecify.annotations.Nullable;

/** What this node does for a job or a family. */
enum Part {
  /** It runs it. */
  WORKER,
  /** It only shows it, and passes on what people ask of it. */
  FOLLOWER,
  /** It only shows the job, and wishes it to be off. No slot is owed once all nodes wish that. */
  SWITCHED_OFF;

  /**
   * Tells whether this node has a move to make in a {@link ScheduleDispute}.
   *
   * @param own its schedule, or null if it has the job disabled
   */
  boolean disputes(JobRow row, @Nullable Timetable own) {
    return switch (this) {
      case WORKER ->
          !row.challenge().equals(JobRow.Challenge.NONE)
              || !requireNonNull(own).isSameAs(row.state().configured());
      case FOLLOWER -> false;
      case SWITCHED_OFF -> !row.challenge().switchedOff();
    };
  }
}
