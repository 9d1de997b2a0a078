package dev.punctual.spring.internal.model.timetable;

import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.scheduling.support.CronExpression;
import org.springframework.util.StringUtils;

/**
 * Counts the slots that {@link CronCalendar} would give between two instants, without visiting
 * them. Each day of a cron has the same times, so a count is the days that match times the times of
 * a day, corrected at both ends and at each change of the clocks.
 */
final class CronCounter {
  private static final LocalDateTime SOME_MIDNIGHT = LocalDateTime.of(2001, 1, 1, 0, 0);

  /** All that a cron can ask of a month. */
  private record MonthShape(Month month, int length, DayOfWeek firstDay) {}

  private final CronCalendar calendar;

  // Each has a bit for each value of its field that matches.
  private final long seconds;
  private final long minutes;
  private final long hours;
  private final Map<MonthShape, Long> days = new ConcurrentHashMap<>();

  CronCounter(CronExpression expression, CronCalendar calendar) {
    String[] fields = StringUtils.tokenizeToStringArray(expression.toString(), " ");
    this.calendar = calendar;
    this.seconds = valuesOf(fields[0] + " * * * * *", ChronoUnit.SECONDS, 60);
    this.minutes = valuesOf("0 " + fields[1] + " * * * *", ChronoUnit.MINUTES, 60);
    this.hours = valuesOf("0 0 " + fields[2] + " * * *", ChronoUnit.HOURS, 24);
  }

  private static long valuesOf(String oneField, ChronoUnit unit, int range) {
    CronExpression cron = CronExpression.parse(oneField);
    long bits = 0;
    for (int value = 0; value < range; value++) {
      LocalDateTime time = SOME_MIDNIGHT.plus(value, unit);
      bits |= time.equals(cron.next(time.minusNanos(1))) ? 1L << value : 0;
    }
    return bits;
  }

  /** Returns how many slots are after one instant, and not after another. */
  long between(Instant after, Instant upTo, ZoneRules zone) {
    Instant from = Instant.ofEpochSecond(after.getEpochSecond() + 1);
    Instant end = Instant.ofEpochSecond(upTo.getEpochSecond() + 1);
    long count = 0;
    while (from.isBefore(end)) {
      ZoneOffsetTransition change = zone.nextTransition(from);
      Instant until =
          change != null && change.getInstant().isBefore(end) ? change.getInstant() : end;
      count += atOneOffset(from, until, zone);
      from = until;
    }
    return count;
  }

  private long atOneOffset(Instant from, Instant until, ZoneRules zone) {
    ZoneOffset offset = zone.getOffset(from);
    LocalDateTime start = LocalDateTime.ofInstant(from, offset);
    LocalDateTime end = LocalDateTime.ofInstant(until, offset);
    ZoneOffsetTransition change =
        calendar.isTimeOfDay() ? zone.previousTransition(from.plusNanos(1)) : null;
    if (change != null && change.isOverlap() && start.isBefore(change.getDateTimeBefore())) {
      return local(
          change.getDateTimeBefore(), end); // The times before that have been once already.
    }
    if (change != null && change.isGap() && change.getInstant().equals(from)) {
      // The times that were skipped, and the one at the end of the gap, are one slot together.
      LocalDateTime next = start.plusSeconds(1);
      return Math.min(1, local(change.getDateTimeBefore(), next)) + local(next, end);
    }
    return local(start, end);
  }

  /** Counts the local times from one, up to but not including another. */
  private long local(LocalDateTime start, LocalDateTime end) {
    if (!start.isBefore(end)) {
      return 0;
    }
    long count = sinceStartOfMonth(end) - sinceStartOfMonth(start);
    YearMonth lastMonth = YearMonth.from(end);
    for (YearMonth month = YearMonth.from(start);
        month.isBefore(lastMonth);
        month = month.plusMonths(1)) {
      count += Long.bitCount(daysOf(month)) * timesADay();
    }
    return count;
  }

  private long timesADay() {
    return (long) Long.bitCount(hours) * Long.bitCount(minutes) * Long.bitCount(seconds);
  }

  private long sinceStartOfMonth(LocalDateTime time) {
    long[] fields = {daysOf(YearMonth.from(time)), hours, minutes, seconds};
    int[] values = {time.getDayOfMonth(), time.getHour(), time.getMinute(), time.getSecond()};
    long count = 0;
    boolean matchesSoFar = true;
    for (int i = 0; i < fields.length; i++) {
      long earlier = matchesSoFar ? Long.bitCount(fields[i] & ((1L << values[i]) - 1)) : 0;
      count = count * Long.bitCount(fields[i]) + earlier;
      matchesSoFar &= (fields[i] >> values[i] & 1) == 1;
    }
    return count;
  }

  private long daysOf(YearMonth month) {
    return days.computeIfAbsent(
        new MonthShape(month.getMonth(), month.lengthOfMonth(), month.atDay(1).getDayOfWeek()),
        shape -> {
          long bits = 0;
          LocalDateTime next = calendar.localAfter(month.atDay(1).atStartOfDay().minusNanos(1));
          while (next != null && YearMonth.from(next).equals(month)) {
            bits |= 1L << next.getDayOfMonth();
            next = calendar.localAfter(next.toLocalDate().atTime(LocalTime.MAX));
          }
          return bits;
        });
  }
}
