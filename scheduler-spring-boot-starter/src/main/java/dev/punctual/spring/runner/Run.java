package dev.punctual.spring.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.settings.Durations;
import dev.punctual.spring.timetable.Cursor;
import dev.punctual.spring.timetable.Timebase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One open run: what it is for, which threads are in it, and how its work has gone so far. The
 * {@link Runner} moves it through its stages.
 *
 * <p>Its work is made of parts. The first is the call of the task, and a task that goes on
 * elsewhere {@linkplain #detach adds another}. The work ends with the last part. This object's
 * monitor guards them, and makes sure that an interrupt reaches this run and no later one.
 */
public final class Run {
  /** The due time of a run that was asked for, and so cannot be late. */
  static final long ON_REQUEST = Long.MIN_VALUE;

  private static final ThreadLocal<@Nullable Run> CURRENT = new ThreadLocal<>();
  private static final int MOST_FRAMES = 40;

  enum Stage {
    AT_GATE,
    CLEARED,
    WORKING,
    LEAVING
  }

  /** The call of a job's own code, which reports what only it can see. */
  public interface Call {
    /** Makes the call's trace the calling thread's. */
    JobRun.Scope enterTrace();

    /** Tells whether an aspect returned without calling the job's method. */
    boolean wasDeclined();

    /** The work has ended, and its failure has been logged. */
    void ended(@Nullable Throwable failure);
  }

  /** A part of the work that goes on after the call has returned. */
  public interface Part {
    /** Ends this part. Only the first call counts. */
    void end(@Nullable Throwable failure);

    /** Does some work, and ends this part as that does. */
    default <E extends Throwable> @Nullable Object endWith(Work<E> work) throws E {
      Throwable failure = null;
      try {
        return work.call();
      } catch (Throwable thrown) {
        failure = thrown;
        throw thrown;
      } finally {
        end(failure);
      }
    }
  }

  /** What a part does. */
  public interface Work<E extends Throwable> {
    @Nullable Object call() throws E;
  }

  final Runner runner;
  final Job job;

  /** Null for a task that runs once. */
  final @Nullable Series series;

  /** The cursor of the series when the run was admitted, if it has one. */
  final @Nullable Cursor cursor;

  /** Null for an unnamed task. */
  final @Nullable JobRun identity;

  final long openedNanos;
  final long dueNanos;

  /** When it is too late to start. Set before the run is opened. */
  long lastChanceNanos = Timebase.NEVER;

  /** Null until the run has gates to ask. */
  volatile @Nullable Passage passage;

  /**
   * Leaves CLEARED under the job's monitor. Each other step is taken by whoever moves the run on.
   */
  volatile Stage stage = Stage.AT_GATE;

  /** Written under the job's monitor. */
  volatile boolean holdsSeries = true;

  // Written before the run lets go of its series, and read after.
  boolean usedSlot = true;
  boolean failed;
  long endNanos;

  // Written by whoever moves the run on, and read by any thread.
  volatile long startNanos = Timebase.NEVER;

  // Set before the call, or by it, and read when the work has ended.
  @Nullable Instant start;
  @Nullable Future<?> timeout;
  volatile @Nullable Call call;
  @Nullable String traceId;

  // Touched only by the thread that makes the call.
  boolean mayOverlap;
  boolean callEnded;

  // Guarded by the monitor of their chain of OpenRuns.
  OpenRuns.@Nullable Chain chain;
  @Nullable Run older;
  @Nullable Run newer;

  // Guarded by this object's monitor. Once the work has ended they no longer change.
  private int parts = 1;
  private @Nullable Thread caller;
  private List<Thread> guests = List.of();
  private @Nullable List<Runnable> cancellers;
  private @Nullable Throwable failure;
  private boolean failedInCall;
  private volatile @Nullable Exception stopCause;

  Run(
      Series series,
      @Nullable Cursor cursor,
      @Nullable JobRun identity,
      long openedNanos,
      long dueNanos) {
    this(series.runner, series.job, series, cursor, identity, openedNanos, dueNanos);
  }

  Run(
      Runner runner,
      Job job,
      @Nullable Series series,
      @Nullable Cursor cursor,
      @Nullable JobRun identity,
      long openedNanos,
      long dueNanos) {
    this.runner = runner;
    this.job = job;
    this.series = series;
    this.cursor = cursor;
    this.identity = identity;
    this.openedNanos = openedNanos;
    this.dueNanos = dueNanos;
  }

  /** Returns the run that the calling thread works for. */
  public static @Nullable Run current() {
    return CURRENT.get();
  }

  public @Nullable JobRun identity() {
    return identity;
  }

  /** Records the call, from within its trace. */
  public void called(Call call) {
    this.call = call;
    this.traceId = LogContext.traceId();
  }

  public @Nullable Call call() {
    return call;
  }

  /** Tells whether the schedule counts from the end of this run. */
  public boolean hasFixedDelay() {
    return series != null && series.timetable().isFixedDelay();
  }

  /**
   * Lets the series go on as soon as the call returns, although the work has not ended. A job whose
   * next step depends on how this run ends, or on its gates, does not go on.
   */
  public void allowOverlap() {
    mayOverlap = !isGated() && job.settings.retryCount() == 0;
  }

  /**
   * Keeps this run open until the returned part is ended. Once the work has ended it does nothing.
   *
   * @param canceller asks that part to end, at the timeout or the end of the grace period
   */
  public Part detach(Runnable canceller) {
    boolean stopped;
    synchronized (this) {
      if (parts == 0) {
        return ignored -> {};
      }
      parts++;
      if (cancellers == null) {
        cancellers = new ArrayList<>(1);
      }
      cancellers.add(canceller);
      stopped = stopCause != null;
    }
    if (stopped) {
      runner.housekeeper.runAside(canceller);
    }
    AtomicBoolean ended = new AtomicBoolean();
    return thrown -> {
      if (ended.compareAndSet(false, true)) {
        synchronized (this) {
          requireNonNull(cancellers).remove(canceller);
        }
        endPart(thrown, false);
      }
    };
  }

  /** Gives the calling thread this run's {@link JobRun}, log context and trace. */
  public JobRun.Scope enter() {
    // First, since an observation handler may throw, and then nothing else must be left behind.
    JobRun.Scope traced = call == null ? null : call.enterTrace();
    Run outer = CURRENT.get();
    CURRENT.set(this);
    if (identity == null) {
      return () -> CURRENT.set(outer);
    }
    JobRun.Scope named = identity.makeCurrent();
    String outerJob = LogContext.swapJob(identity.job());
    Passage passed = passage;
    JobRun.Scope granted = passed == null ? null : passed.enter();
    return () -> {
      try (named;
          traced;
          granted) {
        CURRENT.set(outer);
        LogContext.swapJob(outerJob);
      }
    };
  }

  /** As {@link #enter}, for a thread that does a detached part and may be interrupted for it. */
  public JobRun.Scope enterAsGuest() {
    JobRun.Scope scope = enter();
    synchronized (this) {
      guests = new ArrayList<>(guests);
      guests.add(arrive());
    }
    return () -> {
      try (scope) {
        synchronized (this) {
          depart();
          guests.remove(Thread.currentThread());
        }
      }
    };
  }

  /**
   * Enters from a thread that a wrapper or an aspect has taken the call to, which must also end the
   * part. Its failure counts only if the caller no longer waits to hear of it.
   *
   * @return null if the work has ended
   */
  public @Nullable Part visit() {
    synchronized (this) {
      if (parts == 0) {
        return null;
      }
      parts++;
    }
    JobRun.Scope scope;
    try {
      scope = enterAsGuest();
    } catch (RuntimeException broken) {
      endPart(broken, false);
      throw broken;
    }
    return thrown -> {
      try {
        scope.close();
      } finally {
        endPart(holdsWorker() ? null : thrown, false);
      }
    };
  }

  synchronized void callBegins() {
    caller = arrive();
  }

  /** Returns whether the work goes on elsewhere. */
  synchronized boolean hasDetachedPart() {
    return parts > 1;
  }

  void endPart(@Nullable Throwable thrown, boolean inCall) {
    synchronized (this) {
      if (inCall) {
        depart();
        caller = null;
      }
      if (failure == null && thrown != null) {
        failure = Failures.unwrap(thrown);
        failedInCall = inCall;
      }
      if (--parts > 0) {
        return;
      }
    }
    runner.workEnded(this, failure, failedInCall);
  }

  /** Returns why the work was told to stop, or null if it was not. */
  public @Nullable Exception stopCause() {
    return stopCause;
  }

  boolean hasTimedOut() {
    return stopCause instanceof TimeoutException;
  }

  /**
   * Interrupts the threads that are in this run, and cancels its detached parts.
   *
   * @param cause is given the stack of the work, and kept if it is the first
   * @param announcement runs first, unless the work has already ended
   */
  void stop(Exception cause, Runnable announcement) {
    cause.setStackTrace(stack().toArray(StackTraceElement[]::new));
    List<Runnable> toCancel;
    synchronized (this) {
      if (parts == 0) {
        return;
      }
      if (stopCause == null) {
        stopCause = cause;
      }
      Stream.concat(Stream.of(caller), guests.stream())
          .filter(Objects::nonNull)
          .forEach(Thread::interrupt);
      toCancel = cancellers == null ? List.of() : List.copyOf(cancellers);
    }
    announcement.run();
    toCancel.forEach(runner.housekeeper::runAside);
  }

  /** Tells whether a thread is doing this run's work. */
  public synchronized boolean isOn(Thread thread) {
    return caller == thread || guests.contains(thread);
  }

  /** Tells whether any thread is. */
  public boolean hasThread() {
    return thread() != null;
  }

  /** Tells whether the run had to pass a gate, which protects it only while it is open. */
  public boolean isGated() {
    return !job.gates.isEmpty();
  }

  /** Tells whether the run has passed its gates. */
  public boolean hasStarted() {
    return startNanos != Timebase.NEVER;
  }

  /** Tells whether the run has one of the scheduler's threads. */
  synchronized boolean holdsWorker() {
    return caller != null;
  }

  boolean isOnRequest() {
    return dueNanos == ON_REQUEST;
  }

  boolean isRetry() {
    return identity != null && identity.attempt() > 1;
  }

  /** Tells whether this is the first attempt at a slot of the schedule. */
  boolean isForSlot() {
    return !isOnRequest() && !isRetry();
  }

  /** Returns the gate that the run is waiting at, if it is. */
  @Nullable Gate gate() {
    Passage passing = passage;
    return passing == null ? null : passing.gate;
  }

  Instant dueInstant() {
    Timebase time = runner.time;
    return isOnRequest()
        ? requireNonNull(identity).slot()
        : time.clock().instant().minusNanos(time.nowNanos() - dueNanos);
  }

  long latenessNanos() {
    return isOnRequest() ? 0 : Math.max(0, startNanos - dueNanos);
  }

  /** Returns for how long the work has gone on or, before it starts, the run has waited. */
  long elapsedNanos() {
    return runner.time.nowNanos() - (hasStarted() ? startNanos : openedNanos);
  }

  /** Describes a job's run. Taking its stack stops its thread for a moment. */
  public Sighting sight(boolean withStack) {
    return new Sighting(
        requireNonNull(identity),
        Duration.ofNanos(elapsedNanos()),
        hasStarted() ? null : awaited(),
        withStack ? stack().toList() : List.of());
  }

  private String awaited() {
    Gate asked = gate();
    return asked == null ? "a thread" : asked.toString();
  }

  /** Says what this is and for how long it has run. */
  @Override
  public String toString() {
    String elapsed = Durations.describe(elapsedNanos());
    if (!hasStarted()) {
      return job + " (waiting for " + elapsed + " for " + awaited() + ")";
    }
    Thread thread = thread();
    return job
        + " (running for "
        + elapsed
        + (thread == null ? "" : " on " + thread.getName())
        + ")";
  }

  /** Returns the top of the work's stack, as lines that follow a message. */
  String where() {
    return Failures.lines(stack());
  }

  private Stream<StackTraceElement> stack() {
    Thread thread = thread();
    return thread == null
        ? Stream.empty()
        : Arrays.stream(thread.getStackTrace())
            .takeWhile(frame -> !frame.getClassName().equals(Runner.class.getName()))
            .limit(MOST_FRAMES);
  }

  private synchronized @Nullable Thread thread() {
    return guests.isEmpty() ? caller : guests.get(guests.size() - 1);
  }

  private Thread arrive() {
    Thread thread = Thread.currentThread();
    if (stopCause != null) {
      thread.interrupt();
    }
    return thread;
  }

  /** Takes back the interrupt that a stop has left. */
  private void depart() {
    if (stopCause != null) {
      Thread.interrupted();
    }
  }
}
