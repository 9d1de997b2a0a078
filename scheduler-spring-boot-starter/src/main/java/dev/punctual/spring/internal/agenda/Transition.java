package dev.punctual.spring.internal.agenda;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One event at work on a copy of a {@link JobState}, whose components its fields are. */
final class Transition {
  private static final Duration WAIT_FOR_METHOD_LOCK = Duration.ofSeconds(10);

  private final Policy policy;
  private final Instant now;

  private Timetable configured;
  private @Nullable Timetable changed;
  private boolean paused;
  private @Nullable Instant nextSlot;
  private @Nullable Instant lastTaken;
  private @Nullable Instant lastDone;
  private @Nullable Instant request;
  private JobState.@Nullable Entry running;
  private List<JobState.Entry> pending;
  private List<Gap> gaps;

  private List<Gap> lost = List.of();
  private long missed;
  private long skippedInPause;
  private boolean correctedClock;
  private boolean mayMerge = true;

  Transition(JobState state, Policy policy, Instant now) {
    this.policy = policy;
    this.now = now;
    this.configured = state.configured();
    this.changed = state.changed();
    this.paused = state.paused();
    this.nextSlot = state.nextSlot();
    this.lastTaken = state.lastTaken();
    this.lastDone = state.lastDone();
    this.request = state.request();
    this.running = state.running();
    this.pending = state.pending();
    this.gaps = state.gaps();
  }

  Change result() {
    JobState state =
        new JobState(
            configured,
            changed,
            paused,
            nextSlot,
            lastTaken,
            lastDone,
            request,
            running,
            pending,
            gaps);
    return new Change(state, lost, missed, skippedInPause, correctedClock);
  }

  void apply(Event event) {
    if (event instanceof Event.End end) {
      end(end.result());
    } else if (event instanceof Event.LateEnd end) {
      mayMerge = !schedule().isFixedDelay(); // The runs that overlap this one are in no state.
      close(end.attempt(), end.result());
    } else if (event instanceof Event.OtherRunEnded other) {
      skipSlotsOfRun(other.start(), now);
    } else if (event instanceof Event.Reschedule reschedule) {
      reschedule(reschedule.schedule());
    } else if (event instanceof Event.Configure configure) {
      replaceSchedule(configure.schedule(), null, configure.firstSlot());
    } else if (event instanceof Event.ClockStep step) {
      followClock(step.nanos());
    } else if (event == Event.PAUSE) {
      paused = true;
    } else if (event == Event.RESUME) {
      resume();
    } else if (event == Event.REQUEST) {
      request = requireNonNullElse(request, now.truncatedTo(ChronoUnit.MILLIS));
    } else if (event == Event.GIVE_BACK) {
      giveBack();
    } else if (event == Event.SWITCH_ON) {
      passPausedSlots();
    } else if (event == Event.ABANDON) {
      abandon();
    }
  }

  private Timetable schedule() {
    return changed != null ? changed : configured;
  }

  // The start and the end of an attempt.

  void take(Step.Plan plan) {
    Attempt attempt = plan.attempt();
    switch (plan.cause()) {
      case SLOT -> {
        dropRetry();
        if (plan.missed() != null) {
          passOver(plan.missed(), Gap.Reason.MISSED);
        }
        lastTaken = attempt.slot();
        nextSlot = nextWhileRunning(attempt.slot());
      }
      case REQUEST -> request = null;
      case RETRY, TAKEOVER ->
          pending = pending.stream().filter(entry -> !entry.attempt().equals(attempt)).toList();
    }
    running = new JobState.Entry(attempt, plan.cause(), now);
  }

  private @Nullable Instant nextWhileRunning(Instant slot) {
    return schedule().isFixedDelay() ? null : schedule().after(slot);
  }

  private void giveBack() {
    JobState.Entry taken = running;
    if (taken == null) {
      return;
    }
    running = null;
    Instant slot = taken.attempt().slot();
    switch (taken.cause()) {
      case SLOT -> {
        if (Objects.equals(nextSlot, nextWhileRunning(slot))) {
          nextSlot = slot;
        } else {
          // Later slots have passed meanwhile, or the schedule is another.
          countAsSkipped(
              Timetable.Stretch.of(slot), paused ? Gap.Reason.PAUSED : Gap.Reason.MISSED);
        }
      }
      case REQUEST -> request = slot;
      case RETRY, TAKEOVER -> addPending(taken);
    }
  }

