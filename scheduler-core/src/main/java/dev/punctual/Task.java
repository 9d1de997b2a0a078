package dev.punctual;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.wheel.Entry;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Delayed;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A task, its future and its queue entry in one object of 48 bytes.
 *
 * <pre>
 * PENDING  -> RUNNING | CANCELLED | REJECTED (full, shut down, or no thread)
 * RUNNING  -> SUCCEEDED | FAILED | CANCELLED | INTERRUPTING | PENDING (it repeats)
 * REJECTED -> RUNNING (the rejection handler runs it) | DISCARDED (it cancels it)
 * INTERRUPTING -> CANCELLED
 * </pre>
 *
 * Every step is taken under the lock of the shard, but for two that have a single owner: the last,
 * and the rejection of a task that never entered the queue.
 */
abstract class Task<V> extends Entry implements TaskFuture<V> {
  static final int PENDING = 0;
  static final int RUNNING = 1;
  static final int REJECTED = 2;
  static final int SUCCEEDED = 3;
  static final int FAILED = 4;
  static final int CANCELLED = 5;
  static final int INTERRUPTING = 6;
  static final int DISCARDED = 7;

  private static final VarHandle STATE = Handles.find(MethodHandles.lookup(), "state", int.class);

  final Shard shard;
  private volatile int state;

  /**
   * The body until the task is done, and then its result or failure. Written under the lock, before
   * the state. The runner reads it without the lock, and finds null if a cancel came first.
   */
  @Nullable Object payload;

  /** Guarded by the lock until the task is done, and then owned by the thread that made it so. */
  @Nullable Completion completion;

  Task(Shard shard, Object body, long deadlineNanos) {
    this.shard = shard;
    this.payload = body;
    this.deadlineNanos = deadlineNanos;
    setState(state()); // Links both uses of the handle.
  }

  /** Runs the body and returns its result. */
  abstract @Nullable Object invoke(Object body) throws Exception;

  /** Returns the time that this task was meant to start. For the lock's holder or the runner. */
  long dueNanos() {
    return deadlineNanos;
  }

  /** Returns what to log when the body fails, or null if the future is enough. */
  @Nullable Problem problemOnFailure() {
    return null;
  }

  /**
   * For callers that need no ordering from this read, as they hold the lock or act only under it.
   */
  final int state() {
    return (int) STATE.getOpaque(this);
  }

  /**
   * For a state that is not final. No caller of the future can tell those apart, so it needs no
   * fence beside those of the lock.
   */
  final void setState(int next) {
    STATE.setOpaque(this, next);
  }

  /** The volatile store publishes the outcome, and all that the body did, to {@link #get}. */
  void complete(int finalState, @Nullable Object outcome) {
    payload = outcome;
    state = finalState;
  }

  /** Interrupts outside the lock, as an interrupt can run user code, such as closing a channel. */
  final void deliverInterrupt(Thread runner) {
    try {
      runner.interrupt();
    } catch (Throwable failure) {
      Problem.INTERRUPT_FAILED.log(runner, failure);
    } finally {
      state = CANCELLED;
    }
  }

  /** Holds the runner until an interrupt meant for this task has landed, so it hits no other. */
  @SuppressWarnings("ThreadPriorityCheck") // The wait is as short as one call of interrupt().
  final void awaitInterrupt() {
    while (state == INTERRUPTING) {
      Thread.yield();
    }
  }

  final void signalCompletion() {
    Completion waiting = completion;
    if (waiting != null) {
      completion = null;
      waiting.fire();
    }
  }

  @Override
  public final void run() {
    shard.engine.runInCaller(this);
  }

  @Override
  public final boolean cancel(boolean mayInterruptIfRunning) {
    return cancelIfPending() || shard.engine.cancel(this, mayInterruptIfRunning);
  }

  @Override
  public final boolean cancelIfPending() {
    return shard.engine.cancelIfPending(this);
  }

