package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** May refuse the runs of one job, or make them wait. A run that waits holds no thread. */
public interface Gate {
  /**
   * Asks whether a run may start. Once the run is {@linkplain Applicant#unwanted unwanted}, the
   * answer must come within a bounded time.
   */
  CompletionStage<Verdict> ask(Applicant run);

  /** Tells whether a wait here is for other runs, and so no sign of trouble. */
  default boolean isQueue() {
    return false;
  }

  /** Returns why this gate cannot reach its store, or null if it can. */
  default @Nullable String storeError() {
    return null;
  }

  /** Says what a run that is waiting here waits for, as in "its lock store". */
  @Override
  String toString();

  /**
   * A run that asks to start.
   *
   * @param job the name of its job
   * @param settings the job's
   * @param run its slot, as the job's method will see it
   * @param time the scheduler's clocks
   * @param unwanted completes if the run is paused, cancelled or too late while it waits
   * @param context runs a call on the calling thread, inside the scheduler's task decorator
   */
  record Applicant(
      JobName job,
      JobSettings settings,
      JobRun run,
      Step.Plan plan,
      Timebase time,
      CompletableFuture<?> unwanted,
      Executor context) {}

  /** A gate's answer. */
  sealed interface Verdict {}

  /** The run is skipped. */
  record Refusal(SkipReason reason) implements Verdict {}

  /** The run does not start now. It has not used its slot, and its job decides anew about that. */
  record Withdrawal() implements Verdict {}

  /** The run may go on. It is released or given back, once, and closes when that completes. */
  non-sealed interface Pass extends Verdict {
    /** Tells whether the run may still start. It is asked under a monitor, and must not wait. */
    default boolean isValid() {
      return true;
    }

    /** The work starts, so long after the last gate was passed. */
    default void started(long waitedForThreadNanos) {}

    /**
     * Returns what ties the run's transactions to its record, if this gate keeps one in a database.
     */
    default @Nullable RunFence fence() {
      return null;
    }

    /** Makes what was granted known to a thread that does the work. */
    default JobRun.Scope enter() {
      return () -> {};
    }

    /** The work has ended, and its store is about to record that in a database. */
    default void workEnded() {}

    /** The work has ended, and its end is stored. */
    default CompletionStage<?> release() {
      return giveBack();
    }

    /** The run never started, so its slot is free for others. */
    CompletionStage<?> giveBack();
  }
}
