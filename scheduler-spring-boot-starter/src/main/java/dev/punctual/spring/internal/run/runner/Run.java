package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job in this process, from the moment that it is due until its end is stored. Its six
 * steps read from the top down, and the {@linkplain dev.punctual.spring.internal.run.runner
 * overview} defines the words.
 *
 * <p>This object is the one record of that run. Its job and its scheduler only list it, from step 1
 * to step 6, and whatever they say of what is running they work out from it.
 */
public final class Run extends OpenRun {
  enum Stage {
    AT_GATE,
    CLEARED,
    WORKING,
    LEAVING
  }

  public final Work work;

  final Series series;
  final Step.Plan plan;

  /**
   * Leaves CLEARED under the job's monitor. Each other step is taken by whoever moves the run on.
   */
  volatile Stage stage;

  /** Whether the series must wait for this run. Written under the job's monitor. */
  volatile boolean holdsSeries = true;

  private final SchedulerContext context;
  private final Job job;

  /** The time on the store's clock at which the run was opened. */
  private final Instant opened;

  private final @Nullable String requestedBy;

  /** When it is too late to start. */
  private final long lastChanceNanos;

  /** Null if the job has none. */
  private final @Nullable GateChain gates;

  private volatile boolean cancelled;

  // Touched only by the thread that makes a call, and by the one that ends the work after it.
  private @Nullable Future<?> timeout;
  private boolean mayOverlap;
  private boolean callEnded;

  private Run(Series series, Step.Plan plan, long openedNanos, Instant opened) {
    super(series.context.time, openedNanos);
    this.context = series.context;
    this.job = series.job;
    this.series = series;
    this.plan = plan;
    this.opened = opened;
    JobState state = plan.attempt().isScheduled() ? null : series.store.state();
    this.requestedBy = state == null ? null : state.requests().userOf(plan.attempt());
    this.lastChanceNanos =
        plan.lastChance() == null
            ? Timebase.NEVER
            : Timebase.sum(openedNanos, Timebase.nanosBetween(opened, plan.lastChance()));
    this.gates = job.gates.isEmpty() ? null : new GateChain(job.gates, time);
    this.work =
        new Work(
            this,
            context,
            series.store,
            job.name(),
            plan.attempt(),
            job.transactions,
            gates,
            this::workEnded);
    this.stage = gates == null ? Stage.CLEARED : Stage.AT_GATE;
  }

  // 1. The series has found something due, and opens a run.

  /**
   * Returns null if the run must wait for another of its bean. The caller holds the job's monitor.
   */
  static @Nullable Run open(Series series, Step.Plan plan, long nowNanos, Instant now) {
    Run run = new Run(series, plan, nowNanos, now);
    if (!run.job.open(run)) {
      return null;
    }
    run.context.openRuns.add(run);
    return run;
  }

  /** Takes a run that has just been opened as far as it can go, on a thread of the pool. */
  void begin() {
    if (gates == null) {
      startIfCleared(openedNanos);
    } else {
      askGates(gates);
      startIfCleared(time.nowNanos());
    }
  }

  // 2. It passes its gates, and holds no thread while it waits.

  private void askGates(GateChain chain) {
    long longestWaitNanos = Timebase.sum(lastChanceNanos, 1 - openedNanos);
    Future<?> lastChance =
        longestWaitNanos == Timebase.NEVER
            ? null
            : context.housekeeper.after(longestWaitNanos, this::reconsider);
    Executor decorator = series.decoration == null ? Runnable::run : series.decoration.forGates();
    Futures.whenDone(
        chain.passAll(
            new Gate.Applicant(
                job.name, job.settings, work.identity, plan, time, chain.unwanted, decorator)),
        (verdict, failure) -> {
          if (lastChance != null) {
            lastChance.cancel(false);
          }
          if (verdict instanceof Gate.Pass) {
            stage = Stage.CLEARED;
            reconsider();
            series.rearm(); // It fires at once, and so gives the run a thread for step 3.
          } else if (verdict instanceof Gate.Withdrawal) {
            stage = Stage.LEAVING;
            leave(Gate.Pass::giveBack);
          } else {
            refuse(
                verdict instanceof Gate.Refusal refusal ? refusal.reason() : SkipReason.LOCK_ERROR,
                failure);
          }
        });
  }

