package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.HOURS;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.GapEntry;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.RunSummary;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out how a job stands, from the states of its series and from its open runs. It is made for
 * one reading.
 */
final class StatusView {
  private static final int NEXT_RUNS = 5;

  private final Job job;
  private final List<Series> series;
  private final List<Run> runs;

  private boolean pausedItself;
  private boolean rescheduled;
  private boolean pausedWithFamily;
  private boolean stopping;
  private boolean failedForGood;
  private boolean needsEverySlot;
  private boolean hasState;
  private @Nullable Instant requestedAt;
  private JobStatus.@Nullable Backfill backfill;
  private boolean stuck;

  /** Whether a run that is stuck keeps the next from starting. */
  private boolean isHeldUp;

  private long overdueNanos;
  private @Nullable String waitingFor;
  private JobStatus.@Nullable Progress progress;
  private @Nullable Instant currentRunDue;
  private @Nullable Instant nextRun;
  private @Nullable Instant retryAt;

  /** What the end of a run changes, which is read in one step so that all of it agrees. */
  private record Ends(
      JobStatus.Counts total, Map<SkipReason, Long> skipped, RunSummary summary, Ledger ledger) {}

  StatusView(Job job) {
    this.job = job;
    synchronized (job) {
      this.series = job.allSeries();
      this.runs = job.openRuns();
    }
  }

  JobStatus status() {
    RunCounts counts = job.counts;
    runs.forEach(this::addRun);
    series.forEach(this::addSeries);
    if (job.settings.disabled() && job.store instanceof SeriesStore shared) {
      addState(shared, shared.now(0), false, true);
    }

    Ends ends =
        job.store.atomically(
            () ->
                new Ends(
                    counts.total(),
                    counts.skippedByReason(),
                    job.store.summary(),
                    job.store.ledger()));
    List<Gap> gaps = ends.ledger().gaps().stream().map(GapEntry::gap).toList();
    RunSummary past = ends.summary();
    EndedRun last = past.lastRun();
    JobGuarantee promised = job.guarantee();
    String schedule =
        job.schedules().stream()
            .map(Timetable::toString)
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    return new JobSnapshot(
        job.name(),
        job.scheduler,
        schedule.isEmpty() ? job.lastSchedule.toString() : schedule,
        promised.guarantee(),
        promised.reason(),
        state(),
        pausedItself || pausedWithFamily,
        currentRunDue,
        isHeldUp ? null : earlier(nextRun, retryAt),
        Duration.ofNanos(overdueNanos),
        waitingFor,
        progress,
        last == null
            ? null
            : new JobStatus.LastRun(last.start(), last.outcome(), last.duration(), last.lateness()),
        past.lastSuccess(),
        ends.total(),
        ends.skipped(),
        past.failuresInARow(),
        past.lastFailure(),
        gaps,
        needsEverySlot ? gaps.stream().mapToLong(Gap::slots).sum() : 0,
        past.failuresInARow() > 0 && !past.isOutdated() && (hasState || !job.isOff()),
        failedForGood,
        requestedAt,
        backfill,
        stopping,
        pausedItself,
        pausedWithFamily,
        job.settings.isOnlyOncePerCluster(),
        job.runsHere(),
        job.name.family(),
        retryAt,
        rescheduled,
        job.gates.stream()
            .map(Gate::storeError)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(job.store.storeError()),
        job.store.sharedStatus());
  }

  /**
   * A slot counts as overdue here even behind the job's own run, unless {@code skip} will pass it
   * over. That is no trouble of the job's, but a backlog that grows should raise an alert.
   */
  void addSlotsTo(JobTotals totals) {
    for (Series each : series) {
      JobState state = each.store.state();
      Instant due = state == null ? null : each.store.agenda().slotDue(state);
      if (state == null || due == null) {
        continue;
      }
      Timetable schedule = state.schedule();
      // Such a node's own slots say nothing of when another node has had its run.
      boolean isOutOfPhase =
          job.settings.isOnlyOncePerCluster()
              && !schedule.followsWallClock()
              && schedule.periodNanos() > HOURS.toNanos(1);
      if (!schedule.isOneTime() && !isOutOfPhase && job.name.family() == null) {
        totals.addSlot(due);
      }
      if (!state.paused()
          && (state.running() == null
              || Policy.missedRuns(job.settings, schedule) != MissedRuns.SKIP)) {
        totals.addOverdue(Duration.between(due, each.store.now(each.context.time.nowNanos())));
      }
    }
  }

  List<Instant> nextRuns() {
    return series.stream()
        .flatMap(each -> upcoming(each).limit(NEXT_RUNS))
        .sorted()
        .limit(NEXT_RUNS)
        .toList();
  }

  private JobStatus.State state() {
    if (currentRunDue != null && (stuck || !job.isOff())) {
      return stuck ? JobStatus.State.STUCK : JobStatus.State.RUNNING;
    }
    if (!series.isEmpty()) {
      return pausedItself || pausedWithFamily ? JobStatus.State.PAUSED : JobStatus.State.SCHEDULED;
    }
    return job.isOff() ? JobStatus.State.DISABLED : JobStatus.State.FINISHED;
  }

