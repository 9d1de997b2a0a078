package dev.punctual.spring.jobs;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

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
   * Runs once, at a time, or at once if that has passed. The time is rounded up to a millisecond.
   */
  static JobSchedule at(Instant time) {
    return new At(time);
  }

  /**
   * A single run.
   *
   * @param time when it is due, in the years 1970 to 9999
   */
  record At(Instant time) implements JobSchedule {
    private static final Instant END = Instant.parse("+10000-01-01T00:00:00Z");

    /** Checks that the time can be stored. */
    public At {
      if (time.isBefore(Instant.EPOCH) || !time.isBefore(END)) {
        throw new IllegalArgumentException(
            "The time of the run is " + time + ", but must lie in the years 1970 to 9999");
      }
    }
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
      CronText.check(expression);
    }

    /**
     * Reads a zone such as {@code Europe/Berlin}, {@code +02:00} or {@code GMT+8:00}, in any letter
     * case.
     */
    public static ZoneId parseZone(String text) {
      return ZoneText.parse(text);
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
