package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.TimeSource;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Supplier;

/**
 * The two clocks of one scheduler, both as nanoseconds from the moment at which it was initialized.
 * They drift apart when the wall clock is set.
 */
public final class Timebase {
  /** The time that never comes. Every sum saturates here. */
  public static final long NEVER = Long.MAX_VALUE;

  /** Nothing is earlier than this, so that the difference of two times seldom overflows. */
  private static final long LONG_AGO = Long.MIN_VALUE / 2;

  /**
   * A smaller step back of the wall clock is waited out. A greater one is taken as a correction.
   */
  public static final Duration CORRECTION = Duration.ofHours(3);

  private final TimeSource source;
  private final Supplier<Clock> clock;
  private final long originNanos;
  private final Instant origin;

  /**
   * Starts both clocks at zero.
   *
   * @param clock gives the wall clock, which Spring lets be replaced at any time
   */
  public Timebase(TimeSource source, Supplier<Clock> clock) {
    this.source = source;
    this.clock = clock;
    this.originNanos = source.nanoTime();
    this.origin = clock.get().instant();
  }

  /** Adds two times, or a time and a duration. What is too late to be told is {@link #NEVER}. */
  public static long sum(long first, long second) {
    long sum = first + second;
    return first == NEVER || second == NEVER || (first > 0 && second > 0 && sum < 0) ? NEVER : sum;
  }

  public TimeSource source() {
    return source;
  }

  public Clock clock() {
    return clock.get();
  }

  /** Reads the monotonic clock. */
  public long nowNanos() {
    return sinceOrigin(source.nanoTime());
  }

  /** Converts a reading that the engine took of the monotonic clock. */
  public long sinceOrigin(long nanoTime) {
    return nanoTime - originNanos;
  }

  /** Returns how far the wall clock has been set ahead of the monotonic one since the start. */
  public long wallLeadNanos() {
    return nanosBetween(origin, clock().instant()) - nowNanos();
  }

  /** Returns what the wall clock would show at a monotonic time, if it had never been set. */
  public Instant monotonicInstant(long nanos) {
    return origin.plusNanos(nanos);
  }

  /** Saturates, where {@link Duration#between} would throw and catch an exception. */
  public static long nanosBetween(Instant from, Instant to) {
    long seconds = to.getEpochSecond() - from.getEpochSecond();
    long nanos = SECONDS.toNanos(seconds);
    return nanos <= LONG_AGO ? LONG_AGO : sum(nanos, to.getNano() - from.getNano());
  }
}
