package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Takes the run lock for one run. If a node is still running the job, the run gives its claim back,
 * and that node may end in time to take the run itself.
 */
final class RunLockWait extends LockWait {
  private final JobLocks locks;
  private final JobSettings settings;
  private final Clock clock;
  private final LockRetries retries;
  private final AtomicReference<@Nullable HeldLock> running = new AtomicReference<>();

  RunLockWait(Gate.Applicant run, JobLocks locks, Locks store) {
    super(run, store, Need.REQUIRED);
    this.locks = locks;
    this.settings = run.settings();
    this.clock = run.time().clock();
    this.retries = new LockRetries(locks, settings.lease(), clock, locks.claimOf(run));
  }

  /**
   * A run on request, and a one-off, follow the run in progress. Any other waits only for a lock
   * that may be this node's own, which is about to be released or lapses within a lease.
   */
  @Override
  Optional<Gate.Verdict> tryOnce() {
    boolean mayBeOwn = retries.isInDoubt();
    if (hold(running, () -> locks.takeRunLock(context))) {
      return Optional.of(this);
    }
    retries.answered();
    if (run.plan().cause() == Cause.REQUEST || run.plan().schedule() instanceof OneOffTimetable) {
      retries.keepAsking();
      return Optional.empty();
    }
    return mayBeOwn || locks.isReleasing()
        ? Optional.empty()
        : Optional.of(new Gate.Refusal(SkipReason.LOCKED));
  }

  @Override
  @Nullable Duration pauseAfter(@Nullable Throwable failure) {
    return retries.pauseAfter(failure);
  }

  @Override
  public boolean isValid() {
    return isHeld(running);
  }

  @Override
  public JobRun.Scope enter() {
    return HeldLock.makeLockAssertHold();
  }

  @Override
  public CompletableFuture<Void> giveBack() {
    return release(running);
  }

  @Override
  public CompletionStage<?> release() {
    return claimDelay()
        .exceptionally(this::warnOfUnclaimedDelay)
        .thenCompose(claimed -> giveBack());
  }

  private @Nullable Void warnOfUnclaimedDelay(Throwable failure) {
    Locks.LOG.warn(
        "The lock store of job "
            + locks.job.shown()
            + " failed, so another node may run it before its delay has passed: "
            + StoreFailures.describe(failure));
    return null;
  }

  /** A run that outlasted its claim takes a new one, or another node would start with no delay. */
  private CompletableFuture<Void> claimDelay() {
    if (!run.plan().attempt().isScheduled() || !run.plan().schedule().isFixedDelay()) {
      return done();
    }
    Claim delay = locks.claimOf(run, clock.instant(), settings.lockAtLeastFor());
    return calls
        .callWithPriority(
            timeout,
            () ->
                Optional.ofNullable(locks.take(delay, clock, context, false))
                    .map(JobLocks.Taken::keep))
        .thenCompose(kept -> kept.orElse(done()));
  }
}
