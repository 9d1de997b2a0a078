package dev.punctual.spring.internal.spring.scheduler;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Stands before the executor that takes the runs. The engine would end a task that it refuses, so
 * this lets the task go on, on the calling thread, where the runner fails that one run instead of
 * calling it.
 */
public final class RefusalCatcher implements Executor {
  private static final ThreadLocal<@Nullable Throwable> REFUSAL = new ThreadLocal<>();

  private final Executor executor;

  public RefusalCatcher(Executor executor) {
    this.executor = requireNonNull(executor, "executor");
  }

  public static @Nullable Throwable refusal() {
    return REFUSAL.get();
  }

  @Override
  public void execute(Runnable run) {
    try {
      executor.execute(run);
    } catch (RuntimeException | OutOfMemoryError refused) {
      REFUSAL.set(refused);
      try {
        run.run();
      } finally {
        REFUSAL.remove();
      }
    }
  }
}
