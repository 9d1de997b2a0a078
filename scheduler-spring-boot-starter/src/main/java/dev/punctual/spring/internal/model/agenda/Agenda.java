package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNull;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.Gap;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a job does next, and what each event does to it. Both are functions of a {@link
 * JobState} and a time, so a job in memory and one in a database behave alike.
 *
 * <p>What runs next is, in this order: an attempt that was cut short, a request, a retry, and the
 * next slot. A past slot that was asked for runs while none of those is due, and after each run
 * that it has waited for, so that a job which is always behind still gets to it. A pause holds back
 * all of these but what was asked for. Slots that are passed over go into a gap in the same change,
 * so none leaves the accounting.
 *
 * <p>A job that comes after another also goes by that one's state, as a {@link Prerequisite}. The
 * first attempt at a slot then waits, or goes into a gap, from which it runs once it is free.
 */
public final class Agenda {
  /** A run that keeps killing its node must not go round the cluster for ever. */
  public static final int MOST_TAKEOVERS = 3;

  private static final int MOST_BLOCKED_AT_ONCE = 1_000;

  private final Policy policy;
  private final Instant joinedAt;

  /** Null unless the job comes after another. */
  private final @Nullable Supplier<Prerequisite> prerequisite;

  /**
   * Creates the agenda of one job.
   *
   * @param joinedAt when this process got the job. Under {@code skip}, it makes up no slot from
   *     before.
   */
  public Agenda(Policy policy, Instant joinedAt) {
    this(policy, joinedAt, () -> Prerequisite.UNKNOWN);
  }

  /** Creates the agenda of a job that may come after another, and is given how that one stands. */
  public Agenda(Policy policy, Instant joinedAt, Supplier<Prerequisite> prerequisite) {
    this.prerequisite = policy.settings.after() == null ? null : prerequisite;
    this.policy = policy;
    this.joinedAt = joinedAt;
  }

  public JobSettings settings() {
    return policy.settings;
  }

  /** Returns when this process got the job. */
  public Instant joinedAt() {
    return joinedAt;
  }

  /** Returns what is to be done next, or null if nothing is until an event. */
  public @Nullable Step next(JobState state, Instant now) {
    Step step = nextInTurn(state, now);
    Step rerun = state.running() == null ? planRerun(state, now) : null;
    if (prerequisite != null && state.running() == null) {
      Prerequisite first = prerequisite.get();
      step = unlessHeld(first, state, oldestIfHeld(first, state, step, now), now);
      rerun =
          rerun == null ? planUnblocked(first, state, now) : unlessHeld(first, state, rerun, now);
    }
    if (rerun == null || step == null) {
      return step == null ? rerun : step;
    }
    boolean hasTurn =
        state.requests().slotHasTurn()
            && !rerun.due().isAfter(now)
            && step instanceof Step.Plan plan
            && plan.cause() != Cause.TAKEOVER;
    return hasTurn || (step.due().isAfter(now) && step.due().isAfter(rerun.due())) ? rerun : step;
  }

  /**
   * The slots go in order, so the next waits for a retry of the one before it. One that is still
   * owed waits for its turn.
   */
  private static @Nullable Step planRerun(JobState state, Instant now) {
    for (int i = 0; i < state.pending().size(); i++) {
      JobState.Entry entry = state.pending().get(i);
      if (entry.attempt().isRerun() && !isHeldByPause(state, entry.attempt(), entry.cause())) {
        return new Step.Plan(entry.attempt(), entry.cause(), entry.time(), null, state.schedule());
      }
    }
    if (state.requests().slots().isEmpty()) {
      return null;
    }
    Instant slot = state.requests().slots().get(0);
    return state.isOwed(slot) ? null : planPastSlot(state, slot, now);
  }

  private static Step planPastSlot(JobState state, Instant slot, Instant now) {
    return new Step.Plan(
        Attempt.first(slot, Attempt.Origin.RERUN), Cause.REQUEST, now, null, state.schedule());
  }

