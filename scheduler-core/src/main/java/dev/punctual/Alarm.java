package dev.punctual;

/**
 * The time until which one thread sleeps, published so that others can wake it sooner. This is one
 * half of the handshake that {@link Engine} describes: the sleeper must {@link #set} the alarm,
 * then look for earlier work once more, and only then park.
 */
final class Alarm {
  private static final long RUNG = Long.MIN_VALUE;

  private final TimeSource time;
  private final Thread sleeper;
  private volatile long wakeAtNanos = RUNG;

  Alarm(TimeSource time, Thread sleeper) {
    this.time = time;
    this.sleeper = sleeper;
  }

  void set(long timeNanos) {
    wakeAtNanos = timeNanos;
  }

  boolean hasRung() {
    return wakeAtNanos == RUNG;
  }

  boolean isSetAfter(long timeNanos) {
    return timeNanos < wakeAtNanos;
  }

  void ringIfSetAfter(long timeNanos) {
    if (isSetAfter(timeNanos)) {
      ring();
    }
  }

  /**
   * The mark spares later callers their system call. It may overwrite a newer setting, which does
   * no harm: the unpark that follows makes the sleeper look around and set the alarm again.
   */
  void ring() {
    wakeAtNanos = RUNG;
    time.unpark(sleeper);
  }
}
