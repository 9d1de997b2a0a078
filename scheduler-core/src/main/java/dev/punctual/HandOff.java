package dev.punctual;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Runs picked tasks on an executor. A task counts as running until its run has ended there, so a
 * repeating one never overlaps itself. At the limit the worker stops picking, and tasks wait in the
 * queue, where they can be counted and cancelled.
 */
final class HandOff {
  private final Engine engine;
  private final Executor executor;
  private final int limit;
  private final AtomicInteger inFlight = new AtomicInteger();
  private final Set<Run> runs = ConcurrentHashMap.newKeySet();
  private volatile boolean aborted;

  HandOff(Engine engine, Executor executor, int limit) {
    this.engine = engine;
    this.executor = executor;
    this.limit = limit;
  }

  boolean hasRoom() {
    return inFlight.get() < limit;
  }

  void dispatch(Task<?> task) {
    inFlight.incrementAndGet();
    Run run = null;
    try {
      run = new Run(task);
      runs.add(run);
      // A task that was picked just before shutdownNow may have been too late for its sweep.
      if (aborted) {
        task.cancel(true);
      }
      executor.execute(run);
    } catch (Throwable failure) {
      if (run == null || run.take()) {
        engine.finish(task, null, failure);
        release(run);
      }
    }
  }

  boolean isRunningOn(Thread thread) {
    return runs.stream().anyMatch(run -> run.thread == thread);
  }

  void cancelRuns() {
    aborted = true;
    for (Run run : runs) {
      run.task.cancel(true);
    }
  }

  private void release(@Nullable Run run) {
    if (run != null) {
      runs.remove(run);
    }
    if (inFlight.getAndDecrement() == limit) {
      engine.pool.announce(engine.nextDueNanos());
    }
  }

  private final class Run implements Runnable {
    private final Task<?> task;
    private final AtomicBoolean taken = new AtomicBoolean();
    private volatile @Nullable Thread thread;

    Run(Task<?> task) {
      this.task = task;
    }

    /**
     * An executor that throws may yet run what it was given, and only one side may end the task.
     */
    boolean take() {
      return taken.compareAndSet(false, true);
    }

    @Override
    public void run() {
      if (!take()) {
        return;
      }
      try {
        thread = Thread.currentThread();
        task.shard.attachCaller(task);
        engine.run(task);
        if (task.isCancelled()) {
          Thread.interrupted();
        }
      } finally {
        release(this);
      }
    }
  }
}