  /**
   * A run that is refused has used its slot, unless a pause or the like has taken that meanwhile.
   */
  private void refuse(SkipReason reason, @Nullable Throwable failure) {
    stage = Stage.LEAVING;
    if (failure != null) {
      work.logInContext(
          () -> FailureLog.error(subject(), "skips a run, because its lock store failed", failure));
    }
    long nowNanos = time.nowNanos();
    if (series.store.start(plan, nowNanos)) {
      skip(reason, nowNanos, Gate.Pass::giveBack);
    } else {
      leave(Gate.Pass::giveBack);
    }
  }

  // 3. It starts if it is still wanted. If it is not, its slot stays in the store.

  /**
   * Does the work on the calling thread, which is one of the pool, if the gates have been passed.
   */
  void startIfCleared(long nowNanos) {
    boolean isCleared;
    boolean starts;
    synchronized (job) {
      isCleared = stage == Stage.CLEARED;
      starts = isCleared && isWanted(nowNanos) && series.store.start(plan, nowNanos);
      if (isCleared) {
        stage = starts ? Stage.WORKING : Stage.LEAVING;
      }
    }
    if (!isCleared) {
      dropIfUnwanted();
    } else if (!starts) {
      leave(Gate.Pass::giveBack);
    } else if (series.decoration == null) {
      startWork(nowNanos);
      callTask();
    } else {
      callWithin(series.decoration);
    }
  }

  @Override
  void reconsider() {
    dropIfUnwanted();
    JobState state = series.store.state();
    if (state != null && state.isStopping(plan.attempt())) {
      stopOnRequest();
    }
  }

  private void dropIfUnwanted() {
    boolean isAtGate;
    synchronized (job) {
      Stage reached = stage;
      isAtGate = reached == Stage.AT_GATE;
      if ((!isAtGate && reached != Stage.CLEARED) || isWanted(time.nowNanos())) {
        return;
      }
      if (!isAtGate) {
        stage = Stage.LEAVING;
      }
    }
    if (isAtGate) {
      requireNonNull(gates).abandon(); // The gate then answers, and step 2 goes on.
    } else {
      leave(Gate.Pass::giveBack);
    }
  }

  private boolean isWanted(long nowNanos) {
    return !series.isRemoved()
        && context.allowsStarts()
        // A close need not wait for a run that another node can make.
        && !(context.repeatsStopped && series.store.outlastsProcess())
        && nowNanos <= lastChanceNanos
        && series.store.allows(plan)
        && (gates == null || gates.isValid());
  }

  // 4. Its task is called, inside the decorator. For an ordinary job, this is all of the work.

  private void startWork(long nowNanos) {
    startNanos = nowNanos;
    if (job.timeoutNanos != Timebase.NEVER) {
      timeout = context.housekeeper.after(job.timeoutNanos, this::timeOut);
    }
    if (plan.cause() != Cause.REQUEST) {
      context.listeners.started(sharedName(), latenessNanos());
    }
    if (gates != null) {
      gates.started();
    }
  }

  @SuppressWarnings("try")
  private void callTask() {
    Throwable failure = context.host.refusal();
    if (failure == null) {
      try (JobRun.Scope scope = work.enter()) {
        work.beginCall(job.store.summary().lastSuccessfulSlot());
        series.body.run();
      } catch (Throwable thrown) {
        failure = thrown;
      }
    }
    endCall(failure);
  }

  private void callWithin(Decoration decoration) {
    // The work lasts until the decorator has returned, since it may call the task again.
    Work.Part decorating = work.detach(() -> {});
    decoration.perform(
        new Decoration.Calls() {
          @Override
          public void first() {
            startWork(time.nowNanos());
            callTask();
            if (plan.cause() == Cause.SLOT && plan.schedule().followsWallClock()) {
              decoration.renew();
            }
          }

          @Override
          public void again() {
            work.addCall();
            callEnded = false;
            callTask();
          }

          @Override
          public void over() {
            releaseSeriesIfOverlapping();
            decorating.end(null);
          }

          @Override
          public void none(@Nullable Throwable failure, long returnedNanos) {
            if (failure == null) {
              stage = Stage.LEAVING;
              skip(SkipReason.DECLINED, returnedNanos, Gate.Pass::giveBack);
            } else {
              startWork(returnedNanos);
              endCall(failure);
              decorating.end(null);
            }
          }
        },
        series.periodNanos());
  }

