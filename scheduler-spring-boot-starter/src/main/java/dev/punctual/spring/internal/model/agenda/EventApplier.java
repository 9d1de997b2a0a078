package dev.punctual.spring.internal.model.agenda;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One event at work on a copy of a {@link JobState}, whose components its fields are. */
final class EventApplier {
  private static final Duration WAIT_FOR_METHOD_LOCK = Duration.ofSeconds(10);

  /** So many attempts that wait fit into a stored row, with room to spare. */
  private static final int MOST_OWED_RUNS = 100;

  private final Policy policy;
  private final Instant now;

  private Timetable configured;
  private @Nullable Timetable changed;
  private Pause pause;
  private Instant since;
  private @Nullable Instant nextSlot;
  private @Nullable Instant lastTaken;
  private Requests requests;
  private JobState.@Nullable Entry running;
  private boolean stopping;
  private List<JobState.Entry> pending;
  private final SlotAccounting accounting;

  private boolean correctedClock;

  EventApplier(JobState state, Policy policy, Instant now) {
    this.policy = policy;
    this.now = now;
    this.configured = state.configured();
    this.changed = state.changed();
    this.pause = state.pause();
    this.since = state.since();
    this.nextSlot = state.nextSlot();
    this.lastTaken = state.lastTaken();
    this.requests = state.requests();
    this.running = state.running();
    this.stopping = state.stopping();
    this.pending = state.pending();
    this.accounting = new SlotAccounting(state);
  }

  JobState state() {
    return new JobState(
        configured,
        changed,
        pause,
        since,
        nextSlot,
        lastTaken,
        accounting.lastDone,
        requests,
        running,
        stopping,
        pending,
        accounting.ledger);
  }

  Change result() {
    if (!requests.askers().isEmpty()) {
      requests = requests.keepingAskersOf(state().openAttempts());
    }
    return new Change(
        state(), accounting.lost, accounting.missed, accounting.skippedInPause, correctedClock);
  }

  void apply(Event event) {
    if (event instanceof Event.End end) {
      end(end.result());
    } else if (event instanceof Event.LateEnd end) {
      accounting.mayMerge = !schedule().isFixedDelay();
      close(end.attempt(), end.result());
    } else if (event instanceof Event.OtherRunEnded other) {
      skipSlotsOfRun(other.start(), now);
    } else if (event instanceof Event.Reschedule reschedule) {
      reschedule(reschedule.schedule());
    } else if (event instanceof Event.Configure configure) {
      keepOwedRuns();
      replaceSchedule(configure.schedule(), null, configure.firstSlot());
    } else if (event instanceof Event.ClockStep step) {
      followClock(step.nanos());
    } else if (event instanceof Event.Rerun rerun) {
      askFor(rerun.asker());
    } else if (event instanceof Event.Request request) {
      askForExtraRun(request.user());
    } else if (event instanceof Event.Repaired repaired) {
      accounting.repair(repaired.slot(), state());
    } else if (event instanceof Event.Dismiss dismiss) {
      accounting.ledger = accounting.ledger.dismissing(dismiss.spans());
    } else if (event instanceof Event.PauseFamily change) {
      follow(change);
    } else if (event instanceof Event.Merge merge) {
      merge(merge.other());
    } else if (event instanceof Event.StartAfresh fresh) {
      startAfresh(fresh.schedule());
    } else if (event instanceof Event.Plain plain) {
      apply(plain);
    }
  }

