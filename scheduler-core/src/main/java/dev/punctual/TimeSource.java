package dev.punctual;

import java.util.concurrent.locks.LockSupport;

/**
 * The monotonic clock of a {@link Scheduler}, and the way its threads wait for that clock. No
 * method may throw. To test schedules, use {@link VirtualTime}.
 */
public interface TimeSource {
  /** Returns {@link System#nanoTime()} with {@link LockSupport}'s parking. */
  static TimeSource system() {
    return SystemTime.INSTANCE;
  }

  /** Returns the time from any fixed origin. It must never go back, and must not block. */
  long nanoTime();

  /**
   * Blocks until this clock has advanced by so much, or the thread is unparked or interrupted. It
   * may return early for no reason. {@link Long#MAX_VALUE} means no limit.
   */
  void parkNanos(long nanos);

  /** Ends the thread's current park or, if it is not parked, its next one. */
  default void unpark(Thread thread) {
    LockSupport.unpark(thread);
  }
}

/** The JVM's own clock. */
enum SystemTime implements TimeSource {
  INSTANCE;

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public void parkNanos(long nanos) {
    if (nanos == Long.MAX_VALUE) {
      LockSupport.park(this);
    } else {
      LockSupport.parkNanos(this, nanos);
    }
  }
}
