package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Instant;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The database's clock, as this node knows it. Between two readings it runs by the monotonic clock,
 * so it does not matter how the node's own wall clock is set.
 */
final class ClusterClock {
  private static final long MILLISECOND_NANOS = 1_000_000;

  private final LongSupplier nanos;
  private final Clock system;

  /** What the clock showed when the monotonic one was at zero, or null before the first reading. */
  private volatile @Nullable Instant origin;

  private volatile long errorNanos;

  ClusterClock(LongSupplier nanos, Clock system) {
    this.nanos = nanos;
    this.system = system;
  }

  Instant now() {
    Instant known = origin;
    return known == null ? system.instant() : known.plusNanos(nanos.getAsLong());
  }

  /**
   * Tells whether a clock is the system's. A scheduler that was given another, or virtual time, is
   * believed.
   */
  boolean replaces(Clock ofScheduler) {
    return ofScheduler.equals(system.withZone(ofScheduler.getZone()));
  }

  Instant nowFor(Clock ofScheduler) {
    return replaces(ofScheduler) ? now() : ofScheduler.instant();
  }

  /** Returns how far the system clock is ahead. */
  long errorMillis() {
    return NANOSECONDS.toMillis(errorNanos);
  }

  /**
   * Accepts a reading, which the database took between the question and now. The system clock is
   * used if it agrees with that, since it is finer. If not, the earliest time that it allows is.
   *
   * @return by how much this clock has moved
   */
  long set(Instant reading, long askedNanos) {
    Instant before = now();
    Instant own = system.instant();
    long nowNanos = nanos.getAsLong();
    long aheadNanos = Timebase.nanosBetween(reading, own);
    boolean agrees =
        aheadNanos >= 0
            && aheadNanos
                <= Math.min(nowNanos - askedNanos, 20 * MILLISECOND_NANOS) + MILLISECOND_NANOS;
    // What was known stays, unless the reading contradicts it: a slow answer says little.
    long knownAheadNanos = Timebase.nanosBetween(reading, before);
    boolean stays =
        origin != null
            && knownAheadNanos >= 0
            && knownAheadNanos <= nowNanos - askedNanos + MILLISECOND_NANOS;
    Instant now = agrees ? own : stays ? before : reading;
    origin = now.minusNanos(nowNanos);
    errorNanos = Timebase.nanosBetween(now, own);
    return Timebase.nanosBetween(before, now);
  }
}
