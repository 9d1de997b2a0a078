package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.SimpleTriggerContext;

/**
 * The cron of a job. Unlike any other trigger it can be asked about any time without side effects,
 * which is what counting missed runs, jitter and the cluster's lock need.
 */
final class CronTimetable extends TriggerTimetable {
  /** Bounds the work after a great leap of the clock. */
  private static final int MOST_SLOTS_COUNTED = 100_000;

  /**
   * A node competes for a slot for at least a quarter of a period, and jitter must end well before.
   */
  private static final int CLUSTER_JITTER_DIVISOR = 8;

  private final String expression;
  private final @Nullable ZoneId zone;
  private volatile long periodNanos = NEVER;

  CronTimetable(CronTrigger trigger, @Nullable ZoneId zone, Job job, Backend backend) {
    super(trigger, job, backend);
    this.expression = trigger.getExpression();
    this.zone = zone;
  }

  @Override
  long begin(long nowNanos) {
    long dropped = 0;
    if (settings.missedRuns() == MissedRuns.RUN_ONCE) {
      Instant now = super.completion();
      Instant next = following(requireNonNull(slot));
      while (next != null && !next.isAfter(now) && dropped < MOST_SLOTS_COUNTED) {
        slot = next;
        next = following(next);
        dropped++;
      }
    }
    return dropped + super.begin(nowNanos);
  }

  @Override
  long advance(long nowNanos) {
    Instant passed = following(requireNonNull(slot));
    long dropped = super.advance(nowNanos);
    Instant next = slot;
    while (passed != null
        && next != null
        && passed.isBefore(next)
        && dropped < MOST_SLOTS_COUNTED) {
      passed = following(passed);
      dropped++;
    }
    return dropped;
  }

  /**
   * A cron goes on from the end of the last run, so to miss no slot it is told that took no time.
   */
  @Override
  Instant completion() {
    MissedRuns policy = settings.missedRuns();
    return policy == null || policy == MissedRuns.SKIP ? super.completion() : requireNonNull(slot);
  }

  @Override
  void moveTo(@Nullable Instant next) {
    Instant after = next == null ? null : following(next);
    periodNanos = after == null ? NEVER : NANOSECONDS.convert(Duration.between(next, after));
    drawJitter(
        settings.clustered()
            ? Math.min(periodNanos / CLUSTER_JITTER_DIVISOR, DAYS.toNanos(1))
            : periodNanos);
    super.moveTo(next);
  }

  @Override
  long periodNanos() {
    return periodNanos;
  }

  @Override
  ClusterLock.Turn turn(long nowNanos) {
    return new ClusterLock.Slot(identity(), requireNonNull(slot), this::following, clock);
  }

  @Override
  public String toString() {
    return "cron " + expression + (zone == null ? "" : " " + zone);
  }

  /**
   * A trigger does not tell its zone, but the slots that follow a winter and a summer day show it.
   */
  private String identity() {
    return expression
        + " "
        + following(Instant.parse("2020-01-01T00:00:00Z"))
        + " "
        + following(Instant.parse("2020-07-01T00:00:00Z"));
  }

  private @Nullable Instant following(Instant time) {
    SimpleTriggerContext justRan = new SimpleTriggerContext(clock);
    justRan.update(time, time, time);
    return trigger.nextExecution(justRan);
  }
}
