package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.run.store.SeriesStore;
import java.util.function.Consumer;

/** Works out what a failure of one run leads to, and says that in the log. */
final class RunFailures {
  private final Series series;
  private final Attempt attempt;
  private final Work work;

  RunFailures(Series series, Attempt attempt, Work work) {
    this.series = series;
    this.attempt = attempt;
    this.work = work;
  }

  /** A run that has timed out is retried for that, whatever it throws afterwards. */
  Result resultOf(Throwable error) {
    return series.job.settings.isWorthRetry(
            work.hasTimedOut() ? requireNonNull(work.stopCause()) : error)
        ? Result.FAILED
        : Result.FAILED_FOR_GOOD;
  }

  boolean wouldBeRetried(Throwable failure) {
    SeriesStore store = series.store;
    JobState state = store.state();
    return state == null
        || !store
            .agenda()
            .wouldBeLast(state, resultOf(failure), store.now(series.context.time.nowNanos()));
  }

  /** Tells whether a job that can have further attempts has none after this failure. */
  boolean isLastOfSeveral(Throwable failure) {
    return canHaveSeveralAttempts() && !wouldBeRetried(failure);
  }

  private boolean canHaveSeveralAttempts() {
    return attempt.number() > 1 || series.job.settings.retryCount() > 0;
  }

  /**
   * Logs what the call of the task has thrown. As in Spring, an error handler gets that in place of
   * the log.
   */
  void logThrownByCall(Throwable failure) {
    work.logInContext(() -> log(failure, event -> series.reportFailure(failure, event)));
  }

  /** Logs a failure that the call of the task has not thrown, such as that of a detached part. */
  void log(Throwable failure) {
    work.logInContext(
        () -> log(failure, event -> FailureLog.error(series.subject(), event, failure)));
  }

  private void log(Throwable failure, Consumer<String> ordinary) {
    if (work.method.hasCommittedSuccess()) {
      FailureLog.error(
          series.subject(), "has committed its work and its success, but then failed", failure);
    } else if (work.stopCause() == null) {
      ordinary.accept(describe(failure));
    } else if (!work.saysOnlyThatItWasStopped(failure)) {
      FailureLog.error(
          series.subject(),
          work.hasTimedOut() ? "failed after its timeout" : "failed after it was stopped",
          failure);
    }
  }

  private String describe(Throwable failure) {
    return canHaveSeveralAttempts()
        ? "failed in attempt "
            + attempt.number()
            + " at its run of "
            + work.identity.slot()
            + (wouldBeRetried(failure) ? "" : ", which was the last")
        : "failed";
  }
}
