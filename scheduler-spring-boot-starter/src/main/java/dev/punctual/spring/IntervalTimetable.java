package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.MINUTES;

import dev.punctual.MissedRuns;
import dev.punctual.spring.jobs.JobSettings;
import java.time.Duration;

/** A fixed rate, a fixed delay or a single run. The wall clock has no say in these. */
final class IntervalTimetable extends Timetable {
  /** A fixed delay sets no limit on a run, so only a very long one is suspect. */
  private static final long DELAY_SLACK_NANOS = MINUTES.toNanos(1);

  enum Kind {
    RATE,
    DELAY,
    ONCE
  }

  private final Kind kind;
  private final long periodNanos;
  private volatile long slotNanos;
  private volatile boolean over;

  IntervalTimetable(Kind kind, long firstSlotNanos, long periodNanos, JobSettings settings) {
    super(settings);
    this.kind = kind;
    this.slotNanos = firstSlotNanos;
    this.periodNanos = periodNanos;
    drawJitter(periodNanos);
  }

  @Override
  long nanosUntilSlot(long nowNanos) {
    long slot = slotNanos;
    return slot == NEVER ? NEVER : slot - nowNanos;
  }

  @Override
  long begin(long nowNanos) {
    return settings.missedRuns() == MissedRuns.RUN_ONCE ? dropSlotsUpTo(nowNanos) : 0;
  }

  @Override
  long advance(long nowNanos) {
    long dropped = settings.missedRuns() == MissedRuns.SKIP ? dropSlotsUpTo(nowNanos - 1) : 0;
    slotNanos = sum(kind == Kind.RATE ? slotNanos : nowNanos - jitterNanos(), periodNanos);
    if (kind == Kind.ONCE) {
      over = true;
    }
    drawJitter(periodNanos);
    return dropped;
  }

  @Override
  boolean isOver() {
    return over;
  }

  @Override
  boolean isOneTime() {
    return kind == Kind.ONCE;
  }

  @Override
  long periodNanos() {
    return periodNanos;
  }

  @Override
  long allowedNanos() {
    return sum(super.allowedNanos(), kind == Kind.DELAY ? DELAY_SLACK_NANOS : 0);
  }

  @Override
  ClusterLock.Turn turn(long nowNanos) {
    Duration period = periodNanos == NEVER ? null : Duration.ofNanos(periodNanos);
    return new ClusterLock.Period(
        period, Duration.ofNanos(nowNanos - slotNanos), kind == Kind.DELAY);
  }

  @Override
  public String toString() {
    return switch (kind) {
      case RATE -> "fixed-rate " + Durations.describe(periodNanos);
      case DELAY -> "fixed-delay " + Durations.describe(periodNanos);
      case ONCE -> "once";
    };
  }

  private long dropSlotsUpTo(long timeNanos) {
    if (kind != Kind.RATE) {
      return 0;
    }
    long slot = slotNanos;
    long dropped = Math.max(0, (timeNanos - jitterNanos() - slot) / periodNanos);
    slotNanos = slot + dropped * periodNanos;
    return dropped;
  }
}
