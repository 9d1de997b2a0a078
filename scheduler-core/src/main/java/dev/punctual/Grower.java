package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.WorkerLoad.Level;
import dev.punctual.WorkerPool.DefaultThreadFactory;
import dev.punctual.wheel.Nanos;
import java.util.function.BooleanSupplier;

/**
 * Adds workers while due tasks wait behind slow ones, which busy workers cannot notice themselves.
 *
 * <p>It sleeps until 3 ms after the next deadline, so it costs an idle scheduler one wake-up for
 * each. If a task is still waiting then, it checks the workers four times a millisecond. From the
 * third check in a row that finds them all in slow runs, each check adds one, unless there is an
 * idle one to wake. It counts checks and not time, so a pause of the whole JVM is one check however
 * long.
 *
 * <p>More threads would not help with a flood of quick tasks. A worker in such a flood also looks
 * slow whenever it loses its core, so there it must be parked, or be slow for 30 ms more than it is
 * quick. The pool counts as flooded from a check that finds quick runs until three in a row have
 * found none.
 */
final class Grower implements Runnable {
  private static final long PATIENCE_NANOS = MILLISECONDS.toNanos(3);
  private static final long CLOSE_CHECK_NANOS = MICROSECONDS.toNanos(250);
  private static final long CASUAL_CHECK_NANOS = PATIENCE_NANOS;
  private static final int SLOW_CHECKS = 3;
  private static final int CHECKS_OF_DOUBT = 10;

  final Thread thread;
  private final Engine engine;
  private final WorkerPool pool;
  private final Alarm alarm;
  private final BooleanSupplier step = this::step;
  private volatile boolean dismissed;

  private long checkAtNanos;
  private long checkedAtNanos;
  private int slowChecks;
  private int checksSinceQuick;
  private boolean sawFlood;

  /** How many checks that find a worker slow, but not parked, are still put down to the machine. */
  private int doubt;

  Grower(Engine engine, WorkerPool pool) {
    this.engine = engine;
    this.pool = pool;
    // A class that fails to initialize on a full heap can never be used again.
    requireNonNull(Level.QUICK);
    requireNonNull(Thread.State.RUNNABLE);
    this.checkedAtNanos = engine.nowNanos();
    this.thread = new DefaultThreadFactory("grower").newThread(this);
    this.thread.setDaemon(true);
    this.alarm = new Alarm(engine.time, thread);
  }

  void announce(long dueNanos) {
    alarm.ringIfSetAfter(Nanos.after(dueNanos, PATIENCE_NANOS));
  }

  void dismiss() {
    dismissed = true;
    alarm.ring();
  }

  @Override
  public void run() {
    Engine.loop(step);
  }

  private boolean step() {
    Thread.interrupted();
    long nowNanos = engine.nowNanos();
    long waitedNanos = patienceEndsNanos();
    long wakeNanos = Math.max(checkAtNanos, waitedNanos);
    if (waitedNanos > nowNanos) {
      slowChecks = 0; // Nothing waits, so the next wait is judged by itself.
      sawFlood = false;
      doubt = 0;
    }
    if (wakeNanos <= nowNanos) {
      long pauseNanos = check(nowNanos) ? CLOSE_CHECK_NANOS : CASUAL_CHECK_NANOS;
      checkAtNanos = Nanos.after(engine.nowNanos(), pauseNanos);
      return !dismissed;
    }
    alarm.set(wakeNanos);
    if (Math.max(checkAtNanos, patienceEndsNanos()) >= wakeNanos && !dismissed) {
      engine.time.parkNanos(wakeNanos == Nanos.NEVER ? Long.MAX_VALUE : wakeNanos - nowNanos);
    }
    return !dismissed;
  }

  private long patienceEndsNanos() {
    return Nanos.after(engine.nextDueNanos(), PATIENCE_NANOS);
  }

  /** Wakes or adds a worker if one is needed. Returns whether to check again soon. */
  private boolean check(long nowNanos) {
    Level load = pool.sampleLoad(nowNanos, nowNanos - checkedAtNanos);
    checkedAtNanos = nowNanos;
    boolean held = isHeld(load);
    checksSinceQuick = load == Level.QUICK ? 0 : Math.min(checksSinceQuick + 1, SLOW_CHECKS);
    if (checksSinceQuick == 0 || checksSinceQuick == SLOW_CHECKS) {
      pool.setFlooded(checksSinceQuick == 0);
    }
    if (load != Level.QUICK && !pool.hasEnoughForFlood() && pool.passOnNextDeadline()) {
      return true;
    }
    if (held && engine.shards.overdueNanos(nowNanos) >= PATIENCE_NANOS) {
      slowChecks = Math.min(slowChecks + 1, SLOW_CHECKS);
      if (slowChecks == SLOW_CHECKS) {
        return pool.grow();
      }
    } else if (load != Level.FREE || !pool.isStartingWorker()) {
      slowChecks = 0;
    }
    return slowChecks > 0;
  }

  /** Tells whether the tasks hold the workers up, and not the machine. */
  private boolean isHeld(Level load) {
    boolean held = load == Level.PARKED || (load == Level.SLOW && doubt == 0);
    if (load == Level.QUICK) {
      doubt = sawFlood ? Math.min(doubt + 1, CHECKS_OF_DOUBT) : CHECKS_OF_DOUBT;
      sawFlood = true;
    } else {
      doubt = Math.max(0, doubt - 1);
    }
    return held;
  }
}
