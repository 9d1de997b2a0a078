package dev.punctual.spring.internal.store;

import dev.punctual.spring.jobs.Outcome;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What a job's status says of its past runs.
 *
 * @param lastSuccess when the last successful run ended
 */
public record RunSummary(
    @Nullable EndedRun lastRun,
    @Nullable EndedRun lastFailure,
    @Nullable Instant lastSuccess,
    long failuresInARow) {
  public static final RunSummary NONE = new RunSummary(null, null, null, 0);

  /** Adds a run. One that was stopped is neither a success nor a failure. */
  public RunSummary after(EndedRun run) {
    if (run.outcome() == Outcome.SUCCESS) {
      return new RunSummary(run, lastFailure, run.start().plus(run.duration()), 0);
    }
    return run.isFailure()
        ? new RunSummary(run, run, lastSuccess, failuresInARow + 1)
        : new RunSummary(run, lastFailure, lastSuccess, failuresInARow);
  }
}
