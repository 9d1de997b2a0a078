package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.jobs.Outcome;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What a job's status says of its past runs.
 *
 * @param lastSuccess when the last successful run ended
 * @param lastSuccessfulSlot the latest slot of any successful run
 * @param isOutdated whether another node has had a slot since the last run, of whose end this one
 *     knows nothing
 */
public record RunSummary(
    @Nullable EndedRun lastRun,
    @Nullable EndedRun lastFailure,
    @Nullable Instant lastSuccess,
    @Nullable Instant lastSuccessfulSlot,
    long failuresInARow,
    boolean isOutdated) {
  public static final RunSummary NONE = new RunSummary(null, null, null, null, 0, false);

  /** Adds a run. One that was stopped is neither a success nor a failure. */
  public RunSummary after(EndedRun run) {
    if (run.outcome() == Outcome.SUCCESS) {
      Instant end = run.start().plus(run.duration());
      // A slot that has not come yet is one that a clock which was ahead has left.
      boolean staysLatest =
          lastSuccessfulSlot != null
              && lastSuccessfulSlot.isAfter(run.slot())
              && !lastSuccessfulSlot.isAfter(end);
      return new RunSummary(
          run, lastFailure, end, staysLatest ? lastSuccessfulSlot : run.slot(), 0, false);
    }
    return run.isFailure()
        ? new RunSummary(run, run, lastSuccess, lastSuccessfulSlot, failuresInARow + 1, false)
        : new RunSummary(
            run, lastFailure, lastSuccess, lastSuccessfulSlot, failuresInARow, isOutdated);
  }

  RunSummary outdated() {
    return new RunSummary(
        lastRun, lastFailure, lastSuccess, lastSuccessfulSlot, failuresInARow, true);
  }
}
