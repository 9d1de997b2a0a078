package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNullElseGet;

import dev.punctual.spring.internal.support.Failures;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The calls of a job's method in one run. An aspect or a task decorator may make several. */
public final class MethodCalls {
  /** Whether an exception has passed from one of the bean's aspects to another. */
  public volatile boolean aspectSawFailure;

  private final CallResults results = new CallResults();
  private final AtomicInteger inProgress = new AtomicInteger();
  private volatile boolean repeatedByDecorator;

  /** Set under the monitor. */
  private volatile @Nullable RunTransactions transactions;

  MethodCalls() {}

  /** Returns the record of the run's transactions, which is made when the first begins. */
  public synchronized RunTransactions transactions(Supplier<RunTransactions> maker) {
    RunTransactions known = requireNonNullElseGet(transactions, maker);
    transactions = known;
    return known;
  }

  /** Returns null unless the run has begun a transaction. */
  public @Nullable RunTransactions transactions() {
    return transactions;
  }

  <E extends Throwable> @Nullable Object call(MethodCall<E> method) throws E {
    RunTransactions known = transactions;
    inProgress.incrementAndGet();
    try {
      Object result = known == null ? method.call() : known.watch(method);
      results.returned();
      return result;
    } catch (Throwable thrown) {
      results.failed(Failures.unwrap(thrown));
      throw thrown;
    } finally {
      inProgress.decrementAndGet();
    }
  }

  public boolean isInProgress() {
    return inProgress.get() > 0;
  }

  void markRepeatedByDecorator() {
    repeatedByDecorator = true;
    results.markLoop();
  }

  /**
   * Tells whether the decorator has called the task again. It sees no failure, so that is no retry.
   */
  public boolean isRepeatedByDecorator() {
    return repeatedByDecorator;
  }

  void beforeLoneCheckpoint() {
    RunTransactions known = transactions;
    if (known != null) {
      known.beforeLoneCheckpoint();
    }
  }

  /** Tells whether a transaction has been open around the job's method. */
  boolean wasInTransaction() {
    RunTransactions known = transactions;
    return known != null && known.hasSpannedMethod();
  }

  /**
   * Tells whether the run's success has been committed with its work, so that nothing undoes it.
   */
  boolean hasCommittedSuccess() {
    RunTransactions known = transactions;
    return known != null && known.hasCommittedSuccess();
  }

  /**
   * Returns the rollback or the exception that keeps a run from being a success, although nothing
   * was thrown at its end. As in Spring, an aspect has the last word on the exceptions of a local
   * job with no transaction.
   */
  @Nullable Throwable hiddenFailure(boolean isDurable) {
    RunTransactions known = transactions;
    Throwable rollback = known == null ? null : known.failure();
    return rollback != null || (known == null && !isDurable) ? rollback : results.failure();
  }
}
