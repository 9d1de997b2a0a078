package dev.punctual.spring.internal.runner;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.agenda.Cause;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.agenda.Step;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.store.RunSummary;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.internal.timetable.Timetable;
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

  private boolean paused;
  private boolean rescheduled;
  private boolean stuck;
  private long overdueNanos;
  private @Nullable Instant currentRunDue;
  private @Nullable Instant nextRun;
  private @Nullable Instant retryAt;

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
    // The counts come first: a run is in its store before it is counted.
    JobStatus.Counts total = counts.total();
    Map<SkipReason, Long> skipped = counts.skippedByReason();
    RunSummary past = job.store.summary();
    EndedRun last = past.lastRun();
    String schedule =
        job.schedules().stream()
            .map(Timetable::toString)
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    return new JobSnapshot(
        job.name(),
        job.scheduler,
        schedule.isEmpty() ? job.lastSchedule : schedule,
        state(),
        paused,
        currentRunDue,
        earlier(nextRun, retryAt),
        Duration.ofNanos(overdueNanos),
        last == null
            ? null
            : new JobStatus.LastRun(last.start(), last.outcome(), last.duration(), last.lateness()),
        past.lastSuccess(),
        total,
        skipped,
        past.failuresInARow(),
        past.lastFailure(),
        job.store.gaps(),
        job.name.family(),
        retryAt,
        rescheduled,
        job.gates.stream().map(Gate::storeError).filter(Objects::nonNull).findFirst().orElse(null),
        job.store.sharedStatus());
  }

  List<Instant> nextRuns() {
    return series.stream()
        .flatMap(each -> upcoming(each).limit(NEXT_RUNS))
        .sorted()
        .limit(NEXT_RUNS)
        .toList();
  }

  private JobStatus.State state() {
    if (currentRunDue != null) {
      return stuck ? JobStatus.State.STUCK : JobStatus.State.RUNNING;
    }
    if (!series.isEmpty()) {
      return paused ? JobStatus.State.PAUSED : JobStatus.State.SCHEDULED;
    }
    return job.settings.disabled() ? JobStatus.State.DISABLED : JobStatus.State.FINISHED;
  }

  private void addRun(Run run) {
    currentRunDue = requireNonNullElse(currentRunDue, run.plan.due());
    stuck |= run.isStuck();
    if (!run.hasStarted()) {
      overdue(run.latenessNanos());
    } else if (run.holdsSeries && run.isWorking()) {
      overdue(
          StuckRule.overdueNanos(run.elapsedNanos(), run.series.periodNanos(), run.allowedNanos()));
    }
  }

  private void addSeries(Series each) {
    Instant now = each.store.now(each.context.time.nowNanos());
    Step step = each.nextStep(now);
    if (step instanceof Step.Settle && !step.due().isAfter(now)) {
      each.store.settle(); // Its timer cannot, while a run has its thread.
      each.rearm();
    }
    JobState state = each.store.state();
    if (state == null) {
      return;
    }
    paused |= state.paused();
    rescheduled |= state.changed() != null;
    nextRun = earlier(nextRun, upcoming(each).findFirst().orElse(null));
    if (isBusy(each)) {
      return;
    }
    if (state.running() != null) {
      addRunElsewhere(each, state.running(), now);
    } else if (step instanceof Step.Plan plan) {
      retryAt = plan.cause() == Cause.RETRY ? earlier(retryAt, plan.due()) : retryAt;
      if (!each.context.engine.isPaused() && !each.store.isHeldBack(plan)) {
        overdue(Timebase.nanosBetween(plan.due(), now));
      }
    }
  }

  private void addRunElsewhere(Series each, JobState.Entry running, Instant now) {
    long heldUpNanos =
        StuckRule.overdueNanos(
            Timebase.nanosBetween(running.time(), now), each.periodNanos(), each.allowedNanos());
    currentRunDue = requireNonNullElse(currentRunDue, running.attempt().slot());
    stuck |= heldUpNanos > 0;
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
