package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The steps of one run of a job, from top to bottom. The {@linkplain
 * dev.punctual.spring.internal.run.runner overview} defines the words.
 */
final class RunSteps {
  private RunSteps() {}

  // 1. The series has found something due.

  /**
   * Returns null if the run must wait for another of its instance. The caller holds the job's
   * monitor.
   */
  static @Nullable Run open(Run run) {
    if (!run.job.open(run)) {
      return null;
    }
    run.context.openRuns.add(run);
    return run;
  }

  /** Takes a run as far as it can go now, on a thread of the pool. */
  static void goOn(Run run, boolean isNew) {
    if (isNew && run.gates != null) {
      askGates(run, run.gates);
    }
    long nowNanos = isNew && run.gates == null ? run.openedNanos : run.time.nowNanos();
    if (decide(run, nowNanos, true)) {
      Decoration decoration = run.series.decoration;
      if (decoration == null) {
        perform(run, nowNanos);
      } else {
        performWithin(decoration, run);
      }
    }
  }

  // 2. It passes its gates, and holds no thread while it waits.

  @SuppressWarnings("FutureReturnValueIgnored") // A failure is a refusal.
  private static void askGates(Run run, GateChain gates) {
    long longestWaitNanos = Timebase.sum(run.lastChanceNanos, 1 - run.openedNanos);
    Future<?> lastChance =
        longestWaitNanos == Timebase.NEVER
            ? null
            : run.context.housekeeper.after(longestWaitNanos, run::reconsider);
    gates
        .passAll()
        .whenComplete(
            (verdict, failure) -> {
              if (lastChance != null) {
                lastChance.cancel(false);
              }
              if (verdict instanceof Gate.Pass) {
                run.stage = Run.Stage.CLEARED;
                run.reconsider();
                run.series.rearm();
              } else if (verdict instanceof Gate.Withdrawal) {
                run.stage = Run.Stage.LEAVING;
                leave(run, Gate.Pass::giveBack);
              } else {
                refuse(
                    run,
                    verdict instanceof Gate.Refusal refusal
                        ? refusal.reason()
                        : SkipReason.LOCK_ERROR,
                    failure);
              }
            });
  }

  /**
   * A run that is refused has used its slot, unless a pause or the like has taken that meanwhile.
   */
  private static void refuse(Run run, SkipReason reason, @Nullable Throwable failure) {
    run.stage = Run.Stage.LEAVING;
    if (failure != null) {
      run.inContext(
          () ->
              FailureLog.error(
                  run.subject(), "skips a run, because its lock store failed", failure.getCause()));
    }
    long nowNanos = run.time.nowNanos();
    if (run.series.store.start(run.plan, nowNanos)) {
      skip(run, reason, nowNanos, Gate.Pass::giveBack);
    } else {
      leave(run, Gate.Pass::giveBack);
    }
  }

  // 3. It starts if it is still wanted.

  /**
   * Drops a run that has not started and is no longer wanted. Its slot stays in the store, for the
   * agenda to decide about anew.
   *
   * @param starts whether the caller will do the work, if this returns true
   */
  static boolean decide(Run run, long nowNanos, boolean starts) {
    Run.Stage stage;
    synchronized (run.job) {
      stage = run.stage;
      if (stage != Run.Stage.CLEARED && stage != Run.Stage.AT_GATE) {
        return false;
      }
      if (isWanted(run, nowNanos)) {
        if (stage == Run.Stage.AT_GATE || !starts) {
          return false;
        }
        if (run.series.store.start(run.plan, nowNanos)) {
          run.stage = Run.Stage.WORKING;
          return true;
        }
      }
      if (stage == Run.Stage.CLEARED) {
        run.stage = Run.Stage.LEAVING;
      }
    }
    if (stage == Run.Stage.CLEARED) {
      leave(run, Gate.Pass::giveBack);
    } else {
      requireNonNull(run.gates).abandon();
    }
    return false;
  }

  private static boolean isWanted(Run run, long nowNanos) {
    return !run.series.isRemoved()
        && run.context.allowsStarts()
        // A close need not wait for a run that another node can make.
        && !(run.context.repeatsStopped && run.series.store.outlastsProcess())
        && nowNanos <= run.lastChanceNanos
        && run.series.store.allows(run.plan)
        && (run.gates == null || run.gates.isValid());
  }

  // 4. Its task is called, inside the decorator. For an ordinary job, this is all of the work.

