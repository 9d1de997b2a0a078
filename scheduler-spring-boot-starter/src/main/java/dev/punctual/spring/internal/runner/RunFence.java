package dev.punctual.spring.internal.runner;

import dev.punctual.spring.internal.store.EndedRun;
import org.jspecify.annotations.Nullable;

/** Ties a transaction of a run to the run's record, where both are in one database. */
public interface RunFence {
  /** Tells whether the calling thread's transaction on a data source is on that database. */
  boolean covers(Object dataSource);

  /**
   * In that transaction, keeps any other node from taking the run over until the commit.
   *
   * @param success is stored as the run's end, if it is given
   * @return false if the run has been taken over already
   */
  boolean hold(Object dataSource, @Nullable EndedRun success);
}