  private void end(Result result) {
    JobState.Entry ended = running;
    if (ended == null) {
      return;
    }
    running = null;
    Attempt attempt = ended.attempt();
    if (result == Result.STOPPED
        || (result == Result.NODE_LOST && attempt.losses() < Agenda.MOST_TAKEOVERS)) {
      addPending(
          new JobState.Entry(
              result == Result.STOPPED ? attempt.afterStop() : attempt.afterLoss(),
              Cause.TAKEOVER,
              now));
      return;
    }
    if (result == Result.METHOD_LOCKED && attempt.number() > 1) {
      // The attempt before it may have left the lock, which lapses in the end.
      addPending(new JobState.Entry(attempt, ended.cause(), now.plus(WAIT_FOR_METHOD_LOCK)));
      return;
    }
    // The schedule goes on as if the run had had no jitter, so that jitter causes no drift.
    Instant end =
        ended.cause() == Cause.SLOT
            ? now.minusNanos(policy.jitterNanos(schedule(), attempt.slot()))
            : now;
    if (schedule().isFixedDelay() && !attempt.onRequest()) {
      nextSlot = schedule().after(end);
    }

    if (attempt.onRequest()) {
      skipSlotsOfRun(ended.time(), end);
    } else {
      // As in Spring, a cron goes on strictly after the end of its run, and a rate from that end.
      skipSlotsOfRun(Instant.MIN, schedule().followsWallClock() ? end.plusNanos(1) : end);
    }
    if (result != Result.FAILED || !planRetry(attempt.afterFailure())) {
      close(attempt, result);
    }
  }

  /** The retry of a slot does not give way to that of a run on request. */
  private boolean planRetry(Attempt retry) {
    Instant time = pending.isEmpty() ? policy.retryTime(retry, now) : null;
    if (time == null || (nextSlot != null && !time.isBefore(policy.due(schedule(), nextSlot)))) {
      return false;
    }
    addPending(new JobState.Entry(retry, Cause.RETRY, time));
    return true;
  }

  /**
   * Enters an attempt after which there is no other. A request is no slot, and so leaves no gap.
   */
  private void close(Attempt attempt, Result result) {
    if (attempt.onRequest() || result == Result.CONTINUES) {
      return;
    }
    Gap.Reason reason =
        switch (result) {
          case SUCCEEDED -> null;
          case STOPPED -> Gap.Reason.STOPPED;
          case LOCKED -> attempt.number() == 1 ? null : Gap.Reason.FAILED;
          case METHOD_LOCKED -> policy.lockedMeansElsewhere() ? null : Gap.Reason.DECLINED;
          case LOCK_ERROR -> Gap.Reason.LOCK_ERROR;
          case DECLINED -> Gap.Reason.DECLINED;
          case TOO_LATE -> Gap.Reason.MISSED;
          case FAILED, NODE_LOST, CONTINUES -> Gap.Reason.FAILED;
        };
    if (reason != null) {
      addGap(Timetable.Stretch.of(attempt.slot()), reason);
    } else if (lastDone == null || attempt.slot().isAfter(lastDone)) {
      lastDone = attempt.slot();
    }
  }

  /**
   * Under {@code skip}, passes over the slots that fell due during a run. One that was due before
   * it is still owed.
   */
  private void skipSlotsOfRun(Instant start, Instant end) {
    Instant slot = nextSlot;
    if (slot != null
        && slot.isBefore(end)
        && !paused
        && policy.missedRuns(schedule()) == MissedRuns.SKIP) {
      Instant due = policy.due(schedule(), slot);
      if (due.isAfter(start) && !due.isAfter(now)) {
        passOver(schedule().upTo(slot, end.minusNanos(1)), Gap.Reason.MISSED);
      }
    }
  }

  // Pauses and schedules.

  /** A job that runs only once is held by a pause, and loses nothing. */
  void passPausedSlots() {
    Instant slot = nextSlot;
    if (slot != null && !schedule().isOneTime() && !policy.due(schedule(), slot).isAfter(now)) {
      passOver(policy.dueBy(schedule(), slot, now), Gap.Reason.PAUSED);
    }
  }

  private void resume() {
    if (paused) {
      passPausedSlots();
      paused = false;
      // What was held back is due now, and is not late by the length of the pause.
      movePending(time -> time.isBefore(now) ? now : time);
    }
  }

  private void reschedule(@Nullable Timetable asked) {
    Timetable wanted = requireNonNullElse(asked, configured);
    if (!wanted.isSameAs(schedule())) {
      replaceSchedule(configured, wanted.isSameAs(configured) ? null : wanted, wanted.after(now));
    }
  }

