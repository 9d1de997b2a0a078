package dev.punctual.spring;

import dev.punctual.spring.jobs.JobNames;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.JobStatus.State;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The state of a job, which has a {@link Series} for each of its schedules and lets only one run at
 * a time for each instance of its bean.
 *
 * <p>All state is guarded by this object's monitor, under which no task and no trigger of the
 * user's is called.
 */
final class Job {
  enum Admission {
    NOT_NOW,
    PAUSED,
    SCHEDULED,
    ON_REQUEST
  }

  /** Stands for every task that is no job. Nobody can control those, so it never has any state. */
  static final Job UNNAMED = new Job(JobNames.UNNAMED, JobSettings.NONE, null, null, null);

  final String name;
  final JobSettings settings;
  final @Nullable ClusterLock clusterLock;

  /** The zone that the annotation names. */
  final @Nullable ZoneId zone;

  private final @Nullable Consumer<Job> whenCancelled;
  private final Set<Series> series = new LinkedHashSet<>(2);

  /** The series that have been admitted and not released, cancelled ones included. */
  private final List<Series> admitted = new ArrayList<>(1);

  /** The runs in progress, the oldest first. */
  private final List<Run> runs = new ArrayList<>(1);

  private String scheduler = "";
  private String lastSchedule = "none";
  private boolean paused;
  private boolean runRequested;
  private boolean cancelledWhileBusy;
  private int waiters;

  private JobStatus.@Nullable LastRun lastRun;
  private @Nullable Instant lastSuccess;
  private long successes;
  private long failures;
  private long timeouts;
  private long skipped;

  Job(
      String name,
      JobSettings settings,
      @Nullable ZoneId zone,
      @Nullable ClusterLock clusterLock,
      @Nullable Consumer<Job> whenCancelled) {
    this.name = name;
    this.settings = settings;
    this.zone = zone;
    this.clusterLock = clusterLock;
    this.whenCancelled = whenCancelled;
  }

  boolean isNamed() {
    return whenCancelled != null;
  }

  /** Records where and how the job is meant to run, for when it has no series to ask. */
  synchronized void describe(String schedulerName, Timetable timetable) {
    scheduler = schedulerName;
    lastSchedule = timetable.toString();
  }

  synchronized void add(Series added) {
    series.add(added);
  }

  void remove(Series removed, boolean cancelled) {
    if (!isNamed()) {
      return;
    }
    synchronized (this) {
      series.remove(removed);
      cancelledWhileBusy |= cancelled && isBusy();
      if (runRequested && !series.isEmpty()) {
        series.iterator().next().rearm();
      }
    }
    if (cancelled && whenCancelled != null) {
      whenCancelled.accept(this);
    }
  }

  synchronized boolean hasSeries() {
    return !series.isEmpty();
  }

  synchronized boolean isBusy() {
    return !admitted.isEmpty();
  }

  synchronized boolean hasSeriesOf(Object owner) {
    return series.stream().anyMatch(known -> known.owner == owner);
  }

  /** Says what a series that has fired may do. A run that is admitted must be {@link #release}d. */
  Admission admit(Series asking, boolean due) {
    if (isNamed()) {
      return admitToJob(asking, due);
    }
    return due ? Admission.SCHEDULED : Admission.NOT_NOW;
  }

  private synchronized Admission admitToJob(Series asking, boolean due) {
    if (!due && !runRequested) {
      return Admission.NOT_NOW;
    }
    boolean heldByPause = paused && !runRequested;
    if (heldByPause && !asking.timetable().isOneTime()) {
      return Admission.PAUSED;
    }
    if (heldByPause || isRunningFor(asking.owner)) {
      asking.waiting = true;
      waiters++;
      return Admission.NOT_NOW;
    }
    admitted.add(asking);
    Admission admission = runRequested ? Admission.ON_REQUEST : Admission.SCHEDULED;
    runRequested = false;
    return admission;
  }

  void release(Series holder) {
    if (!isNamed()) {
      return;
    }
    boolean cancelled;
    synchronized (this) {
      admitted.remove(holder);
      wakeWaiters();
      cancelled = cancelledWhileBusy && !isBusy();
      cancelledWhileBusy &= !cancelled;
    }
    if (cancelled && whenCancelled != null) {
      whenCancelled.accept(this);
    }
  }