  @Override
  public final boolean reschedule(long delay, TimeUnit unit) {
    return shard.engine.move(this, unit.toNanos(delay));
  }

  @Override
  public final void whenDone(Runnable callback) {
    if (!shard.addCallback(this, requireNonNull(callback, "callback"))) {
      Completion.runCallback(callback);
    }
  }

  @Override
  public final boolean isCancelled() {
    return state >= CANCELLED;
  }

  @Override
  public final boolean isDone() {
    return state >= SUCCEEDED;
  }

  @Override
  public boolean isPeriodic() {
    return false;
  }

  @Override
  public final V get() throws InterruptedException, ExecutionException {
    CountDownLatch awaited = isDone() ? null : shard.latchOf(this);
    if (awaited != null) {
      awaited.await();
    }
    return outcome();
  }

  @Override
  public final V get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    requireNonNull(unit, "unit");
    CountDownLatch awaited = isDone() ? null : shard.latchOf(this);
    if (awaited != null && !awaited.await(timeout, unit) && !isDone()) {
      throw new TimeoutException("The task was not done after " + timeout + " " + unit);
    }
    return outcome();
  }

  @Override
  public final long getDelay(TimeUnit unit) {
    return unit.convert(shard.dueNanosOf(this) - shard.engine.nowNanos(), NANOSECONDS);
  }

  @Override
  public final int compareTo(Delayed other) {
    if (other == this) {
      return 0;
    }
    if (!(other instanceof Task<?> task) || task.shard.engine != shard.engine) {
      return Long.compare(getDelay(NANOSECONDS), other.getDelay(NANOSECONDS));
    }
    int byDeadline = Long.compare(shard.dueNanosOf(this), task.shard.dueNanosOf(task));
    if (byDeadline != 0) {
      return byDeadline;
    }
    return shard == task.shard
        ? Integer.signum(sequence - task.sequence)
        : Integer.compare(shard.number, task.shard.number);
  }

  @Override
  public final String toString() {
    String status =
        switch (state) {
          case PENDING -> "due in " + Duration.ofNanos(getDelay(NANOSECONDS));
          case RUNNING -> "running";
          case REJECTED -> "rejected";
          case SUCCEEDED -> "succeeded";
          case FAILED -> "failed";
          default -> "cancelled";
        };
    return "TaskFuture[" + status + "]";
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // V is whatever the body returned, null included.
  private V outcome() throws ExecutionException {
    return switch (state) {
      case SUCCEEDED -> (V) payload;
      case FAILED -> throw new ExecutionException((Throwable) payload);
      default -> throw new CancellationException("The task was cancelled");
    };
  }

  /** The waiters and callbacks of a task. Only a task that has some pays for this object. */
  static final class Completion {
    // Written under the shard's lock while the task is not done, and read only after.
    private @Nullable CountDownLatch done;
    private @Nullable Runnable firstCallback;
    private @Nullable ArrayList<Runnable> furtherCallbacks;

    CountDownLatch latch() {
      if (done == null) {
        done = new CountDownLatch(1);
      }
      return done;
    }

    void add(Runnable callback) {
      if (firstCallback == null) {
        firstCallback = callback;
        return;
      }
      if (furtherCallbacks == null) {
        furtherCallbacks = new ArrayList<>(1);
      }
      furtherCallbacks.add(callback);
    }

    /** It allocates nothing, since it may be called when memory has run out. */
    void fire() {
      if (done != null) {
        done.countDown();
      }
      if (firstCallback != null) {
        runCallback(firstCallback);
      }
      for (int i = 0; furtherCallbacks != null && i < furtherCallbacks.size(); i++) {
        runCallback(furtherCallbacks.get(i));
      }
    }

    static void runCallback(Runnable callback) {
      try {
        callback.run();
      } catch (Throwable failure) {
        Problem.CALLBACK_FAILED.log(callback, failure);
      }
    }
  }
}
