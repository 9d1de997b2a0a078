package dev.punctual.spring.internal.transactions;

import dev.punctual.spring.internal.agenda.Cause;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.punctual.spring.internal.runner.MethodCall;
import dev.punctual.spring.internal.runner.Run;
import dev.punctual.spring.internal.runner.RunFence;
import dev.punctual.spring.internal.runner.RunTransactions;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.store.Lapse;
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
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Follows the writing transactions of one run, and makes a durable run take effect once.
 *
 * <p>Before each commit on the store's database, it checks in that transaction that the run is
 * still this node's. The transaction that was open around the job's method also stores the run's
 * success, so that the two commit together or not at all.
 *
 * <p>Whatever breaks that is a {@link Lapse}. It is noted for all nodes to show or, if the job is
 * to be exactly once, it fails the run before the commit. The one that cannot be seen in time is a
 * further call of the method after a commit. Such a run goes on, and its stored success is voided.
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

    @Nullable Throwable methodFailure;
    boolean leftWorkUnfinished;
    @Nullable Outcome storedOutcome;
    boolean callbacksSucceeded;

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
  private @Nullable Throwable failure;

  /** Whether the run's row has a failure from this run, which looks like a takeover's. */
  private volatile boolean committedFailure;

  private CommitFence(Run run) {
    this.run = run;
    this.coverage = run.jobTransactions() instanceof Coverage known ? known : null;
    this.fence = coverage == null ? null : run.fence();
    Lapse earlier = fence == null ? null : fence.earlierLapse();
    this.expectsSeveralCalls =
        earlier != null && earlier.cause() == Lapse.Cause.CALLED_AGAIN && !isDemanded();
  }

  static CommitFence of(Run run) {
    return (CommitFence) run.transactions(() -> new CommitFence(run));
  }

  static Optional<CommitFence> ofCurrentRun() {
    return Optional.ofNullable(Run.current()).map(Run::transactions).map(CommitFence.class::cast);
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
    noteCall();
    List<Open> around = onThisThread();
    if (around.isEmpty()) {
      if (isDemanded()) {
        lapse(Lapse.Cause.NO_TRANSACTION);
      }
      return method.call();
    }
    Open own = around.get(around.size() - 1);
    own.sharesMethod = around.stream().anyMatch(each -> each.manager != own.manager);
    synchronized (this) {
      own.spansMethod = true;
      spannedMethod = true;
    }
    try {
      if (own.sharesMethod) {
        lapse(Lapse.Cause.OTHER_MANAGER);
      }
      Object result = method.call();
      if (result instanceof Future<?> future) {
        noteResult(future, own);
      }
      return result;
    } catch (Throwable thrown) {
      own.methodFailure = Failures.unwrap(thrown);
      throw thrown;
    }
  }

  private static void noteResult(Future<?> future, Open own) {
    if (!future.isDone()) {
      own.leftWorkUnfinished = true;
      return;
    }
    try {
      future.get();
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
      own.methodFailure = stopped;
    } catch (ExecutionException | CancellationException failed) {
      own.methodFailure = requireNonNullElse(failed.getCause(), failed);
    }
  }

  /** Tells a further call, as for another tenant, from the retry of one that did not commit. */
  private void noteCall() {
    synchronized (this) {
      Open committed = lastCommitted;
      if (committed != null && hasCommittedSuccess() && !committed.callbacksSucceeded) {
        throw new IllegalStateException(
            "The method is not tried again, because its work and its success have been committed");
      }
      if (calledAgain
          || (committed == null
              && open.stream()
                  .noneMatch(each -> each.spansMethod && each.thread != Thread.currentThread()))) {
        return;
      }
      calledAgain = true;
    }
    if (fence != null) {
      requireNonNull(coverage).note(Lapse.Cause.CALLED_AGAIN, fence);
    }
  }

  // The end of a transaction.

  void beforeCommit(TransactionExecution transaction) {
    Open ending = find(transaction);
    if (fence == null || ending == null || committedFailure) {
      return;
    }
    Throwable methodFailure = ending.methodFailure;
    boolean mustRollBack =
        methodFailure != null
            && (!requireNonNull(coverage).commitsDespite(methodFailure)
                || run.wouldBeRetried(methodFailure));
    EndedRun end =
        mustRollBack || !mayStoreEnd(ending)
            ? null
            : methodFailure == null ? run.asSuccess() : run.asFailure(methodFailure);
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
    Lapse.Cause lapse = lapseOf(ending, hold);
    if (lapse != null) {
      lapse(lapse);
    }
    if (hold == RunFence.Hold.HELD && end != null) {
      ending.storedOutcome = end.outcome();
      watchCallbacks(ending);
    }
  }

  private synchronized boolean mayStoreEnd(Open ending) {
    return ending.spansMethod
        && !ending.sharesMethod
        && !ending.leftWorkUnfinished
        && !hasSeveralCalls();
  }

  /** REQUIRES_NEW on the same database is the application's own choice, and no lapse. */
  private static Lapse.@Nullable Cause lapseOf(Open ending, RunFence.Hold hold) {
    // What follows the commit of the method's work is never repeated.
    Open within =
        ending.within == null || ending.within.storedOutcome != null ? null : ending.within;
    if (within != null && within.manager != ending.manager) {
      return Lapse.Cause.OTHER_MANAGER;
    }
    if (hold == RunFence.Hold.ELSEWHERE && (ending.spansMethod || within != null)) {
      return Lapse.Cause.OTHER_DATABASE;
    }
    return ending.leftWorkUnfinished ? Lapse.Cause.UNFINISHED : null;
  }

  private void lapse(Lapse.Cause cause) {
    if (fence != null) {
      requireNonNull(coverage).refuseOrNote(cause, fence);
    }
  }

  /** Spring skips this callback if an earlier one throws, and tells no listener of that. */
  private static void watchCallbacks(Open ending) {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void afterCommit() {
              ending.callbacksSucceeded = true;
            }
          });
    } else {
      ending.callbacksSucceeded = true;
    }
  }

  synchronized void committed(TransactionExecution transaction) {
    Open ended = remove(transaction);
    if (ended == null || !ended.spansMethod) {
      return;
    }
    lastCommitted = ended;
    if (ended.storedOutcome == Outcome.FAILURE) {
      committedFailure = true;
      failure = ended.methodFailure;
    } else if (!hasSeveralCalls()) {
      failure = null; // An aspect has retried the call that was rolled back.
    }
  }

  /**
   * A transaction has been rolled back, or its commit has failed.
   *
   * @param cause null if it is not known here
   */
  synchronized void notCommitted(TransactionExecution transaction, @Nullable Throwable cause) {
    Open ended = remove(transaction);
    if (ended != null && ended.spansMethod) {
      failure =
          ended.methodFailure != null
              ? ended.methodFailure
              : requireNonNullElseGet(
                  cause,
                  () ->
                      new IllegalStateException(
                          "The transaction of the job's method was rolled back, as after setRollbackOnly()"));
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
        && lastCommitted.methodFailure == null
        && !lastCommitted.leftWorkUnfinished
        && !hasSeveralCalls();
  }

  @Override
  public synchronized boolean hasCommittedSuccess() {
    return lastCommitted != null && lastCommitted.storedOutcome == Outcome.SUCCESS && !calledAgain;
  }

  @Override
  public synchronized @Nullable Throwable failure() {
    return failure;
  }
}
