package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.PastSlots;
import dev.punctual.spring.internal.model.agenda.Prerequisite;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One job in this process: its series, and the runs that they have open. What is due, and whether
 * it is paused, is in its store. The monitor guards the lists, and whether a run starts.
 */
public final class Job implements MeteredJobs.Member {
  final JobName name;
  final JobSettings settings;
  final List<Gate> gates;
  final long timeoutNanos;
  final JobTransactions transactions;
  private final boolean isWorker;

  // Replaced under the monitor when the name is given to a new job, and read without it.
  volatile JobStore store;
  volatile RunCounts counts = new RunCounts();

  // Where and how it is meant to run, for when it has no series to ask.
  volatile String scheduler = "";
  volatile Timetable lastSchedule = IntervalTimetable.NONE;

  private final Consumer<Job> whenCancelled;
  private volatile @Nullable Consumer<MeteredJobs.Member> whenChanged;

  /** The job that this one comes after, while the application has that. */
  private volatile @Nullable Job first;

  /** The jobs that come after this one. It is replaced by one thread at a time. */
  private volatile List<Job> followers = List.of();

  private final List<Series> series = new ArrayList<>(1);

  /** The open runs, the oldest first. */
  private final List<Run> runs = new ArrayList<>(0);

  /** The series that have something due, and wait for a run of their instance to end. */
  private List<Series> waiting = List.of();

  private boolean hasMethodLock;
  private boolean cancelledWhileRunning;

  /** Counts the series that were added and removed, to tell which came after which. */
  private long changes;

  /**
   * Creates a job with no series.
   *
   * @param isWorker whether this node runs clustered jobs
   * @param whenCancelled is called, with no lock held, when a cancel may have left it {@link
   *     #isIdle}
   */
  public Job(
      JobName name,
      JobSettings settings,
      List<Gate> gates,
      JobStore store,
      JobTransactions transactions,
      boolean isWorker,
      Consumer<Job> whenCancelled) {
    this.isWorker = isWorker;
    this.name = name;
    this.settings = settings;
    this.gates = gates;
    this.store = store;
    this.transactions = transactions;
    this.whenCancelled = whenCancelled;
    Duration timeout = settings.timeLimit();
    this.timeoutNanos = timeout == null ? Timebase.NEVER : NANOSECONDS.convert(timeout);
  }

  public String name() {
    return name.shown();
  }

  @Override
  public String sharedName() {
    return name.shared();
  }

  public JobSettings settings() {
    return settings;
  }

  public JobStore store() {
    return store;
  }

  public JobGuarantee guarantee() {
    return JobGuarantee.of(settings, transactions, store.lapse(), store.summary().lastSuccess());
  }

  /** Shows a job that is disabled here as the other nodes run it. */
  public void follow(JobStore shared) {
    store = shared;
    shared.whenChanged(this::wakeFollowers);
    wakeFollowers();
  }

  /**
   * Links this job to the one that it comes after, or unlinks it. One thread at a time calls this.
   */
  public void comeAfter(@Nullable Job other) {
    Job former = first;
    if (former != null) {
      former.followers = former.followers.stream().filter(each -> each != this).toList();
    }
    if (other != null) {
      other.followers = Stream.concat(other.followers.stream(), Stream.of(this)).toList();
    }
    first = other;
    stateChanged();
  }

  public @Nullable Job comesAfter() {
    return first;
  }

  Prerequisite prerequisite() {
    Job other = first;
    return other == null ? Prerequisite.UNKNOWN : other.store.asPrerequisite();
  }

  boolean hasFollowers() {
    return !followers.isEmpty();
  }

  /** Makes the jobs that come after this one look at it again. No lock of a job may be held. */
  public void wakeFollowers() {
    for (Job follower : followers) {
      follower.allSeries().forEach(Series::rearm);
    }
  }

  public boolean runsHere() {
    return !settings.disabled() && (isWorker || !settings.clustered());
  }

  /**
   * Tells whether the job gets no series. A node that is no worker still has one for a durable job,
   * which never starts a run.
   */
  public boolean isOff() {
    return settings.disabled() || (!runsHere() && !isStored());
  }

