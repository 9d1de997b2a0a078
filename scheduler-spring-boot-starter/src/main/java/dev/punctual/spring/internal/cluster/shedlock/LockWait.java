package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run's wait for a lock, which asks the store again and again until it has an answer. A call
 * that was given up on may still return, even with a lock, after the answer.
 */
abstract class LockWait implements Gate.Pass {
  private static final Duration SHORTEST_TIMEOUT = Duration.ofSeconds(1);

  /** What becomes of a run if the lock store fails. */
  enum Need {
    /** The run does not start without its lock. */
    REQUIRED,
    /** The run is durable and goes on without the lock. It may be repeated, but is not lost. */
    BEST_EFFORT
  }

  final Gate.Applicant run;
  final Locks store;
  final StoreCalls calls;
  final Duration timeout;

  /** Makes each call to the provider, inside the scheduler's task decorator if that is needed. */
  final Executor context;

  private final Need need;
  private final CompletableFuture<Gate.Verdict> answer = new CompletableFuture<>();
  private volatile StoreCalls.@Nullable Pending pause;

  /** Whether a call has failed, and so may itself hold the lock that is found taken later. */
  private volatile boolean hasFailed;

  /** Ends what a try has taken after the run has gone on without it. Null until then. */
  private volatile @Nullable Supplier<CompletionStage<?>> endingOfLateTry;

  LockWait(Gate.Applicant run, Locks store, Need need) {
    this.run = run;
    this.store = store;
    this.need = need;
    this.context =
        store.needsDecorator && !run.settings().isDurable() ? run.context() : Runnable::run;
    this.calls = store.calls;
    this.timeout = StoreCalls.timeoutFor(run.settings().lease());
  }

  /** Asks the store once, and returns nothing if it must be asked again. */
  abstract Optional<Gate.Verdict> tryOnce();

  /** Returns how long to wait after a try that brought no answer, or null to give up. */
  abstract @Nullable Duration pauseAfter(@Nullable Throwable failure);

  /** Gives back whatever has been taken. */
  @Override
  public abstract CompletableFuture<Void> giveBack();

  final CompletionStage<Gate.Verdict> start() {
    ask();
    Futures.logFailure(run.unwanted().thenRun(this::askNowIfPausing));
    return answer;
  }

  private void ask() {
    if (run.unwanted().isDone()) {
      refuse(new Gate.Withdrawal());
      return;
    }
    Futures.whenDone(
        limitedIfBestEffort(calls.call(timeout, this::tryUnlessUnwanted)),
        (verdict, failure) -> {
          if (need == Need.REQUIRED && (failure != null || !run.unwanted().isDone())) {
            store.noteResult(failure, context);
          }
          if (failure != null && need == Need.BEST_EFFORT) {
            endingOfLateTry = this::release; // The run takes place, so its claim must stay.
            store.noteRunWithoutLocks(run.job(), failure);
            answer.complete(new BestEffortPass());
          } else if (verdict == null || verdict.isEmpty()) {
            askLater(failure);
          } else if (verdict.get() instanceof Gate.Pass pass) {
            answer.complete(need == Need.REQUIRED ? pass : new BestEffortPass());
          } else {
            refuse(verdict.get());
          }
        });
  }

  private Optional<Gate.Verdict> tryUnlessUnwanted() {
    try {
      return endingOfLateTry != null || run.unwanted().isDone()
          ? Optional.of(new Gate.Withdrawal())
          : tryOnce();
    } finally {
      Supplier<CompletionStage<?>> ending = endingOfLateTry;
      if (ending != null) {
        Futures.logFailure(ending.get());
      }
    }
  }

  private void askLater(@Nullable Throwable failure) {
    hasFailed |= failure != null;
    Duration delay = pauseAfter(failure);
    if (delay != null) {
      pause = calls.after(delay, this::ask);
      if (run.unwanted().isDone()) {
        askNowIfPausing();
      }
    } else if (failure == null) {
      refuse(new Gate.Refusal(hasFailed ? SkipReason.LOCK_ERROR : SkipReason.LOCKED));
    } else {
      endingOfLateTry = this::giveBack;
      Futures.logFailure(giveBack());
      answer.completeExceptionally(failure);
    }
  }

  private void askNowIfPausing() {
    StoreCalls.Pending waiting = pause;
    if (waiting != null && waiting.cancel()) {
      ask();
    }
  }

  private void refuse(Gate.Verdict verdict) {
    endingOfLateTry = this::giveBack;
    Futures.logFailure(
        awaitRelease(giveBack()).whenComplete((done, failure) -> answer.complete(verdict)));
  }

  /**
   * A run that can do without its lock waits for the store for half of its period at most, so that
   * a store that hangs does not cost it the next slot.
   */
  private <T extends @Nullable Object> CompletableFuture<T> limitedIfBestEffort(
      CompletableFuture<T> call) {
    if (need == Need.REQUIRED) {
      return call;
    }
    Duration halfPeriod = Duration.ofNanos(run.plan().schedule().nanosAfter(run.run().slot()) / 2);
    return calls.failAfter(
        Collections.max(List.of(SHORTEST_TIMEOUT, Collections.min(List.of(halfPeriod, timeout)))),
        call);
  }

  /**
   * Waits for a release, but only briefly for a run that can do without its lock. A lock logs its
   * own failure, and tries again.
   */
  private CompletableFuture<?> awaitRelease(CompletionStage<?> release) {
    CompletableFuture<Void> ended = new CompletableFuture<>();
    Futures.logFailure(release.whenComplete((done, failure) -> ended.complete(null)));
    return limitedIfBestEffort(ended).exceptionally(timedOut -> null);
  }

  /** Asks for a lock unless the holder already has one, and returns whether it has one now. */
  final boolean hold(
      AtomicReference<@Nullable HeldLock> holder, Supplier<@Nullable HeldLock> taking) {
    HeldLock held = holder.get() == null ? taking.get() : null;
    // A try that was given up on may come back after a later one has passed.
    if (held != null && (answer.isDone() || !holder.compareAndSet(null, held))) {
      Futures.logFailure(held.release());
    }
    return holder.get() != null;
  }

  static boolean isHeld(AtomicReference<@Nullable HeldLock> holder) {
    HeldLock held = holder.get();
    return held != null && held.isHeld();
  }

  static CompletableFuture<Void> release(AtomicReference<@Nullable HeldLock> holder) {
    HeldLock held = holder.getAndSet(null);
    return held == null ? done() : held.release();
  }

  static CompletableFuture<Void> done() {
    return CompletableFuture.completedFuture(null);
  }

  /**
   * Lets the run start whether or not it has its locks, and end whether or not they can be
   * released.
   */
  private final class BestEffortPass implements Gate.Pass {
    @Override
    public JobRun.Scope enter() {
      return HeldLock.makeLockAssertHold();
    }

    @Override
    public CompletionStage<?> release() {
      return awaitRelease(LockWait.this.release());
    }

    @Override
    public CompletionStage<?> giveBack() {
      return awaitRelease(LockWait.this.giveBack());
    }
  }
}
