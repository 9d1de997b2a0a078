package dev.punctual.spring.internal.runner;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.support.Timebase;

/** When a run has lasted so long that it counts as stuck. */
final class StuckRule {
  /** What a run may take beyond its timeout, or beyond two periods. */
  private static final long SLACK_NANOS = SECONDS.toNanos(2);

  /** A fixed delay sets no limit on a run, nor does a schedule that goes on beside it. */
  private static final long UNLIMITED_SLACK_NANOS = MINUTES.toNanos(1);

  private StuckRule() {}

  static long allowedNanos(long periodNanos, boolean unlimited, long timeoutNanos) {
    long allowed =
        Timebase.sum(Timebase.sum(periodNanos, periodNanos), unlimited ? UNLIMITED_SLACK_NANOS : 0);
    return Timebase.sum(Math.min(allowed, timeoutNanos), SLACK_NANOS);
  }

  /** Returns for how long a run of this length has held up the next one; 0 unless it is stuck. */
  static long overdueNanos(long elapsedNanos, long periodNanos, long allowedNanos) {
    return elapsedNanos > allowedNanos ? elapsedNanos - Math.min(periodNanos, allowedNanos) : 0;
  }
}
