package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the past slots of a job have ended. Success is the usual end of a slot in the job's time, so
 * only the exceptions are kept. Each list has the newest first.
 *
 * @param gaps the slots with no success that are shown
 * @param dismissed the slots with no success that are no longer shown, and can still be run
 * @param earlySuccesses the slots from before the job existed that have been run with success
 */
public record Ledger(List<GapEntry> gaps, List<GapEntry> dismissed, List<Span> earlySuccesses) {
  public static final Ledger EMPTY = new Ledger(List.of(), List.of(), List.of());

  Ledger withGaps(List<GapEntry> others) {
    return new Ledger(others, dismissed, earlySuccesses);
  }

  /** Returns the gap that has a slot, if one has. */
  Optional<GapEntry> gapOf(Instant slot) {
    return gaps.stream().filter(entry -> entry.has(slot)).findAny();
  }

  /** Returns the slots of one reason from a time on, as one gap, or null if there are none. */
  public @Nullable Gap gapsSince(Instant time, Gap.Reason reason) {
    return gaps.stream()
        .filter(entry -> entry.gap().reason() == reason)
        .map(entry -> entry.inside(new Span(time, Instant.MAX)))
        .filter(Objects::nonNull)
        .reduce(GapEntry::summarizedWith)
        .map(GapEntry::gap)
        .orElse(null);
  }

  boolean isBlocked(Instant slot) {
    return gapOf(slot).filter(entry -> entry.gap().reason() == Gap.Reason.BLOCKED).isPresent();
  }

  boolean isDismissed(Instant slot) {
    return dismissed.stream().anyMatch(entry -> entry.has(slot));
  }

  boolean hasEarlySuccess(Instant slot) {
    return earlySuccesses.stream().anyMatch(span -> span.contains(slot));
  }

  /** Takes a slot that has succeeded out of its gap, dismissed or not. */
  public Ledger repairing(Instant slot) {
    Span only = new Span(slot, slot);
    UnaryOperator<List<GapEntry>> without =
        entries ->
            entries.stream().noneMatch(entry -> entry.has(slot))
                ? entries
                : Gaps.together(
                    entries.stream()
                        .flatMap(
                            entry -> entry.has(slot) ? entry.outside(only) : Stream.of(entry)));
    return new Ledger(without.apply(gaps), without.apply(dismissed), earlySuccesses);
  }

  /** Enters the success of a slot from before the job existed. */
  Ledger withEarlySuccess(Instant slot, Timetable schedule) {
    return new Ledger(
        gaps,
        dismissed,
        joined(Stream.concat(earlySuccesses.stream(), Stream.of(new Span(slot, slot))), schedule));
  }

  /**
   * Stops showing the slots of the gaps that lie in some spans. The gap of a fixed delay stays if
   * it has grown, since its times cannot tell which of its slots are new.
   */
  public Ledger dismissing(List<Span> spans) {
    List<GapEntry> shown = gaps;
    List<GapEntry> hidden = new ArrayList<>(dismissed);
    for (Span span : spans) {
      List<GapEntry> left = new ArrayList<>();
      for (GapEntry entry : shown) {
        GapEntry seen = entry.inside(span);
        if (seen == null || (entry.schedule().isFixedDelay() && !seen.equals(entry))) {
          left.add(entry);
        } else {
          hidden.add(seen);
          entry.outside(span).forEach(left::add);
        }
      }
      shown = left;
    }
    return new Ledger(
        Gaps.together(shown.stream()), Gaps.together(hidden.stream()), earlySuccesses);
  }

  /** Returns the ledger of two schedules of one job. */
  public Ledger plus(Ledger other) {
    if (equals(EMPTY) || other.equals(EMPTY)) {
      return equals(EMPTY) ? other : this;
    }
    return new Ledger(
        Gaps.together(Stream.concat(gaps.stream(), other.gaps.stream())),
        Gaps.together(Stream.concat(dismissed.stream(), other.dismissed.stream()).distinct()),
        joined(
            Stream.concat(earlySuccesses.stream(), other.earlySuccesses.stream()),
            IntervalTimetable.NONE));
  }

  /**
   * Joins the spans between which a schedule has no slot. Past the limit of a list the oldest are
   * joined too, which can keep a slot from being run but never repeats one.
   */
  private static List<Span> joined(Stream<Span> spans, Timetable schedule) {
    List<Span> oldestFirst = spans.sorted(Comparator.comparing(Span::first)).toList();
    Deque<Span> joined = new ArrayDeque<>();
    for (int i = 0; i < oldestFirst.size(); i++) {
      Span next = oldestFirst.get(i);
      Span older = joined.peekFirst();
      if (older != null
          && (older.contains(next.first())
              || (!schedule.isFixedDelay() && next.first().equals(schedule.after(older.last())))
              || oldestFirst.size() - i >= Gaps.MOST)) {
        joined.removeFirst();
        next = new Span(older.first(), Collections.max(List.of(older.last(), next.last())));
      }
      joined.addFirst(next);
    }
    return List.copyOf(joined);
  }
}