  private void addRun(Run run) {
    currentRunDue = requireNonNullElse(currentRunDue, run.plan.due());
    stuck |= run.isStuck();
    isHeldUp |= run.isStuck() && run.holdsSeries;
    progress = progress != null ? progress : run.work.progress;
    if (!run.hasStarted()) {
      overdue(run.latenessNanos());
      waitingFor = run.awaited();
    } else if (run.holdsSeries && run.isWorking()) {
      overdue(
          StuckRule.overdueNanos(
              run.standstillNanos(), run.series.periodNanos(), run.allowedNanos()));
    }
  }

  private void addSeries(Series each) {
    Instant now = each.store.now(each.context.time.nowNanos());
    Step step = each.nextStep(now);
    if (step instanceof Step.Settle && !step.due().isAfter(now) && !each.store.outlastsProcess()) {
      each.store.settle(); // Its timer cannot, while a run has its thread.
      each.rearm();
    }
    nextRun = earlier(nextRun, upcoming(each).findFirst().orElse(null));
    addState(each.store, now, isBusy(each), !each.context.engine.isPaused());
  }

  /**
   * Adds what a store knows.
   *
   * @param isBusy whether a run in this process holds the series up, which has been added already
   * @param canBeLate false while the scheduler is stopped
   */
  private void addState(SeriesStore store, Instant now, boolean isBusy, boolean canBeLate) {
    JobState state = store.state();
    if (state == null) {
      return;
    }
    hasState = true;
    pausedItself |= state.pause().own();
    pausedWithFamily |= state.pause().withFamily();
    rescheduled |= state.changed() != null;
    stopping |= state.stopping();
    failedForGood |= state.hasFailedForGood();
    needsEverySlot |= store.agenda().needsEverySlot(state);
    requestedAt = earlier(requestedAt, state.requests().extraRun());
    backfill = backfill != null ? backfill : state.backfill();
    if (isBusy) {
      return;
    }
    if (state.running() != null) {
      addRunElsewhere(state, state.running(), store.sharedProgress(), now);
    } else if (store.agenda().next(state, now) instanceof Step.Plan plan) {
      retryAt = plan.cause() == Cause.RETRY ? earlier(retryAt, plan.due()) : retryAt;
      if (canBeLate && !store.isHeldBack(plan)) {
        overdue(Timebase.nanosBetween(plan.due(), now));
      }
    }
    Step.Plan waiting = store.agenda().waitingPlan(state, now);
    if (waiting != null) {
      waitingFor = describePrerequisite();
    }
    // To wait for a job that is there is no trouble: that job shows its own.
    if (waiting != null && job.comesAfter() == null) {
      overdue(
          Timebase.nanosBetween(
              waiting.cause() == Cause.SLOT
                  ? requireNonNull(store.agenda().slotDue(state))
                  : waiting.due(),
              now));
    }
    // A worker writes off the slots that it will not run. Here they stay, and show that none has.
    Instant slotDue =
        job.runsHere() || state.paused() || state.running() != null
            ? null
            : store.agenda().slotDue(state);
    if (slotDue != null && !store.isHeldBack(new Step.Settle(slotDue))) {
      overdue(Timebase.nanosBetween(slotDue, now));
    }
  }

  private String describePrerequisite() {
    Job first = job.comesAfter();
    return first == null
        ? "job " + job.settings.after() + ", which is not scheduled here"
        : first + (first.settings.disabled() ? ", which is disabled here" : "");
  }

  private void addRunElsewhere(
      JobState state, JobState.Entry running, @Nullable SharedProgress shared, Instant now) {
    progress = shared == null ? null : shared.progress();
    long periodNanos = StuckRule.periodNanos(state, state.schedule());
    long allowedNanos =
        StuckRule.allowedNanos(periodNanos, state.schedule().isFixedDelay(), job.timeoutNanos);
    long heldUpNanos =
        StuckRule.overdueNanos(
            Timebase.nanosBetween(shared == null ? running.time() : shared.movedAt(), now),
            periodNanos,
            allowedNanos);
    currentRunDue = requireNonNullElse(currentRunDue, running.attempt().slot());
    stuck |= heldUpNanos > 0;
    isHeldUp |= heldUpNanos > 0;
    overdue(heldUpNanos);
  }

  /** While a run is open, a time that has passed is no longer promised. */
  private Stream<Instant> upcoming(Series each) {
    JobState state = each.store.state();
    if (state == null) {
      return Stream.empty();
    }
    Instant now = each.store.now(each.context.time.nowNanos());
    Stream<Instant> times = each.store.agenda().upcoming(state, now);
    return state.running() != null || isBusy(each)
        ? times.dropWhile(time -> !time.isAfter(now))
        : times;
  }

  private boolean isBusy(Series each) {
    synchronized (job) {
      return job.isBusyFor(each);
    }
  }

  private void overdue(long nanos) {
    overdueNanos = Math.max(overdueNanos, nanos);
  }

  private static @Nullable Instant earlier(@Nullable Instant first, @Nullable Instant second) {
    return first == null || (second != null && second.isBefore(first)) ? second : first;
  }
}
