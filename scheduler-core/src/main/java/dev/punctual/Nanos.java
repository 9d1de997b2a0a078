package dev.punctual;

/** Arithmetic on engine time: nanoseconds since the scheduler was built, never negative. */
final class Nanos {
  /** The time that never comes. Every sum saturates here. */
  static final long NEVER = Long.MAX_VALUE;

  private Nanos() {}

  /** Returns the time that lies a delay after the given one. A negative delay counts as none. */
  static long after(long timeNanos, long delayNanos) {
    long sum = timeNanos + Math.max(0, delayNanos);
    return sum < 0 ? NEVER : sum;
  }
}
