package dev.punctual;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/**
 * Pause, shutdown and termination.
 *
 * <p>Shards read these flags under their locks. So whoever sets a flag and then takes each lock in
 * turn knows that every submit, pick and re-arm either is already visible or will see the flag.
 */
final class Lifecycle {
  private static final VarHandle SHUTDOWN =
      Handles.find(MethodHandles.lookup(), "shutdown", boolean.class);

  private final Engine engine;
  private final boolean runDelayedAfterShutdown;
  private final boolean repeatAfterShutdown;
  private final CountDownLatch terminated = new CountDownLatch(1);

  private volatile boolean paused;
  private volatile boolean shutdown;
  private volatile boolean aborted;

  Lifecycle(Engine engine, Settings settings) {
    this.engine = engine;
    this.runDelayedAfterShutdown = settings.runDelayedAfterShutdown();
    this.repeatAfterShutdown = settings.repeatAfterShutdown();
    isShutdownSeenByLock(); // Links the handle.
  }

  boolean isPaused() {
    return paused;
  }

  boolean isShutdown() {
    return shutdown;
  }

  /**
   * For a caller that holds or has just held a shard's lock, which gives all the order it needs.
   */
  boolean isShutdownSeenByLock() {
    return (boolean) SHUTDOWN.getOpaque(this);
  }

  boolean isTerminated() {
    return terminated.getCount() == 0;
  }

  boolean allowsPicks() {
    return !paused && !aborted;
  }

  boolean allowsRepeats() {
    return !shutdown || (repeatAfterShutdown && !aborted);
  }

  void pause() {
    paused = true;
    engine.shards.awaitLockHolders();
  }

  void resume() {
    paused = false;
    engine.pool.announce(engine.nextDueNanos());
  }

  void shutdown() {
    shutdown = true;
    if (!repeatAfterShutdown || !runDelayedAfterShutdown) {
      for (Task<?> task :
          engine.shards.pendingTasks(/* repeatingOnly= */ runDelayedAfterShutdown)) {
        if (task.isPeriodic() ? !repeatAfterShutdown : isUnwantedDelayed(task)) {
          task.cancelIfPending();
        }
      }
    }
    terminateIfDrained();
  }

  List<Runnable> shutdownNow() {
    shutdown = true;
    aborted = true;
    engine.shards.awaitLockHolders();
    // A worker clears its interrupt flag before it picks, and no pick can follow the line above.
    engine.interruptRuns();
    List<Task<?>> pending = engine.shards.pendingTasks(/* repeatingOnly= */ false);
    List<Runnable> neverStarted = new ArrayList<>(pending.size());
    for (Task<?> task : pending) {
      if (task.cancelIfPending()) {
        neverStarted.add(task);
      }
    }
    terminateIfDrained();
    return neverStarted;
  }

  /**
   * Called whenever a task leaves for good. After shutdown, a shard that is empty never has work
   * for a worker again.
   */
  void terminateIfDrained() {
    if (isShutdownSeenByLock() && engine.shards.isEmpty()) {
      engine.pool.stop();
      terminated.countDown();
    }
  }

  boolean awaitTermination(long timeoutNanos) throws InterruptedException {
    long start = System.nanoTime();
    if (!isTerminated() && !terminated.await(timeoutNanos, NANOSECONDS)) {
      return false;
    }
    for (Thread thread : engine.pool.threads()) {
      if (thread != Thread.currentThread()) {
        NANOSECONDS.timedJoin(thread, Math.max(0, timeoutNanos) - (System.nanoTime() - start));
      }
    }
    return true;
  }

  private boolean isUnwantedDelayed(Task<?> task) {
    return !runDelayedAfterShutdown && task.getDelay(NANOSECONDS) > 0;
  }
}
