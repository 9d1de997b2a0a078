package dev.punctual;

import java.util.concurrent.RejectedExecutionException;

/** Decides the fate of a task that a {@link Scheduler} cannot accept. */
@FunctionalInterface
public interface RejectionHandler {
  /**
   * Called on the submitting thread. If this throws, so does the submit; the default handler throws
   * {@code reason}. If it returns, the submit returns {@code task}, and it is up to the handler to
   * run or cancel it. Running a rejected repeating task cancels it.
   */
  void rejected(TaskFuture<?> task, RejectedExecutionException reason);
}
