package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.Outcome;
import org.jspecify.annotations.Nullable;

/** A run of an unnamed task, which is one call on one thread. Its monitor guards the interrupt. */
final class TaskRun extends OpenRun {
  static final String SUBJECT = "an unnamed task";

  private final Thread thread = Thread.currentThread();
  private final SchedulerContext context;

  /** Null for a task that runs once, whose caller deals with a failure. */
  private final @Nullable RepeatingFuture owner;

  // Written once, under the monitor.
  private boolean ended;
  private volatile @Nullable Exception stopCause;

  // Touched only by the run's thread.
  @Nullable Throwable failure;
  long endNanos;

  TaskRun(SchedulerContext context, @Nullable RepeatingFuture owner, long startNanos) {
    super(context.time, startNanos);
    this.context = context;
    this.owner = owner;
    this.startNanos = startNanos;
  }

  /** Calls the task, and tells the listeners. */
  void perform(Runnable task, long lateNanos) {
    context.listeners.started(JobNames.UNNAMED, lateNanos);
    OpenRun outer = CURRENT.get();
    context.openRuns.add(this);
    CURRENT.set(this);
    try {
      Throwable refusal = context.host.refusal();
      if (refusal == null) {
        task.run();
      } else {
        endCall(refusal);
      }
    } catch (Throwable thrown) {
      endCall(thrown);
    } finally {
      CURRENT.set(outer);
      context.openRuns.remove(this);
      synchronized (this) {
        ended = true;
      }
    }
    endNanos = time.nowNanos();
    if (stopCause != null) {
      Thread.interrupted();
    }
    Outcome outcome =
        stopCause != null ? Outcome.STOPPED : failure == null ? Outcome.SUCCESS : Outcome.FAILURE;
    context.listeners.ended(JobNames.UNNAMED, outcome, endNanos - openedNanos, false);
  }

  @Override
  void endCall(@Nullable Throwable thrown) {
    failure = thrown;
    if (owner != null && thrown != null) {
      owner.reportFailure(Failures.unwrap(thrown), "failed");
    }
  }

  @Override
  synchronized @Nullable Runnable interrupt(Exception cause) {
    if (ended) {
      return null;
    }
    stopCause = requireNonNullElse(stopCause, cause);
    thread.interrupt();
    return () -> {};
  }

  @Override
  public @Nullable Exception stopCause() {
    return stopCause;
  }

  @Override
  String subject() {
    return SUBJECT;
  }

  @Override
  String sharedName() {
    return JobNames.UNNAMED;
  }

  @Override
  Thread thread() {
    return thread;
  }

  @Override
  public boolean isOn(Thread other) {
    return other == thread;
  }

  @Override
  boolean holdsWorker() {
    return true;
  }

  @Override
  boolean isWorking() {
    return true;
  }

  @Override
  long allowedNanos() {
    return owner == null ? Timebase.NEVER : owner.allowedNanos();
  }

  @Override
  String adviceWhenStuck() {
    return ", and holds up its own next run. Schedule it through Jobs to give it a name and a timeout.";
  }
}
