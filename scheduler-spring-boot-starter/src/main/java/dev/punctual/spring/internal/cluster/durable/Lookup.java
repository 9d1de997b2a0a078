package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What the row of a stored member is found by. It follows from the rest of the row, and is written
 * with each change.
 *
 * @param dueAt when a worker must look at it next, in milliseconds since 1970, or one of the
 *     constants. For a row that is no longer a member's, it is when that may be deleted.
 * @param concern null for a member that needs nobody's attention
 * @param slotsToRepair see {@link dev.punctual.spring.jobs.JobStatus#slotsToRepair}
 */
public record Lookup(@Nullable Long dueAt, @Nullable Concern concern, long slotsToRepair) {
  /** A node has a run of the member, so every node holds it. */
  public static final long RUNNING = 0;

  /** Somebody has asked for a run, which goes before those that are due and through a pause. */
  public static final long ASKED = 1;

  /** Nothing is due until somebody changes the member. */
  public static final long NEVER = Long.MAX_VALUE;

  /** That of a row which is not found in this way. */
  public static final Lookup NONE = new Lookup(null, null, 0);

  /**
   * Why a member is listed before the others. The ranks are stored, and the lowest is the worst.
   */
  public enum Concern {
    FAILED_FOR_GOOD(1),
    FAILING(2),
    SLOTS_TO_REPAIR(3),
    /** It is paused by itself, or has gaps that need no repair. Neither is a trouble. */
    NO_TROUBLE(4);

    public final int rank;

    Concern(int rank) {
      this.rank = rank;
    }
  }

  static Lookup ofMember(JobState state, JobRow.Past past, Agenda agenda, Instant now) {
    boolean hasGaps = !state.ledger().gaps().isEmpty();
    long slotsToRepair =
        hasGaps && agenda.needsEverySlot(state)
            ? state.gaps().stream().mapToLong(Gap::slots).sum()
            : 0;
    Concern concern;
    if (hasGaps && state.hasFailedForGood()) {
      concern = Concern.FAILED_FOR_GOOD;
    } else if (past.failuresInARow() > 0) {
      concern = Concern.FAILING;
    } else if (slotsToRepair > 0) {
      concern = Concern.SLOTS_TO_REPAIR;
    } else {
      concern = hasGaps || state.pause().own() ? Concern.NO_TROUBLE : null;
    }
    return new Lookup(dueAt(state, agenda, now), concern, slotsToRepair);
  }

  static Lookup ofFormerMember(Instant now, JobSettings settings) {
    return new Lookup(OneOffTimetable.rememberedUntil(now, settings).toEpochMilli(), null, 0);
  }

  /** The family's pause is left out, so that neither it nor its resume needs to change the row. */
  private static long dueAt(JobState state, Agenda agenda, Instant now) {
    if (state.running() != null) {
      return RUNNING;
    }
    if (!state.requests().isEmpty() || agenda.isAheadOfTime(state, now)) {
      return ASKED;
    }
    boolean isPausedItself = state.pause().own();
    Instant slotDue = isPausedItself && state.schedule().isOneTime() ? null : agenda.slotDue(state);
    long dueAt = slotDue == null ? NEVER : slotDue.toEpochMilli();
    for (JobState.Entry entry : state.pending()) {
      boolean isHeld = Agenda.isHeldByPause(state, entry.attempt(), entry.cause());
      if (state.pause().withFamily() && !isHeld) {
        return ASKED;
      }
      if (!(isPausedItself && isHeld)) {
        dueAt = Math.min(dueAt, entry.time().toEpochMilli());
      }
    }
    return Math.max(dueAt, ASKED + 1);
  }
}