  /** Records where and how the job is meant to run. */
  public synchronized void describe(
      String schedulerName, Timetable timetable, SkipReason whenDeclined) {
    hasMethodLock = whenDeclined == SkipReason.LOCKED;
    scheduler = schedulerName;
    if (series.isEmpty() || !timetable.isOneTime()) {
      lastSchedule = timetable;
    }
  }

  /** Makes this a new job of the same name, which only still has to wait for the old one's run. */
  public synchronized void renew() {
    store = store.renewed();
    counts = new RunCounts();
  }

  @Override
  public boolean isStored() {
    return store.sharedStatus() != null;
  }

  /** Tells whether this is a member of a family that was added to run at one time. */
  @Override
  public boolean isOneOffMember() {
    return name.family() != null && lastSchedule instanceof OneOffTimetable;
  }

  @Override
  public @Nullable Instant lastSuccess() {
    return store.summary().lastSuccess();
  }

  @Override
  public void whenChanged(Consumer<MeteredJobs.Member> listener) {
    // A job that has its meters to itself is read anyway.
    whenChanged = name.family() == null ? null : listener;
  }

  void tellMeters() {
    Consumer<MeteredJobs.Member> listener = whenChanged;
    if (listener != null) {
      listener.accept(this);
    }
  }

  /** Tells whether the job's method has {@code @SchedulerLock}. */
  public synchronized boolean hasMethodLock() {
    return hasMethodLock;
  }

  public synchronized boolean hasSeries() {
    return !series.isEmpty();
  }

  public synchronized boolean isIdle() {
    return series.isEmpty() && runs.isEmpty();
  }

  // What the application asks of the job.

  /** Applies a pause, a request or the like. It refuses a job that is disabled or has finished. */
  public void command(Event event, ChangeNote note) {
    if (event instanceof Event.Reschedule change
        && change.schedule() != null
        && settings.isOnlyOncePerCluster()) {
      throw new IllegalStateException(
          "Job "
              + name()
              + " is once-per-cluster, and would run on both schedules if only this node changed. Change its schedule in the configuration, or set punctual.jobs."
              + sharedName()
              + ".durable=true");
    }
    if (event instanceof Event.Reschedule
        && name.family() != null
        && states().stream().anyMatch(state -> state.configured() instanceof OneOffTimetable)) {
      throw new IllegalStateException(
          "Job "
              + name()
              + " is a one-off member of its family. Put it again to give it another time");
    }
    // A run can be stopped although its series has ended.
    if (event == Event.STOP && !openRuns().isEmpty()) {
      stopRuns(note);
    } else if (!hasSeries() || !store.command(event, note)) {
      throw inactive();
    }
  }

  /**
   * The stop goes to the store, where the run in progress reads it. The store no longer has a run
   * that overlaps the next, or that has outlasted its series, as its running attempt. So those are
   * told from here.
   */
  private void stopRuns(ChangeNote note) {
    List<Run> working = openRuns().stream().filter(Run::isWorking).toList();
    store.command(Event.STOP, note);
    working.stream().filter(this::isUnknownToStore).forEach(Run::stopOnRequest);
  }

  private synchronized boolean isUnknownToStore(Run run) {
    return !run.holdsSeries || run.series.isRemoved();
  }

  /** Returns what finds the slots that can be run again. */
  public PastSlots pastSlots() {
    List<Series> all = allSeries();
    if (all.isEmpty()) {
      throw inactive();
    }
    all.forEach(each -> each.store.followClock());
    Instant now = all.get(0).store.now(all.get(0).context.time.nowNanos());
    List<JobState> states =
        all.stream()
            .map(
                each ->
                    requireNonNullElseGet(
                        each.store.state(),
                        () -> JobState.startingAt(each.store.schedule(), now, null)))
            .toList();
    return new PastSlots(states, store.ledger(), now);
  }

  /** Returns the clock of a job that can be changed. */
  public synchronized Clock clock() {
    if (series.isEmpty()) {
      throw inactive();
    }
    return series.get(0).context.time.clock();
  }

  private IllegalStateException inactive() {
    return new IllegalStateException(
        settings.disabled()
            ? "Job "
                + name()
                + " is disabled; set punctual.jobs."
                + sharedName()
                + ".enabled=true and restart"
            : isOff()
                ? "Job "
                    + name()
                    + " is once-per-cluster, so only the nodes that run it know of it, and punctual.worker is false here. Ask a worker, or make it durable"
                : "Job " + name() + " has finished; it has no run left");
  }

