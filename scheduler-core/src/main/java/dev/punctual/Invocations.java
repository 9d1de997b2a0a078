package dev.punctual;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * {@code invokeAll} and {@code invokeAny} on the scheduler's own futures. The JDK's versions wrap
 * each task in a second future, which a shutdown would never complete.
 */
final class Invocations {
  private Invocations() {}

  static <T> List<Future<T>> all(
      Scheduler scheduler, Collection<? extends Callable<T>> callables, long timeoutNanos)
      throws InterruptedException {
    long start = System.nanoTime();
    List<Future<T>> futures = new ArrayList<>();
    BlockingQueue<Future<T>> done = new LinkedBlockingQueue<>();
    try {
      submitAll(scheduler, callables, futures, done);
      int remaining = futures.size();
      while (remaining > 0 && next(done, start, timeoutNanos) != null) {
        remaining--;
      }
      return futures;
    } finally {
      cancelAll(futures);
    }
  }

  static <T> T any(
      Scheduler scheduler, Collection<? extends Callable<T>> callables, long timeoutNanos)
      throws InterruptedException, ExecutionException, TimeoutException {
    long start = System.nanoTime();
    if (callables.isEmpty()) {
      throw new IllegalArgumentException("invokeAny needs at least one task");
    }
    List<Future<T>> futures = new ArrayList<>();
    BlockingQueue<Future<T>> done = new LinkedBlockingQueue<>();
    try {
      submitAll(scheduler, callables, futures, done);
      Throwable lastFailure = null;
      for (int i = 0; i < futures.size(); i++) {
        Future<T> future = next(done, start, timeoutNanos);
        if (future == null) {
          throw new TimeoutException("No task succeeded in " + Duration.ofNanos(timeoutNanos));
        }
        try {
          return future.get();
        } catch (ExecutionException failed) {
          lastFailure = failed.getCause();
        } catch (CancellationException cancelled) {
          lastFailure = cancelled;
        }
      }
      throw new ExecutionException(lastFailure);
    } finally {
      cancelAll(futures);
    }
  }

  private static <T> void submitAll(
      Scheduler scheduler,
      Collection<? extends Callable<T>> callables,
      List<Future<T>> futures,
      BlockingQueue<Future<T>> done) {
    for (Callable<T> callable : List.copyOf(callables)) {
      TaskFuture<T> future = scheduler.submit(callable);
      futures.add(future);
      future.whenDone(() -> done.add(future));
    }
  }

  private static <T> @Nullable Future<T> next(
      BlockingQueue<Future<T>> done, long start, long timeoutNanos) throws InterruptedException {
    return done.poll(Math.max(0, timeoutNanos) - (System.nanoTime() - start), NANOSECONDS);
  }

  /** Last first, so that a freed worker does not start what is about to be cancelled. */
  private static void cancelAll(List<? extends Future<?>> futures) {
    for (int i = futures.size() - 1; i >= 0; i--) {
      futures.get(i).cancel(true);
    }
  }
}
