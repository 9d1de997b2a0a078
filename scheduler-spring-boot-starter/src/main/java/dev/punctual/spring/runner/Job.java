package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.settings.JobNames;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.timetable.Timebase;
import dev.punctual.spring.timetable.Timetable;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The state of a job, which decides which of its series may open a run. An unnamed repeating task
 * is a job that nobody can reach, and so is never paused or asked for a run.
 *
 * <p>All state is guarded by this object's monitor.
 */
public final class Job {
  private static final int NEXT_RUNS = 5;
  private static final JobName UNNAMED = new JobName(JobNames.UNNAMED, JobNames.UNNAMED, null);

  final JobSettings settings;
  final List<Gate> gates;
  final long timeoutNanos;
  final long startLimitNanos;

  /** Null unless the job is durable. It then stands in for the pause and the request below. */
  final @Nullable Ledger ledger;

  final JobName name;
  private final Consumer<Job> whenCancelled;
  private final List<Series> series = new ArrayList<>(1);

  /** This job's part of the open runs, the oldest first. */
  private final List<Run> runs = new ArrayList<>(1);

  /** Null for an unnamed task. Replaced under the monitor, and read without it. */
  private volatile @Nullable History history;

  // Also changed by LocalControls.
  String lastSchedule = "none";
  boolean paused;
  boolean rescheduled;
  @Nullable Instant requestedAt;

  private String scheduler = "";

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
  public Job(JobName name, JobSettings settings, List<Gate> gates, Consumer<Job> whenCancelled) {
    this(name, settings, gates, whenCancelled, new History());
  }

  private Job(
      JobName name,
      JobSettings settings,
      List<Gate> gates,
      Consumer<Job> whenCancelled,
      @Nullable History history) {
    this.name = name;
    this.settings = settings;
    this.gates = gates;
    this.whenCancelled = whenCancelled;
    this.history = history;
    this.ledger =
        !gates.isEmpty() && gates.get(gates.size() - 1) instanceof Ledger last ? last : null;
    this.timeoutNanos = nanosOf(settings.timeLimit());
    this.startLimitNanos = nanosOf(settings.startLimit());
  }

  private static long nanosOf(@Nullable Duration limit) {
    return limit == null ? Timebase.NEVER : NANOSECONDS.convert(limit);
  }

  static Job unnamed() {
    return new Job(UNNAMED, JobSettings.NONE, List.of(), job -> {}, null);
  }

  public String name() {
    return name.shown();
  }

  /** Returns the name under which it is set up and measured: its family's, or its own. */
  public String sharedName() {
    return name.shared();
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
    rescheduled = false;
    requestedAt = null;
    history = new History();
  }

  public synchronized boolean hasSeries() {
    return !series.isEmpty();
  }

  public synchronized boolean isIdle() {
    return series.isEmpty() && runs.isEmpty();
  }

  /** Lets go of the store, once the job is no longer listed. */
  public void retire() {
    if (ledger != null) {
      ledger.detach();
    }
  }

  // What the application asks of the job.

  /** Refuses a job that is disabled or has finished. */
  public Controls controls() {
    requireActive();
    return ledger != null ? ledger.controls() : new LocalControls(this);
  }

  /** Returns the clocks of a job that can be changed. */
  public synchronized Timebase time() {
    requireActive();
    return series.get(0).runner.time;
  }

  public JobStatus status() {
    JobStatus local = requireNonNull(history).statusOf(present());
    return ledger == null ? local : ledger.overlay(local, this::overdueNanosAfter);
  }

  /**
   * Returns how overdue a run of this length on another node makes the job; 0 unless it is stuck.
   */
  private synchronized long overdueNanosAfter(long elapsedNanos) {
    if (series.isEmpty()) {
      return 0;
    }
    Series any = series.get(0);
    long allowedNanos =
        Watchdog.allowedNanos(this, any.periodNanos(), any.timetable().isFixedDelay());
    return Present.overdueNanosAfter(elapsedNanos, any.periodNanos(), allowedNanos);
  }

