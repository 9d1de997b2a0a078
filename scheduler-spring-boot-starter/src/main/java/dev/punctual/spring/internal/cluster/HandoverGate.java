package dev.punctual.spring.internal.cluster;

import dev.punctual.spring.internal.agenda.Cause;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a job that has just become durable apart from the nodes on which it is still only once per
 * cluster. The run, which its node has already taken, also takes the slot's claim and the run lock.
 *
 * <p>If the lock store fails, the run takes place all the same: it may be repeated, but not lost.
 */
final class HandoverGate implements Gate {
  /**
   * A node that has a claim, and then finds the run lock taken, gives the claim back within this.
   */
  private static final Duration AGAIN = Duration.ofSeconds(1);

  private final Supplier<@Nullable JobLocks> locksWhileNew;
  private final StoreCalls calls;
  private final JobSettings settings;

  /**
   * The last slot whose claim this node has taken. It may have given the run back, and come again.
   */
  private volatile @Nullable Instant claimedSlot;

  /**
   * Creates the gate.
   *
   * @param locksWhileNew gives null once no such node can be left
   */
  HandoverGate(Supplier<@Nullable JobLocks> locksWhileNew, StoreCalls calls, JobSettings settings) {
    this.locksWhileNew = locksWhileNew;
    this.calls = calls;
    this.settings = settings;
  }

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    JobLocks locks = locksWhileNew.get();
    return locks == null ? CompletableFuture.completedFuture(Held.NOTHING) : ask(run, locks, true);
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private CompletableFuture<Verdict> ask(Applicant run, JobLocks locks, boolean first) {
    CompletableFuture<Verdict> answer = new CompletableFuture<>();
    calls
        .inOrder(StoreCalls.patienceFor(settings.lease()), () -> take(run, locks, first, answer))
        .whenComplete(
            (verdict, failure) -> {
              if (failure != null) {
                answer.complete(Held.NOTHING);
              } else if (verdict.isEmpty()) {
                calls.after(AGAIN, () -> ask(run, locks, false).thenAccept(answer::complete));
              }
            });
    return answer;
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private Optional<Verdict> take(
      Applicant run, JobLocks locks, boolean first, CompletableFuture<Verdict> answer) {
    Verdict verdict;
    if (run.unwanted().isDone()) {
      verdict = new Withdrawal();
    } else if (!claim(run, locks)) {
      verdict = first ? null : new Refusal(SkipReason.LOCKED);
    } else {
      HeldLock lock = locks.takeRunLock(Runnable::run);
      verdict = lock == null ? null : new Held(lock);
    }
    if (verdict != null && !answer.complete(verdict) && verdict instanceof Pass late) {
      late.giveBack(); // This call was given up on.
    }
    return Optional.ofNullable(verdict);
  }

  /**
   * A claim counts from the slot itself, so that neither jitter nor a wait makes it reach into the
   * next one.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  private boolean claim(Applicant run, JobLocks locks) {
    Instant slot = run.run().slot();
    Clock clock = run.time().clock();
    Claim claim = locks.claimOf(run, slot, null);
    if (run.plan().cause() != Cause.SLOT
        || run.plan().wasTakenBefore()
        || slot.equals(claimedSlot)
        || !clock.instant().isBefore(claim.end())) {
      return true;
    }
    JobLocks.Taken taken = locks.take(claim, clock, Runnable::run, false);
    if (taken != null) {
      claimedSlot = slot;
      taken.keep();
    }
    return taken != null;
  }

  @Override
  public boolean isQueue() {
    return true;
  }

  @Override
  public String toString() {
    return "a node on which the job is not yet durable";
  }

  /** With or without a lock, it makes {@code LockAssert} hold. */
  private record Held(@Nullable HeldLock lock) implements Pass {
    static final Held NOTHING = new Held(null);

    @Override
    public JobRun.Scope enter() {
      return HeldLock.announce();
    }

    @Override
    public CompletionStage<?> giveBack() {
      return lock == null ? CompletableFuture.completedFuture(null) : lock.release();
    }
  }
}
