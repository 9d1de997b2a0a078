package dev.punctual.spring.internal.run.transactions;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.punctual.spring.internal.run.runner.CallResults;
import dev.punctual.spring.internal.run.runner.MethodCall;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.runner.RunTransactions;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.jobs.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;

/**
 * Follows the writing transactions of one run, and makes a durable run take effect once.
 *
 * <p>Before each commit on the store's database, it checks in that transaction that the run is
 * still this node's. The transaction that was open around the job's method also stores the run's
 * success, so that the two commit together or not at all.
 *
 * <p>Whatever breaks that is a {@link GuaranteeLapse}. It is noted for all nodes to show or, if the
 * job is to be exactly once, it fails the run before the commit. The one that cannot be seen in
 * time is a further call of the method after a commit. Such a run goes on, and its stored success
 * is voided.
 *
 * <p>Its exceptions are no {@code TransactionException}, after which Spring would not roll back.
 */
final class CommitFence implements RunTransactions {
  /** One open transaction. Only its own thread changes it. */
  private static final class Open {
    final TransactionExecution transaction;
    final Object manager;
    final Supplier<@Nullable Object> dataSource;
    final Thread thread = Thread.currentThread();

    /** The transaction around the job's method that this one was begun in, if any. */
    @Nullable Open within;

    volatile boolean spansMethod;

    /** Whether another manager has a transaction around the method too, which may yet fail. */
    boolean sharesMethod;

    final CallResults calls = new CallResults();
    boolean leftWorkUnfinished;

    /** Why a transaction inside this one was refused, which the method may have caught. */
    @Nullable RuntimeException refusal;

    @Nullable Outcome storedOutcome;

    Open(TransactionExecution transaction, Object manager, Supplier<@Nullable Object> dataSource) {
      this.transaction = transaction;
      this.manager = manager;
      this.dataSource = dataSource;
    }
  }

  private final Run run;

  /** Both are null unless the run is durable. */
  private final @Nullable RunFence fence;

  private final @Nullable Coverage coverage;

  /** Whether an earlier run has called the method several times, so that this one may too. */
  private final boolean expectsSeveralCalls;

  // Guarded by the monitor, since an aspect may call the method on several threads.
  private final List<Open> open = new ArrayList<>(2);
  private boolean spannedMethod;
  private boolean calledAgain;
  private @Nullable Open lastCommitted;

  /** The ends of the transactions around the method, where a commit counts as a return. */
  private final CallResults ends = new CallResults();

  /** Whether the run's row has a failure from this run, which looks like a takeover's. */
  private volatile boolean committedFailure;

  private CommitFence(Run run) {
    this.run = run;
    this.coverage = run.work.jobTransactions instanceof Coverage known ? known : null;
    this.fence = coverage == null ? null : run.fence();
    GuaranteeLapse earlier = fence == null ? null : fence.earlierLapse();
    this.expectsSeveralCalls =
        earlier != null && earlier.cause() == GuaranteeLapse.Cause.CALLED_AGAIN && !isDemanded();
    if (expectsSeveralCalls) {
      ends.markLoop();
    }
  }

  static CommitFence of(Run run) {
    return (CommitFence) run.work.method.transactions(() -> new CommitFence(run));
  }

  static Optional<CommitFence> ofCurrentRun() {
    return Optional.ofNullable(Run.current())
        .map(run -> run.work.method.transactions())
        .map(CommitFence.class::cast);
  }

  private boolean isDemanded() {
    return coverage != null && coverage.isDemanded();
  }

  synchronized void began(
      TransactionExecution transaction, Object manager, Supplier<@Nullable Object> dataSource) {
    Open added = new Open(transaction, manager, dataSource);
    added.within = onThisThread().stream().filter(each -> each.spansMethod).findAny().orElse(null);
    open.add(added);
  }

  /** Returns the calling thread's transactions, the outermost first. */
  private synchronized List<Open> onThisThread() {
    return open.stream().filter(each -> each.thread == Thread.currentThread()).toList();
  }

  // The job's method.

  @Override
  public <E extends Throwable> @Nullable Object watch(MethodCall<E> method) throws E {
    List<Open> around = onThisThread();
    Open own = around.isEmpty() ? null : around.get(around.size() - 1);
    if (enter(own) && fence != null) {
      requireNonNull(coverage).note(GuaranteeLapse.Cause.CALLED_AGAIN, fence);
    }
    if (own == null) {
      if (isDemanded()) {
        lapse(GuaranteeLapse.Cause.NO_TRANSACTION);
      }
      return method.call();
    }
    own.sharesMethod = around.stream().anyMatch(each -> each.manager != own.manager);
    try {
      if (own.sharesMethod) {
        lapse(GuaranteeLapse.Cause.OTHER_MANAGER);
      }
      Object result = method.call();
      noteResult(result, own);
      return result;
    } catch (Throwable thrown) {
      own.calls.failed(Failures.unwrap(thrown));
      throw thrown;
    }
  }

  /**
   * Enters a call of the method, and returns whether it is the first that is known to be a further
   * one, as for another tenant. The retry of a call that did not commit is none.
   *
   * @param own the transaction around it, if there is any
   */
  private synchronized boolean enter(@Nullable Open own) {
    if (hasCommittedSuccess()
        && run.work.method.aspectSawFailure
        && !run.work.method.isRepeatedByDecorator()) {
      throw new IllegalStateException(
          "The method is not tried again, because its work and its success have been committed");
    }
    boolean isFurther =
        lastCommitted != null
            || (spannedMethod && run.work.method.isRepeatedByDecorator())
            || open.stream()
                .anyMatch(each -> each.spansMethod && each.thread != Thread.currentThread());
    if (own != null) {
      own.spansMethod = true;
      spannedMethod = true;
    }
    if (calledAgain || !isFurther) {
      return false;
    }
    calledAgain = true;
    ends.markLoop();
    return true;
  }