  private static void performWithin(Decoration decoration, Run run) {
    // The work lasts until the decorator has returned, since it may call the task again.
    Run.Part decorating = run.detach(() -> {});
    decoration.perform(
        new Decoration.Calls() {
          @Override
          public void first() {
            perform(run, run.time.nowNanos());
            if (run.plan.cause() == Cause.SLOT && run.plan.schedule().followsWallClock()) {
              decoration.renew();
            }
          }

          @Override
          public void again() {
            run.addCall();
            call(run);
          }

          @Override
          public void over() {
            letOverlap(run);
            decorating.end(null);
          }

          @Override
          public void none(@Nullable Throwable failure, long returnedNanos) {
            if (failure == null) {
              run.stage = Run.Stage.LEAVING;
              skip(run, SkipReason.DECLINED, returnedNanos, Gate.Pass::giveBack);
            } else {
              begin(run, returnedNanos);
              endCall(run, failure);
              decorating.end(null);
            }
          }
        },
        run.series.periodNanos());
  }

  private static void perform(Run run, long startNanos) {
    begin(run, startNanos);
    call(run);
  }

  @SuppressWarnings("try")
  private static void call(Run run) {
    Throwable failure = run.context.host.refusal();
    if (failure == null) {
      try (JobRun.Scope scope = run.enter()) {
        run.callBegins();
        run.series.body.run();
      } catch (Throwable thrown) {
        failure = thrown;
      }
    }
    endCall(run, failure);
  }

  private static void begin(Run run, long startNanos) {
    run.startNanos = startNanos;
    if (run.job.timeoutNanos != Timebase.NEVER) {
      run.timeout = run.context.housekeeper.after(run.job.timeoutNanos, () -> timeOut(run));
    }
    if (run.plan.cause() != Cause.REQUEST) {
      run.context.listeners.started(run.sharedName(), run.latenessNanos());
    }
    if (run.gates != null) {
      run.gates.started();
    }
  }

  private static void timeOut(Run run) {
    String event = "was interrupted at its timeout of " + Durations.describe(run.job.timeoutNanos);
    TimeoutException cause = new TimeoutException("The run " + event);
    run.stopAndWarn(cause, event + (isLastOfSeveral(run, cause) ? ", in its last attempt" : ""));
  }