  private @Nullable Step nextInTurn(JobState state, Instant now) {
    Timetable schedule = state.schedule();
    if (isAheadOfTime(state, now)) {
      return new Step.Settle(now);
    }
    if (state.running() == null) {
      for (int i = 0; i < state.pending().size(); i++) {
        JobState.Entry entry = state.pending().get(i);
        if (entry.cause() == Cause.TAKEOVER
            && !isHeldByPause(state, entry.attempt(), entry.cause())) {
          return new Step.Plan(entry.attempt(), entry.cause(), entry.time(), null, schedule);
        }
      }
      Instant request = state.requests().extraRun();
      if (request != null) {
        return new Step.Plan(
            Attempt.first(request, Attempt.Origin.REQUEST),
            Cause.REQUEST,
            earlier(request, now),
            null,
            schedule);
      }
    }
    Instant slotDue = slotDue(state);
    if (state.paused()) {
      return slotDue == null || schedule.isOneTime() ? null : new Step.Settle(slotDue);
    }
    if (state.running() != null) {
      return null;
    }
    JobState.Entry retry = state.retry();
    if (retry != null
        && (slotDue == null || (now.isBefore(slotDue) && retry.time().isBefore(slotDue)))) {
      return new Step.Plan(retry.attempt(), Cause.RETRY, retry.time(), slotDue, schedule);
    }
    return state.nextSlot() == null
        ? null
        : planSlot(state, state.nextSlot(), now, /* skipsAhead= */ true);
  }

  // The job that this one comes after.

  /** Returns what keeps a step from being taken, if it is a first attempt at a slot and is due. */
  private static Prerequisite.@Nullable Hold holdOn(
      Prerequisite first, JobState state, @Nullable Step step, Instant now) {
    return step instanceof Step.Plan plan
            && !plan.due().isAfter(now)
            && plan.attempt().number() == 1
            && !plan.attempt().onRequest()
            && !state.requests().startsAfresh(plan.attempt())
        ? first.holdOn(plan.attempt().slot())
        : null;
  }

  /**
   * Goes back to the oldest slot that is owed if the latest is held. Behind a job that is always
   * running the latest would never be free, and behind a gap a slot that is free would be missed.
   */
  private @Nullable Step oldestIfHeld(
      Prerequisite first, JobState state, @Nullable Step step, Instant now) {
    return step instanceof Step.Plan plan
            && plan.missed() != null
            && holdOn(first, state, plan, now) != null
        ? planSlot(state, plan.missed().first(), now, /* skipsAhead= */ false)
        : step;
  }

  private static @Nullable Step unlessHeld(
      Prerequisite first, JobState state, @Nullable Step step, Instant now) {
    Prerequisite.Hold hold = holdOn(first, state, step, now);
    if (hold == null || !(step instanceof Step.Plan plan)) {
      return step;
    }
    if (hold.isGap()) {
      return new Step.Settle(now);
    }
    return plan.lastChance() == null ? null : new Step.Settle(plan.lastChance().plusMillis(1));
  }

  private @Nullable Step planUnblocked(Prerequisite first, JobState state, Instant now) {
    Duration limit = policy.settings.startLimit();
    Instant slot =
        state.paused()
            ? null
            : first.firstUnblocked(
                state.ledger().gaps(), limit == null ? Instant.MIN : now.minus(limit));
    return slot == null ? null : planPastSlot(state, slot, now);
  }

  /** Returns an attempt that is due, and waits for the job that this one comes after. */
  public Step.@Nullable Plan waitingPlan(JobState state, Instant now) {
    return prerequisite == null
        ? null
        : heldPlan(prerequisite.get(), state, now, /* byGap= */ false);
  }

  private Step.@Nullable Plan heldPlan(
      Prerequisite first, JobState state, Instant now, boolean byGap) {
    if (state.running() != null) {
      return null;
    }
    return Stream.of(oldestIfHeld(first, state, nextInTurn(state, now), now), planRerun(state, now))
        .filter(Step.Plan.class::isInstance)
        .map(Step.Plan.class::cast)
        .filter(
            plan -> {
              Prerequisite.Hold hold = holdOn(first, state, plan, now);
              return hold != null && hold.isGap() == byGap;
            })
        .findFirst()
        .orElse(null);
  }

