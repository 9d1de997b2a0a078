package dev.punctual.spring.internal.model.timetable;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A fixed rate, a fixed delay or a single run. */
public record IntervalTimetable(Kind kind, long firstDelayNanos, long periodNanos)
    implements Timetable {
  /** Has no slot, for a schedule of a method whose place another has taken. */
  public static final Timetable NONE = new IntervalTimetable(Kind.NONE, 0, Timebase.NEVER);

  /** What the period counts from, if there is one. */
  public enum Kind {
    RATE,
    DELAY,
    ONCE,
    NONE
  }

  public IntervalTimetable {
    if (periodNanos <= 0) {
      throw new IllegalArgumentException(
          "The time between runs is " + Duration.ofNanos(periodNanos) + ", but must be positive");
    }
    firstDelayNanos = Math.max(0, firstDelayNanos);
  }

  public static Timetable rate(long firstDelayNanos, long periodNanos) {
    return new IntervalTimetable(Kind.RATE, firstDelayNanos, periodNanos);
  }

  public static Timetable delay(long firstDelayNanos, long delayNanos) {
    return new IntervalTimetable(Kind.DELAY, firstDelayNanos, delayNanos);
  }

  public static Timetable once(long delayNanos) {
    return new IntervalTimetable(Kind.ONCE, delayNanos, Timebase.NEVER);
  }

  @Override
  public @Nullable Instant first(Instant start) {
    return kind == Kind.NONE ? null : start.plusNanos(firstDelayNanos);
  }

  @Override
  public @Nullable Instant after(Instant slot) {
    return periodNanos == Timebase.NEVER ? null : slot.plusNanos(periodNanos);
  }

  @Override
  public Stretch upTo(Instant slot, Instant limit) {
    long periods =
        Math.max(0, Timebase.nanosBetween(slot, limit) - (periodNanos == Timebase.NEVER ? 1 : 0))
            / periodNanos;
    return new Stretch(slot, slot.plusNanos(periods * periodNanos), periods + 1);
  }

  @Override
  public @Nullable MissedRuns usualPolicy() {
    return kind == Kind.RATE ? MissedRuns.CATCH_UP : null;
  }

  @Override
  public boolean isSameAs(Timetable other) {
    return other instanceof IntervalTimetable interval
        && interval.kind == kind
        && interval.periodNanos == periodNanos;
  }

  @Override
  public boolean isFixedDelay() {
    return kind == Kind.DELAY;
  }

  @Override
  public boolean isOneTime() {
    return kind == Kind.ONCE;
  }

  @Override
  public String toString() {
    return switch (kind) {
      case RATE -> "fixed-rate " + Durations.describe(periodNanos);
      case DELAY -> "fixed-delay " + Durations.describe(periodNanos);
      case ONCE -> "once";
      case NONE -> "none";
    };
  }
}