  private void apply(Event.Plain event) {
    switch (event) {
      case PAUSE -> setPause(pause.withOwn(true));
      case RESUME -> setPause(pause.withOwn(false));

      case WITHDRAW -> requests = requests.withdrawn();
      case STOP -> stop();

      case GIVE_BACK -> giveBack();
      case DROP -> {
        running = null;
        stopping = false;
      }
      case SWITCH_ON -> passPausedSlots(now);
      case ABANDON -> abandon();
      case SETTLE -> {} // The agenda works out what that means.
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
        giveUp(JobState.Entry::isRetryInTurn);
        if (plan.missed() != null) {
          passOver(plan.missed(), Gap.Reason.MISSED);
        }
        lastTaken = attempt.slot();
        nextSlot = nextWhileRunning(attempt.slot());
      }
      case REQUEST -> requests = requests.taking(attempt);
      case RETRY, TAKEOVER ->
          pending = pending.stream().filter(entry -> !entry.attempt().equals(attempt)).toList();
    }
    if (attempt.isRerun()) {
      // It takes the place of an attempt that was waiting for the same slot.
      giveUp(
          entry ->
              entry.attempt().isScheduled()
                  && entry.attempt().slot().truncatedTo(ChronoUnit.MILLIS).equals(attempt.slot()));
    }
    running = new JobState.Entry(attempt, plan.cause(), now);
  }

  private @Nullable Instant nextWhileRunning(Instant slot) {
    return schedule().isFixedDelay() ? null : schedule().after(slot);
  }

  private void giveBack() {
    JobState.Entry taken = running;
    if (taken == null || stopping) {
      end(Result.STOPPED);
      return;
    }
    running = null;
    Instant slot = taken.attempt().slot();
    switch (taken.cause()) {
      case SLOT -> {
        if (Objects.equals(nextSlot, nextWhileRunning(slot))
            && !(schedule() instanceof OneOffTimetable once && !once.time().equals(slot))
            && accounting.ledger.gaps().stream()
                .noneMatch(entry -> entry.gap().last().isAfter(slot))) {
          nextSlot = slot;
        } else {
          // Later slots have passed meanwhile, or the schedule is another.
          accounting.skip(Timetable.Stretch.of(slot), reasonToPass(), state());
        }
      }
      case REQUEST -> requests = requests.givenBack(taken.attempt());
      case RETRY, TAKEOVER -> addPending(taken);
    }
  }

  private void end(Result result) {
    JobState.Entry ended = running;
    if (ended == null) {
      return;
    }
    boolean wasStopped = stopping;
    running = null;
    stopping = false;
    Attempt attempt = ended.attempt();
    requests = requests.withTurn(!attempt.isRerun() && isBackfilling());
    if (!wasStopped && planRepeat(ended, result)) {
      return;
    }
    // The schedule goes on as if the run had had no jitter, so that jitter causes no drift.
    Instant end =
        ended.cause() == Cause.SLOT
            ? now.minusNanos(policy.jitterNanos(schedule(), attempt.slot()))
            : now;
    if (schedule().isFixedDelay() && attempt.isScheduled()) {
      nextSlot = schedule().after(end);
    }

    if (attempt.onRequest()) {
      skipSlotsOfRun(ended.time(), end);
    } else if (attempt.isScheduled()) {
      // As in Spring, a cron goes on strictly after the end of its run, and a rate from that end.
      skipSlotsOfRun(Instant.MIN, schedule().followsWallClock() ? end.plusNanos(1) : end);
    }
    if (result != Result.FAILED || wasStopped || !planRetry(attempt.afterFailure())) {
      close(attempt, wasStopped && result == Result.NODE_LOST ? Result.STOPPED : result);
    }
  }

  private boolean isBackfilling() {
    return !requests.slots().isEmpty()
        || (!pending.isEmpty() && pending.stream().anyMatch(entry -> entry.attempt().isRerun()));
  }

  /**
   * Plans another try at an attempt that did not get its chance, and returns whether it was one.
   */
  private boolean planRepeat(JobState.Entry ended, Result result) {
    Attempt attempt = ended.attempt();
    if (result == Result.STOPPED) {
      addPending(new JobState.Entry(attempt.afterStop(), Cause.TAKEOVER, now));
    } else if (result == Result.NODE_LOST && attempt.losses() < Agenda.MOST_TAKEOVERS) {
      addPending(new JobState.Entry(attempt.afterLoss(), Cause.TAKEOVER, now));
    } else if (result == Result.METHOD_LOCKED && (attempt.number() > 1 || attempt.isRerun())) {
      // The attempt before it may have left the lock, which lapses in the end.
      addPending(
          new JobState.Entry(
              attempt,
              attempt.isRerun() ? Cause.RETRY : ended.cause(),
              now.plus(WAIT_FOR_METHOD_LOCK)));
    } else {
      return false;
    }
    return true;
  }

  /**
   * The retry of a slot does not give way to that of an extra run. A rerun has its retries beside
   * both.
   */
  private boolean planRetry(Attempt retry) {
    Instant time = policy.retryTime(retry, now);
    if (time == null) {
      return false;
    }
    boolean isCrowdedOut =
        pending.stream().anyMatch(entry -> !entry.attempt().isRerun())
            || (nextSlot != null && !time.isBefore(policy.due(schedule(), nextSlot)));
    if (isCrowdedOut && !retry.isRerun()) {
      return false;
    }
    addPending(new JobState.Entry(retry, Cause.RETRY, time));
    return true;
  }

  /**
   * Enters an attempt after which there is no other. An extra run is no slot, and so leaves no gap.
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
          case BLOCKED -> Gap.Reason.BLOCKED;
          case FAILED, FAILED_FOR_GOOD, NODE_LOST, CONTINUES -> Gap.Reason.FAILED;
        };
    Instant slot = attempt.slot();
    if (attempt.isRerun()) {
      closeRerun(slot, result == Result.SUCCEEDED, reason);
    } else if (reason != null) {
      accounting.lose(GapEntry.of(Timetable.Stretch.of(slot), reason, schedule()), state());
    } else {
      accounting.done(slot);
      if (!requests.slots().isEmpty()) {
        // It may have been asked for while it was owed.
        requests = requests.without(slot.truncatedTo(ChronoUnit.MILLIS));
      }
    }
  }

  private void closeRerun(Instant slot, boolean succeeded, Gap.@Nullable Reason reason) {
    if (succeeded) {
      accounting.repair(slot, state());
      requests = requests.without(slot); // It may have been asked for while it was stopping.
    } else if (reason != null) {
      accounting.recordFailedRerun(slot, reason, state());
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
        && !pause.holds()
        && policy.missedRuns(schedule()) == MissedRuns.SKIP) {
      Instant due = policy.due(schedule(), slot);
      if (due.isAfter(start) && !due.isAfter(now)) {
        passOver(schedule().upTo(slot, end.minusNanos(1)), Gap.Reason.MISSED);
      }
    }
  }

  // What people ask for.

  private void askForExtraRun(@Nullable String user) {
    if (requests.extraRun() == null) {
      Instant time = now.truncatedTo(ChronoUnit.MILLIS);
      requests =
          requests.withExtraRun(time).askedBy(new Asker(Asker.Wish.EXTRA_RUN, user, List.of(time)));
    }
  }

  private void askFor(Asker asker) {
    JobState before = state();
    List<Instant> open =
        before
            .openAttempts()
            .filter(attempt -> attempt.isRerun() && !before.isStopping(attempt))
            .map(Attempt::slot)
            .toList();
    JobStatus.Backfill backfill = before.backfill();
    Asker added = asker.keeping(slot -> !open.contains(slot));
    requests =
        requests.adding(added.slots(), backfill == null ? 0 : backfill.slots()).askedBy(added);
  }

  private void stop() {
    requests = requests.withdrawn();
    stopping = running != null;
    giveUp(entry -> true);
  }

  /** Ends some of the attempts that wait, each with the end of the one before it. */
  private void giveUp(Predicate<JobState.Entry> which) {
    if (pending.isEmpty()) {
      return;
    }
    List<JobState.Entry> dropped = pending.stream().filter(which).toList();
    pending = pending.stream().filter(which.negate()).toList();
    for (JobState.Entry entry : dropped) {
      close(entry.attempt(), entry.cause() == Cause.RETRY ? Result.FAILED : Result.STOPPED);
      if (nextSlot == null
          && schedule().isFixedDelay()
          && entry.attempt().isScheduled()
          && entry.cause() == Cause.TAKEOVER) {
        nextSlot = schedule().after(now);
      }
    }
  }

  // Pauses and schedules.

  /** A job that runs only once is held by a pause, and loses nothing. */
  void passPausedSlots(Instant until) {
    Instant slot = nextSlot;
    if (slot != null && !schedule().isOneTime() && !policy.due(schedule(), slot).isAfter(until)) {
      passOver(policy.dueBy(schedule(), slot, until), Gap.Reason.PAUSED);
    }
  }

  private void setPause(Pause wanted) {
    boolean resumes = pause.holds() && !wanted.holds();
    pause = wanted;
    if (resumes) {
      endPause(now);
    }
  }

  private void endPause(Instant end) {
    passPausedSlots(end);
    // What was held back is due at the end, and is not late by the length of the pause.
    movePending(time -> time.isBefore(end) ? end : time);
  }

  private void follow(Event.PauseFamily change) {
    if (change.revision() <= pause.familyRevision()) {
      return;
    }
    if (change.resumedAt() == null) {
      setPause(pause.following(change));
    } else {
      pause = pause.following(change);
      endPause(change.resumedAt());
    }
  }

  private void reschedule(@Nullable Timetable asked) {
    Timetable wanted = requireNonNullElse(asked, configured);
    if (!wanted.isSameAs(schedule())) {
      replaceSchedule(
          configured, wanted.isSameAs(configured) ? null : wanted, wanted.firstWhenSetAt(now));
    }
  }

  /**
   * Lets the runs that wait for their turn outlast their schedule. They go first, as a takeover
   * does.
   */
  private void keepOwedRuns() {
    Instant first = nextSlot;
    MissedRuns missedRuns = policy.missedRuns(schedule());
    if (first == null
        || first.isAfter(now)
        || pause.holds()
        || schedule().isOneTime()
        // Only a slot in its turn takes a claim, without which another node may have run it.
        || policy.settings.isOnlyOncePerCluster()
        || (missedRuns == MissedRuns.SKIP && running != null)) {
      return;
    }
    Timetable.Stretch owed = schedule().upTo(first, now);
    Duration limit = policy.settings.startLimit();
    if (limit != null && owed.last().plus(limit).isBefore(now)) {
      return;
    }
    boolean runsAll =
        missedRuns == MissedRuns.CATCH_UP
            && limit == null
            && pending.size() + owed.count() <= MOST_OWED_RUNS;
    if (!runsAll && owed.count() > 1) {
      passOver(schedule().upTo(first, owed.last().minusNanos(1)), Gap.Reason.MISSED);
    }
    giveUp(JobState.Entry::isRetryInTurn);
    for (Instant slot = nextSlot; slot != null && !slot.isAfter(owed.last()); slot = nextSlot) {
      addPending(
          new JobState.Entry(Attempt.first(slot, Attempt.Origin.SCHEDULE), Cause.TAKEOVER, slot));
      lastTaken = slot;
      nextSlot = schedule().after(slot);
    }
  }

  private void replaceSchedule(
      Timetable newConfigured, @Nullable Timetable newChanged, @Nullable Instant first) {
    if (schedule() instanceof OneOffTimetable) {
      // A one-off is moved, with the attempts that it had left, and so loses nothing.
      pending = pending.stream().filter(entry -> !entry.attempt().isScheduled()).toList();
    } else {
      passOwedSlots();
    }
    configured = newConfigured;
    changed = newChanged;
    // A node whose clock is ahead may already have taken a slot that the new schedule shares.
    boolean taken =
        first != null
            && lastTaken != null
            && (schedule().isOneTime() ? hasHadItsRun(first) : !first.isAfter(lastTaken))
            && lastTaken.isBefore(now.plus(Timebase.CORRECTION));
    if (!taken) {
      nextSlot = first;
    } else {
      nextSlot = schedule().isOneTime() ? null : schedule().after(requireNonNull(lastTaken));
    }
  }

  private boolean hasHadItsRun(Instant slot) {
    return slot.equals(accounting.lastDone)
        || accounting.ledger.gapOf(slot).isPresent()
        || (running != null && running.attempt().slot().equals(slot));
  }

  private void abandon() {
    passOwedSlots();
    boolean wasStopping = stopping;
    stop();
    stopping = wasStopping;
    nextSlot = null;
  }

  /**
   * No slot that the other has taken is run again. Those that passed before it began are lost.
   * Doing this twice changes nothing more.
   */
  private void merge(JobState other) {
    Instant taken = other.lastTaken();
    if (nextSlot != null && taken != null && !nextSlot.isAfter(taken)) {
      if (nextSlot.isBefore(other.since())) {
        passOver(schedule().upTo(nextSlot, other.since().minusNanos(1)), reasonToPass());
      }
      lastTaken = taken;
      nextSlot = schedule().after(taken);
    }
    accounting.addAll(other.ledger());
    other.pending().stream().filter(entry -> !pending.contains(entry)).forEach(this::addPending);
    askFor(new Asker(Asker.Wish.REPAIR, null, other.requests().slots()));
    requests =
        requests.extraRun() != null ? requests : requests.withExtraRun(other.requests().extraRun());
    pause = pause.withOwn(pause.own() || other.pause().own());
  }

  private void startAfresh(Timetable schedule) {
    configured = schedule;
    changed = null;
    pause = pause.withOwn(false);
    since = now;
    nextSlot = schedule.first(now);
    lastTaken = null;
    requests = Requests.NONE;
    pending = List.of();
    accounting.ledger = Ledger.EMPTY;
    accounting.lastDone = null;
  }

  private Gap.Reason reasonToPass() {
    return pause.holds() ? Gap.Reason.PAUSED : Gap.Reason.MISSED;
  }

  private void passOwedSlots() {
    if (nextSlot != null && !nextSlot.isAfter(now)) {
      passOver(schedule().upTo(nextSlot, now), reasonToPass());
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
    if (schedule().isOneTime()) {
      return;
    }
    nextSlot = schedule().after(now);
    lastTaken = null;

    pending = pending.stream().filter(entry -> !entry.attempt().slot().isAfter(now)).toList();
    accounting.forgetAfter(now);
    correctedClock = true;
  }

  // The slots that get no run.

  /** Moves the next slot past some slots that get no run. A retry ends when they fall due. */
  void passOver(Timetable.Stretch slots, Gap.Reason reason) {
    giveUp(JobState.Entry::isRetryInTurn);
    accounting.skip(slots, reason, state());
    nextSlot = schedule().after(slots.last());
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
}
