package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;

/**
 * A wait that doubles with each try.
 *
 * @param first the wait after the first try
 * @param longest the wait at which the doubling ends
 */
public record Backoff(Duration first, Duration longest) {
  /** Returns the wait after so many tries, counted from 1. */
  public Duration after(int tries) {
    double nanos = Math.scalb((double) NANOSECONDS.convert(first), tries - 1);
    return Duration.ofNanos(Math.min((long) nanos, NANOSECONDS.convert(longest)));
  }
}