  /** A caller that acts on the answer holds the monitor. */
  boolean isRunRequested() {
    return runRequested;
  }

  synchronized void started(Run run) {
    runs.add(run);
  }

  synchronized void finished(Run ended, JobStatus.LastRun run) {
    runs.remove(ended);
    lastRun = run;
    switch (run.outcome()) {
      case SUCCESS -> {
        successes++;
        lastSuccess = run.start().plus(run.duration());
      }
      case FAILURE -> failures++;
      case TIMEOUT -> timeouts++;
    }
  }

  synchronized void countSkipped(long count) {
    skipped += count;
  }

  synchronized void setPaused(boolean paused) {
    requireActive();
    this.paused = paused;
    wakeWaiters();
  }

  synchronized void requestRun() {
    requireActive();
    runRequested = true;
    wakeWaiters();
    series.iterator().next().rearm();
  }

  synchronized void reschedule(JobSchedule schedule) {
    requireActive();
    Set<Object> owners = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Series each : series) {
      if (!each.isSuperseded() && owners.add(each.owner)) {
        Timetable timetable = each.backend.timetables.fromNow(schedule, this);
        each.replace(timetable);
        lastSchedule = timetable.toString();
      } else {
        each.supersede();
      }
    }
    wakeWaiters();
  }

  synchronized JobStatus status() {
    List<Series> live = series.stream().filter(each -> !each.isSuperseded()).toList();
    String schedule =
        live.stream()
            .map(each -> each.timetable().toString())
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    Instant nextRun = null;
    long overdueNanos = 0;
    Run current = runs.isEmpty() ? null : runs.get(0);
    State state = state(current);
    for (Series each : live) {
      long untilNanos = each.timetable().nanosUntilDue(each.backend.nowNanos());
      if (untilNanos != Timetable.NEVER && !paused && (untilNanos > 0 || !isBusy())) {
        Instant due = each.backend.clock().instant().plusNanos(untilNanos);
        nextRun = nextRun == null || due.isBefore(nextRun) ? due : nextRun;
      }
      if (state == State.STUCK && current != null) {
        long periodNanos = Math.min(each.timetable().periodNanos(), current.allowedNanos);
        overdueNanos = Math.max(overdueNanos, current.elapsedNanos() - periodNanos);
      } else if (state == State.SCHEDULED && !each.backend.engine.isPaused()) {
        overdueNanos = Math.max(overdueNanos, -untilNanos);
      }
    }
    return new JobStatus(
        name,
        scheduler,
        schedule.isEmpty() ? lastSchedule : schedule,
        state,
        paused,
        current == null ? null : current.due(),
        nextRun,
        Duration.ofNanos(overdueNanos),
        lastRun,
        lastSuccess,
        new JobStatus.Counts(successes, failures, timeouts, skipped));
  }

  /** Names the job in a sentence. */
  @Override
  public String toString() {
    return isNamed() ? "job " + name : "an unnamed task";
  }

  private boolean isRunningFor(Object owner) {
    for (Series holder : admitted) {
      if (holder.owner == owner) {
        return true;
      }
    }
    return false;
  }

  private State state(@Nullable Run current) {
    if (isBusy()) {
      return current != null && current.isStuck() ? State.STUCK : State.RUNNING;
    }
    if (series.isEmpty()) {
      return settings.disabled() ? State.DISABLED : State.FINISHED;
    }
    return paused ? State.PAUSED : State.SCHEDULED;
  }

  private void requireActive() {
    if (series.isEmpty()) {
      throw new IllegalStateException(
          settings.disabled()
              ? "Job "
                  + name
                  + " is disabled; set punctual.jobs."
                  + name
                  + ".enabled=true and restart"
              : "Job " + name + " has finished; it has no run left");
    }
  }

  private void wakeWaiters() {
    if (waiters == 0) {
      return;
    }
    waiters = 0;
    for (Series each : series) {
      if (each.waiting) {
        each.waiting = false;
        each.rearm();
      }
    }
  }
}
