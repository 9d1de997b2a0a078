package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/**
 * Finds the slots that somebody means by a time or a range, and refuses what cannot be run.
 *
 * @param states those of each of the job's schedules
 * @param ledger that of the whole job
 */
public record PastSlots(List<JobState> states, Ledger ledger, Instant now) {
  /** So many may wait at a time. */
  public static final int MOST = 1_000;

  /** A schedule may have far more slots than a gap from a former one has in the same time. */
  private static final int MOST_LOOKED_AT = 100 * MOST;

  /** Returns one slot. A job that has a rate or a delay can be run for any time. */
  public List<Instant> at(Instant time) {
    requirePast(time);
    Instant slot = time.truncatedTo(ChronoUnit.MILLIS);
    if (isInGap(slot)
        || ledger.isDismissed(slot)
        || states.stream().map(JobState::schedule).anyMatch(schedule -> accepts(schedule, slot))) {
      return fitting(List.of(slot));
    }
    Timetable cron = states.get(0).schedule();
    throw new IllegalArgumentException(
        time + " is no slot of " + cron + "; the next after it is " + cron.after(slot));
  }

  private static boolean accepts(Timetable schedule, Instant slot) {
    return schedule.followsWallClock()
        ? slot.equals(schedule.after(slot.minusNanos(1)))
        : !schedule.equals(IntervalTimetable.NONE);
  }

  /**
   * Returns the slots from one time to another, both included. Within a gap, they are the gap's
   * own.
   */
  public List<Instant> between(Instant from, Instant to) {
    Span range = Span.between(from, to);
    requirePast(range.last());
    requirePast(range.first());
    SortedSet<Instant> slots = new TreeSet<>();
    for (GapEntry gap : ledger.gaps()) {
      collect(gap.slotsFrom(from), to, any -> true, slots);
    }
    for (GapEntry gap : ledger.dismissed()) {
      collect(gap.slotsFrom(from), to, any -> true, slots);
    }
    for (JobState state : states) {
      collect(
          scheduled(state, from),
          to,
          slot ->
              state.ledger().gaps().stream().noneMatch(gap -> gap.spans(slot) && !gap.isSummary()),
          slots);
    }
    Assert.isTrue(
        !slots.isEmpty(),
        () ->
            "The job has no slot from "
                + from
                + " to "
                + to
                + (states.get(0).schedule().isFixedDelay()
                    ? ". With a fixed delay, only the slots in gaps are known"
                    : ""));
    return fitting(List.copyOf(slots));
  }

  /** Refuses a time that a gap spans without knowing whether it is one of its slots. */
  public void requireKnown(Instant slot) {
    for (GapEntry entry : ledger.gaps()) {
      Assert.isTrue(
          !entry.spans(slot)
              || isInGap(slot)
              || !(entry.isSummary() || entry.schedule().isFixedDelay()),
          () ->
              "The gap from "
                  + entry.gap().first()
                  + " to "
                  + entry.gap().last()
                  + " keeps only the count of its slots, so it cannot tell whether "
                  + slot
                  + " has succeeded. "
                  + (entry.isSummary() ? "Use runAgain" : "Backfill that range, or use runAgain"));
    }
  }

  public boolean isInGap(Instant slot) {
    return ledger.gapOf(slot).isPresent();
  }

  /** Tells whether a slot has no success, going by states that may be out of date. */
  public boolean lacksSuccess(Instant slot) {
    return states.get(0).withLedger(ledger).lacksSuccess(slot);
  }

  private static void collect(
      Stream<Instant> times, Instant to, Predicate<Instant> counts, Set<Instant> slots) {
    Iterator<Instant> each =
        times
            .map(time -> time.truncatedTo(ChronoUnit.MILLIS))
            .takeWhile(time -> !time.isAfter(to))
            .iterator();
    for (int seen = 0; each.hasNext(); seen++) {
      Instant slot = each.next();
      if (counts.test(slot)) {
        slots.add(slot);
      }
      Assert.isTrue(
          slots.size() <= MOST && seen < MOST_LOOKED_AT,
          "The range has over 1,000 slots; ask for a shorter one");
    }
  }

  /** A rate's past slots are those that lead up to its next one. */
  private static Stream<Instant> scheduled(JobState state, Instant from) {
    Timetable schedule = state.schedule();
    if (schedule.followsWallClock()) {
      return schedule.allAfter(from.minusNanos(1));
    }
    if (schedule.usualPolicy() == null || state.nextSlot() == null) {
      return Stream.empty();
    }
    Instant next = state.nextSlot().truncatedTo(ChronoUnit.MILLIS);
    Instant first =
        from.plusNanos(Math.floorMod(Timebase.nanosBetween(from, next), schedule.periodNanos()));
    return Stream.concat(Stream.of(first), schedule.allAfter(first));
  }

  private void requirePast(Instant time) {
    Assert.isTrue(
        !time.isAfter(now),
        () ->
            time
                + " is in the future. Only a past slot can be run, and it is now "
                + now.truncatedTo(ChronoUnit.SECONDS));
    Assert.isTrue(!time.isBefore(Instant.EPOCH), () -> time + " is before 1970; check the year");
  }

  private List<Instant> fitting(List<Instant> slots) {
    long all =
        Stream.concat(
                slots.stream(), states.stream().flatMap(state -> state.requests().slots().stream()))
            .distinct()
            .count();
    Assert.isTrue(
        all <= MOST,
        "With these, over 1,000 slots would wait. Let those that are waiting run first, or withdraw them");
    return slots;
  }
}
