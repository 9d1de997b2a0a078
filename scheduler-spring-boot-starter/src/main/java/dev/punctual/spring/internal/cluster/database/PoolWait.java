package dev.punctual.spring.internal.cluster.database;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * One thread's wait for a connection of a pool. It is cut short by an interrupt if the pool is used
 * up, since a pool has no other way to let one waiter go before its own timeout.
 */
final class PoolWait {
  private final Thread thread = Thread.currentThread();
  private final Pool pool;
  private final Executor later;

  // Guarded by the monitor.
  private boolean ended;
  private boolean cutShort;

  PoolWait(Pool pool, Duration timeout) {
    this.pool = pool;
    this.later = CompletableFuture.delayedExecutor(timeout.toMillis(), MILLISECONDS, Runnable::run);
    later.execute(this::check);
  }

  private synchronized void check() {
    if (ended) {
      return;
    }
    // A thread that is not parked may be using the file of an embedded database, which an interrupt
    // would close.
    Thread.State state = thread.getState();
    if ((state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING) && pool.isUsedUp()) {
      cutShort = true;
      thread.interrupt();
    } else {
      later.execute(this::check);
    }
  }

  /** Ends the wait, takes back its interrupt, and returns whether there was one. */
  synchronized boolean end() {
    if (cutShort && !ended) {
      Thread.interrupted();
    }
    ended = true;
    return cutShort;
  }
}
