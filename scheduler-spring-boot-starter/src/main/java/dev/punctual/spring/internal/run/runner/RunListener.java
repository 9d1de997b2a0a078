package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.util.function.Supplier;

/**
 * Is told what the tasks of one scheduler do. Calls come on the tasks' threads, and must be quick.
 * Tasks that are no jobs are reported as {@link JobNames#UNNAMED}, and never added.
 */
public interface RunListener {
  /** A job has been scheduled, or the first member of a family, which is reported as one job. */
  default void added(String job, boolean isDurable, Supplier<JobTotals> totals) {}

  /** A job has been cancelled, and its last run has ended. */
  default void removed(String job) {}

  /** A run that was due starts. A run on request has no due time and is not reported here. */
  default void started(String job, long latenessNanos) {}

  /**
   * The work of a run has ended.
   *
   * @param repeats whether it was a further attempt at its slot
   */
  default void ended(String job, Outcome outcome, long durationNanos, boolean repeats) {}

  /** Runs that were due did not take place. */
  default void skipped(String job, SkipReason reason, long runs) {}

  /** The end of a job's run has been stored. Here a member of a family has its own name. */
  default void recorded(String job, PastRun run) {}

  /**
   * Slots have gone into a gap, and that has been stored. A member of a family has its own name.
   */
  default void lost(String job, Gap gap) {}

  /** The scheduler has been shut down. */
  default void closed() {}
}
