package dev.punctual;

import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.TimeUnit;

/**
 * A task of a {@link Scheduler} and its result.
 *
 * <p>Cancelling takes the task out of the queue at once and drops the reference to its body.
 * Futures are ordered by the time they are due, and then by submission if they came from one
 * thread. {@link #run()} takes a pending task out of the queue and runs it on the calling thread.
 *
 * @param <V> the type of the result
 */
public interface TaskFuture<V> extends RunnableScheduledFuture<V> {
  /**
   * Cancels this task only if it is waiting in the queue. Unlike {@link #cancel}, which also
   * succeeds during a run, a true result means that the body is not running and will never start.
   */
  boolean cancelIfPending();

  /**
   * Moves the next run to the given delay from now. A fixed rate goes on from the new time. A
   * series that ends with the run in progress is not revived.
   *
   * @return false if there is no next run: the task is done, or is a one-shot that has started
   */
  boolean reschedule(long delay, TimeUnit unit);

  /**
   * Calls back once this task has succeeded, failed or been cancelled. Callbacks run in the order
   * they were added, on the thread that completes the task, or at once on the calling thread if it
   * is done. One that throws is logged and affects nothing else.
   */
  void whenDone(Runnable callback);
}
