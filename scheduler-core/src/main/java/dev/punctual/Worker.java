package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.wheel.Nanos;
import java.util.concurrent.ThreadFactory;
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

  final Thread thread;
  final Alarm alarm;
  final WorkerLoad load = new WorkerLoad();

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

  private long runsBeforeIdle;
  private boolean lastTaskRepeats;
  private long idleSinceNanos;

  Worker(Engine engine, WorkerPool pool, ThreadFactory factory) {
    this.engine = engine;
    this.pool = pool;
    this.pacer = engine.time == TimeSource.system() ? new Pacer(engine) : null;
    this.thread = requireNonNull(factory.newThread(this), "The thread factory returned null");
    this.alarm = new Alarm(engine.time, thread);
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
      if (!(load.isQuick() || pool.hasEnoughForFlood()) || !pool.hasGrower()) {
        pool.passOnNextDeadline();
      }
      lastTaskRepeats = task.isPeriodic();
      load.edge();
      try {
        engine.dispatch(task);
      } finally {
        load.edge();
      }
      return true;
    }
    nowNanos = engine.nowNanos();
    load.stillAwake(nowNanos);
    return engine.nextDueNanos() <= nowNanos || idle();
  }

  private boolean idle() {
    long runs = load.runsSinceIdle();
    if (pacer != null && pacer.linger(nowNanos, runs)) {
      return true;
    }
    if (load.fellIdle(nowNanos)) {
      runsBeforeIdle = runs;
      idleSinceNanos = nowNanos;
    }
    pool.enterIdle(this, load.isQuick());
    try {
      return awaitWork();
    } finally {
      pool.leaveIdle(this);
      load.woke(nowNanos);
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
      pacer.await(alarm, nowNanos, dueNanos, runsBeforeIdle, lastTaskRepeats);
      runsBeforeIdle = 0;
    } else {
      engine.time.parkNanos(wakeNanos == Nanos.NEVER ? Long.MAX_VALUE : wakeNanos - nowNanos);
    }
  }

  private long dueIfLeading() {
    return pool.isLeader(this) ? engine.nextDueNanos() : Nanos.NEVER;
  }
}
