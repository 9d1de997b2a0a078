package dev.punctual.spring.internal.spring.scheduler;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.support.Failures;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Makes a task that runs once into a run, which is seen and measured like any other. There may be a
 * million of these, so it has three fields, and leaves the due time to its future.
 */
public final class OneShot<V> implements Runnable, Callable<V> {
  private final JobCatalog.Target target;

  /** A {@link Runnable} or a {@link Callable}, according to how this was scheduled. */
  private final Object task;

  /**
   * Null only while the call that schedules the task has not returned, so it cannot yet be late.
   */
  private @Nullable TaskFuture<?> future;

  private OneShot(JobCatalog.Target target, Object task) {
    this.target = target;
    this.task = requireNonNull(task, "task");
  }

  public static TaskFuture<?> schedule(JobCatalog.Target target, Runnable task, long delayNanos) {
    OneShot<Void> shot = new OneShot<>(target, task);
    return shot.keep(target.runner().engine().schedule((Runnable) shot, delayNanos, NANOSECONDS));
  }

  public static <V> TaskFuture<V> schedule(
      JobCatalog.Target target, Callable<V> task, long delayNanos) {
    OneShot<V> shot = new OneShot<>(target, task);
    return shot.keep(
        target.runner().engine().schedule((Callable<V>) shot, delayNanos, NANOSECONDS));
  }

  @Override
  public void run() {
    perform((Runnable) task);
  }

  @Override
  @SuppressWarnings({
    "unchecked",
    "NullAway"
  }) // As in Spring, a failure that is handled yields null.
  public V call() {
    AtomicReference<V> result = new AtomicReference<>();
    perform(
        () -> {
          try {
            result.setPlain(((Callable<V>) task).call());
          } catch (Exception failure) {
            Failures.<RuntimeException>rethrow(failure);
          }
        });
    return result.getPlain();
  }

  private <F extends TaskFuture<?>> F keep(F scheduled) {
    future = scheduled;
    return scheduled;
  }

  /** A future is safe to read through a race: it keeps its due time under a lock. */
  private void perform(Runnable work) {
    TaskFuture<?> known = future;
    long lateNanos = known == null ? 0 : Math.max(0, -known.getDelay(NANOSECONDS));
    target.runner().runOnce(work, lateNanos, target.errorHandler());
  }
}
