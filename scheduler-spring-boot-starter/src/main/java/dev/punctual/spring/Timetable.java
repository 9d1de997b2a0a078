package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.jobs.JobSettings;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * When one schedule is next due. Only the thread that fires its {@link Series} moves it on; any
 * thread may ask how long is left. Times are those of {@link Backend#nowNanos}.
 *
 * <p>A <em>slot</em> is a nominal time of the schedule, and a run is due at its slot plus a random
 * jitter. Later slots are worked out as if there had been none, so jitter causes no drift.
 */
abstract class Timetable {
  static final long NEVER = Long.MAX_VALUE;

  final JobSettings settings;
  private volatile long jitterNanos;

  Timetable(JobSettings settings) {
    this.settings = settings;
  }

  static long sum(long first, long nonNegative) {
    return first + nonNegative < first ? NEVER : first + nonNegative;
  }

  /**
   * Returns the time to the slot: negative once it has passed, and {@link #NEVER} if it is over.
   */
  abstract long nanosUntilSlot(long nowNanos);

  /** Prepares for a run of the slot that is due, and returns how many slots that drops. */
  abstract long begin(long nowNanos);

  /** Moves past the slot that was run or skipped, and returns how many more that drops. */
  abstract long advance(long nowNanos);

  abstract boolean isOver();

  /** Returns the time from this slot to the next, or {@link #NEVER} if that is not known. */
  abstract long periodNanos();

  abstract ClusterLock.Turn turn(long nowNanos);

  /** Describes the schedule for people. */
  @Override
  public abstract String toString();

  boolean isDue(long nowNanos) {
    return nanosUntilDue(nowNanos) <= 0;
  }

  boolean isOneTime() {
    return false;
  }

  boolean followsWallClock() {
    return false;
  }

  /** Returns how long a run may last before it counts as stuck. */
  long allowedNanos() {
    return sum(sum(periodNanos(), periodNanos()), Watchdog.SLACK_NANOS);
  }

  final long nanosUntilDue(long nowNanos) {
    return sum(nanosUntilSlot(nowNanos), jitterNanos);
  }

  final long jitterNanos() {
    return jitterNanos;
  }

  /** Draws the jitter of a new slot, short enough to keep it ahead of the next. */
  final void drawJitter(long mostNanos) {
    Duration jitter = settings.jitter();
    long bound = jitter == null ? 0 : Math.min(NANOSECONDS.convert(jitter), mostNanos);
    if (bound > 0 || jitterNanos > 0) {
      jitterNanos = bound > 0 ? ThreadLocalRandom.current().nextLong(bound) : 0;
    }
  }
}
