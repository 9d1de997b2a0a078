package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a job stands that another comes after. That one's slot may run once this job's latest slot
 * at or before it has succeeded. A job that has had no such slot holds up nothing.
 *
 * <p>Only the slots with no success are kept, so this finds the latest of those, and asks whether
 * the job has had another since.
 *
 * @param states those of each of the job's schedules; null while they are not known
 * @param ledger that of the whole job
 */
public record Prerequisite(@Nullable List<JobState> states, Ledger ledger) {
  /** Stands for a job that is missing, is switched off or has not been read. It holds up all. */
  public static final Prerequisite UNKNOWN = new Prerequisite(null, Ledger.EMPTY);

  /**
   * What keeps a slot from running.
   *
   * @param isGap whether the slot that it needs has ended with no success
   * @param until the time from which slots are no longer kept by the same one; null if none is
   *     known
   */
  record Hold(boolean isGap, @Nullable Instant until) {}

  /** Some neighbours that have no success. Only a gap has a schedule of its own. */
  private record Unsuccessful(Instant last, @Nullable Timetable scheduleOfGap) {}

  /** Returns null if the slot may run. */
  @Nullable Hold holdOn(Instant slot) {
    if (states == null
        || states.stream()
            .anyMatch(state -> state.nextSlot() != null && !state.nextSlot().isAfter(slot))) {
      return new Hold(false, null);
    }
    Stream<Unsuccessful> gaps =
        Stream.concat(ledger.gaps().stream(), ledger.dismissed().stream())
            .filter(entry -> !entry.gap().first().isAfter(slot))
            .map(entry -> new Unsuccessful(entry.gap().last(), entry.schedule()));
    Stream<Unsuccessful> open =
        states.stream()
            .flatMap(Prerequisite::openSlotsOf)
            .filter(each -> !each.isAfter(slot))
            .map(each -> new Unsuccessful(each.truncatedTo(ChronoUnit.MILLIS), null));
    // A slot that is being repaired is in both, and counts as its gap.
    Unsuccessful latest =
        Stream.concat(gaps, open)
            .reduce((first, second) -> second.last().isAfter(first.last()) ? second : first)
            .orElse(null);
    if (latest == null) {
      return null;
    }
    Instant next =
        states.stream()
            .map(state -> successAfter(latest, state))
            .filter(Objects::nonNull)
            .min(Comparator.naturalOrder())
            .orElse(null);
    return next == null || next.isAfter(slot)
        ? new Hold(latest.scheduleOfGap() != null, next)
        : null;
  }

  private static Stream<Instant> openSlotsOf(JobState state) {
    return Stream.concat(
        state.openAttempts().filter(attempt -> !attempt.onRequest()).map(Attempt::slot),
        state.requests().slots().stream());
  }

  /**
   * Returns the slot that follows some, or null unless a later one has succeeded. If the schedule
   * has changed since, it is the later of what the two schedules say.
   */
  private static @Nullable Instant successAfter(Unsuccessful slots, JobState state) {
    Instant done = state.lastDone();
    if (done == null || !done.truncatedTo(ChronoUnit.MILLIS).isAfter(slots.last())) {
      return null;
    }
    return Stream.of(state.schedule(), requireNonNullElse(slots.scheduleOfGap(), state.schedule()))
        .map(schedule -> schedule.after(slots.last()))
        .filter(Objects::nonNull)
        .max(Comparator.naturalOrder())
        .filter(done::isAfter)
        .orElse(done);
  }

  /** Returns the earliest slot of some gaps, from a time on, that is blocked no longer. */
  @Nullable Instant firstUnblocked(List<GapEntry> newestFirst, Instant from) {
    for (int i = newestFirst.size() - 1; i >= 0; i--) {
      GapEntry entry = newestFirst.get(i);
      Instant time = entry.gap().reason() == Gap.Reason.BLOCKED ? from : null;
      while (time != null) {
        Instant slot = entry.slotsFrom(time).findFirst().orElse(null);
        Hold hold = slot == null ? null : holdOn(slot);
        if (slot != null && hold == null) {
          return slot;
        }
        time = hold == null ? null : hold.until();
      }
    }
    return null;
  }
}
