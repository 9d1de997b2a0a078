package dev.punctual.spring.jobs;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.CronExpression;

/**
 * When a job runs. A bad value is refused with an {@link IllegalArgumentException} that names it.
 */
public sealed interface JobSchedule {
  /** Runs at the times of one of Spring's six-field cron expressions, in the clock's zone. */
  static JobSchedule cron(String expression) {
    return new Cron(expression, null);
  }

  /** Runs at the times of one of Spring's six-field cron expressions, in the given zone. */
  static JobSchedule cron(String expression, ZoneId zone) {
    return new Cron(expression, zone);
  }

  /** Starts a run once in each period. */
  static JobSchedule fixedRate(Duration period) {
    return new FixedRate(period);
  }

  /** Starts a run so long after the last one ended. */
  static JobSchedule fixedDelay(Duration delay) {
    return new FixedDelay(delay);
  }

  /**
   * A cron schedule.
   *
   * @param expression one of Spring's cron expressions
   * @param zone its time zone, or null for that of the annotation, or else of the scheduler's clock
   */
  record Cron(String expression, @Nullable ZoneId zone) implements JobSchedule {
    /** Checks that the expression is valid and has a next time. */
    public Cron {
      CronExpression parsed;
      try {
        parsed = CronExpression.parse(expression);
      } catch (IllegalArgumentException bad) {
        throw new IllegalArgumentException(
            bad.getMessage() + ". Seconds come first: \"0 30 4 * * *\" is 04:30 every day", bad);
      }
      if (parsed.next(LocalDateTime.now(ZoneOffset.UTC)) == null) {
        throw new IllegalArgumentException(
            "The cron expression \"" + expression + "\" matches no date; check its day and month");
      }
    }

    /** Reads a zone such as {@code Europe/Berlin} or {@code +02:00}, in any letter case. */
    public static ZoneId parseZone(String text) {
      String id = text.strip();
      try {
        return ZoneId.of(
            ZoneId.getAvailableZoneIds().stream()
                .filter(id::equalsIgnoreCase)
                .findAny()
                .orElse(id));
      } catch (DateTimeException unknown) {
        throw new IllegalArgumentException(
            "\"" + text + "\" is no time zone; use one such as Europe/Berlin or UTC", unknown);
      }
    }
  }

  /**
   * A fixed rate.
   *
   * @param period the time from one start to the next
   */
  record FixedRate(Duration period) implements JobSchedule {
    /** Checks that the period is positive. */
    public FixedRate {
      requirePositive(period);
    }
  }

  /**
   * A fixed delay.
   *
   * @param delay the time from the end of one run to the start of the next
   */
  record FixedDelay(Duration delay) implements JobSchedule {
    /** Checks that the delay is positive. */
    public FixedDelay {
      requirePositive(delay);
    }
  }

  private static void requirePositive(Duration duration) {
    if (duration.isNegative() || duration.isZero()) {
      throw new IllegalArgumentException(
          "The time between runs is " + duration + ", but must be positive, such as 30s");
    }
  }
}
