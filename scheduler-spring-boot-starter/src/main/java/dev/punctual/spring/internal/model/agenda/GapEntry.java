package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A gap, with the schedule that gives its slots. That may no longer be the job's. The slots of a
 * fixed delay follow no rule, so those inside its gap are taken as evenly spaced.
 *
 * <p>A <em>summary</em> stands for old gaps that are no neighbours. Its count is true, but it has
 * no schedule, and so cannot tell which slots between its first and its last are meant.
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

  GapEntry summarizedWith(GapEntry other) {
    return new GapEntry(
        new Gap(
            Collections.min(List.of(gap.first(), other.gap.first())),
            Collections.max(List.of(gap.last(), other.gap.last())),
            gap.slots() + other.gap.slots(),
            gap.reason()),
        IntervalTimetable.NONE);
  }

  boolean isSummary() {
    return gap.slots() > 1 && schedule.equals(IntervalTimetable.NONE);
  }

  boolean spans(Instant time) {
    return !time.isBefore(gap.first()) && !time.isAfter(gap.last());
  }

  boolean has(Instant slot) {
    return spans(slot) && slotsFrom(slot).limit(1).anyMatch(slot::equals);
  }

  /** Returns the slots at and after a time. */
  Stream<Instant> slotsFrom(Instant time) {
    if (time.isAfter(gap.last()) || isSummary()) {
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

  /** Returns the slots that lie in a span, or null if none does. A summary cannot be divided. */
  @Nullable GapEntry inside(Span span) {
    if (span.contains(gap.first()) && span.contains(gap.last())) {
      return this;
    }
    Instant first =
        span.last().isBefore(gap.first()) ? null : slotsFrom(span.first()).findFirst().orElse(null);
    if (first == null) {
      return null;
    }
    Timetable.Stretch upToEnd =
        span.last().isBefore(gap.last())
            ? requireNonNull(before(span.last().plusNanos(1)))
            : new Timetable.Stretch(gap.first(), gap.last(), gap.slots());
    long count = upToEnd.count() - countOf(before(span.first()));
    return count < 1
        ? null
        : of(new Timetable.Stretch(first, upToEnd.last(), count), gap.reason(), schedule);
  }

  /** Returns what is left on each side of a span, the newer first. */
  Stream<GapEntry> outside(Span span) {
    if (inside(span) == null) {
      return Stream.of(this);
    }
    GapEntry later =
        span.last().isBefore(gap.last())
            ? inside(new Span(span.last().plusNanos(1), gap.last()))
            : null;
    GapEntry earlier =
        span.first().isAfter(gap.first())
            ? inside(new Span(gap.first(), span.first().minusNanos(1)))
            : null;
    return Stream.concat(Stream.ofNullable(later), Stream.ofNullable(earlier));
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
