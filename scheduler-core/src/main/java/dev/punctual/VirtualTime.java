package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.wheel.Nanos;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A monotonic clock and a wall clock that move only by hand, for testing schedules.
 *
 * <p>A scheduler that is {@linkplain Scheduler.Builder#timeSource built on it} has its usual queue
 * but starts no threads. Its tasks run, one at a time, on the thread that calls {@link #advance},
 * and so waiting for a future without advancing waits for ever. Several schedulers can share one
 * instance.
 *
 * <p>A task may itself call {@code advance} to act as if it took that long. Its own scheduler is
 * busy meanwhile, and others go on.
 */
public final class VirtualTime implements TimeSource {
  private final List<Engine> engines = new CopyOnWriteArrayList<>();
  private final ReentrantLock advancing = new ReentrantLock();
  private final Clock clock;
  private final List<Runnable> wallClockListeners = new CopyOnWriteArrayList<>();

  /** The engines whose tasks are on the stack of the advancing thread. Guarded by the lock. */
  private final Set<Engine> busy = new HashSet<>();

  private volatile long nowNanos;
  private volatile Instant wallAtZero;

  /** Starts the wall clock at the given time, in its zone. */
  public VirtualTime(ZonedDateTime start) {
    wallAtZero = start.toInstant();
    clock = new WallClock(start.getZone());
  }

  /** Returns the wall clock, which advances with this time. */
  public Clock clock() {
    return clock;
  }

  /** Sets the wall clock, as an administrator would. No time passes and nothing runs. */
  public void setWallClock(Instant instant) {
    wallAtZero = instant.minusNanos(nowNanos);
    wallClockListeners.forEach(Runnable::run);
  }

  /**
   * Calls a listener after each {@link #setWallClock}, on the thread that set it. So whoever
   * follows the wall clock need not read it every few seconds, which would make a long advance
   * slow.
   */
  public void whenWallClockIsSet(Runnable listener) {
    wallClockListeners.add(requireNonNull(listener, "listener"));
  }

  /**
   * Lets time pass, and runs every task that falls due up to and including its end, in order and
   * each with the clocks at its deadline. {@link Duration#ZERO} runs what is due now.
   *
   * @throws IllegalArgumentException if the duration is negative, or takes the total past 292 years
   */
  public void advance(Duration duration) {
    advancing.lock();
    try {
      long endNanos = Nanos.after(nowNanos, NANOSECONDS.convert(duration));
      if (duration.isNegative() || endNanos == Nanos.NEVER) {
        throw new IllegalArgumentException(
            "Cannot advance by "
                + duration
                + ": time goes only forward, and 292 years in all. To jump, use setWallClock");
      }
      boolean more = true;
      while (more) {
        more = step(endNanos);
      }
      nowNanos = Math.max(nowNanos, endNanos);
    } finally {
      advancing.unlock();
    }
  }

  @Override
  public long nanoTime() {
    return nowNanos;
  }

  /** Advances by that much, since nothing else would end the wait. */
  @Override
  public void parkNanos(long nanos) {
    advance(Duration.ofNanos(Math.max(0, nanos)));
  }

  void register(Engine engine) {
    engines.removeIf(known -> known.lifecycle.isTerminated());
    engines.add(engine);
  }

  boolean isRunningTaskOf(Engine engine) {
    return advancing.isHeldByCurrentThread() && busy.contains(engine);
  }

  /** Moves to the next time at which an engine has work, and does one piece. False if none has. */
  private boolean step(long endNanos) {
    Engine first = null;
    long firstNanos = endNanos + 1;
    for (Engine engine : engines) {
      long dueNanos = Nanos.after(engine.originNanos, engine.nextDueNanos());
      if (dueNanos < firstNanos && !busy.contains(engine)) {
        first = engine;
        firstNanos = dueNanos;
      }
    }
    if (first == null) {
      return false;
    }
    nowNanos = Math.max(nowNanos, firstNanos);
    // A slow task may have taken the clock further, but the order and the end still hold.
    Task<?> task = first.pick(firstNanos - first.originNanos);
    if (task != null) {
      run(first, task);
    }
    return true;
  }

  /** As on a worker, a task neither inherits an interrupt nor leaves one behind. */
  private void run(Engine engine, Task<?> task) {
    boolean interrupted = Thread.interrupted();
    busy.add(engine);
    try {
      engine.run(task);
    } finally {
      busy.remove(engine);
      // Beneath another task, the interrupt may be one that this task sent to that one.
      if (busy.isEmpty()) {
        Thread.interrupted();
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private final class WallClock extends Clock {
    private final ZoneId zone;

    WallClock(ZoneId zone) {
      this.zone = zone;
    }

    @Override
    public ZoneId getZone() {
      return zone;
    }

    @Override
    public Clock withZone(ZoneId other) {
      return new WallClock(other);
    }

    @Override
    public Instant instant() {
      return wallAtZero.plusNanos(nowNanos);
    }
  }
}
