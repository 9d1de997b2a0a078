package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Prerequisite;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Instant;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * One schedule of one instance of a job. It asks the agenda what is due, and opens a run for that.
 */
final class Series extends RepeatingFuture implements JobStore.Observer {
  final Job job;
  final BeanInstance instance;
  final SeriesStore store;

  /** The counts that the job had when this series began, which a successor does not share. */
  final RunCounts counts;

  /** Null if the scheduler has no decorator. */
  final @Nullable Decoration decoration;

  // Guarded by the job's monitor.
  long addedAt;
  long removedAt = Long.MAX_VALUE;

  /**
   * A family member's place in line for a thread, or its right to one. Guarded by the job's
   * monitor.
   */
  private FamilyThreads.@Nullable Turn turn;

  /** Whether a firing is using that turn. Guarded by the job's monitor. */
  private boolean usesTurn;

  /** Whether it has been cancelled only because this node no longer holds its stored member. */
  private volatile boolean retired;

  Series(
      SchedulerContext context,
      Job job,
      BeanInstance instance,
      Runnable body,
      Timetable configured,
      @Nullable ErrorHandler errorHandler,
      boolean willStart) {
    super(context, body, errorHandler, job);
    this.job = job;
    this.instance = instance;
    this.counts = job.counts;
    this.decoration =
        !willStart
            ? null
            : job.settings.clustered()
                ? Decoration.withGates(context, this)
                : Decoration.of(context, this);
    instance.job = job;
    this.store = job.store.open(configured, instance, context.time, this);
  }

  @Override
  boolean takeThread(boolean withFixedDelay) {
    String family = job.name.family();
    if (family == null) {
      return true;
    }
    synchronized (job) {
      if (turn == null && !isRemoved() && !retired && context.limitsThreadsOf(withFixedDelay)) {
        turn = context.familyThreads.ask(family, this::rearm);
        job.tellMeters();
      }
      usesTurn = turn != null && turn.isGranted();
      return usesTurn || turn == null;
    }
  }

  /** The caller holds the job's monitor. */
  boolean hasAskedForThread() {
    return turn != null;
  }

  @Override
  void leaveThread() {
    if (job.name.family() != null) {
      endTurn(/* afterFiring= */ true);
    }
  }

  /** A series that is cancelled during a run keeps its turn for as long as it has the thread. */
  private void endTurn(boolean afterFiring) {
    FamilyThreads.Turn ended;
    synchronized (job) {
      usesTurn &= !afterFiring;
      ended = usesTurn ? null : turn;
      turn = usesTurn ? turn : null;
    }
    if (ended != null) {
      ended.end();
    }
  }

  @Override
  void fire() {
    Run run;
    Step due = null;
    synchronized (job) {
      run = job.runHolding(this);
      if (run == null && !isRemoved() && mayGoOn()) {
        store.followClock();
        long nowNanos = context.time.nowNanos();
        Instant now = store.now(nowNanos);
        Step step = nextStep(now);
        due =
            step == null || step.due().isAfter(now) || store.notBefore(step).isAfter(now)
                ? null
                : step;
        if (due instanceof Step.Plan plan) {
          run = Run.open(this, plan, nowNanos, now);
        }
      }
    }
    if (due instanceof Step.Settle) {
      store.settle();
    } else if (run != null && due != null) {
      run.begin();
    } else if (run != null) {
      run.startIfCleared(context.time.nowNanos());
    }
  }

  @Nullable Step nextStep(Instant now) {
    JobState state = store.state();
    return state == null ? null : store.agenda().next(state, now);
  }

  @Override
  long nanosUntilFiring(long nowNanos) {
    if (turn != null) {
      return turn.isGranted() ? 0 : Timebase.NEVER;
    }
    Run run = job.runHolding(this);
    if (run != null) {
      return run.stage == Run.Stage.CLEARED ? 0 : Timebase.NEVER;
    }
    Instant now = store.now(nowNanos);
    Step step = job.isWaiting(this) ? null : nextStep(now);
    if (step == null) {
      return Timebase.NEVER;
    }
    Instant notBefore = store.notBefore(step);
    long delayNanos =
        Timebase.nanosBetween(now, step.due().isAfter(notBefore) ? step.due() : notBefore);
    // A store may read its clock only now, which is a little after the time that is asked about.
    return Timebase.sum(delayNanos, context.time.nowNanos() - nowNanos);
  }

