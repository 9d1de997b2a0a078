package dev.punctual.spring.internal.agenda;

import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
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
  public static List<Gap> together(Stream<Gap> gaps) {
    return gaps.sorted(Comparator.comparing(Gap::last).reversed()).limit(MOST).toList();
  }

  /** Returns a gap with its times as a run's slot shows them, which is to the millisecond. */
  static Gap of(Timetable.Stretch slots, Gap.Reason reason) {
    return new Gap(
        slots.first().truncatedTo(ChronoUnit.MILLIS),
        slots.last().truncatedTo(ChronoUnit.MILLIS),
        slots.count(),
        reason);
  }

  /**
   * Adds a gap in its place, which is not always the front: a run may fail after later slots have
   * passed.
   *
   * @param areNeighbours tells whether no slot lies between an older gap and a newer one
   */
  static List<Gap> with(List<Gap> gaps, Gap added, BiPredicate<Gap, Gap> areNeighbours) {
    List<Gap> all = new ArrayList<>(gaps);
    int place = 0;
    while (place < all.size() && all.get(place).first().isAfter(added.first())) {
      place++;
    }
    all.add(place, added);
    for (int newer = Math.min(place, all.size() - 2); newer >= Math.max(0, place - 1); newer--) {
      Gap first = all.get(newer + 1);
      Gap second = all.get(newer);
      if (first.reason() == second.reason() && areNeighbours.test(first, second)) {
        all.set(
            newer,
            new Gap(first.first(), second.last(), first.slots() + second.slots(), first.reason()));
        all.remove(newer + 1);
      }
    }
    return List.copyOf(all.subList(0, Math.min(all.size(), MOST)));
  }

  /** Takes out the slots after an instant, which only a clock that was ahead can have put there. */
  static List<Gap> upTo(List<Gap> gaps, Instant now, Timetable schedule) {
    return gaps.stream()
        .filter(gap -> !gap.first().isAfter(now))
        .map(
            gap ->
                gap.last().isAfter(now) ? of(schedule.upTo(gap.first(), now), gap.reason()) : gap)
        .toList();
  }
}