  /** Only the first end of a call counts. */
  static void endCall(Run run, @Nullable Throwable failure) {
    if (run.callEnded) {
      return;
    }
    run.callEnded = true;
    run.mayOverlap &= failure == null;
    if (run.series.decoration == null) {
      letOverlap(run);
    }
    run.endPart(failure, true);
    if (run.series.decoration != null && failure != null) {
      // As in Spring, the error handler and the log have what the decorator has set up.
      run.inContext(() -> log(run, Failures.unwrap(failure), true));
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A run that may overlap is kept in memory.
  private static void letOverlap(Run run) {
    if (run.mayOverlap && run.hasDetachedPart()) {
      run.series.store.end(run.plan, Result.CONTINUES, null, run.time.nowNanos());
      run.job.releaseSeries(run);
    }
  }

  // 5. The last part of its work has ended, on whichever thread. It is logged and counted.

  static void workEnded(Run run, @Nullable Throwable thrown, boolean thrownByCall) {
    long endNanos = run.time.nowNanos();
    run.stage = Run.Stage.LEAVING;
    if (run.timeout != null) {
      run.timeout.cancel(false);
    }
    RunTransactions transactions = run.method.transactions();
    Throwable failure = thrown != null ? thrown : run.method.hiddenFailure(run.fence() != null);
    if (failure != null && !(thrownByCall && run.series.decoration != null)) {
      run.inContext(() -> log(run, failure, thrownByCall));
    }
    Throwable error = errorOf(run, failure);
    Run.Call call = run.call;
    if (call != null) {
      try {
        call.ended(error);
      } catch (RuntimeException unreported) {
        FailureLog.error(run.subject(), "has ended, but its observation failed", unreported);
      }
    }
    if (error == null && run.wasDeclined()) {
      skip(run, run.series.instance.whenDeclined, endNanos, Gate.Pass::release);
      return;
    }
    RunFence fence = error == null ? run.fence() : null;
    if (fence != null && (transactions == null || !transactions.hasSpannedMethod())) {
      run.job.transactions.succeededWithoutTransaction(fence);
    }
    EndedRun ended = run.describeEnd(error, endNanos);
    run.context.listeners.ended(
        run.sharedName(), ended.outcome(), endNanos - run.startNanos, ended.attempt() > 1);
    store(
        run,
        ended.isFailure() ? resultOf(run, requireNonNull(error)) : Result.of(ended.outcome()),
        ended,
        failure == null ? endNanos : run.time.nowNanos(),
        Gate.Pass::release);
  }

  /** Returns what keeps a run from being a success, or null if it is one. */
  private static @Nullable Throwable errorOf(Run run, @Nullable Throwable failure) {
    RunTransactions transactions = run.method.transactions();
    // A stop that comes after the commit is too late, and a retry would repeat the work.
    if (run.method.hasCommittedSuccess()
        || (failure == null && transactions != null && transactions.hasCommittedWork())) {
      return null;
    }
    Exception stopCause = run.stopCause;
    return stopCause != null && (failure == null || saysOnlyThatItWasStopped(run, failure))
        ? stopCause
        : failure;
  }

  /**
   * Tells whether what a stopped run has thrown adds nothing. That is so of its interrupt and,
   * unless it has timed out, of the refusal to commit its transaction.
   */
  private static boolean saysOnlyThatItWasStopped(Run run, Throwable failure) {
    return Failures.isInterrupt(failure)
        || (!run.hasTimedOut()
            && Failures.chainOf(failure).anyMatch(each -> each.equals(run.stopCause)));
  }

  /** A run that has timed out is retried for that, whatever it throws afterwards. */
  private static Result resultOf(Run run, Throwable error) {
    return run.job.settings.isWorthRetry(run.hasTimedOut() ? requireNonNull(run.stopCause) : error)
        ? Result.FAILED
        : Result.FAILED_FOR_GOOD;
  }

  /** Tells whether a job that can have further attempts has none after this failure. */
  private static boolean isLastOfSeveral(Run run, Throwable failure) {
    return (run.plan.attempt().number() > 1 || run.job.settings.retryCount() > 0)
        && !wouldBeRetried(run, failure);
  }

  static boolean wouldBeRetried(Run run, Throwable failure) {
    SeriesStore store = run.series.store;
    JobState state = store.state();
    return state == null
        || !store
            .agenda()
            .wouldBeLast(state, resultOf(run, failure), store.now(run.time.nowNanos()));
  }

  /** As in Spring, the error handler gets only what the call itself throws. */
  private static void log(Run run, Throwable failure, boolean inCall) {
    Attempt attempt = run.plan.attempt();
    String event =
        attempt.number() > 1 || run.job.settings.retryCount() > 0
            ? "failed in attempt "
                + attempt.number()
                + " at its run of "
                + run.identity.slot()
                + (isLastOfSeveral(run, failure) ? ", which was the last" : "")
            : "failed";
    if (run.method.hasCommittedSuccess()) {
      FailureLog.error(
          run.subject(), "has committed its work and its success, but then failed", failure);
    } else if (run.stopCause == null && inCall) {
      run.series.reportFailure(failure, event);
    } else if (run.stopCause == null) {
      FailureLog.error(run.subject(), event, failure);
    } else if (!saysOnlyThatItWasStopped(run, failure)) {
      FailureLog.error(
          run.subject(),
          run.hasTimedOut() ? "failed after its timeout" : "failed after it was stopped",
          failure);
    }
  }

  private static void skip(
      Run run, SkipReason reason, long endNanos, Function<Gate.Pass, CompletionStage<?>> exit) {
    // Only a run that has started can have been refused by its method's own lock.
    Result result =
        reason == SkipReason.LOCKED && run.hasStarted() ? Result.METHOD_LOCKED : Result.of(reason);
    store(run, result, null, endNanos, exit);
    run.series.skipped(reason, 1);
  }

  // 6. Its end is stored, it goes back out through its gates, and it is closed.

  @SuppressWarnings("FutureReturnValueIgnored")
  private static void store(
      Run run,
      Result result,
      @Nullable EndedRun ended,
      long endNanos,
      Function<Gate.Pass, CompletionStage<?>> exit) {
    CompletableFuture<?> stored =
        run.job.store.atomically(
            () -> {
              if (ended != null) {
                run.series.counts.ended(ended.outcome());
              }
              return run.series.store.end(run.plan, result, ended, endNanos);
            });
    if (stored.isDone()) {
      leave(run, exit);
    } else {
      stored.whenComplete((done, failure) -> leave(run, exit));
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private static void leave(Run run, Function<Gate.Pass, CompletionStage<?>> exit) {
    if (run.gates == null) {
      close(run);
    } else {
      run.gates.leave(exit).thenRun(() -> close(run));
    }
  }

  private static void close(Run run) {
    run.context.openRuns.remove(run);
    run.job.close(run);
  }
}
