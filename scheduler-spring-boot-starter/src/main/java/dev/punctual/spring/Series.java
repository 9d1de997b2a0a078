package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.TaskFuture;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;
import org.springframework.util.StringUtils;

/**
 * One schedule of a job or of an unnamed repeating task, and its future. One run reads top to
 * bottom from {@link #fire}.
 *
 * <p>A series is one repeating task of the engine for its whole life. So it never overlaps itself,
 * keeps its place in a bounded queue, and is cancelled exactly once. Firing only means "look": it
 * is the {@link Timetable} and the {@link Job} that say whether anything runs.
 */
final class Series implements ScheduledFuture<Object> {
  final Job job;
  final Backend backend;

  /** Stands for the bean instance. A new schedule replaces all that one instance has. */
  final Object owner;

  private final Runnable body;
  private final @Nullable ErrorHandler errorHandler;
  private volatile Timetable timetable;
  private volatile @Nullable TaskFuture<?> task;
  private volatile boolean superseded;

  /**
   * Makes working out the next delay and acting on it one step. A job's series share its monitor.
   */
  private final Object monitor;

  private volatile @Nullable Throwable fatalFailure;

  /** Whether it is due but held back by its job. Guarded by the job's monitor. */
  boolean waiting;

  // Touched only by the firing thread; the engine orders one firing after another.
  private Runnable decoratedTurn;
  private Timetable turnTimetable;
  private boolean turnOnRequest;
  private boolean turnTaken;

  /** The latest reading of the clock, which is read again only after something that takes time. */
  private long nowNanos;

  Series(
      Job job,
      Backend backend,
      Object owner,
      Runnable body,
      @Nullable ErrorHandler errorHandler,
      Timetable timetable) {
    this.job = job;
    this.monitor = job.isNamed() ? job : this;
    this.backend = backend;
    this.owner = owner;
    this.body = body;
    this.errorHandler = errorHandler;
    this.timetable = timetable;
    this.turnTimetable = timetable;
    this.decoratedTurn = backend.decorate(this::takeTurn);
  }

  /** Marks the engine's task, which is decorated here, run by run, and not by the engine. */
  interface Firing extends Runnable {}

  Series start() {
    TaskFuture<?> started;
    synchronized (monitor) {
      Firing firing = this::fire;
      started =
          backend.engine.scheduleRepeating(
              firing, delayNanos(backend.nowNanos()), NANOSECONDS, this::nextDelayNanos);
      task = started;
      if (job.isNamed()) {
        job.add(this);
      }
    }
    if (timetable.followsWallClock()) {
      backend.wallClockWatch.add(this);
    }
    started.whenDone(
        () -> {
          backend.wallClockWatch.remove(this);
          job.remove(this, started.isCancelled() && !backend.closing.hasBegun());
        });
    return this;
  }

  private void fire() {
    if (stopForClose()) {
      return;
    }
    Timetable current = timetable;
    nowNanos = backend.nowNanos();
    Job.Admission admission = job.admit(this, !superseded && current.isDue(nowNanos));
    if (admission == Job.Admission.PAUSED) {
      skipped(SkipReason.MISSED, current.begin(nowNanos));
      skipped(SkipReason.PAUSED, 1);
      advance(current);
    } else if (admission != Job.Admission.NOT_NOW) {
      runDecorated(current, admission == Job.Admission.ON_REQUEST);
    }
  }

  private void runDecorated(Timetable current, boolean onRequest) {
    turnTimetable = current;
    turnOnRequest = onRequest;
    turnTaken = false;
    try {
      decoratedTurn.run();
    } catch (Throwable decoratorFailure) {
      handle(decoratorFailure);
    } finally {
      job.release(this);
    }
    if (!turnTaken && !onRequest) {
      nowNanos = backend.nowNanos();
      advance(current);
    }
  }

  /**
   * What the task decorator wraps. As in Spring, a trigger is asked and decorated anew inside it.
   */
  private void takeTurn() {
    Timetable current = turnTimetable;
    turnTaken = true;
    if (backend.hasDecorator()) {
      nowNanos = backend.nowNanos();
    }
    if (turnOnRequest) {
      runOncePerCluster(current, true);
      return;
    }
    try {
      runOncePerCluster(current, false);
    } finally {
      advance(current);
    }
    if (current instanceof TriggerTimetable && !current.isOver()) {
      decoratedTurn = backend.decorate(this::takeTurn);
    }
  }

