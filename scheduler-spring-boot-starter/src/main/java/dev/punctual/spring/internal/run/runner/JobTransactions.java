package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.Nullable;

/** How the work of one durable job is tied to its success. */
public interface JobTransactions {
  /** Is for a job that has no store, and so nothing to tie its work to. */
  JobTransactions NONE = () -> "It has no database here, so its success is not stored";

  /** Returns why the job's code and settings do not make it exactly once, or null if they do. */
  @Nullable String whyNotExactlyOnce();

  /**
   * Returns what only a run can show of a job that may be exactly once, or null if all is known.
   */
  default @Nullable String doubt() {
    return null;
  }

  /** Calls the job's method, in a transaction if the job has asked for that. */
  default <E extends Throwable> @Nullable Object around(MethodCall<E> method) throws E {
    return method.call();
  }

  /** A run has succeeded, and no transaction was open when its method was called. */
  default void succeededWithoutTransaction(RunFence fence) {}
}
