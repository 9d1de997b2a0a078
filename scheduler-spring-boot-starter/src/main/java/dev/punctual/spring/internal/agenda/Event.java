package dev.punctual.spring.internal.agenda;

import dev.punctual.spring.internal.timetable.Timetable;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Something that happens to a job. One that does not fit the state changes nothing. */
public sealed interface Event {
  Event PAUSE = Plain.PAUSE;
  Event RESUME = Plain.RESUME;
  Event REQUEST = Plain.REQUEST;
  Event SETTLE = Plain.SETTLE;
  Event GIVE_BACK = Plain.GIVE_BACK;
  Event ABANDON = Plain.ABANDON;
  Event SWITCH_ON = Plain.SWITCH_ON;

  /** The events that need no more than their name. */
  enum Plain implements Event {
    PAUSE,
    RESUME,
    /** Somebody asks for a run. */
    REQUEST,
    /** Time has passed, so slots may have been lost with no run to show for it. */
    SETTLE,
    /** The attempt that was taken will not start after all. */
    GIVE_BACK,
    /** The job was switched off on every node, and no longer is. */
    SWITCH_ON,
    /** The schedule is cancelled, and nobody else knows of its state. */
    ABANDON
  }

  /** A node takes a planned attempt. */
  record Take(Step.Plan plan) implements Event {}

  /** The attempt in progress has ended. */
  record End(Result result) implements Event {}

  /** An attempt that ended as {@link Result#CONTINUES} has really ended. */
  record LateEnd(Attempt attempt, Result result) implements Event {}

  /** A run of another schedule of the same method, which started at a time, has just ended. */
  record OtherRunEnded(Instant start) implements Event {}

  /**
   * The schedule is changed at run time.
   *
   * @param schedule null for the configured one
   */
  record Reschedule(@Nullable Timetable schedule) implements Event {}

  /** The configured schedule is another now, which also undoes a change at run time. */
  record Configure(Timetable schedule, @Nullable Instant firstSlot) implements Event {}

  /** The clock was set by so much. What counts elapsed time is moved along with it. */
  record ClockStep(long nanos) implements Event {}
}