  private void replaceSchedule(
      Timetable newConfigured, @Nullable Timetable newChanged, @Nullable Instant first) {
    passOwedSlots();
    configured = newConfigured;
    changed = newChanged;
    // A node whose clock is ahead may already have taken a slot that the new schedule shares.
    boolean taken =
        first != null
            && lastTaken != null
            && !first.isAfter(lastTaken)
            && lastTaken.isBefore(now.plus(Timebase.CORRECTION));
    nextSlot = taken ? schedule().after(requireNonNull(lastTaken)) : first;
  }

  private void abandon() {
    passOwedSlots();
    dropRetry();
    pending.forEach(takeover -> close(takeover.attempt(), Result.STOPPED));
    pending = List.of();
    request = null;
    nextSlot = null;
  }

  private void passOwedSlots() {
    if (nextSlot != null && !nextSlot.isAfter(now)) {
      passOver(schedule().upTo(nextSlot, now), paused ? Gap.Reason.PAUSED : Gap.Reason.MISSED);
    }
  }

  // The clock.

  private void followClock(long stepNanos) {
    if (schedule().followsWallClock() && -stepNanos > Timebase.CORRECTION.toNanos()) {
      correctClock();
    }
    UnaryOperator<Instant> along = time -> time.plusNanos(stepNanos);
    if (!schedule().followsWallClock()) {
      nextSlot = nextSlot == null ? null : along.apply(nextSlot);
      lastTaken = lastTaken == null ? null : along.apply(lastTaken);
    }
    if (running != null) {
      running = new JobState.Entry(running.attempt(), running.cause(), along.apply(running.time()));
    }
    movePending(along);
  }

  /** Goes on from the true time, and forgets what was entered for slots that have not come yet. */
  void correctClock() {
    nextSlot = schedule().after(now);
    lastTaken = null;
    lastDone = lastDone != null && lastDone.isAfter(now) ? null : lastDone;
    pending = pending.stream().filter(entry -> !entry.attempt().slot().isAfter(now)).toList();
    gaps = Gaps.upTo(gaps, now, schedule());
    correctedClock = true;
  }

  // The books.

  /** Moves the next slot past some slots that get no run. A retry ends when they fall due. */
  void passOver(Timetable.Stretch slots, Gap.Reason reason) {
    dropRetry();
    countAsSkipped(slots, reason);
    nextSlot = schedule().after(slots.last());
  }

  private void countAsSkipped(Timetable.Stretch slots, Gap.Reason reason) {
    addGap(slots, reason);
    if (reason == Gap.Reason.PAUSED) {
      skippedInPause += slots.count();
    } else {
      missed += slots.count();
    }
  }

  private void dropRetry() {
    if (!pending.isEmpty()) {
      List<JobState.Entry> before = pending;
      pending = before.stream().filter(entry -> entry.cause() != Cause.RETRY).toList();
      before.stream()
          .filter(entry -> entry.cause() == Cause.RETRY)
          .forEach(retry -> close(retry.attempt(), Result.FAILED));
    }
  }

  private void addPending(JobState.Entry entry) {
    pending = Stream.concat(pending.stream(), Stream.of(entry)).toList();
  }

  private void movePending(UnaryOperator<Instant> move) {
    pending =
        pending.stream()
            .map(
                entry ->
                    new JobState.Entry(entry.attempt(), entry.cause(), move.apply(entry.time())))
            .toList();
  }

  private void addGap(Timetable.Stretch slots, Gap.Reason reason) {
    Gap gap = Gaps.of(slots, reason);
    lost = Stream.concat(lost.stream(), Stream.of(gap)).toList();
    gaps = Gaps.with(gaps, gap, this::areNeighbours);
  }

  /**
   * No slot that is done or open may lie between them. The slots of a fixed delay follow no rule,
   * and those of a former schedule another one, so the schedule alone cannot tell.
   */
  private boolean areNeighbours(Gap older, Gap newer) {
    Stream<Instant> open =
        Stream.concat(Stream.ofNullable(running), pending.stream())
            .map(JobState.Entry::attempt)
            .filter(attempt -> !attempt.onRequest())
            .map(Attempt::slot);
    return mayMerge
        && (schedule().isFixedDelay() || newer.first().equals(schedule().after(older.last())))
        && Stream.concat(Stream.ofNullable(lastDone), open)
            .noneMatch(slot -> slot.isAfter(older.last()) && slot.isBefore(newer.first()));
  }
}