  public List<Instant> nextRuns() {
    if (ledger != null) {
      return ledger.upcoming().limit(NEXT_RUNS).toList();
    }
    List<LocalSeries> due;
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
    return ledger != null ? ledger.history() : requireNonNull(history).runs();
  }

  /**
   * Returns what becomes of the slots that the job falls behind by, or null if it has no rhythm.
   */
  public synchronized @Nullable MissedRuns missedRuns() {
    return series.stream()
        .map(each -> each.timetable().policyUnder(settings))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Returns this node's open runs, the oldest first. */
  public synchronized List<Run> openRuns() {
    return List.copyOf(runs);
  }

  // What its series and runs tell it.

  synchronized void add(Series added) {
    added.addedAt = ++changes;
    series.add(added);
  }

  void remove(Series removed, boolean cancelled) {
    synchronized (this) {
      unlink(removed);
      cancelledWhileRunning |= cancelled && !runs.isEmpty();
      if (requestedAt != null && !series.isEmpty()) {
        series.get(0).rearm();
      }
    }
    if (cancelled) {
      whenCancelled.accept(this);
    }
  }

  /** From now on the series opens no run. The caller holds the monitor. */
  void unlink(Series removed) {
    if (series.remove(removed)) {
      removed.removedAt = ++changes;
    }
  }

  /** Makes each series look, and each run that has not started check that it still should. */
  void lookAgain() {
    synchronized (this) {
      series.forEach(Series::rearm);
    }
    openRuns().forEach(run -> run.runner.reconsider(run));
  }

  // The callers of the next six hold the monitor.

  boolean isRunRequested() {
    return requestedAt != null;
  }

  @Nullable Instant takeRequest() {
    Instant request = requestedAt;
    requestedAt = null;
    return request;
  }

  /** Makes a series wait, if it must or if its instance is busy. Returns whether it does. */
  boolean makeWait(Series asking, boolean must) {
    if (!must && !isBusyFor(asking)) {
      return false;
    }
    asking.waiting = true;
    hasWaiters = true;
    return true;
  }

  /** Lets a run hold its series. */
  Run open(Run run) {
    runs.add(run);
    requireNonNull(run.series).holder = run;
    run.runner.opened(run);
    return run;
  }

  /** Tells whether a run that has not started still should. */
  boolean wants(Run run) {
    return !requireNonNull(run.series).isRemoved()
        && (ledger != null
            ? ledger.isNext(requireNonNull(run.identity))
            : run.isOnRequest() || !paused);
  }

  /** Takes a request back from a run that did not start. */
  void putBack(Run run) {
    run.usedSlot = false;
    if (run.isOnRequest()
        && ledger == null
        && requestedAt == null
        && !requireNonNull(run.series).isRemoved()) {
      requestedAt = requireNonNull(run.identity).slot();
    }
  }

  /** Lets a run's series and the rest of its instance go on. */
  synchronized void letGo(Run run, long endNanos) {
    if (!run.holdsSeries) {
      return;
    }
    Series held = requireNonNull(run.series);
    if (history != null
        && run.hasStarted()
        && held instanceof LocalSeries local
        && (!run.isForSlot() || series.size() > 1 || run.cursor != local.cursor())) {
      held.instance.lastBusy =
          new Instance.Busy(run.isForSlot() ? run.cursor : null, run.startNanos, endNanos);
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
    return history == null ? "an unnamed task" : "job " + name();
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

  void wakeWaiters() {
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

  Stream<LocalSeries> locals() {
    return series.stream().filter(LocalSeries.class::isInstance).map(LocalSeries.class::cast);
  }

  List<LocalSeries> live() {
    return locals().filter(each -> !each.isDormant()).toList();
  }

  synchronized void requireActive() {
    if (series.isEmpty()) {
      throw new IllegalStateException(
          settings.disabled()
              ? "Job "
                  + name()
                  + " is disabled; set punctual.jobs."
                  + sharedName()
                  + ".enabled=true and restart"
              : "Job " + name() + " has finished; it has no run left");
    }
  }

  private synchronized Present present() {
    return Present.of(this, scheduler, runs);
  }
}
