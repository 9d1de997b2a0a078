package dev.punctual.spring.internal.model.timetable;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.support.CronExpression;

/** Compares the calendar with a scan that looks at the clock once a minute, and knows no cron. */
class CronCalendarTest {
  private static final long SEED = Long.getLong("seed", 1);
  private static final Instant FIRST = Instant.parse("2024-01-01T00:00:00Z");
  private static final Instant LAST = Instant.parse("2036-01-01T00:00:00Z");
  private static final int MINUTES_EACH_SIDE = 26 * 60;

  private final Random random = new Random(SEED);

  private record Field(String text, IntPredicate matches) {
    static Field every(int step) {
      return new Field(step == 1 ? "*" : "*/" + step, value -> value % step == 0);
    }

    static Field either(int one, int other) {
      return new Field(one + "," + other, value -> value == one || value == other);
    }
  }

  private record Cron(Field minute, Field hour, Field weekday) {
    boolean matches(LocalDateTime time) {
      return minute.matches.test(time.getMinute())
          && hour.matches.test(time.getHour())
          && weekday.matches.test(time.getDayOfWeek().getValue());
    }

    @Override
    public String toString() {
      return "0 " + minute.text + " " + hour.text + " * * " + weekday.text;
    }
  }

  /** Returns a cron that is likely to have times in and around a change. */
  private Cron near(LocalDateTime change, boolean timeOfDay) {
    int hour = Math.floorMod(change.getHour() - random.nextInt(2), 24);
    return new Cron(
        random.nextBoolean()
            ? Field.every(random.nextBoolean() ? 15 : 60)
            : Field.either(random.nextInt(60), random.nextInt(60)),
        timeOfDay
            ? Field.either(hour, random.nextBoolean() ? (hour + 1) % 24 : random.nextInt(24))
            : Field.every(1 + random.nextInt(3)),
        random.nextInt(4) > 0
            ? Field.every(1)
            : Field.either(change.getDayOfWeek().getValue(), 1 + random.nextInt(7)));
  }

  private static List<Instant> scan(Cron cron, Instant start, List<LocalDateTime> clock) {
    boolean timeOfDay = !cron.hour.text.startsWith("*");
    List<Instant> runs = new ArrayList<>();
    LocalDateTime latest = clock.get(0);
    for (int minute = 1; minute < clock.size(); minute++) {
      boolean due = !timeOfDay && cron.matches(clock.get(minute));
      while (timeOfDay && latest.isBefore(clock.get(minute))) {
        latest = latest.plusMinutes(1);
        due |= cron.matches(latest);
      }
      if (due) {
        runs.add(start.plusSeconds(60L * minute));
      }
    }
    return runs;
  }

  private void check(ZoneId zone, Instant change) {
    Instant start = change.minusSeconds(60L * MINUTES_EACH_SIDE);
    Instant end = change.plusSeconds(60L * MINUTES_EACH_SIDE);
    List<LocalDateTime> clock =
        IntStream.rangeClosed(0, 2 * MINUTES_EACH_SIDE)
            .mapToObj(minute -> LocalDateTime.ofInstant(start.plusSeconds(60L * minute), zone))
            .toList();
    for (boolean timeOfDay : List.of(true, true, false)) {
      Cron cron = near(clock.get(MINUTES_EACH_SIDE), timeOfDay);
      CronCalendar calendar = new CronCalendar(CronExpression.parse(cron.toString()));
      List<Instant> expected = scan(cron, start, clock);
      Instant nearChange = change.plusMillis(random.nextLong(-7_200_000, 7_200_000));
      for (Instant from : List.of(start, nearChange)) {
        UnaryOperator<Instant> next = time -> calendar.after(time, zone.getRules());
        List<Instant> actual =
            Stream.iterate(next.apply(from), time -> !time.isAfter(end), next)
                .limit(expected.size() + 1L)
                .toList();
        assertThat(actual)
            .as(() -> cron + " in " + zone + " from " + from + ", with -Dseed=" + SEED)
            .isEqualTo(expected.stream().filter(from::isBefore).toList());
      }
    }
  }

  @Test
  void theCalendarAgreesWithAScanAtEveryChangeOfEveryZone() {
    int changes = 0;
    for (String id : new TreeSet<>(ZoneId.getAvailableZoneIds())) {
      ZoneId zone = ZoneId.of(id);
      check(zone, FIRST.plus(Duration.ofDays(9)));
      for (ZoneOffsetTransition change = zone.getRules().nextTransition(FIRST);
          change != null && change.getInstant().isBefore(LAST);
          change = zone.getRules().nextTransition(change.getInstant())) {
        check(zone, change.getInstant());
        changes++;
      }
    }
    assertThat(changes).isGreaterThan(4_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 27, 28, 29, 30})
  void aDayThatIsCountedFromTheEndComesOnlyInTheMonthsThatHaveIt(int back) {
    CronCalendar calendar = new CronCalendar(CronExpression.parse("0 0 0 L-" + back + " * *"));
    LocalDate expected = LocalDate.of(2027, 1, 1);
    for (LocalDate day = expected; day.getYear() < 2030; day = day.plusDays(1)) {
      while (!expected.isAfter(day)
          || expected.lengthOfMonth() - expected.getDayOfMonth() != back) {
        expected = expected.plusDays(1);
      }
      assertThat(calendar.after(day.atStartOfDay(UTC).toInstant(), UTC.getRules()))
          .isEqualTo(expected.atStartOfDay(UTC).toInstant());
    }
  }

  /** The calendar relies on Spring to move forward with every other kind of day. */
  @Test
  void noOtherDayEverGivesThePast() {
    List<String> days = new ArrayList<>(List.of("L * *", "LW * *", "* * 5L", "* * 1#1", "* * 7#5"));
    IntStream.rangeClosed(1, 31).forEach(day -> days.add(day + "W * *"));
    for (String day : days) {
      CronCalendar calendar = new CronCalendar(CronExpression.parse("0 0 6,18 " + day));
      for (int halfDays = 0; halfDays < 3_000; halfDays++) {
        Instant from = FIRST.plus(Duration.ofHours(12L * halfDays));
        assertThat(calendar.after(from, UTC.getRules())).as(day).isAfter(from);
      }
    }
  }
}
