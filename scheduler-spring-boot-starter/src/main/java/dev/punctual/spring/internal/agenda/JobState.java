package dev.punctual.spring.internal.agenda;

import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one schedule of a job stands. Each of its slots is in exactly one place: at or after {@code
 * nextSlot}, in {@code running} or {@code pending}, in a gap, or done. Only a run that overlaps the
 * next is in none, until it ends.
 *
 * @param configured the schedule that the application was started with
 * @param changed the one that replaces it since a change at run time
 * @param nextSlot the first slot that has been neither taken nor passed over; null if there is
 *     none, or if a fixed delay waits for its run to end
 * @param lastTaken the latest slot that was taken for a first attempt
 * @param lastDone the latest slot that succeeded, or was another node's
 * @param request when somebody asked for a run that has not started
 * @param running the attempt that a node has taken, and that has no end yet
 * @param pending the retries and takeovers that wait
 * @param gaps the latest of them, the newest first
 */
public record JobState(
    Timetable configured,
    @Nullable Timetable changed,
    boolean paused,
    @Nullable Instant nextSlot,
    @Nullable Instant lastTaken,
    @Nullable Instant lastDone,
    @Nullable Instant request,
    @Nullable Entry running,
    List<Entry> pending,
    List<Gap> gaps) {
  /**
   * An attempt that is in progress, or waits.
   *
   * @param time when it was taken or, if it waits, when it is due
   */
  public record Entry(Attempt attempt, Cause cause, Instant time) {}

  /** Returns the state of a job that is new. */
  public static JobState startingAt(Timetable configured, @Nullable Instant firstSlot) {
    return new JobState(
        configured, null, false, firstSlot, null, null, null, null, List.of(), List.of());
  }

  public JobState withGaps(List<Gap> others) {
    return new JobState(
        configured,
        changed,
        paused,
        nextSlot,
        lastTaken,
        lastDone,
        request,
        running,
        pending,
        others);
  }

  /** Returns the schedule in force. */
  public Timetable schedule() {
    return changed != null ? changed : configured;
  }

  /** Returns the retry that waits, if one does. */
  public @Nullable Entry retry() {
    for (int i = 0; i < pending.size(); i++) {
      if (pending.get(i).cause() == Cause.RETRY) {
        return pending.get(i);
      }
    }
    return null;
  }

  /** Tells whether the schedule has had its last slot, and nothing is left to run. */
  public boolean isOver() {
    return nextSlot == null
        && running == null
        && request == null
        && pending.isEmpty()
        && (schedule().isOneTime() || schedule().followsWallClock());
  }
}
