package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import org.jspecify.annotations.Nullable;

/** Ties the transactions of a durable run to the run's row. */
public interface RunFence {
  /** What a transaction found when it looked for the run's row. */
  enum Hold {
    /** No other node can take the run over until the transaction has ended. */
    HELD,
    TAKEN_OVER,
    /** The row cannot be reached from the transaction, which is on another database. */
    ELSEWHERE
  }

  /**
   * Locks the run's row in the calling thread's transaction on a data source.
   *
   * @param end is stored in that transaction as the run's end, if it is given
   */
  Hold hold(Object dataSource, @Nullable EndedRun end);

  /** Returns what an earlier run of the job has shown on any node, or null. */
  @Nullable GuaranteeLapse earlierLapse();

  /** Tells whether a lapse was seen before this process started, and so perhaps in other code. */
  boolean isFromBeforeStart(GuaranteeLapse lapse);

  /**
   * Notes that this run is not exactly once, for all nodes. A further call of the method voids a
   * success that the run has stored, so for that cause this waits for the database.
   */
  void noteLapse(GuaranteeLapse.Cause cause);
}