  @Override
  public JobStatus status() {
    return new StatusView(this).status();
  }

  @Override
  public synchronized boolean hasAskedForThread() {
    return series.stream().anyMatch(Series::hasAskedForThread);
  }

  @Override
  public void addSlotsTo(JobTotals totals) {
    new StatusView(this).addSlotsTo(totals);
  }

  /** Returns the state of each series that knows its own. */
  public List<JobState> states() {
    return allSeries().stream().map(each -> each.store.state()).filter(Objects::nonNull).toList();
  }

  public List<Job> followers() {
    return followers;
  }

  public List<Instant> nextRuns() {
    return new StatusView(this).nextRuns();
  }

  /** Returns the zone that the cron names which the job was added with, if any. */
  public @Nullable ZoneId namedZone() {
    return lastSchedule instanceof CronTimetable cron ? cron.namedZone() : null;
  }

  /** Returns the schedules in force. */
  public List<Timetable> schedules() {
    return allSeries().stream()
        .map(each -> each.store.schedule())
        .filter(each -> !each.equals(IntervalTimetable.NONE))
        .distinct()
        .toList();
  }

  /** Returns this node's open runs, the oldest first. */
  public synchronized List<Run> openRuns() {
    return List.copyOf(runs);
  }

  synchronized List<Series> allSeries() {
    return List.copyOf(series);
  }

  // What its series and runs tell it.

  synchronized void add(Series added) {
    added.addedAt = ++changes;
    series.add(added);
  }

  /** From now on the series opens no run. */
  synchronized void unlink(Series removed) {
    if (!removed.isRemoved()) {
      removed.removedAt = ++changes;
      series.remove(removed);
      JobState state = removed.store.state();
      removed.store.closeSeries();
      if (state != null && !state.requests().equals(Requests.NONE)) {
        series.forEach(Series::rearm); // One of them has been handed the request.
      }
    }
  }

  void remove(Series removed, boolean cancelled) {
    synchronized (this) {
      unlink(removed);
      cancelledWhileRunning |= cancelled && !runs.isEmpty();
    }
    if (cancelled) {
      whenCancelled.accept(this);
    }
  }

  /**
   * Makes each series set its time anew, and each run that has not started check that it still
   * should.
   */
  void stateChanged() {
    synchronized (this) {
      waiting = List.of();
      series.forEach(Series::rearm);
    }
    openRuns().forEach(Run::reconsider);
    tellMeters();
    wakeFollowers();
  }

  // The callers of the methods that are not synchronized hold the monitor.

  /** Returns the run that keeps a series from opening another. */
  @Nullable Run runHolding(Series asking) {
    for (int i = 0; i < runs.size(); i++) {
      if (runs.get(i).series == asking && runs.get(i).holdsSeries) {
        return runs.get(i);
      }
    }
    return null;
  }

  /** The run of a cancelled series holds up its successor too, as when a bean is made again. */
  boolean isBusyFor(Series asking) {
    for (int i = 0; i < runs.size(); i++) {
      Run run = runs.get(i);
      if (run.holdsSeries
          && (run.series.instance == asking.instance || run.series.removedAt < asking.addedAt)) {
        return true;
      }
    }
    return false;
  }

  boolean isWaiting(Series asking) {
    return !waiting.isEmpty() && waiting.contains(asking);
  }

  /** Opens a run, unless its instance is busy. Its series then waits, and this returns false. */
  boolean open(Run run) {
    if (isBusyFor(run.series)) {
      if (!isWaiting(run.series)) {
        waiting = Stream.concat(waiting.stream(), Stream.of(run.series)).toList();
      }
      return false;
    }
    runs.add(run);
    tellMeters();
    return true;
  }

  /** Lets a run's series, and the others of its instance, go on. */
  synchronized void releaseSeries(Run run) {
    if (!run.holdsSeries) {
      return;
    }
    run.holdsSeries = false;
    run.series.rearm();
    if (!waiting.isEmpty()) {
      List<Series> woken = waiting;
      waiting = List.of();
      woken.forEach(Series::rearm);
    }
  }

  void close(Run run) {
    boolean cancelled;
    synchronized (this) {
      releaseSeries(run);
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
    return "job " + name();
  }
}
