package dev.punctual.spring.internal.agenda;

import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gaps of a job while one event is at work on them, and what that event has added to them. */
final class Books {
  List<GapEntry> gaps;
  @Nullable Instant lastDone;

  List<Gap> lost = List.of();
  long missed;
  long skippedInPause;

  /** False if runs are open that no state knows of, and that may lie between two gaps. */
  boolean mayMerge = true;

  Books(JobState state) {
    this.gaps = state.gapEntries();
    this.lastDone = state.lastDone();
  }

  void done(Instant slot) {
    if (lastDone == null || slot.isAfter(lastDone)) {
      lastDone = slot;
    }
  }

  /** Returns the gap that has a slot, if one has. */
  private Optional<GapEntry> gapOf(Instant slot) {
    return gaps.stream().filter(entry -> entry.has(slot)).findAny();
  }

  /** Takes a slot that has been run again out of its gap, if it is in one. */
  void repair(Instant slot) {
    if (gapOf(slot).isPresent()) {
      gaps = Gaps.without(gaps, slot);
      done(slot);
    }
  }

  /**
   * Enters a rerun with no success. A slot that is in no gap has had one or has been dismissed,
   * unless it is from before the job's time.
   */
  void loseAgain(Instant slot, Gap.Reason reason, JobState state) {
    Optional<GapEntry> gap = gapOf(slot);
    if (gap.isPresent() || slot.isBefore(state.since().truncatedTo(ChronoUnit.MILLIS))) {
      gaps = Gaps.without(gaps, slot);
      lose(
          GapEntry.of(
              Timetable.Stretch.of(slot),
              reason,
              gap.map(GapEntry::schedule).orElse(state.schedule())),
          state);
    }
  }

  /** Enters slots that get no run at all. */
  void skip(Timetable.Stretch slots, Gap.Reason reason, JobState state) {
    lose(GapEntry.of(slots, reason, state.schedule()), state);
    if (reason == Gap.Reason.PAUSED) {
      skippedInPause += slots.count();
    } else {
      missed += slots.count();
    }
  }

  /** Adds the gaps of other books, unless they are here already. They are no new loss. */
  void addAll(List<GapEntry> others) {
    for (GapEntry other : others) {
      if (gapOf(other.gap().first()).isEmpty()) {
        gaps = Gaps.with(gaps, other, (older, newer) -> false);
      }
    }
  }

  /**
   * Enters slots that have no success. Of a fixed delay's, only those after its last success can be
   * known to be neighbours.
   *
   * @param state tells which attempts are open
   */
  void lose(GapEntry entry, JobState state) {
    lost = Stream.concat(lost.stream(), Stream.of(entry.gap())).toList();
    gaps = Gaps.with(gaps, entry, (older, newer) -> areNeighbours(older, newer, state));
  }

  /**
   * No slot that is done or open may lie between them. The slots of a fixed delay follow no rule,
   * so its schedule cannot tell.
   */
  private boolean areNeighbours(GapEntry older, GapEntry newer, JobState state) {
    Instant end = older.gap().last();
    Instant start = newer.gap().first();
    Timetable schedule = older.schedule();
    boolean follows =
        schedule.isFixedDelay()
            ? newer.schedule().isFixedDelay() && start.isAfter(end)
            : schedule.isSameAs(newer.schedule()) && start.equals(schedule.after(end));
    Stream<Instant> open = state.openAttempts().filter(Attempt::isScheduled).map(Attempt::slot);
    return mayMerge
        && follows
        && Stream.concat(Stream.ofNullable(lastDone), open)
            .noneMatch(slot -> slot.isAfter(end) && slot.isBefore(start))
        && !(schedule.isFixedDelay() && lastDone != null && lastDone.isAfter(start));
  }

  /** Forgets what was entered for slots that have not come yet. */
  void forgetAfter(Instant now) {
    lastDone = lastDone != null && lastDone.isAfter(now) ? null : lastDone;
    gaps = Gaps.upTo(gaps, now);
  }
}
