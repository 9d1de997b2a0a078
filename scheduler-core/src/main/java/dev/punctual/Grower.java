package dev.punctual;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.WorkerPool.DefaultThreadFactory;
import dev.punctual.wheel.Nanos;
import java.util.function.BooleanSupplier;

/**
 * Adds a worker when all are blocked, which they cannot notice themselves.
 *
 * <p>It sleeps until 20 ms after the next deadline. If a task is still waiting then, it looks three
 * more times, 10 ms apart, and adds a worker only if no run started in between. A backlog of quick
 * tasks shows progress at every look, and a pause of the whole JVM counts as one look however long.
 */
final class Grower implements Runnable {
  private static final long PATIENCE_NANOS = MILLISECONDS.toNanos(20);
  private static final long LOOK_INTERVAL_NANOS = MILLISECONDS.toNanos(10);
  private static final int LOOKS = 3;

  final Thread thread;
  private final Engine engine;
  private final WorkerPool pool;
  private final Alarm alarm;
  private final BooleanSupplier step = this::step;
  private volatile boolean dismissed;

  private long lookAtNanos;
  private long runsAtLastLook = -1;
  private int looksWithoutProgress;

  Grower(Engine engine, WorkerPool pool) {
    this.engine = engine;
    this.pool = pool;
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
    long runs = engine.shards.tally().runs;
    boolean stalled =
        runs == runsAtLastLook && engine.shards.overdueNanos(nowNanos) >= PATIENCE_NANOS;
    runsAtLastLook = runs;
    looksWithoutProgress = stalled ? looksWithoutProgress + 1 : 0;
    if (looksWithoutProgress == LOOKS) {
      looksWithoutProgress = 0;
      pool.grow();
    }
    lookAtNanos = Nanos.after(engine.nowNanos(), LOOK_INTERVAL_NANOS);
  }
}
