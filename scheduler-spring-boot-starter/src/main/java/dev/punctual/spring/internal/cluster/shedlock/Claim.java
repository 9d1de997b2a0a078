package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The lock by which a node takes one run for itself. It stays held after the run, so that a node
 * that arrives later finds the run taken.
 *
 * @param schedule tells the claims of one schedule from those of another
 * @param row which of the schedule's locks this is
 * @param end until when it must be held
 * @param lastChance from when other nodes' claims of this run may have expired, or the next is due
 * @param isOfSharedSlot whether all nodes know the run as the same slot
 */
record Claim(String schedule, int row, Instant end, Instant lastChance, boolean isOfSharedSlot) {
  /** A prime that divides no minute, hour or day, so that neighbouring slots get different rows. */
  private static final int ROWS = 7;

  /** Stands for the row of a claim that has a lock to itself. */
  static final int NO_ROW = -1;

  private static final int MOST_SLOTS_AHEAD = 32;

  /** Some stores count a hold in milliseconds, in 32 bits, which ends at 24 days. */
  private static final Duration LONGEST_CYCLE = Duration.ofDays(14);

  /**
   * With one lock for all slots, it would have to be free by the next slot and yet outlast the
   * slowest node. So slots rotate through several, and each is held until halfway to its next use.
   * A node competes only in the first half of that time; the second half is the allowance for clock
   * skew.
   */
  static Claim of(CronTimetable cron, Instant slot, @Nullable Duration override) {
    Duration cycle = untilRowIsUsedAgain(cron, slot);
    Duration hold = cycle.dividedBy(2);
    // A shorter hold would lose the slots of a late node, and one of a whole cycle the row's next
    // slot.
    if (override != null && override.compareTo(hold) > 0) {
      hold = Collections.min(List.of(override, cycle.minus(cycle.dividedBy(8))));
    }
    return new Claim(
        identityOf(cron), rowOf(slot), slot.plus(hold), slot.plus(hold.dividedBy(2)), true);
  }

  /** A one-off has a claim of its own, which is held for as long as any. */
  static Claim of(OneOffTimetable once) {
    Duration hold = LONGEST_CYCLE.dividedBy(2);
    return new Claim(
        "at " + once.time(),
        NO_ROW,
        once.time().plus(hold),
        once.time().plus(hold.dividedBy(2)),
        true);
  }

  /**
   * Held for nine tenths of the period from when the run was due, so that the holder's own next run
   * finds it free. A job that runs only once holds it for the given fallback.
   */
  static Claim of(
      @Nullable Duration period,
      Instant due,
      Instant now,
      @Nullable Duration override,
      Duration fallback) {
    if (period == null) {
      return new Claim(
          "once", 0, now.plus(requireNonNullElse(override, fallback)), now.plus(fallback), false);
    }
    Instant end =
        override != null ? now.plus(override) : due.plus(period.minus(period.dividedBy(10)));
    return new Claim(period.toString(), 0, end, due.plus(period), false);
  }

  /**
   * Returns the lock that says, for as long as this claim is held, that a durable node has taken
   * it.
   */
  Claim marker() {
    return new Claim("durable " + schedule, row, end, lastChance, isOfSharedSlot);
  }

  /** A run that is a whole period behind must still keep the other nodes out for a while. */
  Duration holdFrom(Instant now) {
    Duration hold =
        end.isAfter(now) ? Duration.between(now, end) : Duration.between(end, lastChance);
    return Collections.max(List.of(hold, Duration.ofMillis(1)));
  }

  private static Duration untilRowIsUsedAgain(CronTimetable cron, Instant slot) {
    Instant time = slot;
    for (int i = 0; i < MOST_SLOTS_AHEAD; i++) {
      time = cron.after(time);
      if (time == null) {
        return LONGEST_CYCLE;
      }
      if (rowOf(time) == rowOf(slot)) {
        break;
      }
    }
    return Collections.min(List.of(Duration.between(slot, time), LONGEST_CYCLE));
  }

  /**
   * Tells a cron from the job's others. It is part of a stored name, so it must stay as it is: the
   * expression, and Spring's next times after a winter and a summer day, which show the zone.
   */
  private static String identityOf(CronTimetable cron) {
    StringBuilder identity = new StringBuilder(cron.expression().toString());
    for (String day : List.of("2020-01-01T00:00:00Z", "2020-07-01T00:00:00Z")) {
      ZonedDateTime next = cron.expression().next(Instant.parse(day).atZone(cron.zone()));
      identity.append(' ').append(next == null ? null : next.toInstant());
    }
    return identity.toString();
  }

  private static int rowOf(Instant slot) {
    return Math.floorMod(slot.getEpochSecond(), ROWS);
  }
}