  @Override
  long nanosUntilDue(long nowNanos) {
    Instant now = store.now(nowNanos);
    Step step = nextStep(now);
    if (step != null) {
      return Timebase.nanosBetween(now, step.due());
    }
    JobState state = store.state();
    return state == null || state.running() == null
        ? Timebase.NEVER
        : Timebase.nanosBetween(now, state.running().time());
  }

  @Override
  boolean isHeld() {
    return job.runHolding(this) != null;
  }

  @Override
  boolean endIfOver() {
    return store.closeIfOver();
  }

  /** The caller holds the job's monitor. */
  boolean isRemoved() {
    return removedAt != Long.MAX_VALUE;
  }

  @Override
  void started() {
    job.add(this);
  }

  @Override
  void withdrawn() {
    job.unlink(this);
  }

  @Override
  void ended() {
    if (!retired) {
      leaveJob();
    }
    endTurn(/* afterFiring= */ false);
    job.openRuns().forEach(Run::reconsider);
  }

  private void leaveJob() {
    // A one-off member leaves its family when it is over, as if it had been cancelled.
    if (job.name.family() != null && store.schedule() instanceof OneOffTimetable) {
      job.lastSchedule = store.schedule();
    }
    job.remove(this, (isCancelled() || job.isOneOffMember()) && !context.closing);
  }

  /**
   * Ends the firings, but stays in the job, so that whoever has just found that can still use it.
   */
  void retire() {
    retired = true;
    cancelIfStarted();
  }

  /**
   * An interrupt alone would let half of a transaction commit, so the run is stopped as at a
   * timeout.
   */
  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    // First, so that no run starts once this has returned, and a finished job is dropped too.
    job.remove(this, !context.closing);
    boolean cancelled = task().cancel(false);
    if (cancelled && mayInterruptIfRunning) {
      stopRuns(run -> true, "was interrupted, because it was cancelled");
    }
    return cancelled;
  }

  private void stopRuns(Predicate<Run> which, String event) {
    for (Run run : job.openRuns()) {
      if (run.series == this && which.test(run)) {
        run.cancel(event);
      }
    }
  }

  @Override
  public boolean isPeriodic() {
    return !store.schedule().isOneTime();
  }

  @Override
  String subject() {
    return job.toString();
  }

  @Override
  long allowedNanos() {
    return StuckRule.allowedNanos(periodNanos(), store.schedule().isFixedDelay(), job.timeoutNanos);
  }

  /** Returns the time between two slots, or {@link Timebase#NEVER} if there is no second. */
  long periodNanos() {
    return StuckRule.periodNanos(store.state(), store.schedule());
  }

  @Override
  boolean mindsClockSteps() {
    return true;
  }

  @Override
  void clockStepped() {
    store.followClock();
    rearm();
  }

  @Override
  public void changed() {
    job.stateChanged();
  }

  @Override
  public Prerequisite prerequisite() {
    return job.prerequisite();
  }

  @Override
  public void applied(Change change) {
    if (job.hasFollowers()) {
      // The store may hold its lock.
      context.housekeeper.runSoon(job::wakeFollowers);
    }
    if (!change.lost().isEmpty()) {
      skipped(SkipReason.MISSED, change.missed());
      skipped(SkipReason.PAUSED, change.skippedInPause());
      change.lost().forEach(gap -> context.listeners.lost(job.name(), gap));
    }
  }

  @Override
  public void recorded(EndedRun run) {
    context.listeners.recorded(job.name(), run);
  }

  void skipped(SkipReason reason, long slots) {
    if (slots > 0) {
      context.listeners.skipped(job.sharedName(), reason, slots);
      counts.skipped(reason, slots);
    }
  }

  @Override
  public void takenOver(Attempt attempt) {
    stopRuns(
        run -> run.plan.attempt().equals(attempt),
        "was interrupted, because another node has taken its run over");
  }
}
