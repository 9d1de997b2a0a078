package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.Timetable;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What is to be done next, and from when. */
public sealed interface Step {
  Instant due();

  /** Nothing runs, but the state must be brought up to date with {@link Event#SETTLE}. */
  record Settle(Instant due) implements Step {}

  /**
   * An attempt is to be made.
   *
   * @param due its time, jitter included
   * @param missed the slots that are passed over on the way to it
   * @param lastChance after when it is too late to start; null if it never is
   * @param schedule the schedule under which it was planned
   * @param wasTakenBefore whether a node has had this first attempt, and has given it back
   */
  record Plan(
      Attempt attempt,
      Cause cause,
      Instant due,
      Timetable.@Nullable Stretch missed,
      @Nullable Instant lastChance,
      Timetable schedule,
      boolean wasTakenBefore)
      implements Step {
    /** Plans an attempt that passes over no slot. */
    Plan(
        Attempt attempt,
        Cause cause,
        Instant due,
        @Nullable Instant lastChance,
        Timetable schedule) {
      this(attempt, cause, due, null, lastChance, schedule, false);
    }
  }
}
