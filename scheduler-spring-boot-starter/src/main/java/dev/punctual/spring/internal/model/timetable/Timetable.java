package dev.punctual.spring.internal.model.timetable;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slots of one schedule. It is a value, and two are equal if they were written alike.
 *
 * <p>The slots of a rate and of a cron are known in advance, and so can be missed. The next slot of
 * a fixed delay depends on the run before it.
 */
public sealed interface Timetable permits IntervalTimetable, CronTimetable, OneOffTimetable {
  /**
   * Slots that are next to each other.
   *
   * @param count how many they are, from the first to the last
   */
  record Stretch(Instant first, Instant last, long count) {
    public static Stretch of(Instant slot) {
      return new Stretch(slot, slot, 1);
    }
  }

  /**
   * Returns the timetable of a schedule.
   *
   * @param zone the zone of a cron that names none; null for that of the clock
   * @param firstDelayNanos the time until the first slot of a rate or a delay
   * @throws IllegalArgumentException if a cron has no time after the clock's
   */
  static Timetable of(
      JobSchedule schedule, @Nullable ZoneId zone, long firstDelayNanos, Clock clock) {
    if (schedule instanceof JobSchedule.FixedRate rate) {
      return IntervalTimetable.rate(firstDelayNanos, NANOSECONDS.convert(rate.period()));
    }
    if (schedule instanceof JobSchedule.FixedDelay delay) {
      return IntervalTimetable.delay(firstDelayNanos, NANOSECONDS.convert(delay.delay()));
    }
    if (schedule instanceof JobSchedule.At once) {
      return new OneOffTimetable(once.time());
    }
    JobSchedule.Cron asked = (JobSchedule.Cron) schedule;
    CronTimetable cron =
        CronTimetable.of(asked.expression(), asked.zone() != null ? asked.zone() : zone, clock);
    if (cron.after(clock.instant()) == null) {
      throw new IllegalArgumentException(
          "The cron \""
              + cron.expression()
              + "\" has no next time in "
              + cron.zone()
              + "; check its day and month, and that the clocks do not skip its hour");
    }
    return cron;
  }

  /** Returns the first slot of a job that starts at an instant, or null if there is none. */
  @Nullable Instant first(Instant start);

  /** Returns the slot after one, as if its run took no time, or null if there is none. */
  @Nullable Instant after(Instant slot);

  /**
   * Returns the first slot of a schedule that replaces another at an instant, or null if there is
   * none.
   */
  default @Nullable Instant firstWhenSetAt(Instant now) {
    return after(now);
  }

  /** Returns a slot and those that follow it, up to and including a limit. */
  Stretch upTo(Instant slot, Instant limit);

  /** Returns what becomes of missed slots by default, or null if none can be missed. */
  @Nullable MissedRuns usualPolicy();

  /** Tells whether another timetable has the same slots, whenever its first one is. */
  boolean isSameAs(Timetable other);

  /** Returns the time between slots if it is always the same, or else {@link Timebase#NEVER}. */
  default long periodNanos() {
    return Timebase.NEVER;
  }

  /** Returns the time until the first slot, if the timetable counts from its own start. */
  default long firstDelayNanos() {
    return 0;
  }

  /** Tells whether a period counts from the end of a run. */
  default boolean isFixedDelay() {
    return false;
  }

  default boolean isOneTime() {
    return false;
  }

  /** Tells whether slots are times of day, which move when the wall clock is set. */
  default boolean followsWallClock() {
    return false;
  }

  /** Returns the time from a slot to the next, or {@link Timebase#NEVER} if there is none. */
  default long nanosAfter(Instant slot) {
    Instant next = after(slot);
    return next == null ? Timebase.NEVER : Timebase.nanosBetween(slot, next);
  }

  /** Returns the slots after one. */
  default Stream<Instant> allAfter(Instant slot) {
    return Stream.iterate(after(slot), Objects::nonNull, this::after);
  }
}
