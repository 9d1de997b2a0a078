package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;

/**
 * A schedule as it is stored: {@code cron Europe/Berlin 0 0 3 * * *}, {@code fixed-rate PT10S},
 * {@code fixed-delay PT10S} or {@code at 2030-01-01T03:00:00Z}. A cron always has its zone, so that
 * all nodes agree on its times.
 */
public final class ScheduleText {
  private ScheduleText() {}

  public static String write(Timetable timetable) {
    if (timetable instanceof CronTimetable cron) {
      return "cron " + cron.zone() + " " + cron.expression();
    }
    if (timetable instanceof OneOffTimetable once) {
      return "at " + once.time();
    }
    if (timetable.equals(IntervalTimetable.NONE)) {
      return "none";
    }
    long millis = Math.max(1, NANOSECONDS.toMillis(timetable.periodNanos()));
    return (timetable.isFixedDelay() ? "fixed-delay " : "fixed-rate ") + Duration.ofMillis(millis);
  }

  public static boolean isOneOff(String text) {
    return text.startsWith("at ");
  }

  /** Returns a timetable as it would come back from the store. */
  static Timetable asStored(Timetable timetable) {
    return timetable instanceof OneOffTimetable ? timetable : read(write(timetable));
  }

  public static Timetable read(String text) {
    List<String> parts = List.of(text.split(" ", 3));
    return switch (parts.get(0)) {
      case "cron" -> CronTimetable.of(parts.get(2), ZoneId.of(parts.get(1)));
      case "fixed-rate" ->
          IntervalTimetable.rate(0, NANOSECONDS.convert(Duration.parse(parts.get(1))));
      case "fixed-delay" ->
          IntervalTimetable.delay(0, NANOSECONDS.convert(Duration.parse(parts.get(1))));
      case "at" -> new OneOffTimetable(Instant.parse(parts.get(1)));
      case "none" -> IntervalTimetable.NONE;
      default ->
          throw new IllegalStateException(
              "The stored schedule \"" + text + "\" is of no known kind");
    };
  }
}
