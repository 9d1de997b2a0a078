package dev.punctual.spring.internal.spring.scheduler;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.run.runner.RepeatingFuture;
import dev.punctual.spring.internal.run.runner.Runner;
import java.util.AbstractQueue;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Delayed;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The engine's queue, to count and look through. Removing a task cancels it; nothing can be added
 * or taken.
 */
final class QueueView extends AbstractQueue<Runnable> implements BlockingQueue<Runnable> {
  private final Runner runner;
  private final Scheduler engine;
  private final int capacity;

  QueueView(Runner runner, int capacity) {
    this.runner = runner;
    this.engine = runner.engine();
    this.capacity = capacity;
  }

  @Override
  public int size() {
    return (int) Math.min(Integer.MAX_VALUE, engine.stats().pending());
  }

  @Override
  public int remainingCapacity() {
    return capacity == Integer.MAX_VALUE ? capacity : Math.max(0, capacity - size());
  }

  @Override
  public Iterator<Runnable> iterator() {
    return Collections.<Runnable>unmodifiableList(runner.pendingFutures()).iterator();
  }

  @Override
  public @Nullable Runnable peek() {
    return runner.pendingFutures().stream().min(Delayed::compareTo).orElse(null);
  }

  @Override
  public boolean remove(Object task) {
    if (task instanceof RepeatingFuture repeating) {
      return repeating.cancel(false);
    }
    return task instanceof TaskFuture<?> future && future.cancelIfPending();
  }

  @Override
  public void clear() {
    engine.pendingTasks().forEach(TaskFuture::cancelIfPending);
  }

  @Override
  public boolean offer(Runnable task) {
    throw unsupported();
  }

  @Override
  public boolean offer(Runnable task, long timeout, TimeUnit unit) {
    throw unsupported();
  }

  @Override
  public void put(Runnable task) {
    throw unsupported();
  }

  @Override
  public Runnable poll() {
    throw unsupported();
  }

  @Override
  public Runnable poll(long timeout, TimeUnit unit) {
    throw unsupported();
  }

  @Override
  public Runnable take() {
    throw unsupported();
  }

  @Override
  public int drainTo(Collection<? super Runnable> target) {
    throw unsupported();
  }

  @Override
  public int drainTo(Collection<? super Runnable> target, int most) {
    throw unsupported();
  }

  private static UnsupportedOperationException unsupported() {
    return new UnsupportedOperationException(
        "Tasks enter this queue by being scheduled, and leave it by being cancelled");
  }
}
