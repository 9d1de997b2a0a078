package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gaps of a job while one event is at work on them, and what that event has added to them. */
final class SlotAccounting {
  Ledger ledger;
  @Nullable Instant lastDone;

  List<Gap> lost = List.of();
  long missed;
  long skippedInPause;

  /** False if runs are open that no state knows of, and that may lie between two gaps. */
  boolean mayMerge = true;

  SlotAccounting(JobState state) {
    this.ledger = state.ledger();
    this.lastDone = state.lastDone();
  }

  void done(Instant slot) {
    if (lastDone == null || slot.isAfter(lastDone)) {
      lastDone = slot;
    }
  }

  /** Enters the success of a slot that somebody has asked for. */
  void repair(Instant slot, JobState state) {
    if (ledger.gapOf(slot).isPresent() || ledger.isDismissed(slot) || state.isBeforeJob(slot)) {
      done(slot);
    }
    ledger = ledger.repairing(slot);
    if (state.isBeforeJob(slot)) {
      ledger = ledger.withEarlySuccess(slot, state.schedule());
    }
  }

  /** Enters a rerun with no success. A slot that has had one, or was dismissed, gets no gap. */
  void recordFailedRerun(Instant slot, Gap.Reason reason, JobState state) {
    Optional<GapEntry> gap = ledger.gapOf(slot);
    if (gap.isPresent()
        || (state.isBeforeJob(slot)
            && !ledger.hasEarlySuccess(slot)
            && !ledger.isDismissed(slot))) {
      ledger = ledger.repairing(slot);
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

  /** Adds what another ledger has and this one lacks. Its gaps are no new loss. */
  void addAll(Ledger other) {
    List<GapEntry> unknown =
        other.gaps().stream()
            .filter(
                entry ->
                    !ledger.gaps().contains(entry) && ledger.gapOf(entry.gap().first()).isEmpty())
            .toList();
    ledger = ledger.plus(other.withGaps(unknown));
  }

  /**
   * Enters slots that have no success. Of a fixed delay's, only those after its last success can be
   * known to be neighbours.
   *
   * @param state tells which attempts are open
   */
  void lose(GapEntry entry, JobState state) {
    lost = Stream.concat(lost.stream(), Stream.of(entry.gap())).toList();
    ledger =
        ledger.withGaps(
            Gaps.with(ledger.gaps(), entry, (older, newer) -> areNeighbours(older, newer, state)));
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
    // A blocked slot runs by itself, so it must keep its true time.
    return mayMerge
        && follows
        && !(schedule.isFixedDelay() && older.gap().reason() == Gap.Reason.BLOCKED)
        && Stream.concat(Stream.ofNullable(lastDone), open)
            .noneMatch(slot -> slot.isAfter(end) && slot.isBefore(start))
        && !(schedule.isFixedDelay() && lastDone != null && lastDone.isAfter(start));
  }

  /** Forgets what was entered for slots that have not come yet. */
  void forgetAfter(Instant now) {
    lastDone = lastDone != null && lastDone.isAfter(now) ? null : lastDone;
    ledger =
        new Ledger(
            Gaps.upTo(ledger.gaps(), now),
            Gaps.upTo(ledger.dismissed(), now),
            ledger.earlySuccesses());
  }
}
