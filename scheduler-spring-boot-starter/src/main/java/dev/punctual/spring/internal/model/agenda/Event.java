package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.Timetable;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Something that happens to a job. One that does not fit the state changes nothing. */
public sealed interface Event {
  Event PAUSE = Plain.PAUSE;
  Event RESUME = Plain.RESUME;
  Event REQUEST = new Request(null);
  Event WITHDRAW = Plain.WITHDRAW;
  Event STOP = Plain.STOP;

  Event SETTLE = Plain.SETTLE;
  Event GIVE_BACK = Plain.GIVE_BACK;
  Event DROP = Plain.DROP;
  Event ABANDON = Plain.ABANDON;
  Event SWITCH_ON = Plain.SWITCH_ON;

  /** The events that need no more than their name. */
  enum Plain implements Event {
    PAUSE,
    RESUME,

    /** What was asked for and has not started is no longer wanted. */
    WITHDRAW,
    /** The attempt in progress, those that wait and what was asked for are no longer wanted. */
    STOP,

    /** Time has passed, so slots may have been lost with no run to show for it. */
    SETTLE,
    /** The attempt that was taken will not start after all. */
    GIVE_BACK,
    /**
     * The attempt that was taken is no longer owed, since its one-off was moved before it started.
     */
    DROP,
    /** The job was switched off on every node, and no longer is. */
    SWITCH_ON,
    /** The schedule is cancelled, and nobody else knows of its state. */
    ABANDON
  }

  /** Somebody has seen the gaps in some spans, and they need no run. */
  record Dismiss(List<Span> spans) implements Event {}

  /** Somebody asks for past slots to be run, whether they have succeeded or not. */
  record Rerun(Asker asker) implements Event {
    public Rerun(List<Instant> slots) {
      this(new Asker(Asker.Wish.REPAIR, null, slots));
    }
  }

  /** Somebody asks for an extra run. */
  record Request(@Nullable String user) implements Event {}

  /**
   * A slot of this schedule may have succeeded in a rerun that another of the same job has made.
   */
  record Repaired(Instant slot) implements Event {}

  /**
   * The job's family is paused, or is not.
   *
   * @param revision rises with each change of the family
   * @param resumedAt when its latest pause has ended, for a job that may learn of that much later.
   *     The slots up to then were paused, even if the job never learnt of the pause.
   */
  record PauseFamily(boolean paused, long revision, @Nullable Instant resumedAt) implements Event {
    /** Tells whether this changes more of a state than the revision that it has followed. */
    public boolean concerns(JobState state) {
      Instant slot = state.nextSlot();
      return revision > state.pause().familyRevision()
          && (paused != state.pause().withFamily()
              || (resumedAt != null
                  && slot != null
                  && !slot.isAfter(resumedAt)
                  && state.since().isBefore(resumedAt)
                  && !state.schedule().isOneTime()));
    }
  }

  /** The job has run under another name for a while, and goes on from where that has got to. */
  record Merge(JobState other) implements Event {}

  /** A member that was removed is put again. Only a run in progress and its family's pause stay. */
  record StartAfresh(Timetable schedule) implements Event {}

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
