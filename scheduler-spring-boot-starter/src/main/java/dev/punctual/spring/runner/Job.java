package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.JobStatus.State;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.settings.JobNames;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.timetable.Cursor;
import dev.punctual.spring.timetable.Timebase;
import dev.punctual.spring.timetable.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The state of a job, which decides which of its series may open a run. An unnamed repeating task
 * is a job that nobody can reach, and so is never paused or asked for a run.
 *
 * <p>All state is guarded by this object's monitor.
 */
public final class Job {
  private static final int NEXT_RUNS = 5;

  final JobSettings settings;
  final List<Gate> gates;
  final long timeoutNanos;

  private final String name;
  private final Consumer<Job> whenCancelled;
  private final List<Series> series = new ArrayList<>(1);

  /** This job's part of the open runs, the oldest first. */
  private final List<Run> runs = new ArrayList<>(1);

  /** Null for an unnamed task. Replaced under the monitor, and read without it. */
  private volatile @Nullable History history;

  private String scheduler = "";
  private String lastSchedule = "none";
  private boolean paused;
  private @Nullable Instant requestedAt;
  private boolean cancelledWhileRunning;
  private boolean hasWaiters;

  /** Counts the series that were added and removed, to tell which came after which. */
  private long changes;

  /**
   * Creates a job with no series.
   *
   * @param whenCancelled is called, with no lock held, when a cancel may have left it {@link
   *     #isIdle}
   */
  public Job(String name, JobSettings settings, List<Gate> gates, Consumer<Job> whenCancelled) {
    this(name, settings, gates, whenCancelled, new History());
  }

  private Job(
      String name,
      JobSettings settings,
      List<Gate> gates,
      Consumer<Job> whenCancelled,
      @Nullable History history) {
    this.name = name;
    this.settings = settings;
    this.gates = gates;
    this.whenCancelled = whenCancelled;
    this.history = history;
    Duration timeout = settings.timeLimit();
    this.timeoutNanos = timeout == null ? Timebase.NEVER : NANOSECONDS.convert(timeout);
  }

  static Job unnamed() {
    return new Job(JobNames.UNNAMED, JobSettings.NONE, List.of(), job -> {}, null);
  }

  public String name() {
    return name;
  }

  public JobSettings settings() {
    return settings;
  }

  @Nullable History history() {
    return history;
  }

  /** Records where and how the job is meant to run, for when it has no series to ask. */
  public synchronized void describe(String schedulerName, Timetable timetable) {
    scheduler = schedulerName;
    if (series.isEmpty() || !timetable.isOneTime()) {
      lastSchedule = timetable.toString();
    }
  }

  /** Makes this a new job of the same name, which only still has to wait for the old one's run. */
  public synchronized void renew() {
    paused = false;
    requestedAt = null;
    history = new History();
  }

  public synchronized boolean hasSeries() {
    return !series.isEmpty();
  }

  public synchronized boolean isIdle() {
    return series.isEmpty() && runs.isEmpty();
  }

  // What the application asks of the job.

  public void setPaused(boolean paused) {
    List<Run> open;
    synchronized (this) {
      requireActive();
      this.paused = paused;
      wakeWaiters();
      open = List.copyOf(runs);
    }
    open.forEach(run -> run.runner.reconsider(run));
  }

  public synchronized void requestRun() {
    requireActive();
    Series first = series.get(0);
    if (requestedAt == null) {
      requestedAt = first.runner.time.clock().instant().truncatedTo(ChronoUnit.MILLIS);
    }
    wakeWaiters();
    first.rearm();
  }

  /** Gives each instance one new timetable in place of all that repeat. */
  public synchronized void reschedule(Function<Timebase, Timetable> timetables) {
    requireActive();
    Map<Instance, List<Series>> byInstance =
        live().stream().collect(Collectors.groupingBy(each -> each.instance));
    for (List<Series> all : byInstance.values()) {
      List<Series> repeating =
          all.stream().filter(each -> !each.cursor().timetable().isOneTime()).toList();
      List<Series> replaced = repeating.isEmpty() ? all : repeating;
      Timetable timetable = timetables.apply(replaced.get(0).runner.time);
      replaced.get(0).replace(timetable);
      replaced.stream().skip(1).forEach(Series::supersede);
      lastSchedule = timetable.toString();
    }
    wakeWaiters();
  }

  public JobStatus status() {
    return requireNonNull(history).statusOf(present());
  }

  public List<Instant> nextRuns() {
    List<Series> due;
    synchronized (this) {
      due = paused ? List.of() : live();
    }
    return due.stream()
        .flatMap(each -> each.cursor().upcoming(each.holder != null).limit(NEXT_RUNS))
        .sorted()
        .limit(NEXT_RUNS)
        .toList();
  }

