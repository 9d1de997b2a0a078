package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.support.ThisNode;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A run that has ended. It refers to nothing of the application's, so it may be kept.
 *
 * @param node null for this process, whose name is then found only if it is asked for
 */
public record EndedRun(
    Instant slot,
    Instant start,
    @Nullable String node,
    int attempt,
    boolean onRequest,
    @Nullable String requestedBy,
    Outcome outcome,
    Duration duration,
    Duration lateness,
    PastRun.@Nullable Failure error,
    @Nullable String traceId)
    implements PastRun {
  /** Stands where the history has the class of an exception. */
  public static final String NODE_LOST = "NodeLost";

  @Override
  public boolean wasLost() {
    return error != null && error.type().equals(NODE_LOST);
  }

  @Override
  public String node() {
    return node != null ? node : ThisNode.name();
  }

  /** Tells whether it failed or timed out. */
  public boolean isFailure() {
    return outcome == Outcome.FAILURE || outcome == Outcome.TIMEOUT;
  }

  /** Returns the same run as one that has succeeded, whatever was thrown afterwards. */
  public EndedRun asSuccess() {
    return endingAs(Outcome.SUCCESS, null);
  }

  public EndedRun withoutStackTrace() {
    return error == null || error.stackTrace() == null
        ? this
        : endingAs(outcome, new PastRun.Failure(error.type(), error.message(), null));
  }

  private EndedRun endingAs(Outcome how, PastRun.@Nullable Failure failure) {
    return new EndedRun(
        slot,
        start,
        node,
        attempt,
        onRequest,
        requestedBy,
        how,
        duration,
        lateness,
        failure,
        traceId);
  }
}
