package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.run.checkpoints.Checkpoints;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * The work of one run, as the job's code and its aspects see it: which threads are in it, whether
 * it has been told to stop, and how it has gone so far.
 *
 * <p>The work is made of parts. The first is the call of the task, and a task that goes on
 * elsewhere {@linkplain #detach adds another}. The work ends with the last part. This object's
 * monitor guards the parts, and makes sure that an interrupt reaches this run and no later one.
 */
public final class Work {
  /** The call of a job's own code, which reports what only it can see. */
  public interface Call {
    /** Makes the call's trace the calling thread's. */
    JobRun.Scope enterTrace();

    /** Tells whether an aspect returned without calling the job's method. */
    boolean wasDeclined();

    /** Is called when the work has ended, and its failure has been logged. */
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

  /** Is told once, with no lock held, that the last part has ended. */
  interface EndListener {
    void workEnded(@Nullable Throwable firstFailure, boolean thrownByCall);
  }

  /** What the job's method sees of its run. */
  private final class Identity extends JobRun {
    Identity(String job, Attempt attempt) {
      super(
          job,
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

    @Override
    public void checkpoint(String position) {
      super.checkpoint(position);
      checkpoints().set(position);
    }

    @Override
    public Optional<String> lastCheckpoint() {
      return Optional.ofNullable(checkpoints().last());
    }

    @Override
    public void progress(long done, long total) {
      super.progress(done, total);
      JobStatus.Progress earlier = progress;
      if (earlier == null || earlier.done() != done) {
        movedAtNanos = context.time.nowNanos();
      }
      progress = new JobStatus.Progress(done, total);
      if (earlier == null) {
        shareProgress();
      }
    }
  }

  public final JobRun identity;
  public final MethodCalls method = new MethodCalls();
  public final JobTransactions jobTransactions;

  private final OpenRun run;
  private final SchedulerContext context;
  private final @Nullable GateChain gates;
  private final EndListener listener;
  private final SeriesStore store;
  private final Attempt attempt;

  /** Null until the job's code reports it, on whichever thread. */
  volatile JobStatus.@Nullable Progress progress;

  /** When the number of items that are done last changed. Written before the progress. */
  volatile long movedAtNanos;

  // Set before a call, or by it, and read when the work has ended. A decorator's calls take turns.
  private volatile @Nullable Call call;
  private @Nullable String traceId;
  private @Nullable Instant lastSuccessfulSlot;
  private boolean earlierCallReachedJob;

  // Guarded by the monitor. Once the work has ended they no longer change.
  private int parts = 1;
  private @Nullable Thread caller;
  private List<Thread> guests = List.of();
  private @Nullable List<Runnable> cancellers;
  private @Nullable Throwable failure;
  private boolean failedInCall;
  private @Nullable Checkpoints checkpoints;
  private volatile @Nullable Exception stopCause;

  /** Whether a stop has interrupted the work. A close that the job has only asked about has not. */
  private boolean interrupted;

  Work(
      OpenRun run,
      SchedulerContext context,
      SeriesStore store,
      String job,
      Attempt attempt,
      JobTransactions jobTransactions,
      @Nullable GateChain gates,
      EndListener listener) {
    this.run = run;
    this.context = context;
    this.identity = new Identity(job, attempt);
    this.jobTransactions = jobTransactions;
    this.gates = gates;
    this.listener = listener;
    this.store = store;
    this.attempt = attempt;
  }

  private synchronized Checkpoints checkpoints() {
    Assert.state(
        parts > 0,
        () ->
            "The run of "
                + run.subject()
                + " has ended, and so has no checkpoint. Wait for all of its work in the job's method");
    checkpoints =
        requireNonNullElseGet(
            checkpoints,
            () -> new Checkpoints(store.checkpointsOf(attempt), method::beforeLoneCheckpoint));
    return checkpoints;
  }

  /** Once the work has ended, the attempt in progress may be another's. */
  private synchronized void shareProgress() {
    if (parts > 0) {
      store.shareProgress(() -> requireNonNull(progress));
    }
  }

  // The call of the task.

  /** Makes the calling thread the one that calls the task. */
  synchronized void beginCall(@Nullable Instant lastSuccess) {
    lastSuccessfulSlot = lastSuccess;
    caller = arrive();
  }

  /**
   * Records that the task has reached the job's own code. It is called within that code's trace.
   */
  public void called(Call reached) {
    this.call = reached;
    this.traceId = LogContext.traceId();
  }

  public @Nullable Call call() {
    return call;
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
    return jobTransactions.around(() -> method.call(unlessStopped));
  }

  /** Calls a task, or a method that has no aspects. */
  public void callMethod(Runnable task) {
    callMethod(
        () -> {
          task.run();
          return null;
        });
  }

  void endCall(@Nullable Throwable thrown) {
    endPart(thrown, /* isCall= */ true);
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
    earlierCallReachedJob = !wasDeclined();
    call = null;
    if (earlier != null) {
      earlier.ended(earlierFailure);
    }
  }

  // The parts that go on elsewhere.

  /**
   * Keeps the work open until the returned part is ended. Once the work has ended it does nothing.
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
        endPart(thrown, /* isCall= */ false);
      }
    };
  }

  /**
   * Adds a part for a thread that a wrapper or an aspect has taken the call to. That thread must
   * also end the part. Its failure counts only if the caller no longer waits to hear of it.
   *
   * @return null if the work has ended
   */
  public @Nullable Part joinFromAnotherThread() {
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
      endPart(broken, /* isCall= */ false);
      throw broken;
    }
    return thrown -> {
      try {
        scope.close();
      } finally {
        endPart(isInCall() ? null : thrown, /* isCall= */ false);
      }
    };
  }

  synchronized boolean hasDetachedPart() {
    return parts > 1;
  }

  private void endPart(@Nullable Throwable thrown, boolean isCall) {
    synchronized (this) {
      if (isCall) {
        depart();
        caller = null;
      }
      if (failure == null && thrown != null) {
        failure = Failures.unwrap(thrown);
        failedInCall = isCall;
      }
      if (--parts > 0) {
        return;
      }
    }
    listener.workEnded(failure, failedInCall);
  }

  // The threads.

  /** Gives the calling thread the run's {@link JobRun}, log context and trace. */
  public JobRun.Scope enter() {
    // First, since an observation handler may throw, and then nothing else must be left behind.
    Call traced = call;
    JobRun.Scope trace = traced == null ? null : traced.enterTrace();
    OpenRun outer = OpenRun.CURRENT.get();
    OpenRun.CURRENT.set(run);
    JobRun.Scope named = identity.makeCurrent();
    LogContext outerLog = LogContext.of(identity).makeCurrent();
    JobRun.Scope granted = gates == null ? null : gates.enter();
    return () -> {
      try (named;
          trace;
          granted) {
        OpenRun.CURRENT.set(outer);
        outerLog.restore();
      }
    };
  }

  /** Enters from a thread that does a detached part, and lets a stop interrupt that thread. */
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

  /** Logs within the run, so that the line has its job's name and its trace. */
  @SuppressWarnings("try")
  void logInContext(Runnable logging) {
    try (JobRun.Scope scope = enter()) {
      logging.run();
    } catch (RuntimeException unprintable) {
      FailureLog.error(run.subject(), "failed in a way that could not be logged", unprintable);
    }
  }

  /** Tells whether a thread is in the call of the task, and no guest. */
  public synchronized boolean isCalledBy(Thread thread) {
    return caller == thread;
  }

  synchronized boolean isInCall() {
    return caller != null;
  }

  synchronized boolean isOn(Thread thread) {
    return caller == thread || guests.contains(thread);
  }

  /** Returns the thread that came to the work last, if any is in it. */
  synchronized @Nullable Thread latestThread() {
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

  // Stopping.

  /**
   * Interrupts each thread of the work, and returns what cancels its detached parts. Returns null
   * if it has ended.
   */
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

  /** Counts the work as stopped with no interrupt, since it is about to end by itself. */
  private synchronized boolean giveWayToClose() {
    if (parts > 0 && stopCause == null) {
      stopCause =
          new CancellationException("The run ended early, because its scheduler is closing");
    }
    return true;
  }

  @Nullable Exception stopCause() {
    return stopCause;
  }

  boolean hasTimedOut() {
    return stopCause instanceof TimeoutException;
  }

  // How it has gone.

  /** Tells whether no call of the task has got as far as the job's code. */
  boolean wasDeclined() {
    Call last = call;
    return !earlierCallReachedJob && (last == null || last.wasDeclined());
  }

  /**
   * Returns what keeps work that ended with a failure, or with none, from being a success. Returns
   * null if it is one.
   */
  @Nullable Throwable errorAfter(@Nullable Throwable thrown) {
    RunTransactions transactions = method.transactions();
    // A stop that comes after the commit is too late, and a retry would repeat the work.
    if (method.hasCommittedSuccess()
        || (thrown == null && transactions != null && transactions.hasCommittedWork())) {
      return null;
    }
    return stopCause != null && (thrown == null || saysOnlyThatItWasStopped(thrown))
        ? stopCause
        : thrown;
  }

  /**
   * Tells whether what stopped work has thrown adds nothing. That is so of its interrupt and,
   * unless it has timed out, of the refusal to commit its transaction.
   */
  boolean saysOnlyThatItWasStopped(Throwable thrown) {
    return Failures.isInterrupt(thrown)
        || (!hasTimedOut() && Failures.chainOf(thrown).anyMatch(each -> each.equals(stopCause)));
  }

  Outcome outcomeOf(@Nullable Throwable error) {
    if (error == null) {
      return Outcome.SUCCESS;
    }
    return hasTimedOut() ? Outcome.TIMEOUT : stopCause != null ? Outcome.STOPPED : Outcome.FAILURE;
  }

  @Nullable String traceId() {
    return traceId;
  }
}
