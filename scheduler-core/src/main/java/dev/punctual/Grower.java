package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.WorkerPool.DefaultThreadFactory;
import dev.punctual.wheel.Nanos;
import java.util.function.BooleanSupplier;

/**
 * Adds workers while due tasks wait behind slow ones, which busy workers cannot notice themselves.
 *
 * <p>It sleeps until 3 ms after the next deadline, so it costs an idle scheduler one wake-up for
 * each. If a task is still waiting then, it looks at the workers four times a millisecond. From the
 * third look in a row that finds them all in slow runs, each look adds one, unless there is an idle
 * one to wake. It counts looks and not time, so a pause of the whole JVM is one look however long.
 *
 * <p>More threads would not help with a flood of quick tasks. A worker in such a flood also looks
 * slow whenever it loses its core, so there it must be parked, or be slow for 30 ms more than it is
 * quick.
 */
final class Grower implements Runnable {
  private static final long PATIENCE_NANOS = MILLISECONDS.toNanos(3);
  private static final long CLOSE_LOOK_NANOS = MICROSECONDS.toNanos(250);
  private static final long CASUAL_LOOK_NANOS = PATIENCE_NANOS;
  private static final int SLOW_LOOKS = 3;
  private static final int LOOKS_OF_DOUBT = 10;

  /** Runs that take less than this on average are quick. */
  static final long QUICK_RUN_NANOS = MICROSECONDS.toNanos(100);

  /** How a worker has spent the time since the last look. The pool's is that of its least held. */
  enum Load {
    /** It has got through many runs. */
    QUICK,
    /** It is not in a run, and so is about to take a task. */
    FREE,
    /** It is in a run, and has begun few. */
    SLOW,
    /** The same, and its thread waits for something. */
    PARKED
  }

  final Thread thread;
  private final Engine engine;
  private final WorkerPool pool;
  private final Alarm alarm;
  private final BooleanSupplier step = this::step;
  private volatile boolean dismissed;

  private long lookAtNanos;
  private long lookedAtNanos;
  private int slowLooks;
  private boolean sawFlood;

  /** How many looks that find a worker slow, but not parked, are still put down to the machine. */
  private int doubt;

  Grower(Engine engine, WorkerPool pool) {
    this.engine = engine;
    this.pool = pool;
    // A class that fails to initialize on a full heap can never be used again.
    requireNonNull(Load.QUICK);
    requireNonNull(Thread.State.RUNNABLE);
    this.lookedAtNanos = engine.nowNanos();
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
    long wakeNanos = nextLookNanos();
    if (Nanos.after(engine.nextDueNanos(), PATIENCE_NANOS) > nowNanos) {
      slowLooks = 0; // Nothing waits, so the next wait is judged by itself.
      sawFlood = false;
      doubt = 0;
    }
    if (wakeNanos <= nowNanos) {
      look(nowNanos);
      return !dismissed;
    }
    alarm.set(wakeNanos);
    if (nextLookNanos() >= wakeNanos && !dismissed) {
      engine.time.parkNanos(wakeNanos == Nanos.NEVER ? Long.MAX_VALUE : wakeNanos - nowNanos);
    }
    return !dismissed;
  }

  private long nextLookNanos() {
    return Math.max(lookAtNanos, Nanos.after(engine.nextDueNanos(), PATIENCE_NANOS));
  }

  private void look(long nowNanos) {
    long sinceNanos = nowNanos - lookedAtNanos;
    Load load = pool.sampleLoad(1 + sinceNanos / QUICK_RUN_NANOS);
    lookedAtNanos = nowNanos;
    boolean held = load == Load.PARKED || (load == Load.SLOW && doubt == 0);
    if (load == Load.QUICK) {
      doubt = sawFlood ? Math.min(doubt + 1, LOOKS_OF_DOUBT) : LOOKS_OF_DOUBT;
      sawFlood = true;
    } else {
      doubt = Math.max(0, doubt - 1);
    }
    if (load != Load.QUICK && pool.passOnNextDeadline()) {
      lookAtNanos = Nanos.after(engine.nowNanos(), CLOSE_LOOK_NANOS);
      return;
    }
    boolean waiting = held && engine.shards.overdueNanos(nowNanos) >= PATIENCE_NANOS;
    if (waiting) {
      slowLooks = Math.min(slowLooks + 1, SLOW_LOOKS);
    } else if (load != Load.FREE || !pool.isStartingWorker()) {
      slowLooks = 0;
    }
    boolean watchClosely = slowLooks > 0 && (!waiting || slowLooks < SLOW_LOOKS || pool.grow());
    lookAtNanos =
        Nanos.after(engine.nowNanos(), watchClosely ? CLOSE_LOOK_NANOS : CASUAL_LOOK_NANOS);
  }
}
