package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One open run of a job: what it is for, which threads are in it, and how its work has gone so far.
 * {@link RunSteps} moves it through its stages.
 *
 * <p>Its work is made of parts. The first is the call of the task, and a task that goes on
 * elsewhere {@linkplain #detach adds another}. The work ends with the last part. This object's
 * monitor guards them, and makes sure that an interrupt reaches this run and no later one.
 */
public final class Run extends OpenRun {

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
    default <E extends Throwable> @Nullable Object endWith(MethodCall<E> work) throws E {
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

  /** What the job's method sees of its run. */
  private final class Identity extends JobRun {
    Identity(Attempt attempt) {
      super(
          job.name(),
          attempt.slot().truncatedTo(ChronoUnit.MILLIS),
          attempt.number(),
          attempt.onRequest());
    }

    @Override
    public boolean stopRequested() {
      return stopCause != null || ((context.repeatsStopped || context.halted) && giveWayToClose());
    }

    @Override
    public Optional<Instant> lastSuccessfulSlot() {
      return Optional.ofNullable(lastSuccessfulSlot);
    }
  }

  final SchedulerContext context;
  final Job job;
  final Series series;
  final Step.Plan plan;
  final JobRun identity;

  /** The time on the store's clock at which the run was opened. */
  final Instant opened;

  /** When it is too late to start. */
  final long lastChanceNanos;

  /** Null if the job has none. */
  final @Nullable GateChain gates;

  /**
   * Leaves CLEARED under the job's monitor. Each other step is taken by whoever moves the run on.
   */
  volatile Stage stage;

  /** Written under the job's monitor. */
  volatile boolean holdsSeries = true;

  // Set before the call, or by it, and read when the work has ended.
  @Nullable Future<?> timeout;
  volatile @Nullable Call call;
  private @Nullable String traceId;
  private @Nullable Instant lastSuccessfulSlot;

  public final MethodCalls method = new MethodCalls();

  private volatile boolean cancelled;

  // Touched only by the thread that makes a call. A decorator's calls take turns.
  boolean mayOverlap;
  boolean callEnded;
  private boolean wasReached;

  // Guarded by this object's monitor. Once the work has ended they no longer change.
  private int parts = 1;
  private @Nullable Thread caller;
  private List<Thread> guests = List.of();
  private @Nullable List<Runnable> cancellers;
  private @Nullable Throwable failure;
  private boolean failedInCall;

  /** Whether a stop has interrupted it, which one that it has only asked about has not. */
  private volatile boolean interrupted;

  Run(Series series, Step.Plan plan, long openedNanos, Instant opened) {
    super(series.context.time, openedNanos);
    this.context = series.context;
    this.job = series.job;
    this.series = series;
    this.plan = plan;
    this.opened = opened;
    this.identity = new Identity(plan.attempt());
    this.lastChanceNanos =
        plan.lastChance() == null
            ? Timebase.NEVER
            : Timebase.sum(openedNanos, Timebase.nanosBetween(opened, plan.lastChance()));
    this.gates =
        job.gates.isEmpty()
            ? null
            : new GateChain(
                job.gates,
                new Gate.Applicant(
                    job.name,
                    job.settings,
                    identity,
                    plan,
                    time,
                    new CompletableFuture<>(),
                    series.decoration == null ? Runnable::run : series.decoration.forGates()));
    this.stage = gates == null ? Stage.CLEARED : Stage.AT_GATE;
  }

  /** Returns the run of a job that the calling thread works for. */
  public static @Nullable Run current() {
    return CURRENT.get() instanceof Run run ? run : null;
  }

  public JobRun identity() {
    return identity;
  }

  /**
   * Tells whether the task of an instance has been called for this run, and has not yet got to the
   * job's code.
   */
  boolean awaitsCallOf(BeanInstance instance) {
    return series.instance == instance && call == null && holdsWorker();
  }

  /** Records the call, from within its trace. */
  public void called(Call call) {
    this.call = call;
    this.traceId = LogContext.traceId();
  }

  public @Nullable Call call() {
    return call;
  }

  public JobTransactions jobTransactions() {
    return job.transactions;
  }

  /** Calls the job's method from inside all of its aspects, which may do so more than once. */
  public <E extends Throwable> @Nullable Object callMethod(MethodCall<E> code) throws E {
    MethodCall<E> unlessStopped =
        () -> {
          // An aspect that retries would otherwise take a timeout for one more failure.
          if (stopCause != null) {
            throw Failures.refuseAfterStop(
                "The method is not entered, because its run was stopped");
          }
          return code.call();
        };
    return job.transactions.around(() -> method.call(unlessStopped));
  }

  /** Calls a task, or a method that has no aspects. */
  public void callMethod(Runnable task) {
    callMethod(
        () -> {
          task.run();
          return null;
        });
  }

  /** Tells whether the schedule counts from the end of this run. */
  public boolean hasFixedDelay() {
    return plan.schedule().isFixedDelay();
  }

  /**
   * Lets the series go on as soon as the call returns, although the work has not ended. A job whose
   * next step depends on how this run ends, or on its gates, does not go on, and nor does a
   * backfill.
   */
  public void allowOverlap() {
    mayOverlap = !isGated() && job.settings.retryCount() == 0 && !plan.attempt().isRerun();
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
      stopped = interrupted;
    }
    if (stopped) {
      context.aside.execute(canceller);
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
    OpenRun outer = CURRENT.get();
    CURRENT.set(this);
    JobRun.Scope named = identity.makeCurrent();
    LogContext outerLog = LogContext.of(identity).makeCurrent();
    JobRun.Scope granted = gates == null ? null : gates.enter();
    return () -> {
      try (named;
          traced;
          granted) {
        CURRENT.set(outer);
        outerLog.restore();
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

  /**
   * Makes room for a decorator's further call of the task, and ends the trace of the one before.
   */
  void addCall() {
    Call earlier = call;
    Throwable earlierFailure;
    synchronized (this) {
      parts++;
      earlierFailure = failure;
    }
    method.markRepeatedByDecorator();
    wasReached = !wasDeclined();
    call = null;
    callEnded = false;
    if (earlier != null) {
      earlier.ended(earlierFailure);
    }
  }

  /** Tells whether no call of the task has got as far as the job's code. */
  boolean wasDeclined() {
    Call last = call;
    return !wasReached && (last == null || last.wasDeclined());
  }

  /** Tells whether a thread is in the call of the task, and no guest. */
  public synchronized boolean isCalledBy(Thread thread) {
    return caller == thread;
  }

  synchronized void callBegins() {
    lastSuccessfulSlot = job.store.summary().lastSuccessfulSlot();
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
    RunSteps.workEnded(this, failure, failedInCall);
  }

  /** Logs within the run, so that the line has its job's name and its trace. */
  @SuppressWarnings("try")
  void inContext(Runnable logging) {
    try (JobRun.Scope scope = enter()) {
      logging.run();
    } catch (RuntimeException unprintable) {
      FailureLog.error(subject(), "failed in a way that could not be logged", unprintable);
    }
  }

  void stopAndWarn(Exception cause, String event) {
    stop(cause, () -> inContext(() -> FailureLog.stopped(subject(), event, cause)));
  }

  /** Stops the work, unless it has not begun or this has been done before. */
  void cancel(String event) {
    if (isWorking() && !cancelled) {
      cancelled = true;
      stopAndWarn(new CancellationException("The run " + event), event);
    }
  }

  /** Counts the run as stopped with no interrupt, since it is about to end by itself. */
  private synchronized boolean giveWayToClose() {
    if (parts > 0 && stopCause == null) {
      stopCause =
          new CancellationException("The run ended early, because its scheduler is closing");
    }
    return true;
  }

  @Override
  synchronized @Nullable Runnable interrupt(Exception cause) {
    if (parts == 0) {
      return null;
    }
    stopCause = requireNonNullElse(stopCause, cause);
    interrupted = true;
    Stream.concat(Stream.ofNullable(caller), guests.stream()).forEach(Thread::interrupt);
    List<Runnable> toCancel = cancellers == null ? List.of() : List.copyOf(cancellers);
    return () -> toCancel.forEach(context.aside::execute);
  }

  /** Returns what ties the run's transactions to its record, or null unless it is durable. */
  public @Nullable RunFence fence() {
    return gates == null ? null : gates.fence();
  }

  /** Returns the run as its history would keep it, if it succeeded now. */
  public EndedRun asSuccess() {
    return describeEnd(null, time.nowNanos());
  }

  /** Returns the run as its history would keep it, if it failed now. */
  public EndedRun asFailure(Throwable error) {
    return describeEnd(error, time.nowNanos());
  }

  /** Tells whether another attempt would follow if this one failed now. */
  public boolean wouldBeRetried(Throwable error) {
    return RunSteps.wouldBeRetried(this, error);
  }

  boolean hasTimedOut() {
    return stopCause instanceof TimeoutException;
  }

  /** Tells whether the run had to pass a gate, which protects it only while it is open. */
  public boolean isGated() {
    return gates != null;
  }

  /** A run on request has no time to be late for. */
  long latenessNanos() {
    return plan.cause() == Cause.REQUEST
        ? 0
        : Math.max(
            0,
            Timebase.nanosBetween(plan.due(), opened)
                + (hasStarted() ? startNanos : time.nowNanos())
                - openedNanos);
  }

  /** Returns the run as its job's history keeps it. */
  EndedRun describeEnd(@Nullable Throwable error, long endNanos) {
    Outcome outcome =
        error == null
            ? Outcome.SUCCESS
            : hasTimedOut()
                ? Outcome.TIMEOUT
                : stopCause != null ? Outcome.STOPPED : Outcome.FAILURE;
    return new EndedRun(
        identity.slot(),
        opened.plusNanos(startNanos - openedNanos),
        null,
        identity.attempt(),
        identity.onRequest(),
        outcome,
        Duration.ofNanos(endNanos - startNanos),
        Duration.ofNanos(latenessNanos()),
        error == null ? null : Failures.describe(error),
        traceId);
  }

  /** Describes the run as it is now. Taking its stack stops its thread for a moment. */
  public RunSnapshot snapshot(boolean withStack) {
    return new RunSnapshot(
        identity,
        Duration.ofNanos(elapsedNanos()),
        hasStarted() ? null : awaited(),
        withStack ? stack().toList() : List.of());
  }

  @Override
  void callFailed(Throwable thrown) {
    RunSteps.endCall(this, thrown);
  }

  @Override
  void reconsider() {
    RunSteps.decide(this, time.nowNanos(), false);
    if (series.store.isStopping(plan)) {
      cancel("was interrupted, because somebody has stopped it");
    }
  }

  @Override
  @Nullable Gate gate() {
    return gates == null ? null : gates.gate;
  }

  /** A run on request may be waiting for the end of one on another node. */
  @Override
  boolean isLateForStore() {
    Gate gate = gate();
    return gate != null && !gate.isQueue() && plan.cause() != Cause.REQUEST;
  }

  @Override
  String subject() {
    return job.toString();
  }

  @Override
  String sharedName() {
    return job.sharedName();
  }

  @Override
  boolean isWorking() {
    return stage == Stage.WORKING;
  }

  @Override
  long allowedNanos() {
    return holdsSeries
        ? series.allowedNanos()
        : StuckRule.allowedNanos(series.periodNanos(), true, job.timeoutNanos);
  }

  @Override
  String adviceWhenStuck() {
    return (holdsSeries ? ", and holds up its own next run. " : ". ")
        + (hasTimedOut()
            ? "It has ignored the interrupt at its timeout."
            : "Lengthen its schedule, or interrupt such runs sooner with punctual.jobs."
                + sharedName()
                + ".timeout.");
  }

  @Override
  public synchronized boolean isOn(Thread thread) {
    return caller == thread || guests.contains(thread);
  }

  @Override
  synchronized boolean holdsWorker() {
    return caller != null;
  }

  @Override
  synchronized @Nullable Thread thread() {
    return guests.isEmpty() ? caller : guests.get(guests.size() - 1);
  }

  private Thread arrive() {
    Thread thread = Thread.currentThread();
    if (interrupted) {
      thread.interrupt();
    }
    return thread;
  }

  /** Takes back the interrupt that a stop has left. */
  private void depart() {
    if (interrupted) {
      Thread.interrupted();
    }
  }
}
