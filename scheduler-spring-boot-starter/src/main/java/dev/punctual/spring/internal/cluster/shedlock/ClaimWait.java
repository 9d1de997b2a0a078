package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Takes the {@link Claim} of one run, which stays for the rest of its hold once the run is made.
 *
 * <p>A call that fails may have taken the claim all the same, even later. So a long claim is first
 * taken for one lease, and is confirmed for its whole hold only by a node that knows it has it. One
 * that nobody knows of lapses, and the run still takes place.
 */
final class ClaimWait extends LockWait {
  private final JobLocks locks;
  private final Clock clock;
  private final LockRetries retries;

  /** Null for a retry or a run on request, which no other node knows of. */
  private final @Nullable Claim claim;

  private final boolean inTwoSteps;
  private final AtomicReference<JobLocks.@Nullable Taken> claimed = new AtomicReference<>();
  private final AtomicInteger triesInProgress = new AtomicInteger();

  /** Whether this node may have the whole hold without knowing it. Written by one try at a time. */
  private volatile boolean askedForWholeHold;

  ClaimWait(Gate.Applicant run, JobLocks locks, Locks store) {
    super(run, store, Need.REQUIRED);
    this.locks = locks;
    this.clock = run.time().clock();
    this.claim = locks.claimOf(run);
    this.retries = new LockRetries(locks, run.settings().lease(), clock, claim);
    this.inTwoSteps = claim != null && locks.canConfirm(claim, clock);
    this.askedForWholeHold = !inTwoSteps;
  }

  @Override
  Optional<Gate.Verdict> tryOnce() {
    locks.requireLasting(context);
    if (claim == null) {
      return Optional.of(this);
    }
    // An earlier try that still hangs may be the one that has the claim.
    boolean mayBeOwn = (triesInProgress.incrementAndGet() > 1 || inTwoSteps) && retries.isInDoubt();
    try {
      if (!isTooLate(claim) && !takeWholeHold(claim)) {
        retries.answered();
        if (mayBeOwn || locks.isReturning(claim)) {
          return Optional.empty();
        }
        warnIfPerhapsLost();
        return Optional.of(
            new Gate.Refusal(isPerhapsLost() ? SkipReason.LOCK_ERROR : SkipReason.LOCKED));
      }
    } finally {
      triesInProgress.decrementAndGet();
    }
    // The store may have taken so long to answer that an earlier claim of this run expired.
    if (isTooLate(claim)) {
      Locks.LOG.warn(
          "Job "
              + locks.job.shown()
              + " skips a run that this node reached too late to know whether another has made it");
      return Optional.of(new Gate.Refusal(SkipReason.MISSED));
    }
    return Optional.of(this);
  }

  private boolean takeWholeHold(Claim wanted) {
    JobLocks.Taken known = claimed.get();
    if (known == null || (inTwoSteps && !known.lock().isHeld())) {
      JobLocks.Taken taken = locks.take(wanted, clock, context, inTwoSteps);
      if (taken != null) {
        claimed.set(taken);
      }
    }
    JobLocks.Taken held = claimed.get(); // A try that was given up on may have brought it.
    if (held == null || !inTwoSteps) {
      return held != null;
    }
    askedForWholeHold = true;
    return held.lock().holdFor(wanted.holdFrom(clock.instant()));
  }

  private boolean isTooLate(Claim wanted) {
    return wanted.isOfSharedSlot() && !clock.instant().isBefore(wanted.lastChance());
  }

  @Override
  @Nullable Duration pauseAfter(@Nullable Throwable failure) {
    Duration pause = retries.pauseAfter(failure);
    if (pause == null && failure == null) {
      warnIfPerhapsLost();
    }
    return pause;
  }

  /** Tells whether the claim may be one that a failed call of this run's has taken. */
  private boolean isPerhapsLost() {
    return retries.hasFailed() && (askedForWholeHold || retries.isInDoubt());
  }

  private void warnIfPerhapsLost() {
    if (isPerhapsLost()) {
      Locks.LOG.warn(
          "Job "
              + locks.job.shown()
              + " skips its run of "
              + run.run().slot()
              + ", which is claimed. Unless another node has made it, it is lost to the failure of the lock store. A durable job would not be");
    }
  }

  @Override
  public CompletableFuture<Void> giveBack() {
    JobLocks.Taken taken = claimed.getAndSet(null);
    return taken == null ? done() : taken.giveBack();
  }

  @Override
  public CompletionStage<?> release() {
    JobLocks.Taken taken = claimed.getAndSet(null);
    return taken == null ? done() : taken.keep();
  }
}
