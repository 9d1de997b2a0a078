package dev.punctual.spring.runner;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.timetable.Timebase;
import dev.punctual.spring.timetable.Timetable;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** May refuse the runs of one job, or make them wait. A run that waits holds no thread. */
public interface Gate {
  /** Asks whether a run may start. The answer must come within a bounded time. */
  CompletionStage<Verdict> ask(Applicant run);

  /** Says what a run that is waiting here waits for, as in "its lock store". */
  @Override
  String toString();

  /** Gives a job its gate, if its settings call for one. */
  interface Factory {
    /**
     * Returns null if the job needs no such gate.
     *
     * @param storedName what the job is called outside this process, which no release may change
     */
    @Nullable Gate gateFor(String job, String storedName, JobSettings settings);
  }

  /**
   * A run that asks to start.
   *
   * @param run its slot
   * @param timetable the schedule that the slot belongs to
   * @param sinceSlot how long ago the slot was
   * @param time the scheduler's clocks. Virtual time does not wait for another thread, so there a
   *     gate that depends on one must have its answer before it returns.
   */
  record Applicant(JobRun run, Timetable timetable, Duration sinceSlot, Timebase time) {}

  /** A gate's answer. */
  sealed interface Verdict {}

  /** The run is skipped. */
  record Refusal(SkipReason reason) implements Verdict {}

  /** The run may go on. It calls one of these methods, once, and closes when that completes. */
  non-sealed interface Pass extends Verdict {
    /** The run's work has ended. */
    CompletionStage<?> release();

    /** The run never started, so its slot is free for others. */
    CompletionStage<?> giveBack();
  }
}