  /** Only the first end of a call counts. */
  @Override
  void endCall(@Nullable Throwable failure) {
    if (callEnded) {
      return;
    }
    callEnded = true;
    mayOverlap &= failure == null;
    if (series.decoration == null) {
      releaseSeriesIfOverlapping();
    }
    work.endCall(failure);
    if (series.decoration != null && failure != null) {
      // As in Spring, the error handler and the log have what the decorator has set up.
      failures().logThrownByCall(Failures.unwrap(failure));
    }
  }

  private void releaseSeriesIfOverlapping() {
    if (mayOverlap && work.hasDetachedPart()) {
      synchronized (job) {
        // A run that may overlap is kept in memory, so this is stored at once.
        series.store.end(plan, Result.CONTINUES, null, time.nowNanos()).join();
        job.releaseSeries(this);
      }
    }
  }

  // 5. The last part of its work has ended, on whichever thread. It is logged and counted.

  private void workEnded(@Nullable Throwable thrown, boolean thrownByCall) {
    long endNanos = time.nowNanos();
    stage = Stage.LEAVING;
    if (timeout != null) {
      timeout.cancel(false);
    }
    RunFence fence = fence();
    Throwable failure = thrown != null ? thrown : work.method.hiddenFailure(fence != null);
    if (failure != null && !thrownByCall) {
      failures().log(failure);
    } else if (failure != null && series.decoration == null) {
      failures().logThrownByCall(failure);
    }
    Throwable error = work.errorAfter(failure);
    endObservation(error);
    if (error == null && work.wasDeclined()) {
      skip(series.instance.whenDeclined, endNanos, Gate.Pass::release);
      return;
    }
    if (error == null && fence != null && !work.method.wasInTransaction()) {
      job.transactions.succeededWithoutTransaction(fence);
    }
    EndedRun ended = describeEnd(error, endNanos);
    context.listeners.ended(
        sharedName(), ended.outcome(), endNanos - startNanos, ended.attempt() > 1);
    storeEnd(
        ended.isFailure() ? failures().resultOf(requireNonNull(error)) : Result.of(ended.outcome()),
        ended,
        failure == null ? endNanos : time.nowNanos(),
        Gate.Pass::release);
  }

  private void endObservation(@Nullable Throwable error) {
    Work.Call call = work.call();
    if (call != null) {
      try {
        call.ended(error);
      } catch (RuntimeException unreported) {
        FailureLog.error(subject(), "has ended, but its observation failed", unreported);
      }
    }
  }

  private void skip(SkipReason reason, long endNanos, GateChain.Exit exit) {
    // Only a run that has started can have been refused by its method's own lock.
    Result result =
        reason == SkipReason.LOCKED && hasStarted() ? Result.METHOD_LOCKED : Result.of(reason);
    storeEnd(result, null, endNanos, exit);
    series.skipped(reason, 1);
  }

  // 6. Its end is stored, it goes back out through its gates, and it is closed.

  private void storeEnd(
      Result result, @Nullable EndedRun ended, long endNanos, GateChain.Exit exit) {
    CompletableFuture<?> stored =
        job.store.atomically(
            () -> {
              if (ended != null) {
                series.counts.ended(ended.outcome());
              }
              CompletableFuture<?> recorded = series.store.end(plan, result, ended, endNanos);
              if (gates != null && series.store.outlastsProcess()) {
                gates.workEnded();
              }
              return recorded;
            });
    if (stored.isDone() && !stored.isCompletedExceptionally()) {
      leave(exit);
    } else {
      Futures.logFailure(stored.whenComplete((done, failure) -> leave(exit)));
    }
  }

  private void leave(GateChain.Exit exit) {
    if (gates == null) {
      close();
    } else {
      Futures.logFailure(gates.leave(exit).thenRun(this::close));
    }
  }

  private void close() {
    context.openRuns.remove(this);
    job.close(this);
  }

  // What may stop it during step 4.

  private void timeOut() {
    String event = "was interrupted at its timeout of " + Durations.describe(job.timeoutNanos);
    TimeoutException cause = new TimeoutException("The run " + event);
    stopAndWarn(cause, event + (failures().isLastOfSeveral(cause) ? ", in its last attempt" : ""));
  }

  void stopOnRequest() {
    cancel("was interrupted, because somebody has stopped it");
  }

