package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.TaskFuture;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.timetable.Cursor;
import dev.punctual.spring.timetable.IntervalTimetable;
import dev.punctual.spring.timetable.Timebase;
import dev.punctual.spring.timetable.Timetable;
import java.time.Duration;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * One schedule of one instance of a job, and its future.
 *
 * <p>A series is one repeating task of the engine for its whole life. So it keeps its place in a
 * bounded queue, is cancelled exactly once, and only one thread at a time looks at its cursor.
 */
public final class Series implements RunnableScheduledFuture<Object> {
  /** Marks the engine's task, whose runs are decorated here and not by the engine. */
  interface Firing extends Runnable {}

  final Runner runner;
  final Job job;
  final Instance instance;
  final Runnable body;
  final @Nullable ErrorHandler errorHandler;
  final Decoration decoration;

  /** The history that the job had when this series began, which a successor does not share. */
  final @Nullable History history;

  /** The run whose slot the cursor has not yet left. Written by the thread that looks. */
  volatile @Nullable Run holder;

  // Guarded by the job's monitor.
  boolean waiting;
  boolean removed;
  long addedAt;
  long removedAt = Long.MAX_VALUE;
  private boolean rearmed;

  private volatile Cursor cursor;
  private volatile @Nullable TaskFuture<?> task;
  private volatile boolean superseded;
  private volatile @Nullable Throwable fatalFailure;

  /** The thread that is looking. Only ever compared with the reader, so it needs no guard. */
  private @Nullable Thread looker;

  Series(
      Runner runner,
      Job job,
      Instance instance,
      Runnable body,
      @Nullable ErrorHandler errorHandler,
      Cursor cursor) {
    this.runner = runner;
    this.job = job;
    this.instance = instance;
    this.body = body;
    this.errorHandler = errorHandler;
    this.cursor = cursor;
    this.history = job.history();
    this.decoration = new Decoration(this);
  }

  Series start() {
    TaskFuture<?> started;
    synchronized (job) {
      Firing firing = this::fire;
      started =
          runner.engine.scheduleRepeating(
              firing, delayNanos(runner.time.nowNanos()), NANOSECONDS, this::nextDelayNanos);
      task = started;
      job.add(this);
    }
    runner.series.add(this);
    runner.clockSteps.followFor(cursor.timetable());
    started.whenDone(this::ended);
    return this;
  }

  private void fire() {
    looker = Thread.currentThread();
    try {
      runner.look(this);
    } finally {
      looker = null;
    }
  }

  boolean isLooking() {
    return looker == Thread.currentThread();
  }

  /** Opens a run if one is due or asked for, and the job allows it. */
  @Nullable Run admit() {
    Cursor current = cursor;
    long nowNanos = runner.time.nowNanos();
    boolean due = !superseded && current.look(nowNanos);
    if (due) {
      Instance.Busy busy = instance.lastBusy;
      long missed =
          busy == null || busy.scheduledBy() == current
              ? current.missOverdue(0, 0, nowNanos)
              : current.missOverdue(busy.fromNanos(), busy.untilNanos(), nowNanos);
      runner.skipped(this, SkipReason.MISSED, missed);
      due = current.isDue();
    }
    SkipReason skip = job.admit(this, current, due, nowNanos);
    if (skip != null) {
      runner.skipped(this, skip, 1);
      runner.skipped(this, SkipReason.MISSED, current.advance(nowNanos, nowNanos));
    }
    return holder;
  }

  /** Describes the holder to a gate. It must be called while the run is admitted. */
  Gate.Applicant applicant(Run run) {
    Cursor heldCursor = requireNonNull(run.cursor);
    return new Gate.Applicant(
        requireNonNull(run.identity),
        heldCursor.timetable(),
        Duration.ofNanos(run.isOnRequest() ? 0 : heldCursor.sinceSlotNanos()),
        runner.time);
  }

  /** Leaves the slot of a run that has let go. Returns whether a trigger gave a next one. */
  boolean moveOn() {
    Run run = holder;
    if (run == null || run.holdsSeries) {
      return false;
    }
    Cursor heldCursor = requireNonNull(run.cursor);
    boolean advances = run.usedSlot && !run.isOnRequest();
    if (advances) {
      boolean needsNow = heldCursor.timetable().followsWallClock();
      long nowNanos = needsNow ? runner.time.nowNanos() : run.endNanos;
      runner.skipped(this, SkipReason.MISSED, heldCursor.advance(run.endNanos, nowNanos));
    }
    holder = null;
    return advances
        && !heldCursor.isOver()
        && !(heldCursor.timetable() instanceof IntervalTimetable);
  }

