package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** Keeps a job's list of gaps: the newest first, with neighbours of one reason as one. */
public final class Gaps {
  /** So many gaps are kept slot by slot. Older ones become one summary for each reason. */
  public static final int MOST = 2_000;

  private Gaps() {}

  /** Puts gaps in order, as one list. */
  static List<GapEntry> together(Stream<GapEntry> gaps) {
    return bounded(
        gaps.sorted(Comparator.comparing((GapEntry entry) -> entry.gap().last()).reversed())
            .toList());
  }

  private static List<GapEntry> bounded(List<GapEntry> gaps) {
    if (gaps.size() <= MOST) {
      return List.copyOf(gaps);
    }
    Map<Gap.Reason, GapEntry> summaries = new LinkedHashMap<>();
    for (GapEntry old : gaps.subList(MOST, gaps.size())) {
      summaries.merge(old.gap().reason(), old, GapEntry::summarizedWith);
    }
    return Stream.concat(gaps.stream().limit(MOST), summaries.values().stream()).toList();
  }

  /**
   * Adds a gap in its place, which is not always the front: a run may fail after later slots have
   * passed.
   *
   * @param areNeighbours tells whether no slot lies between an older gap and a newer one
   */
  static List<GapEntry> with(
      List<GapEntry> gaps, GapEntry added, BiPredicate<GapEntry, GapEntry> areNeighbours) {
    List<GapEntry> all = new ArrayList<>(gaps);
    int place = 0;
    while (place < all.size() && all.get(place).gap().first().isAfter(added.gap().first())) {
      place++;
    }
    all.add(place, added);
    for (int newer = Math.min(place, all.size() - 2); newer >= Math.max(0, place - 1); newer--) {
      GapEntry first = all.get(newer + 1);
      GapEntry second = all.get(newer);
      if (first.gap().reason() == second.gap().reason() && areNeighbours.test(first, second)) {
        all.set(newer, first.joinedWith(second));
        all.remove(newer + 1);
      }
    }
    return bounded(all);
  }

  /** Takes out the slots after an instant, which only a clock that was ahead can have put there. */
  static List<GapEntry> upTo(List<GapEntry> gaps, Instant now) {
    Span future = new Span(now.plusNanos(1), Instant.MAX);
    return gaps.stream().flatMap(entry -> entry.outside(future)).toList();
  }
}