  /** Stops the work, unless it has not begun or has been cancelled before. */
  void cancel(String event) {
    if (isWorking() && !cancelled) {
      cancelled = true;
      stopAndWarn(new CancellationException("The run " + event), event);
    }
  }

  private void stopAndWarn(Exception cause, String event) {
    stop(cause, () -> work.logInContext(() -> FailureLog.stopped(subject(), event, cause)));
  }

  // What the job's aspects and transactions ask of it.

  /** Returns the run of a job that the calling thread works for. */
  public static @Nullable Run current() {
    return CURRENT.get() instanceof Run run ? run : null;
  }

  /** Tells whether the schedule counts from the end of this run. */
  public boolean hasFixedDelay() {
    return plan.schedule().isFixedDelay();
  }

  /** Tells whether the run had to pass a gate, which protects it only while it is open. */
  public boolean isGated() {
    return gates != null;
  }

  /**
   * Lets the series go on as soon as the call returns, although the work has not ended. It does not
   * if the job has gates or retries, if another comes after it, or if the run is part of a
   * backfill.
   */
  public void allowOverlap() {
    mayOverlap =
        !isGated()
            && job.settings.retryCount() == 0
            && !job.hasFollowers()
            && !plan.attempt().isRerun();
  }

  /** Returns what ties the run's transactions to its record, or null unless it is durable. */
  public @Nullable RunFence fence() {
    return gates == null ? null : gates.fence();
  }

  /** Returns the run as its history would keep it if it ended now, with an error or with none. */
  public EndedRun asIfEndedNow(@Nullable Throwable error) {
    return describeEnd(error, time.nowNanos());
  }

  /** Tells whether another attempt would follow if this one failed now. */
  public boolean wouldBeRetried(Throwable error) {
    return failures().wouldBeRetried(error);
  }

  private RunFailures failures() {
    return new RunFailures(series, plan.attempt(), work);
  }

  // What its job's status, the watchdog and a close ask of it.

  /** A run on request has no time to be late for. */
  long latenessNanos() {
    long untilNanos = hasStarted() ? startNanos : time.nowNanos();
    return plan.cause() == Cause.REQUEST
        ? 0
        : Math.max(0, Timebase.nanosBetween(plan.due(), opened) + untilNanos - openedNanos);
  }

  private EndedRun describeEnd(@Nullable Throwable error, long endNanos) {
    return new EndedRun(
        work.identity.slot(),
        opened.plusNanos(startNanos - openedNanos),
        null,
        work.identity.attempt(),
        work.identity.onRequest(),
        requestedBy,
        work.outcomeOf(error),
        Duration.ofNanos(endNanos - startNanos),
        Duration.ofNanos(latenessNanos()),
        error == null ? null : Failures.describe(error),
        work.traceId());
  }

  /** Describes the run as it is now. Taking its stack stops its thread for a moment. */
  public RunSnapshot snapshot(boolean withStack) {
    return new RunSnapshot(
        work.identity,
        Duration.ofNanos(elapsedNanos()),
        hasStarted() ? null : awaited(),
        withStack ? stack().toList() : List.of());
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
  boolean isWorking() {
    return stage == Stage.WORKING;
  }

  @Override
  long standstillNanos() {
    return work.progress == null ? elapsedNanos() : time.nowNanos() - work.movedAtNanos;
  }

  @Override
  long allowedNanos() {
    return holdsSeries
        ? series.allowedNanos()
        : StuckRule.allowedNanos(series.periodNanos(), /* unlimited= */ true, job.timeoutNanos);
  }

  @Override
  String adviceWhenStuck() {
    return (holdsSeries ? ", and holds up its own next run. " : ". ")
        + (work.hasTimedOut()
            ? "It has ignored the interrupt at its timeout."
            : "Lengthen its schedule, or interrupt such runs sooner with punctual.jobs."
                + sharedName()
                + ".timeout.");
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
  public @Nullable Exception stopCause() {
    return work.stopCause();
  }

  @Override
  @Nullable Runnable interrupt(Exception cause) {
    return work.interrupt(cause);
  }

  @Override
  public boolean isOn(Thread thread) {
    return work.isOn(thread);
  }

  @Override
  boolean holdsWorker() {
    return work.isInCall();
  }

  @Override
  @Nullable Thread thread() {
    return work.latestThread();
  }
}