  private void block(Prerequisite first, EventApplier applier, Instant now) {
    for (int slots = 0; slots < MOST_BLOCKED_AT_ONCE; slots++) {
      Step.Plan plan = heldPlan(first, applier.state(), now, /* byGap= */ true);
      if (plan == null) {
        return;
      }
      applier.take(plan);
      applier.apply(new Event.End(Result.BLOCKED));
    }
  }

  // Events.

  /** Returns the state after an event. */
  public Change apply(JobState state, Event event, Instant now) {
    EventApplier applier = new EventApplier(state, policy, now);
    if (event instanceof Event.Take take) {
      if (allows(state, take.plan())) {
        applier.take(take.plan());
      }
    } else if (event == Event.SETTLE) {
      settle(state, applier, now);
      if (prerequisite != null) {
        block(prerequisite.get(), applier, now);
      }
    } else {
      applier.apply(event);
    }
    return applier.result();
  }

  /** Tells whether the attempt in progress would have no other after it, if it ended now. */
  public boolean wouldBeLast(JobState state, Result result, Instant now) {
    return apply(state, new Event.End(result), now).state().pending().equals(state.pending());
  }

  /** Tells whether each slot of a job counts, so that its gaps need somebody's attention. */
  public boolean needsEverySlot(JobState state) {
    return policy.settings.isDurable()
        && policy.missedRuns(state.schedule()) == MissedRuns.CATCH_UP;
  }

  /** Tells whether an attempt that was planned earlier is still there to be taken. */
  public static boolean allows(JobState state, Step.Plan plan) {
    Attempt attempt = plan.attempt();
    if (state.running() != null || isHeldByPause(state, attempt, plan.cause())) {
      return false;
    }
    return switch (plan.cause()) {
      case SLOT ->
          (plan.missed() == null ? attempt.slot() : plan.missed().first()).equals(state.nextSlot())
              && plan.schedule().isSameAs(state.schedule());
      case REQUEST ->
          attempt.isRerun()
              ? state.requests().slots().contains(attempt.slot())
                  || (!state.paused() && state.ledger().isBlocked(attempt.slot()))
              : attempt.slot().equals(state.requests().extraRun());
      case RETRY, TAKEOVER ->
          state.pending().stream().anyMatch(entry -> entry.attempt().equals(attempt));
    };
  }

  /**
   * Tells whether a pause keeps an attempt from starting. It lets through what was asked for, but
   * not the retry of an extra run.
   */
  public static boolean isHeldByPause(JobState state, Attempt attempt, Cause cause) {
    return state.paused()
        && (attempt.isScheduled()
            || state.requests().isUnblocked(attempt)
            || (attempt.onRequest() && cause == Cause.RETRY));
  }

  /** Returns the times of the slots to come. The first has its jitter, and may be past. */
  public Stream<Instant> upcoming(JobState state, Instant now) {
    Timetable schedule = state.schedule();
    Instant slot = state.nextSlot();
    if (state.paused() || slot == null) {
      return Stream.empty();
    }
    Instant due =
        planSlot(state, slot, now, /* skipsAhead= */ true) instanceof Step.Plan plan
            ? plan.due()
            : policy.due(schedule, slot);
    Instant lastPast =
        schedule.isFixedDelay() && slot.isBefore(now)
            ? now
            : schedule.upTo(slot, now.isAfter(due) ? now : due).last();
    return Stream.concat(Stream.of(due), schedule.allAfter(lastPast));
  }

  /** Returns when the next slot is due, or null if there is none. */
  public @Nullable Instant slotDue(JobState state) {
    return state.nextSlot() == null ? null : policy.due(state.schedule(), state.nextSlot());
  }

