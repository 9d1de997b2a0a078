package dev.punctual.spring.cluster;

import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.runner.RunReport;
import dev.punctual.spring.settings.JobSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Takes the {@link Claim} of one run, which stays for the rest of its hold once the run is made.
 *
 * <p>A call that fails may have taken the claim all the same, even later. So a long claim is first
 * taken for one lease, and is confirmed for its whole hold only by a node that knows it has it. One
 * that nobody knows of lapses, and the run still takes place.
 */
final class Claiming extends AskingForLock {
  private final AtomicReference<JobLocks.@Nullable Taken> claimed = new AtomicReference<>();
  private final boolean inTwoSteps;

  /** Whether this node may have the whole hold without knowing it. Written by one try at a time. */
  private volatile boolean askedForWholeHold;

  Claiming(
      Gate.Applicant run, JobLocks locks, JobSettings settings, Locks store, Executor context) {
    super(run, locks, settings, store, context);
    this.inTwoSteps = claim != null && locks.canConfirm(claim, clock);
    this.askedForWholeHold = !inTwoSteps;
  }

  @Override
  Gate.@Nullable Verdict take() {
    locks.requireLasting(context);
    if (claim == null) {
      return this;
    }
    if (!isTooLate(claim) && !takeWholeHold(claim)) {
      return null;
    }
    // The store may have taken so long to answer that an earlier claim of this run expired.
    if (isTooLate(claim)) {
      Locks.LOG.warn(
          "Job "
              + locks.job.shown()
              + " skips a run that this node reached too late to know whether another has made it");
      return new Gate.Refusal(SkipReason.MISSED);
    }
    return this;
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
    return wanted.isOfCron() && !clock.instant().isBefore(wanted.lastChance());
  }

  @Override
  boolean isWorthWaitingFor() {
    return (claim != null && locks.isReturning(claim)) || (inTwoSteps && isInDoubt());
  }

  @Override
  void refused() {
    if (hasFailed() && (askedForWholeHold || isInDoubt())) {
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
  public CompletionStage<?> release(@Nullable RunReport report) {
    JobLocks.Taken taken = claimed.getAndSet(null);
    return taken == null ? done() : taken.keep();
  }
}
