package dev.punctual;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * Counts one worker's runs, and judges from the count whether they are quick. The count is written
 * twice for each run, so it has a cache line to itself.
 */
final class WorkerLoad extends CacheLinePadding {
  /** Runs that take less than this on average are quick. */
  static final long QUICK_RUN_NANOS = MICROSECONDS.toNanos(100);

  /** A worker that has been busy for so long may be falling behind, however quick its tasks are. */
  private static final long LONGEST_ALONE_NANOS = MILLISECONDS.toNanos(10);

  private static final long OFTEN_NANOS = MICROSECONDS.toNanos(300);
  private static final VarHandle EDGES = Handles.find(MethodHandles.lookup(), "edges", long.class);

  /** How a worker has spent the time since the last check. The pool's is that of its least held. */
  enum Level {
    /** It has got through many runs. */
    QUICK,
    /** It is not in a run, and so is about to take a task. */
    FREE,
    /** It is in a run, and has begun few. */
    SLOW,
    /** It is in a run and has begun few, and its thread waits for something. */
    PARKED
  }

  /**
   * Counts the starts and the ends of runs, and so is odd during one. Only the worker writes it.
   */
  private long edges;

  /** Guarded by the pool's monitor. */
  private long edgesAtLastSample;

  // Written only by the worker. A sample may read an old value, which can only misjudge it once.
  private long edgesAtLastIdle = -1;
  private long awakeSinceNanos;

  // Touched only by the worker.
  private long lastIdleNanos;
  private boolean quick;

  long tail0, tail1, tail2, tail3;

  WorkerLoad() {
    EDGES.setOpaque(this, (long) EDGES.getOpaque(this)); // Links both uses of the handle.
  }

  /** A run starts or ends. */
  void edge() {
    EDGES.setOpaque(this, edges + 1);
  }

  /**
   * Tells whether the worker last woke for several quick tasks. It then expects more of the same,
   * and wakes no other worker to share them, which would cost more than they do. If it is wrong,
   * the grower wakes one.
   */
  boolean isQuick() {
    return quick;
  }

  long runsSinceIdle() {
    return (edges - edgesAtLastIdle) / 2;
  }

  void woke(long nowNanos) {
    awakeSinceNanos = nowNanos;
  }

  void stillAwake(long nowNanos) {
    quick &= nowNanos - awakeSinceNanos < LONGEST_ALONE_NANOS;
  }

  /** Judges the time awake. Returns false if the worker woke for nothing, which says nothing. */
  boolean fellIdle(long nowNanos) {
    if (edges == edgesAtLastIdle) {
      return false;
    }
    long runs = runsSinceIdle();
    // A worker that keeps up with a stream finds only a task or two at a time, but finds them
    // often.
    boolean several = runs >= Pacer.DENSE || nowNanos - lastIdleNanos < OFTEN_NANOS;
    quick = several && nowNanos - awakeSinceNanos < runs * QUICK_RUN_NANOS;
    edgesAtLastIdle = edges;
    lastIdleNanos = nowNanos;
    return true;
  }

  boolean hasRun() {
    return (long) EDGES.getOpaque(this) > 0;
  }

  /**
   * For another thread, which last asked so long ago. Only the time since the worker woke counts,
   * or every burst after a quiet second would look slow at first, and would be shared out for
   * nothing.
   */
  Level sample(Thread worker, long nowNanos, long sinceLastNanos) {
    long seen = (long) EDGES.getOpaque(this);
    long runs = (seen - Math.max(edgesAtLastSample, edgesAtLastIdle)) / 2;
    long sinceNanos = Math.max(0, Math.min(sinceLastNanos, nowNanos - awakeSinceNanos));
    edgesAtLastSample = seen;
    if (runs > 1 + sinceNanos / QUICK_RUN_NANOS) {
      return Level.QUICK;
    }
    if (seen % 2 == 0 || LockSupport.getBlocker(worker) instanceof ShardLock) {
      return Level.FREE;
    }
    return worker.getState() == Thread.State.RUNNABLE ? Level.SLOW : Level.PARKED;
  }
}
