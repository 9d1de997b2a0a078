package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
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

  private final Function<Applicant, @Nullable JobLocks> locksWhileNew;
  private final StoreCalls calls;

  /**
   * Creates the gate, which any number of jobs can share.
   *
   * @param locksWhileNew gives null once no such node can be left
   */
  HandoverGate(Function<Applicant, @Nullable JobLocks> locksWhileNew, StoreCalls calls) {
    this.locksWhileNew = locksWhileNew;
    this.calls = calls;
  }

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    Handover handover = new Handover(run);
    JobLocks locks = locksWhileNew.apply(run);
    if (locks == null) {
      handover.answer.complete(handover);
    } else {
      handover.ask(locks);
    }
    return handover.answer;
  }

  @Override
  public boolean isQueue() {
    return true;
  }

  @Override
  public String toString() {
    return "a node on which the job is not yet durable";
  }

  /** What one run has taken. With or without a lock, it makes {@code LockAssert} hold. */
  private final class Handover implements Pass {
    final CompletableFuture<Verdict> answer = new CompletableFuture<>();
    private final Applicant run;
    private final AtomicReference<JobLocks.@Nullable Taken> claim = new AtomicReference<>();
    private final AtomicReference<@Nullable HeldLock> runLock = new AtomicReference<>();
    private volatile boolean wasRefused;

    Handover(Applicant run) {
      this.run = run;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void ask(JobLocks locks) {
      calls
          .inOrder(locks.patience(), () -> tryOnce(locks))
          .whenComplete(
              (isAnswered, failure) -> {
                if (failure != null) {
                  answer.complete(this);
                } else if (!isAnswered) {
                  calls.after(AGAIN, () -> ask(locks));
                }
              });
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private boolean tryOnce(JobLocks locks) {
      if (run.unwanted().isDone()) {
        giveBack().whenComplete((done, failure) -> answer.complete(new Withdrawal()));
        return true;
      }
      if (!takeClaim(locks)) {
        boolean isFinal = wasRefused;
        wasRefused = true;
        // A node that gave this slot back may have failed to give back its claim, so nobody knows
        // whether the slot has run.
        return isFinal
            && answer.complete(
                new Refusal(run.plan().wasTakenBefore() ? SkipReason.MISSED : SkipReason.LOCKED));
      }
      runLock.set(locks.takeRunLock(Runnable::run));
      if (runLock.get() != null && !answer.complete(this)) {
        release(); // This call was given up on.
      }
      return answer.isDone();
    }

    /**
     * A claim counts from the slot itself, so that neither jitter nor a wait makes it reach into
     * the next one.
     */
    private boolean takeClaim(JobLocks locks) {
      Clock clock = run.time().clock();
      Claim wanted = locks.claimOf(run, run.run().slot(), null);
      if (run.plan().cause() != Cause.SLOT
          || claim.get() != null
          || !clock.instant().isBefore(wanted.end())) {
        return true;
      }
      claim.set(locks.take(wanted, clock, Runnable::run, false));
      return claim.get() != null;
    }

    @Override
    public JobRun.Scope enter() {
      return HeldLock.announce();
    }

    @Override
    public CompletableFuture<?> release() {
      return leave(JobLocks.Taken::keep);
    }

    @Override
    public CompletableFuture<?> giveBack() {
      return leave(JobLocks.Taken::giveBack);
    }

    private CompletableFuture<?> leave(Function<JobLocks.Taken, CompletableFuture<Void>> ofClaim) {
      return CompletableFuture.allOf(
          Stream.concat(
                  Stream.ofNullable(claim.getAndSet(null)).map(ofClaim),
                  Stream.ofNullable(runLock.getAndSet(null)).map(HeldLock::release))
              .toArray(CompletableFuture<?>[]::new));
    }
  }
}
