package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.JobStatus.State;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The part of a job's status that is not its past. {@link JobStatus} describes the components. */
record Present(
    JobName name,
    String scheduler,
    String schedule,
    State state,
    boolean paused,
    @Nullable Instant currentRunDue,
    @Nullable Instant nextRun,
    Duration overdue,
    @Nullable Instant retryAt,
    boolean rescheduled,
    boolean durable,
    @Nullable String storeError) {

  /** Works it out from the job's series and open runs. The caller holds the job's monitor. */
  static Present of(Job job, String scheduler, List<Run> runs) {
    List<LocalSeries> series = job.live();
    String schedule =
        series.stream()
            .map(each -> each.timetable().toString())
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    Instant nextRun = null;
    long overdueNanos = 0;
    Instant retryAt = null;
    for (LocalSeries each : job.paused ? List.<LocalSeries>of() : series) {
      long nowNanos = each.runner.time.nowNanos();
      boolean held = each.holder != null || job.isBusyFor(each);
      Instant due = each.cursor().dueInstant();
      if (due != null && (!held || each.cursor().nanosUntilDue(nowNanos) > 0)) {
        nextRun = earlier(nextRun, due);
      }
      retryAt = earlier(retryAt, each.retryInstant());
      if (!held && !each.runner.engine.isPaused()) {
        overdueNanos = Math.max(overdueNanos, -each.nanosUntilDue(nowNanos));
      }
    }
    for (Run run : runs) {
      overdueNanos = Math.max(overdueNanos, overdueNanosOf(run));
    }

    return new Present(
        job.name,
        scheduler,
        schedule.isEmpty() ? job.lastSchedule : schedule,
        stateOf(job, runs),
        job.paused,
        runs.isEmpty() ? null : runs.get(0).dueInstant(),
        earlier(nextRun, retryAt),
        Duration.ofNanos(overdueNanos),
        retryAt,
        job.rescheduled,
        job.ledger != null,
        job.gates.stream().map(Gate::storeError).filter(Objects::nonNull).findFirst().orElse(null));
  }

  private static State stateOf(Job job, List<Run> runs) {
    if (!runs.isEmpty()) {
      return runs.stream().anyMatch(Watchdog::isStuck) ? State.STUCK : State.RUNNING;
    }
    if (job.hasSeries()) {
      return job.paused ? State.PAUSED : State.SCHEDULED;
    }
    return job.settings.disabled() ? State.DISABLED : State.FINISHED;
  }

  private static @Nullable Instant earlier(@Nullable Instant first, @Nullable Instant second) {
    return first == null || (second != null && second.isBefore(first)) ? second : first;
  }

  private static long overdueNanosOf(Run run) {
    if (!run.hasStarted()) {
      return run.isOnRequest() ? 0 : run.runner.time.nowNanos() - run.dueNanos;
    }
    if (!run.holdsSeries || run.stage != Run.Stage.WORKING) {
      return 0;
    }
    long periodNanos = requireNonNull(run.series).periodNanos();
    return overdueNanosAfter(run.elapsedNanos(), periodNanos, Watchdog.allowedNanos(run));
  }

  /** Returns for how long a run of this length has held up the next one; 0 unless it is stuck. */
  static long overdueNanosAfter(long elapsedNanos, long periodNanos, long allowedNanos) {
    return elapsedNanos > allowedNanos ? elapsedNanos - Math.min(periodNanos, allowedNanos) : 0;
  }
}
