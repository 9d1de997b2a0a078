package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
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
  private record Unsuccessful(Instant last, @Nullable Timetable scheduleOfGap) {
    /** A slot that is being repaired is both open and in a gap, and counts as its gap. */
    Unsuccessful later(Unsuccessful other) {
      return other.last.isAfter(last) || (other.last.equals(last) && scheduleOfGap == null)
          ? other
          : this;
    }
  }

  /** Returns null if the slot may run. */
  @Nullable Hold holdOn(Instant slot) {
    return holdOn(slot, latestUnsuccessful());
  }

  private @Nullable Hold holdOn(Instant slot, NavigableMap<Instant, Unsuccessful> latestFrom) {
    if (states == null
        || states.stream()
            .anyMatch(state -> state.nextSlot() != null && !state.nextSlot().isAfter(slot))) {
      return new Hold(false, null);
    }
    Map.Entry<Instant, Unsuccessful> found = latestFrom.floorEntry(slot);
    if (found == null) {
      return null;
    }
    Unsuccessful latest = found.getValue();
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

  /** For each time, returns those that end last of the slots that have begun by then. */
  private NavigableMap<Instant, Unsuccessful> latestUnsuccessful() {
    NavigableMap<Instant, Unsuccessful> byFirst = new TreeMap<>();
    Stream.concat(ledger.gaps().stream(), ledger.dismissed().stream())
        .forEach(
            entry ->
                byFirst.merge(
                    entry.gap().first(),
                    new Unsuccessful(entry.gap().last(), entry.schedule()),
                    Unsuccessful::later));
    Stream.ofNullable(states)
        .flatMap(List::stream)
        .flatMap(Prerequisite::openSlotsOf)
        .forEach(
            slot ->
                byFirst.merge(
                    slot,
                    new Unsuccessful(slot.truncatedTo(ChronoUnit.MILLIS), null),
                    Unsuccessful::later));
    Unsuccessful latest = null;
    for (Map.Entry<Instant, Unsuccessful> entry : byFirst.entrySet()) {
      latest = latest == null ? entry.getValue() : latest.later(entry.getValue());
      entry.setValue(latest);
    }
    return byFirst;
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
    if (states == null
        || newestFirst.stream().noneMatch(entry -> entry.gap().reason() == Gap.Reason.BLOCKED)) {
      return null;
    }
    // A job that was made anew has forgotten the gap that blocked an earlier slot.
    Instant knownFrom =
        Stream.concat(
                states.stream().map(JobState::since),
                ledger.earlySuccesses().stream().map(Span::first))
            .min(Comparator.naturalOrder())
            .orElse(Instant.MAX);
    NavigableMap<Instant, Unsuccessful> latestFrom = latestUnsuccessful();
    for (int i = newestFirst.size() - 1; i >= 0; i--) {
      GapEntry entry = newestFirst.get(i);
      Instant time =
          entry.gap().reason() == Gap.Reason.BLOCKED
              ? Collections.max(List.of(from, knownFrom))
              : null;
      while (time != null) {
        Instant slot = entry.slotsFrom(time).findFirst().orElse(null);
        Hold hold = slot == null ? null : holdOn(slot, latestFrom);
        if (slot != null && hold == null) {
          return slot;
        }
        time = hold == null ? null : hold.until();
      }
    }
    return null;
  }
}