  private static void noteResult(@Nullable Object result, Open own) {
    try {
      if (result instanceof Future<?> future) {
        own.leftWorkUnfinished |= !future.isDone();
        if (future.isDone()) {
          future.get();
        }
      }
      own.calls.returned();
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
      own.calls.failed(stopped);
    } catch (ExecutionException | CancellationException failed) {
      own.calls.failed(requireNonNullElse(failed.getCause(), failed));
    }
  }

  /** A next attempt would skip the work of the method's transaction, if that were rolled back. */
  @Override
  public void beforeLoneCheckpoint() {
    boolean isAheadOfWork;
    synchronized (this) {
      isAheadOfWork = open.stream().anyMatch(each -> each.spansMethod);
    }
    if (isAheadOfWork) {
      lapse(GuaranteeLapse.Cause.LONE_CHECKPOINT);
    }
  }

  // The end of a transaction.

  void beforeCommit(TransactionExecution transaction) {
    Open ending = find(transaction);
    if (fence == null || ending == null || committedFailure) {
      return;
    }
    if (ending.refusal != null) {
      throw ending.refusal;
    }
    Throwable methodFailure = ending.calls.failure();
    boolean mustRollBack =
        methodFailure != null
            && (!requireNonNull(coverage).commitsDespite(methodFailure)
                || run.wouldBeRetried(methodFailure));
    EndedRun end = mustRollBack || !mayStoreEnd(ending) ? null : run.asIfEndedNow(methodFailure);
    Object dataSource = ending.dataSource.get();
    RunFence.Hold hold = dataSource == null ? RunFence.Hold.ELSEWHERE : fence.hold(dataSource, end);
    if (hold == RunFence.Hold.TAKEN_OVER) {
      throw new IllegalStateException(
          "The transaction is rolled back, because another node has taken its run over");
    }
    if (hold == RunFence.Hold.HELD && mustRollBack) {
      // Spring commits after a checked exception, and the next attempt would do the work again.
      throw new IllegalStateException(
          "The transaction is rolled back, because its durable job failed with " + methodFailure,
          methodFailure);
    }
    GuaranteeLapse.Cause lapse = lapseOf(ending, hold);
    try {
      if (lapse != null) {
        lapse(lapse);
      }
    } catch (IllegalStateException refusal) {
      if (ending.within != null) {
        ending.within.refusal = refusal;
      }
      throw refusal;
    }
    if (hold == RunFence.Hold.HELD && end != null) {
      ending.storedOutcome = end.outcome();
    }
  }

  private synchronized boolean mayStoreEnd(Open ending) {
    return ending.spansMethod
        && !ending.sharesMethod
        && !ending.leftWorkUnfinished
        && !hasSeveralCalls();
  }

  /** REQUIRES_NEW on the same database is the application's own choice, and no lapse. */
  private static GuaranteeLapse.@Nullable Cause lapseOf(Open ending, RunFence.Hold hold) {
    // What follows the commit of the method's work is never repeated.
    Open within =
        ending.within == null || ending.within.storedOutcome != null ? null : ending.within;
    if (within != null && within.manager != ending.manager) {
      return GuaranteeLapse.Cause.OTHER_MANAGER;
    }
    if (hold == RunFence.Hold.ELSEWHERE && (ending.spansMethod || within != null)) {
      return GuaranteeLapse.Cause.OTHER_DATABASE;
    }
    return ending.leftWorkUnfinished ? GuaranteeLapse.Cause.UNFINISHED : null;
  }

  private void lapse(GuaranteeLapse.Cause cause) {
    if (fence != null) {
      requireNonNull(coverage).refuseOrNote(cause, fence);
    }
  }

  synchronized void committed(TransactionExecution transaction) {
    Open ended = remove(transaction);
    if (ended == null || !ended.spansMethod) {
      return;
    }
    lastCommitted = ended;
    run.work.method.aspectSawFailure = false;
    committedFailure |= ended.storedOutcome == Outcome.FAILURE;
    ends.returned();
  }

  /**
   * A transaction has been rolled back, or its commit has failed.
   *
   * @param cause null if it is not known here
   */
  synchronized void notCommitted(TransactionExecution transaction, @Nullable Throwable cause) {
    Open ended = remove(transaction);
    if (ended != null && ended.spansMethod) {
      Throwable known = ended.calls.failure() != null ? ended.calls.failure() : cause;
      ends.failed(
          requireNonNullElseGet(
              known,
              () ->
                  new IllegalStateException(
                      "The transaction of the job's method was rolled back, as after setRollbackOnly()")));
    }
  }

  private synchronized @Nullable Open find(TransactionExecution transaction) {
    return open.stream().filter(each -> each.transaction == transaction).findAny().orElse(null);
  }

  private @Nullable Open remove(TransactionExecution transaction) {
    Open ended = find(transaction);
    open.remove(ended);
    return ended;
  }

  // What the run is told at its end.

  private synchronized boolean hasSeveralCalls() {
    return calledAgain || expectsSeveralCalls;
  }

  @Override
  public synchronized boolean hasSpannedMethod() {
    return spannedMethod;
  }

  @Override
  public synchronized boolean hasCommittedWork() {
    return lastCommitted != null
        && lastCommitted.calls.failure() == null
        && !lastCommitted.leftWorkUnfinished
        && !hasSeveralCalls();
  }

  @Override
  public synchronized boolean hasCommittedSuccess() {
    return lastCommitted != null && lastCommitted.storedOutcome == Outcome.SUCCESS && !calledAgain;
  }

  @Override
  public @Nullable Throwable failure() {
    return ends.failure();
  }
}
