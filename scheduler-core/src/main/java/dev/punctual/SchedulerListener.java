package dev.punctual;

import org.jspecify.annotations.Nullable;

/**
 * Observes the tasks of a {@link Scheduler}. Methods are called with no lock held, on the thread
 * where the event happens, and should be quick. One that throws is logged and affects nothing else.
 */
public interface SchedulerListener {
  /** A run is about to start, so long after it was due. */
  default void beforeRun(TaskFuture<?> task, long latenessNanos) {}

  /** A run has ended, with what it threw if anything. The future is not yet complete. */
  default void afterRun(TaskFuture<?> task, long durationNanos, @Nullable Throwable failure) {}

  /**
   * An accepted task was cancelled, by its owner or by shutdown. Called at most once for a task.
   */
  default void cancelled(TaskFuture<?> task) {}

  /** A task was not accepted. */
  default void rejected(TaskFuture<?> task) {}

  /** Runs of a fixed-rate task were dropped under its {@link MissedRuns} policy. */
  default void missed(TaskFuture<?> task, long runs) {}
}