  /** Plans a slot. Under {@code run-once}, it may skip ahead to the latest one that is due. */
  private Step planSlot(JobState state, Instant first, Instant now, boolean skipsAhead) {
    Timetable schedule = state.schedule();
    Timetable.Stretch missed = expired(schedule, first, now);
    Instant slot = missed == null ? first : schedule.after(missed.last());
    Instant writeOff = missed == null ? Instant.MAX : countsAsMissedFrom(first, now);
    if (slot == null) {
      return new Step.Settle(writeOff);
    }
    long jitterNanos = policy.jitterNanos(schedule, slot);
    if (skipsAhead && policy.missedRuns(schedule) == MissedRuns.RUN_ONCE) {
      // The later slots count as if they had this one's jitter, so that jitter alone misses none.
      Timetable.Stretch behind = schedule.upTo(slot, now.minusNanos(jitterNanos));
      if (behind.count() > 1) {
        slot = behind.last();
        missed = schedule.upTo(first, slot.minusNanos(1));
      }
    }
    Instant due = slot.plusNanos(jitterNanos);
    if (isPastStartLimit(first, now) || (due.isAfter(now) && writeOff.isBefore(due))) {
      return new Step.Settle(writeOff);
    }
    Duration limit = policy.settings.startLimit();
    return new Step.Plan(
        Attempt.first(slot, Attempt.Origin.SCHEDULE),
        Cause.SLOT,
        due,
        missed,
        limit == null ? null : slot.plus(limit),
        schedule,
        slot.equals(state.lastTaken()));
  }

  /** Returns the slots, from one on, that this process will never start. */
  private Timetable.@Nullable Stretch expired(Timetable schedule, Instant slot, Instant now) {
    Timetable.Stretch tooOld =
        isPastStartLimit(slot, now)
            ? schedule.upTo(
                slot, now.minus(requireNonNull(policy.settings.startLimit())).minusNanos(1))
            : null;
    if (slot.isBefore(joinedAt)
        && !now.isBefore(joinedAt)
        && policy.missedRuns(schedule) == MissedRuns.SKIP
        && policy.due(schedule, slot).isBefore(joinedAt)) {
      Timetable.Stretch beforeStart = policy.dueBy(schedule, slot, joinedAt.minusNanos(1));
      if (prerequisite != null) {
        // The latest may have been waiting for the job that this one comes after.
        beforeStart =
            beforeStart.count() == 1 ? null : schedule.upTo(slot, beforeStart.last().minusNanos(1));
      }
      if (beforeStart != null && (tooOld == null || tooOld.count() <= beforeStart.count())) {
        return beforeStart;
      }
    }
    return tooOld;
  }

  private boolean isPastStartLimit(Instant slot, Instant now) {
    Duration limit = policy.settings.startLimit();
    return limit != null && slot.plus(limit).isBefore(now);
  }

  /** A slot from before this process started may be about to run on a node that was up. */
  private Instant countsAsMissedFrom(Instant slot, Instant now) {
    return isPastStartLimit(slot, now) ? now : slot.plus(policy.settings.lease());
  }

  private void settle(JobState state, EventApplier applier, Instant now) {
    Instant slot = state.nextSlot();
    if (isAheadOfTime(state, now)) {
      applier.correctClock();
    } else if (state.paused()) {
      applier.passPausedSlots(now);
    } else if (slot != null
        && state.running() == null
        && !countsAsMissedFrom(slot, now).isAfter(now)) {
      Timetable.Stretch missed = expired(state.schedule(), slot, now);
      if (missed != null) {
        applier.passOver(missed, Gap.Reason.MISSED);
      }
    }
  }

  /**
   * Tells whether the next slot is further off than any but a clock that was far ahead could have
   * put it.
   */
  public boolean isAheadOfTime(JobState state, Instant now) {
    Instant slot = state.nextSlot();
    if (slot == null
        || slot.getEpochSecond() - now.getEpochSecond() < Timebase.CORRECTION.toSeconds()) {
      return false;
    }
    long delayNanos = Math.max(policy.firstDelayNanos, state.schedule().firstDelayNanos());
    Instant furthest = state.schedule().after(now.plus(Timebase.CORRECTION).plusNanos(delayNanos));
    return furthest != null && slot.isAfter(furthest);
  }

  private static Instant earlier(Instant first, Instant second) {
    return first.isBefore(second) ? first : second;
  }
}
