package dev.punctual.spring;

import dev.punctual.spring.jobs.JobNames;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.util.function.Supplier;

/**
 * Is told what the tasks of one scheduler do. Calls come on the tasks' threads; they must be quick
 * and must not throw. Tasks that are no jobs are reported as {@link JobNames#UNNAMED}, and never
 * added.
 */
public interface JobObserver {
  /** A job has been scheduled. */
  void added(String job, Supplier<JobStatus> status);

  /** A job has been cancelled. A run that was in progress may still be reported. */
  void removed(String job);

  /** A run that was due starts. A run on request has no due time and is not reported here. */
  void started(String job, long latenessNanos);

  /** A run has ended. */
  void finished(String job, Outcome outcome, long durationNanos);

  /** Runs that were due did not take place. */
  void skipped(String job, SkipReason reason, long runs);

  /** The scheduler has been shut down. */
  void closed();
}
