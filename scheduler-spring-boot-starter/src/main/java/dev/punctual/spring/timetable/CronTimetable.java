package dev.punctual.spring.timetable;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.MissedRuns;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.CronExpression;

/** The cron of a job. Unlike a trigger, it can be asked about any time without side effects. */
public final class CronTimetable extends Timetable {
  /** Bounds the work after a great leap of the clock. */
  private static final int MOST_SLOTS_COUNTED = 100_000;

  private final CronExpression expression;
  private final CronCalendar calendar;
  private final @Nullable ZoneId zone;
  private final Timebase time;

  /** Takes a null zone to mean that of the scheduler's clock. */
  public CronTimetable(String expression, @Nullable ZoneId zone, Timebase time) {
    this.expression = CronExpression.parse(expression);
    this.calendar = new CronCalendar(this.expression);
    this.zone = zone;
    this.time = time;
  }

  public CronExpression expression() {
    return expression;
  }

  /** Returns the zone in force. */
  public ZoneId zone() {
    return zone != null ? zone : time.clock().getZone();
  }

  /** Returns the first slot after an instant, or null if there is none. */
  public @Nullable Instant after(Instant instant) {
    return calendar.after(instant, zone().getRules());
  }

  /** Refuses a cron that would end its job for good. */
  CronTimetable withNextTime() {
    if (after(time.clock().instant()) == null) {
      throw new IllegalArgumentException(
          "The cron \""
              + expression
              + "\" has no next time in "
              + zone()
              + "; check its day and month, and that the clocks do not skip its hour");
    }
    return this;
  }

  @Override
  public Stream<Instant> timesAfter(Instant slot, Instant instant) {
    return Stream.iterate(after(instant), Objects::nonNull, this::after);
  }

  @Override
  long after(long slot, long runStart, long runEnd) {
    return first(slot);
  }

  @Override
  long first(long now) {
    if (now == Timebase.NEVER) {
      return now;
    }
    Instant next = after(time.instantOf(now));
    return next == null ? END : time.nanosOf(next);
  }

  @Override
  Passed upTo(long slot, long limit) {
    long count = 0;
    long last = slot;
    for (long next = first(last); next != END && next <= limit; next = first(last)) {
      last = ++count == MOST_SLOTS_COUNTED ? slotShortlyBefore(limit) : next;
    }
    return new Passed(count, last);
  }

  /** There must be such a slot. */
  private long slotShortlyBefore(long limit) {
    for (long backNanos = SECONDS.toNanos(1); ; backNanos *= 2) {
      long slot = first(limit - backNanos);
      if (slot != END && slot <= limit) {
        return slot;
      }
    }
  }

  @Override
  public MissedRuns usualPolicy() {
    return MissedRuns.SKIP;
  }

  @Override
  public boolean followsWallClock() {
    return true;
  }

  @Override
  public String toString() {
    return "cron " + expression + (zone == null ? "" : " " + zone);
  }
}
