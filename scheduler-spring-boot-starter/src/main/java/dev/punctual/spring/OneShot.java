package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.TaskFuture;
import dev.punctual.spring.runner.Failures;
import dev.punctual.spring.runner.Runner;
import dev.punctual.spring.timetable.Timebase;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/** Makes a task that runs once into a run, which is seen and measured like any other. */
final class OneShot {
  private OneShot() {}

  static TaskFuture<?> schedule(
      Runner runner, Runnable task, long delayNanos, @Nullable ErrorHandler errorHandler) {
    requireNonNull(task, "task");
    long dueNanos = dueNanos(runner, delayNanos);
    Runnable run = () -> runner.runOnce(task, dueNanos, errorHandler);
    return runner.engine().schedule(run, delayNanos, NANOSECONDS);
  }

  @SuppressWarnings("NullAway") // As in Spring, a failure that the handler swallows yields null.
  static <V> TaskFuture<V> schedule(
      Runner runner, Callable<V> task, long delayNanos, @Nullable ErrorHandler errorHandler) {
    requireNonNull(task, "task");
    long dueNanos = dueNanos(runner, delayNanos);
    Callable<V> run =
        () -> {
          AtomicReference<V> result = new AtomicReference<>();
          runner.runOnce(() -> callInto(result, task), dueNanos, errorHandler);
          return result.get();
        };
    return runner.engine().schedule(run, delayNanos, NANOSECONDS);
  }

  private static <V> void callInto(AtomicReference<V> result, Callable<V> task) {
    try {
      result.setPlain(task.call());
    } catch (Exception failure) {
      Failures.<RuntimeException>rethrow(failure);
    }
  }

  private static long dueNanos(Runner runner, long delayNanos) {
    return Timebase.sum(runner.time().nowNanos(), Math.max(0, delayNanos));
  }
}
