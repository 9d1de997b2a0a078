package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.wheel.Nanos;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One thread of the pool. It picks and runs one task at a time, so that none is stranded behind a
 * blocked one. When idle it either leads, and sleeps until the next deadline, or follows, and
 * sleeps until it is made the leader.
 */
final class Worker implements Runnable {
  /**
   * Keeps a last worker that must stay from asking to leave in a loop, however short the
   * keep-alive.
   */
  private static final long RETIREMENT_RETRY_NANOS = MILLISECONDS.toNanos(10);

  /** A worker that has been busy for so long may be falling behind, however quick its tasks are. */
  private static final long LONGEST_ALONE_NANOS = MILLISECONDS.toNanos(10);

  private static final long OFTEN_NANOS = MICROSECONDS.toNanos(300);

  private static final VarHandle EDGES = Handles.find(MethodHandles.lookup(), "edges", long.class);

  final Thread thread;
  final Alarm alarm;

  /** The worker that became idle before this one. Guarded by the pool's monitor. */
  @Nullable Worker nextIdle;

  private final Engine engine;
  private final WorkerPool pool;

  /**
   * Made by the starting thread, where a lack of memory is a failed start and not a lost worker.
   */
  private final BooleanSupplier step = this::step;

  /** Null on a replaced time source, where spinning towards a deadline might never end. */
  private final @Nullable Pacer pacer;

  /** The last reading of the clock. An old one can only make a pick fail, never come early. */
  private long nowNanos;

  /**
   * Counts the starts and the ends of runs, and so is odd during one. Only this worker writes it.
   */
  private long edges;

  /** Guarded by the pool's monitor. */
  private long edgesAtLastSample;

  private long edgesAtLastIdle = -1;
  private long runsBeforeIdle;
  private long awakeSinceNanos;

  /**
   * Whether it last woke for several quick tasks. It then expects more of the same, and wakes no
   * other worker to share them, which would cost more than they do. If it is wrong, the grower
   * wakes one.
   */
  private boolean wasQuick;

  private long idleSinceNanos;

  Worker(Engine engine, WorkerPool pool, ThreadFactory factory) {
    this.engine = engine;
    this.pool = pool;
    this.pacer = engine.time == TimeSource.system() ? new Pacer(engine) : null;
    this.thread = requireNonNull(factory.newThread(this), "The thread factory returned null");
    this.alarm = new Alarm(engine.time, thread);
    EDGES.setOpaque(this, (long) EDGES.getOpaque(this)); // Links both uses of the handle.
  }

  @Override
  public void run() {
    Engine.loop(step);
    pool.passOnNextDeadline();
  }

  /** Returns false when this thread is to end. */
  boolean step() {
    // Before the pick: an interrupt that comes after it is meant for the picked task.
    Thread.interrupted();
    if (pool.isOversized() && pool.retire(this, false)) {
      return false;
    }
    Task<?> task = engine.pick(nowNanos);
    if (task != null) {
      if (!wasQuick || !pool.hasGrower()) {
        pool.passOnNextDeadline();
      }
      EDGES.setOpaque(this, edges + 1);
      try {
        engine.dispatch(task);
      } finally {
        EDGES.setOpaque(this, edges + 1);
      }
      return true;
    }
    nowNanos = engine.nowNanos();
    wasQuick &= nowNanos - awakeSinceNanos < LONGEST_ALONE_NANOS;
    return engine.nextDueNanos() <= nowNanos || idle();
  }

  boolean hasRun() {
    return (long) EDGES.getOpaque(this) > 0;
  }

  Grower.Load sampleLoad(long mostSlowRuns) {
    long seen = (long) EDGES.getOpaque(this);
    long runs = (seen - edgesAtLastSample) / 2;
    edgesAtLastSample = seen;
    if (runs > mostSlowRuns) {
      return Grower.Load.QUICK;
    }
    if (seen % 2 == 0 || LockSupport.getBlocker(thread) instanceof ShardLock) {
      return Grower.Load.FREE;
    }
    return thread.getState() == Thread.State.RUNNABLE ? Grower.Load.SLOW : Grower.Load.PARKED;
  }

  private boolean idle() {
    long runs = (edges - edgesAtLastIdle) / 2;
    if (pacer != null && pacer.linger(nowNanos, runs)) {
      return true;
    }
    if (edges != edgesAtLastIdle) {
      edgesAtLastIdle = edges;
      runsBeforeIdle = runs;
      // A worker that keeps up with a stream finds only a task or two at a time, but finds them
      // often.
      boolean several = runs >= Pacer.DENSE || nowNanos - idleSinceNanos < OFTEN_NANOS;
      wasQuick = several && nowNanos - awakeSinceNanos < runs * Grower.QUICK_RUN_NANOS;
      idleSinceNanos = nowNanos;
    }
    pool.enterIdle(this, wasQuick);
    try {
      return awaitWork();
    } finally {
      pool.leaveIdle(this);
      awakeSinceNanos = nowNanos;
    }
  }

  private boolean awaitWork() {
    while (!pool.isStopped()) {
      Thread.interrupted();
      long dueNanos = dueIfLeading();
      nowNanos = engine.nowNanos();
      if (dueNanos <= nowNanos || pool.isOversized()) {
        return true;
      }
      long retireNanos = pool.retirementNanos(idleSinceNanos);
      if (retireNanos > nowNanos) {
        sleep(dueNanos, retireNanos);
      } else if (pool.retire(this, true)) {
        return false;
      } else {
        idleSinceNanos = Nanos.after(nowNanos, RETIREMENT_RETRY_NANOS);
      }
    }
    return false;
  }

  /** Nothing between setting the alarm and parking can block, so nothing can eat the permit. */
  private void sleep(long dueNanos, long retireNanos) {
    long wakeNanos = Math.min(dueNanos, retireNanos);
    alarm.set(wakeNanos);
    if (dueIfLeading() < wakeNanos) {
      return;
    }
    if (pacer != null && dueNanos < retireNanos) {
      pacer.await(alarm, nowNanos, dueNanos, runsBeforeIdle);
      runsBeforeIdle = 0;
    } else {
      engine.time.parkNanos(wakeNanos == Nanos.NEVER ? Long.MAX_VALUE : wakeNanos - nowNanos);
    }
  }

  private long dueIfLeading() {
    return pool.isLeader(this) ? engine.nextDueNanos() : Nanos.NEVER;
  }
}
