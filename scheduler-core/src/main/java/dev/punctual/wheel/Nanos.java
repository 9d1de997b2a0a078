package dev.punctual.wheel;

/** Arithmetic on engine time: nanoseconds since the scheduler was built, never negative. */
public final class Nanos {
  /** The time that never comes. Every sum saturates here. */
  public static final long NEVER = Long.MAX_VALUE;

  private Nanos() {}

  /** Returns the time that lies a delay after the given one. A negative delay counts as none. */
  public static long after(long timeNanos, long delayNanos) {
    long sum = timeNanos + Math.max(0, delayNanos);
    return sum < 0 ? NEVER : sum;
  }
}
