package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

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

  /**
   * Returns the time between the slots that a job is at, or {@link Timebase#NEVER} if there is no
   * second.
   */
  static long periodNanos(@Nullable JobState state, Timetable schedule) {
    JobState.Entry running = state == null ? null : state.running();
    Instant slot =
        running != null && running.attempt().isScheduled()
            ? running.attempt().slot()
            : state == null ? null : state.nextSlot();
    return slot == null ? schedule.periodNanos() : schedule.nanosAfter(slot);
  }

  /** Returns for how long a run of this length has held up the next one; 0 unless it is stuck. */
  static long overdueNanos(long elapsedNanos, long periodNanos, long allowedNanos) {
    return elapsedNanos > allowedNanos ? elapsedNanos - Math.min(periodNanos, allowedNanos) : 0;
  }
}
