package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.support.Failures;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * The future of a job's series or of an unnamed task that repeats.
 *
 * <p>It is one repeating task of the engine for its whole life. So it keeps its place in a bounded
 * queue, is cancelled exactly once, and fires on one thread at a time.
 */
public abstract class RepeatingFuture implements RunnableScheduledFuture<Object> {
  /** Marks the engine's task, whose runs are decorated here and not by the engine. */
  interface Firing extends Runnable {}

  final SchedulerContext context;
  final Runnable body;
  private final @Nullable ErrorHandler errorHandler;

  /** Guards what the time of the next firing depends on. */
  private final Object lock;

  /** Whether the time was set from outside since the last firing. Guarded by the lock. */
  private boolean rearmed;

  /** Whether it was declared with a fixed delay. Set before the first firing. */
  private boolean hasFixedDelay;

  private volatile @Nullable TaskFuture<?> task;
  private volatile @Nullable Throwable fatalFailure;

  /** Only ever compared with the thread that reads it, so it needs no guard. */
  private @Nullable Thread firingThread;

  RepeatingFuture(
      SchedulerContext context, Runnable body, @Nullable ErrorHandler errorHandler, Object lock) {
    this.context = context;
    this.body = body;
    this.errorHandler = errorHandler;
    this.lock = lock;
  }

  /** Does what is due. The engine calls this, on a thread of the pool. */
  abstract void fire();

  /** Returns the time until the next slot, which is negative once that is late. */
  abstract long nanosUntilDue(long nowNanos);

  /** Returns the time until the next firing. The caller holds the lock. */
  abstract long nanosUntilFiring(long nowNanos);

  /** Tells whether a run has yet to end, which needs further firings. The caller holds the lock. */
  abstract boolean isHeld();

  /**
   * Returns whether nothing will be due again, and then sees to it that nothing can be. The caller
   * holds the lock.
   */
  abstract boolean endIfOver();

  /** Names the job or the task, in a sentence. */
  abstract String subject();

  /** Returns how long a run may last before it counts as stuck. */
  abstract long allowedNanos();

  /** Tells whether anything must be done when the wall clock is set. */
  abstract boolean mindsClockSteps();

  /** The wall clock has been set. */
  void clockStepped() {
    rearm();
  }

  /** Returns false if this firing must do nothing, because its thread is kept for others. */
  boolean takeThread(boolean withFixedDelay) {
    return true;
  }

  /** A firing that was given its thread has ended. No lock is held. */
  void leaveThread() {}

  /** It has a place in the engine's queue. The caller holds the lock. */
  void started() {}

  /** From now on, no run may start. The caller holds the lock. */
  void withdrawn() {}

  /** The engine's task is done. No lock is held. */
  void ended() {}

  final void start(boolean withFixedDelay) {
    synchronized (lock) {
      hasFixedDelay = withFixedDelay;
      Firing firing = this::fireOnThisThread;
      long delayNanos = Math.max(0, nanosUntilFiring(context.time.nowNanos()));
      task =
          context.engine.scheduleRepeating(firing, delayNanos, NANOSECONDS, this::nextDelayNanos);
      started();
    }
  }

  private void fireOnThisThread() {
    if (takeThread(hasFixedDelay)) {
      try {
        fireWithPermit();
      } finally {
        leaveThread();
      }
    }
  }

  private void fireWithPermit() {
    Semaphore permits = hasFixedDelay ? context.fixedDelayPermits : null;
    try {
      if (permits != null) {
        permits.acquire();
      }
    } catch (InterruptedException cancelled) {
      return; // The engine fires again, unless the interrupt came from a cancel or a close.
    }
    firingThread = Thread.currentThread();
    try {
      fire();
    } finally {
      firingThread = null;
      if (permits != null) {
        permits.release();
      }
    }
  }

  private long nextDelayNanos(long endedNanoTime) {
    synchronized (lock) {
      if (!isEnding()) {
        if (rearmed) {
          // The engine prefers a time that was set during this firing, which may be out of date.
          rearm();
          rearmed = false;
        }
        return Math.max(0, nanosUntilFiring(context.time.sinceOrigin(endedNanoTime)));
      }
      withdrawn();
    }
    if (context.repeatsStopped) {
      task().cancel(false);
    }
    return -1;
  }

  private boolean isEnding() {
    return !isHeld() && (!mayGoOn() || endIfOver());
  }

  /** Tells whether a further run may be opened. */
  final boolean mayGoOn() {
    return !context.repeatsStopped && fatalFailure == null;
  }

  /** Makes the engine fire when it should, after anything that bears on that. */
  final void rearm() {
    if (firingThread != Thread.currentThread()) {
      synchronized (lock) {
        if (task == null) {
          return; // It only shows a job, and never fires.
        }
        rearmed = true;
        task()
            .reschedule(
                isEnding() ? 0 : Math.max(0, nanosUntilFiring(context.time.nowNanos())),
                NANOSECONDS);
      }
    }
  }

  final void cancelIfStarted() {
    TaskFuture<?> started = task;
    if (started != null) {
      started.cancel(false);
    }
  }

  /** Cancels this unless a run holds it, after which it will cancel itself. */
  final void cancelUnlessHeld() {
    synchronized (lock) {
      if (isHeld()) {
        return;
      }
      withdrawn();
    }
    task().cancel(false);
  }

  /**
   * Gives a failure to the error handler or, if there is none, to the log. As in Spring, a handler
   * that throws ends the schedule.
   */
  final void reportFailure(Throwable failure, String event) {
    if (errorHandler == null) {
      FailureLog.error(subject(), event, failure);
      return;
    }
    try {
      errorHandler.handleError(failure);
    } catch (Throwable rethrown) {
      fatalFailure = Failures.unwrap(rethrown);
      FailureLog.error(
          "the schedule of " + subject(),
          "has ended, because its error handler rethrew a failure",
          rethrown);
    }
  }

  /** Runs an action once this has ended or been cancelled, with no lock held. */
  public final void whenDone(Runnable action) {
    task().whenDone(action);
  }

  /** Returns the entry that stands for this in the engine's queue. */
  final TaskFuture<?> task() {
    TaskFuture<?> started = task;
    if (started != null) {
      return started;
    }
    synchronized (lock) {
      // A first firing can come before start() has published the task.
      return requireNonNull(task);
    }
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return task().cancel(mayInterruptIfRunning);
  }

  /** Fires now, on the calling thread. Nothing runs unless it is due. */
  @Override
  public final void run() {
    task().run();
  }

  @Override
  public boolean isPeriodic() {
    return true;
  }

  @Override
  public final long getDelay(TimeUnit unit) {
    return isDone() ? 0 : unit.convert(nanosUntilDue(context.time.nowNanos()), NANOSECONDS);
  }

  @Override
  public final int compareTo(Delayed other) {
    return other == this ? 0 : Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
  }

  @Override
  public final boolean isCancelled() {
    return task().isCancelled();
  }

  @Override
  public final boolean isDone() {
    return task().isDone();
  }

  @Override
  public final @Nullable Object get() throws InterruptedException, ExecutionException {
    return unlessFatal(task().get());
  }

  @Override
  public final @Nullable Object get(long timeout, TimeUnit unit)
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
