package dev.punctual.spring.cluster;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.runner.RunReport;
import dev.punctual.spring.settings.JobSettings;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Takes the run lock for one run. If a node is still running the job, the run gives its claim back,
 * and that node may end in time to take the run itself.
 */
final class Locking extends AskingForLock {
  private final AtomicReference<@Nullable HeldLock> running = new AtomicReference<>();

  Locking(Gate.Applicant run, JobLocks locks, JobSettings settings, Locks store, Executor context) {
    super(run, locks, settings, store, context);
  }

  @Override
  Gate.@Nullable Verdict take() {
    return hold(running, () -> locks.takeRunLock(context)) ? this : null;
  }

  /**
   * A run on request follows the run in progress. Any other waits only for a lock that may be this
   * node's own, which is about to be released or lapses within a lease.
   */
  @Override
  boolean isWorthWaitingFor() {
    return isInDoubt() || locks.isReleasing() || isRequest();
  }

  @Override
  boolean waitsWithoutLimit() {
    return isRequest();
  }

  private boolean isRequest() {
    return run.run().onRequest() && run.run().attempt() == 1;
  }

  @Override
  public boolean isValid() {
    return isHeld(running);
  }

  @Override
  public JobRun.Scope enter() {
    return HeldLock.announce();
  }

  @Override
  public CompletableFuture<Void> giveBack() {
    return release(running);
  }

  @Override
  public CompletionStage<?> release(@Nullable RunReport report) {
    return claimDelay().exceptionally(failure -> null).thenCompose(claimed -> giveBack());
  }

  /** A run that outlasted its claim takes a new one, or another node would start with no delay. */
  private CompletableFuture<Void> claimDelay() {
    if (run.run().onRequest() || !run.timetable().isFixedDelay()) {
      return done();
    }
    Claim delay = locks.claimOf(run, clock.instant(), settings.lockAtLeastFor());
    return calls
        .urgently(
            patience,
            () ->
                Optional.ofNullable(locks.take(delay, clock, context, false))
                    .map(JobLocks.Taken::keep))
        .thenCompose(kept -> kept.orElse(done()));
  }
}