  /** Returns the latest runs, the newest first. */
  public List<PastRun> latestRuns() {
    return requireNonNull(history).runs();
  }

  // What its series and runs tell it.

  synchronized void add(Series added) {
    added.addedAt = ++changes;
    series.add(added);
  }

  void remove(Series removed, boolean cancelled) {
    synchronized (this) {
      removed.removed = true;
      if (series.remove(removed)) {
        removed.removedAt = ++changes;
      }
      cancelledWhileRunning |= cancelled && !runs.isEmpty();
      if (requestedAt != null && !series.isEmpty()) {
        series.get(0).rearm();
      }
    }
    if (cancelled) {
      whenCancelled.accept(this);
    }
  }

  /** A caller that acts on the answer holds the monitor. */
  boolean isRunRequested() {
    return requestedAt != null;
  }

  /**
   * Gives a series a run to hold it: for a request, or else for its slot if that is due and the
   * instance is free. Returns why the slot is to be skipped, if it is.
   */
  synchronized @Nullable SkipReason admit(
      Series asking, Cursor cursor, boolean due, long nowNanos) {
    Instant request = requestedAt;
    if (asking.removed || (!due && request == null)) {
      return null;
    }
    boolean heldByPause = paused && request == null;
    if (heldByPause && !cursor.timetable().isOneTime()) {
      return SkipReason.PAUSED;
    }
    if (heldByPause || isBusyFor(asking)) {
      asking.waiting = true;
      hasWaiters = true;
      return null;
    }
    JobRun identity =
        history == null
            ? null
            : new JobRun(
                name, request == null ? cursor.slotInstant() : request, 1, request != null);
    long dueNanos = request == null ? Math.max(0, nowNanos - cursor.lateNanos()) : Run.ON_REQUEST;
    Run run = new Run(asking.runner, this, asking, cursor, identity, nowNanos, dueNanos);
    requestedAt = null;
    runs.add(run);
    asking.holder = run;
    return null;
  }

  /** Tells whether a run that has not started still should. The caller holds the monitor. */
  boolean wants(Run run) {
    return !requireNonNull(run.series).removed && (run.isOnRequest() || !paused);
  }

  /** Takes a request back from a run that did not start. The caller holds the monitor. */
  void putBack(Run run) {
    run.usedSlot = false;
    if (run.isOnRequest() && requestedAt == null && !requireNonNull(run.series).removed) {
      requestedAt = requireNonNull(run.identity).slot();
    }
  }

  /** Lets a run's series and the rest of its instance go on. */
  synchronized void letGo(Run run, long endNanos) {
    if (!run.holdsSeries) {
      return;
    }
    Series held = requireNonNull(run.series);
    if (run.hasStarted()
        && (run.isOnRequest() || series.size() > 1 || run.cursor != held.cursor())) {
      held.instance.lastBusy =
          new Instance.Busy(run.isOnRequest() ? null : run.cursor, run.startNanos, endNanos);
    }
    run.endNanos = endNanos;
    run.holdsSeries = false;
    held.rearm();
    wakeWaiters();
  }

  void close(Run run, long endNanos) {
    boolean cancelled;
    synchronized (this) {
      letGo(run, endNanos);
      runs.remove(run);
      cancelled = cancelledWhileRunning && runs.isEmpty();
      cancelledWhileRunning &= !cancelled;
    }
    if (cancelled) {
      whenCancelled.accept(this);
    }
  }

  /** Names the job in a sentence. */
  @Override
  public String toString() {
    return history == null ? "an unnamed task" : "job " + name;
  }

  /** The run of a cancelled series holds up its successor, as when a bean is made again. */
  boolean isBusyFor(Series asking) {
    for (int i = 0; i < runs.size(); i++) {
      Run run = runs.get(i);
      Series held = requireNonNull(run.series);
      if (run.holdsSeries
          && (held.instance == asking.instance || held.removedAt < asking.addedAt)) {
        return true;
      }
    }
    return false;
  }

  private void wakeWaiters() {
    if (hasWaiters) {
      hasWaiters = false;
      for (Series each : series) {
        if (each.waiting) {
          each.waiting = false;
          each.rearm();
        }
      }
    }
  }

  private List<Series> live() {
    return series.stream().filter(each -> !each.isSuperseded()).toList();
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

  private synchronized Present present() {
    State ended = settings.disabled() ? State.DISABLED : State.FINISHED;
    State waiting = paused ? State.PAUSED : State.SCHEDULED;
    return Present.of(
        this, scheduler, lastSchedule, series.isEmpty() ? ended : waiting, paused, live(), runs);
  }
}
