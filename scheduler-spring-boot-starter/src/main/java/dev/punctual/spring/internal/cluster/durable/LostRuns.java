package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Ends the run of a node that has gone. */
final class LostRuns {

  private LostRuns() {}

  /**
   * Ends the run in progress. How long it went on is not known.
   *
   * @param stored the outcome that the run has committed with its work, which then stays as it is
   */
  static void end(Edit edit, String node, @Nullable Outcome stored) {
    Outcome committed = edit.hasVoidedEnd() ? null : stored;
    JobState.Entry lost = requireNonNull(edit.state.running());
    Attempt attempt = lost.attempt();
    String message =
        "Node " + node + " lost its lease and recorded no end. It died, or was frozen or cut off";
    EndedRun run =
        new EndedRun(
            attempt.slot(),
            lost.time(),
            node,
            attempt.number(),
            attempt.onRequest(),
            edit.state.requests().userOf(attempt),
            Outcome.FAILURE,
            Duration.ZERO,
            Duration.ZERO,
            new PastRun.Failure(EndedRun.NODE_LOST, message, null),
            null);
    if (committed == Outcome.SUCCESS) {
      edit.end(Result.SUCCEEDED, run.asSuccess(), edit.now());
    } else if (committed != null) {
      edit.end(Result.FAILED_FOR_GOOD, run, edit.now());
    } else {
      // A run that has got further is not what keeps killing its node, and so that loss is not
      // counted.
      edit.end(
          edit.hasMovedCheckpoint.getAsBoolean() ? Result.STOPPED : Result.NODE_LOST,
          run,
          edit.now());
    }
    if (committed != null) {
      edit.ended.clear();
    }
  }
}
