package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;

/** What the owner of a scheduler may change at any time. */
public interface Host {
  String name();

  /**
   * Returns how many runs can have a thread at once, or {@link Integer#MAX_VALUE} for any number.
   */
  int maxThreads();

  @Nullable TaskDecorator decorator();

  /** Returns what the executor that takes the runs threw, if it refused the current one. */
  @Nullable Throwable refusal();

  /**
   * Has a listener called whenever the wall clock is set. Returns false if the clock cannot tell,
   * and so must be watched.
   */
  default boolean announcesClockSteps(Runnable listener) {
    return false;
  }
}
