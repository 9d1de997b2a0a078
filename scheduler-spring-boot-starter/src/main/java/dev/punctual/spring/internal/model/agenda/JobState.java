package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where one schedule of a job stands. Each of its slots is in exactly one place: at or after {@code
 * nextSlot}, in {@code running} or {@code pending}, in a gap, or done. Only a run that overlaps the
 * next is in none, until it ends. A slot that is run again stays in its gap until it has succeeded.
 *
 * @param configured the schedule that the application was started with
 * @param changed the one that replaces it since a change at run time
 * @param since when the job was new. No slot before that has been run in its turn.
 * @param nextSlot the first slot that has been neither taken nor passed over; null if there is
 *     none, or if a fixed delay waits for its run to end
 * @param lastTaken the latest slot that was taken for a first attempt
 * @param lastDone the latest slot that succeeded, or was another node's
 * @param running the attempt that a node has taken, and that has no end yet
 * @param stopping whether somebody has stopped that attempt, so that no other follows it
 * @param pending the retries and takeovers that wait
 * @param ledger how the slots before {@code nextSlot} have ended
 */
public record JobState(
    Timetable configured,
    @Nullable Timetable changed,
    Pause pause,
    Instant since,
    @Nullable Instant nextSlot,
    @Nullable Instant lastTaken,
    @Nullable Instant lastDone,
    Requests requests,
    @Nullable Entry running,
    boolean stopping,
    List<Entry> pending,
    Ledger ledger) {

  /**
   * An attempt that is in progress, or waits.
   *
   * @param time when it was taken or, if it waits, when it is due
   */
  public record Entry(Attempt attempt, Cause cause, Instant time) {
    /** Tells whether this is a retry that gives way to the next slot. */
    boolean isRetryInTurn() {
      return cause == Cause.RETRY && !attempt.isRerun();
    }
  }

  /** Returns the state of a job that is new. */
  public static JobState startingAt(
      Timetable configured, Instant since, @Nullable Instant firstSlot) {
    return new JobState(
        configured,
        null,
        Pause.NONE,
        since,
        firstSlot,
        null,
        null,
        Requests.NONE,
        null,
        false,
        List.of(),
        Ledger.EMPTY);
  }

  public JobState withLedger(Ledger other) {
    return new JobState(
        configured,
        changed,
        pause,
        since,
        nextSlot,
        lastTaken,
        lastDone,
        requests,
        running,
        stopping,
        pending,
        other);
  }

  public JobState withPause(Pause other) {
    return new JobState(
        configured,
        changed,
        other,
        since,
        nextSlot,
        lastTaken,
        lastDone,
        requests,
        running,
        stopping,
        pending,
        ledger);
  }

  /** Returns the schedule in force. */
  public Timetable schedule() {
    return changed != null ? changed : configured;
  }

  public boolean paused() {
    return pause.holds();
  }

  public List<Gap> gaps() {
    return ledger.gaps().stream().map(GapEntry::gap).toList();
  }

  /**
   * Tells whether a slot is known to have no success, so that a run for it repeats nothing. Any
   * other time since the job exists is taken as a slot that has succeeded.
   */
  public boolean lacksSuccess(Instant slot) {
    return isOwed(slot)
        || ledger.gapOf(slot).isPresent()
        || ledger.isDismissed(slot)
        || openAttempts()
            .anyMatch(
                open ->
                    open.isScheduled() && open.slot().truncatedTo(ChronoUnit.MILLIS).equals(slot))
        || (isBeforeJob(slot) && !ledger.hasEarlySuccess(slot));
  }

  /** Tells whether a further attempt or a repair may yet go on from an attempt's checkpoint. */
  public boolean needsCheckpointOf(Attempt attempt) {
    return openAttempts().anyMatch(open -> open.checkpointKey() == attempt.checkpointKey())
        || (!attempt.onRequest() && lacksSuccess(attempt.slot().truncatedTo(ChronoUnit.MILLIS)));
  }

  /** Tells whether a slot has been neither taken nor passed over. */
  boolean isOwed(Instant slot) {
    return nextSlot != null && !slot.isBefore(nextSlot.truncatedTo(ChronoUnit.MILLIS));
  }

  boolean isBeforeJob(Instant slot) {
    return slot.isBefore(since.truncatedTo(ChronoUnit.MILLIS));
  }

  /** Returns the retry that waits, unless it is a rerun's. */
  public @Nullable Entry retry() {
    for (int i = 0; i < pending.size(); i++) {
      if (pending.get(i).isRetryInTurn()) {
        return pending.get(i);
      }
    }
    return null;
  }

  /** Returns the attempt in progress, and those that wait. */
  public Stream<Attempt> openAttempts() {
    return Stream.concat(Stream.ofNullable(running), pending.stream()).map(Entry::attempt);
  }

  /** Tells whether somebody has stopped an attempt that is in progress. */
  public boolean isStopping(Attempt attempt) {
    return stopping && running != null && running.attempt().equals(attempt);
  }

  /** Returns how far the slots are that somebody has asked for, or null if all have ended. */
  public JobStatus.@Nullable Backfill backfill() {
    List<Instant> left =
        Stream.concat(
                openAttempts().filter(Attempt::isRerun).map(Attempt::slot),
                requests.slots().stream())
            .toList();
    int slots = Math.max(left.size(), requests.slotsAsked());
    return left.isEmpty() ? null : new JobStatus.Backfill(slots, slots - left.size(), left.get(0));
  }

  /**
   * Tells whether a slot has failed for good, and no later one has succeeded or been another
   * node's.
   */
  public boolean hasFailedForGood() {
    return failedSlot() != null;
  }

  /** Returns the latest slot for which {@link #hasFailedForGood} holds, if any. */
  public @Nullable Instant failedSlot() {
    return gaps().stream()
        .filter(
            gap ->
                gap.reason() == Gap.Reason.FAILED
                    && (lastDone == null || gap.last().isAfter(lastDone)))
        .map(Gap::last)
        .findFirst()
        .orElse(null);
  }

  /**
   * Tells whether the schedule has had its last slot, and nothing is left to run. A one-off that is
   * in a gap is not over, so that it can be repaired.
   */
  public boolean isOver() {
    return nextSlot == null
        && running == null
        && requests.isEmpty()
        && pending.isEmpty()
        && (schedule() instanceof OneOffTimetable once
            ? ledger.gapOf(once.time()).isEmpty()
            : schedule().isOneTime() || schedule().followsWallClock());
  }

  /** Tells whether the job was only ever to run at one time, and that is over. */
  public boolean isFinishedOneOff() {
    return changed == null && configured instanceof OneOffTimetable && isOver();
  }
}
