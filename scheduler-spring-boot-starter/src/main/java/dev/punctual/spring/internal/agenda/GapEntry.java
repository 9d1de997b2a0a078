package dev.punctual.spring.internal.agenda;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.spring.internal.timetable.IntervalTimetable;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A gap, with the schedule that gives its slots. That may no longer be the job's. The slots of a
 * fixed delay follow no rule, so those inside its gap are taken as evenly spaced.
 */
public record GapEntry(Gap gap, Timetable schedule) {
  /** Its times are as a run's slot shows them, which is to the millisecond. */
  static GapEntry of(Timetable.Stretch slots, Gap.Reason reason, Timetable schedule) {
    return new GapEntry(
        new Gap(
            slots.first().truncatedTo(ChronoUnit.MILLIS),
            slots.last().truncatedTo(ChronoUnit.MILLIS),
            slots.count(),
            reason),
        schedule);
  }

  GapEntry joinedWith(GapEntry newer) {
    Timetable.Stretch all =
        new Timetable.Stretch(gap.first(), newer.gap.last(), gap.slots() + newer.gap.slots());
    long spacingMillis = Duration.between(all.first(), all.last()).toMillis() / (all.count() - 1);
    return of(
        all,
        gap.reason(),
        schedule.isFixedDelay()
            ? IntervalTimetable.delay(0, MILLISECONDS.toNanos(Math.max(1, spacingMillis)))
            : schedule);
  }

  boolean spans(Instant time) {
    return !time.isBefore(gap.first()) && !time.isAfter(gap.last());
  }

  boolean has(Instant slot) {
    return spans(slot) && slotsFrom(slot).findFirst().orElseThrow().equals(slot);
  }

  /** Returns the slots at and after a time. */
  Stream<Instant> slotsFrom(Instant time) {
    if (time.isAfter(gap.last())) {
      return Stream.empty();
    }
    Timetable.Stretch earlier = before(time);
    Stream<Instant> later =
        earlier == null
            ? Stream.iterate(gap.first(), Objects::nonNull, schedule::after)
            : schedule.allAfter(earlier.last());
    return Stream.concat(
        later.limit(Math.max(0, gap.slots() - countOf(earlier) - 1)), Stream.of(gap.last()));
  }

  /** Returns what is left on each side of a slot, the newer first. */
  Stream<GapEntry> without(Instant slot) {
    if (!has(slot)) {
      return Stream.of(this);
    }
    Timetable.Stretch earlier = before(slot);
    Stream<Timetable.Stretch> later =
        slotsFrom(slot.plusNanos(1)).findFirst().stream()
            .map(
                next ->
                    new Timetable.Stretch(next, gap.last(), gap.slots() - countOf(earlier) - 1));
    return Stream.concat(later, Stream.ofNullable(earlier))
        .map(part -> of(part, gap.reason(), schedule));
  }

  /** Returns the part up to a time, which the first slot must not be after. */
  GapEntry upTo(Instant time) {
    return gap.last().isAfter(time)
        ? of(requireNonNull(before(time.plusNanos(1))), gap.reason(), schedule)
        : this;
  }

  /** Returns the slots before a time that is not after the last. */
  private Timetable.@Nullable Stretch before(Instant time) {
    if (!gap.first().isBefore(time)) {
      return null;
    }
    Timetable.Stretch slots = schedule.upTo(gap.first(), time.minusNanos(1));
    return slots.count() >= gap.slots() && schedule.isFixedDelay()
        ? schedule.upTo(
            gap.first(), gap.first().plusNanos((gap.slots() - 2) * schedule.periodNanos()))
        : slots;
  }

  private static long countOf(Timetable.@Nullable Stretch slots) {
    return slots == null ? 0 : slots.count();
  }
}
