package dev.punctual.spring.internal.model.timetable;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Seeds;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CronTimetableTest {
  @Test
  void countingSlotsAgreesWithWalkingThem() {
    Seeds.each(
        600,
        seed -> {
          Random random = new Random(seed);
          String expression =
              String.join(
                  " ",
                  Seeds.oneOf(random, "0", "7,59", "30"),
                  Seeds.oneOf(random, "0", "*/20", "5-7", "30"),
                  Seeds.oneOf(random, "*", "*/5", "2", "1-3", "0,23", "3"),
                  Seeds.oneOf(
                      random,
                      "* * *",
                      "* * *",
                      "L * *",
                      "L-30 * *",
                      "* * SUN",
                      "15W * *",
                      "? * 5L",
                      "* 3,10 *"));
          ZoneId zone =
              ZoneId.of(
                  Seeds.oneOf(
                      random, "Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "UTC"));
          ZoneOffsetTransition change =
              zone.getRules()
                  .nextTransition(
                      Instant.parse("2030-01-01T00:00:00Z")
                          .plus(Duration.ofDays(random.nextInt(365))));
          Instant middle =
              change == null ? Instant.parse("2032-02-29T00:00:00Z") : change.getInstant();
          int reach = Seeds.oneOf(random, 4_000, 200_000, 4_000_000);
          CronTimetable cron = CronTimetable.of(expression, zone);
          Instant first = cron.after(middle.minusSeconds(random.nextInt(reach)));
          Instant limit = middle.plusMillis(random.nextLong(reach * 1_000L));

          List<Instant> later =
              cron.allAfter(first).takeWhile(slot -> !slot.isAfter(limit)).toList();

          assertThat(cron.upTo(first, limit))
              .as("%s in %s up to %s", expression, zone, limit)
              .isEqualTo(
                  new Timetable.Stretch(
                      first,
                      later.isEmpty() ? first : later.get(later.size() - 1),
                      later.size() + 1));
        });
  }

  /** Walking them would take hours. */
  @Test
  void aCenturyOfSecondsIsCounted() {
    Instant first = Instant.parse("2000-01-01T00:00:00Z");
    Instant last = Instant.parse("2100-01-01T00:00:00Z");

    assertThat(CronTimetable.of("* * * * * *", ZoneId.of("Europe/Berlin")).upTo(first, last))
        .isEqualTo(
            new Timetable.Stretch(first, last, Duration.between(first, last).toSeconds() + 1));
  }
}
