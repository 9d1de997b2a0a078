package dev.punctual.spring.internal.model.timetable;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.CronExpression;
import org.springframework.util.StringUtils;

/**
 * Turns the local times of a cron into instants. Spring's {@link CronExpression} finds the local
 * times, and is never shown a zone.
 *
 * <p>A cron names a <em>time of day</em>, unless its hours are all of the day's or a step through
 * them. Where the clock skips that time, it comes once, at the end of the gap. Where the clock
 * repeats it, it comes the first time only. Any other cron goes by <em>elapsed time</em>: it comes
 * whenever the clock shows one of its times.
 */
final class CronCalendar {
  private static final Pattern STEP_THROUGH_THE_DAY = Pattern.compile("(\\*|0+|0+-23)/\\d+|\\*");
  private static final Pattern FROM_THE_END = Pattern.compile("L-(\\d+)");
  private static final int HOUR = 2;
  private static final int DAY = 3;
  private static final int SHORTEST_MONTH = 28;
  private static final int LONGEST_MONTH = 31;

  /** Any date falls on any day of the week within this time, and so a search may end after it. */
  private static final int MOST_YEARS = 40;

  private final CronExpression expression;
  private final boolean isTimeOfDay;

  /**
   * Spring counts a day such as L-30 back into the month before, and may answer with the past. So a
   * cron with such days is spelled out for each length of a month that has any of them.
   */
  private final @Nullable Map<Integer, CronExpression> byMonthLength;

  CronCalendar(CronExpression expression) {
    String[] fields = StringUtils.tokenizeToStringArray(expression.toString(), " ");
    this.expression = expression;
    this.isTimeOfDay =
        !STEP_THROUGH_THE_DAY.matcher(fields[HOUR]).matches() && !isEveryHour(fields[HOUR]);
    this.byMonthLength = FROM_THE_END.matcher(fields[DAY]).find() ? spellOut(fields) : null;
  }

  private static boolean isEveryHour(String hours) {
    CronExpression onTheHour = CronExpression.parse("0 0 " + hours + " * * *");
    return IntStream.range(0, 24)
        .mapToObj(hour -> LocalDate.EPOCH.atTime(hour, 0))
        .allMatch(time -> time.equals(onTheHour.next(time.minusNanos(1))));
  }

  /** Returns the first time after an instant, or null if there is none. */
  @Nullable Instant after(Instant instant, ZoneRules zone) {
    return isTimeOfDay ? timeOfDayAfter(instant, zone) : elapsedAfter(instant, zone);
  }

  private @Nullable Instant timeOfDayAfter(Instant instant, ZoneRules zone) {
    ZoneOffset offset = zone.getOffset(instant);
    LocalDateTime from = LocalDateTime.ofInstant(instant, offset);
    ZoneOffsetTransition repeat = zone.getTransition(from);
    if (repeat != null && offset.equals(repeat.getOffsetAfter())) {
      from = repeat.getDateTimeBefore().minusNanos(1); // All of this stretch has been once already.
    }
    LocalDateTime next = localAfter(from);
    if (next == null) {
      return null;
    }
    ZoneOffsetTransition change = zone.getTransition(next);
    if (change == null) {
      return next.toInstant(zone.getOffset(next));
    }
    return change.isGap() ? change.getInstant() : next.toInstant(change.getOffsetBefore());
  }

  /** Searches one stretch after the other, in each of which the offset stays the same. */
  private @Nullable Instant elapsedAfter(Instant instant, ZoneRules zone) {
    ZoneOffset offset = zone.getOffset(instant);
    LocalDateTime from = LocalDateTime.ofInstant(instant, offset);
    int lastYear = from.getYear() + MOST_YEARS;
    ZoneOffsetTransition change = zone.nextTransition(instant);
    while (from.getYear() <= lastYear) {
      LocalDateTime next = localAfter(from);
      if (next == null || change == null || next.isBefore(change.getDateTimeBefore())) {
        return next == null ? null : next.toInstant(offset);
      }
      offset = change.getOffsetAfter();
      from = change.getDateTimeAfter().minusNanos(1);
      change = zone.nextTransition(change.getInstant());
    }
    return null;
  }

  boolean isTimeOfDay() {
    return isTimeOfDay;
  }

  @Nullable LocalDateTime localAfter(LocalDateTime time) {
    if (byMonthLength == null) {
      return expression.next(time);
    }
    LocalDateTime from = time;
    for (YearMonth month = YearMonth.from(time);
        month.getYear() <= time.getYear() + MOST_YEARS;
        month = month.plusMonths(1)) {
      CronExpression ofMonth = byMonthLength.get(month.lengthOfMonth());
      LocalDateTime next = ofMonth == null ? null : ofMonth.next(from);
      if (next != null && YearMonth.from(next).equals(month)) {
        return next;
      }
      from = month.atEndOfMonth().atTime(LocalTime.MAX);
    }
    return null;
  }

  private static Map<Integer, CronExpression> spellOut(String[] fields) {
    Map<Integer, CronExpression> byLength = new HashMap<>();
    for (int length = SHORTEST_MONTH; length <= LONGEST_MONTH; length++) {
      StringJoiner days = new StringJoiner(",");
      for (String day : StringUtils.commaDelimitedListToStringArray(fields[DAY])) {
        Matcher fromTheEnd = FROM_THE_END.matcher(day);
        if (!fromTheEnd.matches()) {
          days.add(day);
        } else if (Long.parseLong(fromTheEnd.group(1)) < length) {
          days.add(String.valueOf(length - Integer.parseInt(fromTheEnd.group(1))));
        }
      }
      if (days.length() > 0) {
        String[] spelled = fields.clone();
        spelled[DAY] = days.toString();
        byLength.put(length, CronExpression.parse(String.join(" ", spelled)));
      }
    }
    return byLength;
  }
}