  private long nextDelayNanos(long endedNanoTime) {
    if (holder == null && runner.hasStoppedRepeats()) {
      cancelTask(false);
      return -1;
    }
    synchronized (job) {
      boolean over =
          fatalFailure != null || superseded || (cursor.isOver() && !job.isRunRequested());
      if (holder == null && over) {
        job.remove(this, false); // Here and now, so that no request is accepted and then lost.
        return -1;
      }
      if (rearmed) {
        // The engine prefers a time that was set during this firing, which may be out of date.
        rearm();
        rearmed = false;
      }
      return delayNanos(runner.time.sinceOrigin(endedNanoTime));
    }
  }

  /** The caller holds the job's monitor. */
  private long delayNanos(long fromNanos) {
    Run run = holder;
    if (run != null) {
      return run.stage == Run.Stage.CLEARED || !run.holdsSeries ? 0 : Timebase.NEVER;
    }
    if (waiting && !superseded) {
      return Timebase.NEVER;
    }
    return job.isRunRequested() || isOver() ? 0 : Math.max(0, cursor.nanosUntilDue(fromNanos));
  }

  private boolean isOver() {
    return superseded || cursor.isOver();
  }

  /** Makes the engine fire this series when it should, after anything that bears on that. */
  void rearm() {
    if (!isLooking()) {
      synchronized (job) {
        rearmed = true;
        task().reschedule(delayNanos(runner.time.nowNanos()), NANOSECONDS);
      }
    }
  }

  private void ended() {
    runner.series.remove(this);
    job.remove(this, isCancelled() && !runner.isClosing());
    Run run = holder;
    if (run != null) {
      runner.reconsider(run);
    }
  }

  Cursor cursor() {
    return cursor;
  }

  void replace(Timetable timetable) {
    cursor = new Cursor(timetable, runner.time, job.settings, job.toString());
    runner.clockSteps.followFor(timetable);
    rearm();
  }

  /** Ends this series because a sibling has taken over the job's schedule. */
  void supersede() {
    superseded = true;
    rearm();
  }

  boolean isSuperseded() {
    return superseded;
  }

  /** Ends this series after the run in progress, and makes its future fail. */
  void fail(Throwable failure) {
    fatalFailure = failure;
  }

  /** Cancels this series unless a run holds it, after which it will cancel itself. */
  void cancelUnlessHeld() {
    boolean free;
    synchronized (job) {
      free = holder == null;
      removed |= free;
    }
    if (free) {
      cancelTask(false);
    }
  }

  /** Returns the entry that stands for this series in the engine's queue. */
  TaskFuture<?> task() {
    TaskFuture<?> started = task;
    if (started != null) {
      return started;
    }
    synchronized (job) { // A first firing can come before start() has published the task.
      return requireNonNull(task);
    }
  }

  private boolean cancelTask(boolean interrupt) {
    return task().cancel(interrupt);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    // First, so that no run starts once this has returned, and a finished job is dropped too.
    job.remove(this, !runner.isClosing());
    return cancelTask(mayInterruptIfRunning);
  }

  /** Looks now, on the calling thread. Nothing runs unless it is due. */
  @Override
  public void run() {
    task().run();
  }

  @Override
  public boolean isPeriodic() {
    return !cursor.timetable().isOneTime();
  }

  @Override
  public long getDelay(TimeUnit unit) {
    Cursor current = cursor;
    return current.isOver()
        ? 0
        : unit.convert(current.nanosUntilDue(runner.time.nowNanos()), NANOSECONDS);
  }

  @Override
  public int compareTo(Delayed other) {
    return other == this ? 0 : Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
  }

  @Override
  public boolean isCancelled() {
    return task().isCancelled();
  }

  @Override
  public boolean isDone() {
    return task().isDone();
  }

  @Override
  public @Nullable Object get() throws InterruptedException, ExecutionException {
    return unlessFatal(task().get());
  }

  @Override
  public @Nullable Object get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    return unlessFatal(task().get(timeout, unit));
  }

  private @Nullable Object unlessFatal(@Nullable Object result) throws ExecutionException {
    if (fatalFailure != null) {
      throw new ExecutionException(fatalFailure);
    }
    return result;
  }
}