  private void runOncePerCluster(Timetable current, boolean onRequest) {
    if (!onRequest) {
      skipped(SkipReason.MISSED, current.begin(nowNanos));
    }
    long dueNanos =
        onRequest
            ? Run.ON_REQUEST
            : Math.max(0, nowNanos + Math.min(0, current.nanosUntilDue(nowNanos)));
    ClusterLock lock = job.clusterLock;
    if (lock == null) {
      run(current, dueNanos, nowNanos);
      return;
    }
    ClusterLock.Turn turn = onRequest ? new ClusterLock.OnRequest() : current.turn(nowNanos);
    SkipReason refusal =
        lock.runOnce(
            job.name, job.settings, turn, () -> run(current, dueNanos, backend.nowNanos()));
    nowNanos = backend.nowNanos();
    if (refusal != null) {
      skipped(refusal, 1);
    }
  }

  private void run(Timetable current, long dueNanos, long startNanos) {
    Run run = backend.runs.begin(job, dueNanos, startNanos, current.allowedNanos());
    Throwable failure = null;
    try {
      body.run();
    } catch (Throwable thrown) {
      failure = thrown;
    }
    Outcome outcome = backend.runs.end(run, failure != null);
    nowNanos = run.endNanos;
    // What a run throws after its timeout is only the echo of the interrupt, which has been logged.
    if (outcome == Outcome.FAILURE && failure != null) {
      handle(failure);
      nowNanos = backend.nowNanos();
    }
  }

  private void handle(Throwable failure) {
    Throwable cause = Runs.unwrap(failure);
    if (errorHandler == null) {
      Backend.LOG.error(StringUtils.capitalize(job.toString()) + " failed", cause);
      return;
    }
    try {
      errorHandler.handleError(cause);
    } catch (Throwable rethrown) {
      Backend.LOG.error(
          "The schedule of " + job + " has ended, because its error handler rethrew a failure",
          rethrown);
      fatalFailure = Runs.unwrap(rethrown);
    }
  }

  private void advance(Timetable current) {
    skipped(SkipReason.MISSED, current.advance(nowNanos));
  }

  private void skipped(SkipReason reason, long runs) {
    if (runs > 0) {
      job.countSkipped(runs);
      backend.observers.skipped(job.name, reason, runs);
    }
  }

  private long nextDelayNanos(long endedNanoTime) {
    if (stopForClose()) {
      return -1;
    }
    synchronized (monitor) {
      if (fatalFailure == null && (!isOver() || job.isRunRequested())) {
        return delayNanos(backend.sinceOrigin(endedNanoTime));
      }
      job.remove(this, false); // Here and now, so that no request is accepted and then lost.
      return -1;
    }
  }

  private boolean stopForClose() {
    if (!backend.closing.stopsRepeats()) {
      return false;
    }
    synchronized (monitor) { // Waits for start() to publish the task.
      requireNonNull(task);
    }
    cancel(false);
    return true;
  }

  private long delayNanos(long fromNanos) {
    if (waiting) {
      return Timetable.NEVER;
    }
    return job.isRunRequested() || isOver() ? 0 : Math.max(0, timetable.nanosUntilDue(fromNanos));
  }

  private boolean isOver() {
    return superseded || timetable.isOver();
  }

  /**
   * Makes the engine fire this series when it should, after anything that bears on that changed.
   */
  void rearm() {
    synchronized (monitor) {
      task().reschedule(delayNanos(backend.nowNanos()), NANOSECONDS);
    }
  }

  Timetable timetable() {
    return timetable;
  }

  void replace(Timetable replacement) {
    timetable = replacement;
    rearm();
    if (replacement.followsWallClock()) {
      backend.wallClockWatch.add(this);
      if (isDone()) {
        backend.wallClockWatch.remove(this);
      }
    }
  }

  /** Ends this series because a sibling has taken over the job's schedule. */
  void supersede() {
    superseded = true;
    rearm();
  }

  boolean isSuperseded() {
    return superseded;
  }

  private TaskFuture<?> task() {
    return requireNonNull(task);
  }

  @Override
  public long getDelay(TimeUnit unit) {
    Timetable current = timetable;
    return current.isOver()
        ? 0
        : unit.convert(current.nanosUntilDue(backend.nowNanos()), NANOSECONDS);
  }

  @Override
  public int compareTo(Delayed other) {
    return other == this ? 0 : Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return task().cancel(mayInterruptIfRunning);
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
