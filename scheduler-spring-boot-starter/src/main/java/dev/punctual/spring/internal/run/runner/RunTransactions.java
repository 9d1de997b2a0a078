package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.Nullable;

/** What has become of the transactions of one run. A run has this once it has begun any. */
public interface RunTransactions {
  /** Calls the job's method, and notes which transaction is open around it. */
  <E extends Throwable> @Nullable Object watch(MethodCall<E> method) throws E;

  /** A checkpoint is about to commit by itself. This throws if the job must not let it. */
  void beforeLoneCheckpoint();

  /** Tells whether a transaction has been open around the job's method. */
  boolean hasSpannedMethod();

  /** Tells whether all of the method's work has been committed, which a later stop cannot undo. */
  boolean hasCommittedWork();

  /**
   * Tells whether the run's success was committed with it, which no later failure undoes either.
   */
  boolean hasCommittedSuccess();

  /** Returns why the method's work is not done, even if nobody has thrown that, or null. */
  @Nullable Throwable failure();
}
