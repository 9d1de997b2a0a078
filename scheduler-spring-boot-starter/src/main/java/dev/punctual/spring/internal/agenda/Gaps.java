package dev.punctual.spring.internal.agenda;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** Keeps a job's list of gaps: the newest first, with neighbours of one reason as one. */
public final class Gaps {
  public static final int MOST = 100;

  private Gaps() {}

  /** Returns the gaps of several schedules as one list. */
  public static List<GapEntry> together(Stream<GapEntry> gaps) {
    return gaps.sorted(Comparator.comparing((GapEntry entry) -> entry.gap().last()).reversed())
        .limit(MOST)
        .toList();
  }

  /** Takes a slot out. */
  public static List<GapEntry> without(List<GapEntry> gaps, Instant slot) {
    return together(gaps.stream().flatMap(entry -> entry.without(slot)));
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
    return List.copyOf(all.subList(0, Math.min(all.size(), MOST)));
  }

  /** Takes out the slots after an instant, which only a clock that was ahead can have put there. */
  static List<GapEntry> upTo(List<GapEntry> gaps, Instant now) {
    return gaps.stream()
        .filter(entry -> !entry.gap().first().isAfter(now))
        .map(entry -> entry.upTo(now))
        .toList();
  }
}
