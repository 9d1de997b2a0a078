package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run's wait at a gate of the cluster, which asks the store again and again until it has an
 * answer. A call that was given up on may still return, even with a lock, after the answer.
 */
abstract class LockWait implements Gate.Pass {
  final Gate.Applicant run;
  final CompletableFuture<Gate.Verdict> answer = new CompletableFuture<>();
  final StoreCalls calls;
  final Duration patience;
  final Executor context;
  final Locks store;
  private volatile StoreCalls.@Nullable Pending pause;
  private volatile boolean gaveUp;

  LockWait(Gate.Applicant run, Locks store, Duration lease, Executor context) {
    this.run = run;
    this.store = store;
    this.context = context;
    this.calls = store.calls;
    this.patience = StoreCalls.patienceFor(lease);
  }

  static CompletableFuture<Void> done() {
    return CompletableFuture.completedFuture(null);
  }

  /** Asks for a lock unless the place already has one, and returns whether it has one now. */
  @SuppressWarnings("FutureReturnValueIgnored")
  final boolean hold(
      AtomicReference<@Nullable HeldLock> place, Supplier<@Nullable HeldLock> taking) {
    HeldLock held = place.get() == null ? taking.get() : null;
    // A try that was given up on may come back after a later one has passed.
    if (held != null && (answer.isDone() || !place.compareAndSet(null, held))) {
      held.release();
    }
    return place.get() != null;
  }

  static boolean isHeld(AtomicReference<@Nullable HeldLock> place) {
    HeldLock held = place.get();
    return held != null && held.isHeld();
  }

  static CompletableFuture<Void> release(AtomicReference<@Nullable HeldLock> place) {
    HeldLock held = place.getAndSet(null);
    return held == null ? done() : held.release();
  }

  /** Asks the store once, and returns nothing if it must be asked again. */
  abstract Optional<Gate.Verdict> tryOnce();

  /** Returns how long to wait after a try that brought no answer, or null to give up. */
  abstract @Nullable Duration pauseAfter(@Nullable Throwable failure);

  /** Gives back whatever has been taken. */
  @Override
  public abstract CompletableFuture<Void> giveBack();

  @SuppressWarnings("FutureReturnValueIgnored")
  final CompletionStage<Gate.Verdict> start() {
    ask();
    run.unwanted().thenRun(this::hurry);
    return answer;
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void ask() {
    if (run.unwanted().isDone()) {
      refuse(new Gate.Withdrawal());
      return;
    }
    calls
        .inOrder(patience, this::tryUnlessUnwanted)
        .whenComplete(
            (verdict, failure) -> {
              if (failure != null || !run.unwanted().isDone()) {
                store.noteResult(failure, context);
              }
              if (verdict == null || verdict.isEmpty()) {
                askLater(failure == null ? null : StoreCalls.causeOf(failure));
              } else if (verdict.get() instanceof Gate.Pass pass) {
                answer.complete(pass);
              } else {
                refuse(verdict.get());
              }
            });
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private Optional<Gate.Verdict> tryUnlessUnwanted() {
    try {
      return run.unwanted().isDone() ? Optional.of(new Gate.Withdrawal()) : tryOnce();
    } finally {
      if (gaveUp) {
        giveBack();
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void askLater(@Nullable Throwable failure) {
    Duration delay = pauseAfter(failure);
    if (delay != null) {
      pause = calls.after(delay, this::ask);
      if (run.unwanted().isDone()) {
        hurry();
      }
    } else if (failure == null) {
      refuse(new Gate.Refusal(SkipReason.LOCKED));
    } else {
      gaveUp = true;
      giveBack();
      answer.completeExceptionally(failure);
    }
  }

  private void hurry() {
    StoreCalls.Pending waiting = pause;
    if (waiting != null && waiting.cancel()) {
      ask();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void refuse(Gate.Verdict verdict) {
    gaveUp = true;
    giveBack().thenRun(() -> answer.complete(verdict));
  }
}
