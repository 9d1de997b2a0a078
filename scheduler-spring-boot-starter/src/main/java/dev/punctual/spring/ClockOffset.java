package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Clock;
import java.util.concurrent.atomic.AtomicLong;

/** Tracks how far the wall clock is ahead of the monotonic one, to notice when it is set. */
final class ClockOffset {
  /** A smaller step back is waited out, so that no slot runs twice. A greater one is believed. */
  static final long CORRECTION_MILLIS = HOURS.toMillis(3);

  private final Clock clock;
  private final Backend backend;
  private final AtomicLong greatestMillis = new AtomicLong();

  ClockOffset(Clock clock, Backend backend) {
    this.clock = clock;
    this.backend = backend;
    reset();
  }

  long millis() {
    return clock.millis() - NANOSECONDS.toMillis(backend.nowNanos());
  }

  /** Tells whether the wall clock has gone back by over three hours since the last reset. */
  boolean wasCorrected() {
    long offset = millis();
    return greatestMillis.accumulateAndGet(offset, Math::max) - offset > CORRECTION_MILLIS;
  }

  void reset() {
    greatestMillis.set(millis());
  }
}
