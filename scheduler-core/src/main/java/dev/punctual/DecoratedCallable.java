package dev.punctual;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;

/**
 * Passes a {@link Callable} through a decorator of {@link Runnable}s and carries its outcome out.
 */
final class DecoratedCallable<V> implements Callable<V> {
  private final Runnable decorated;
  private final FutureTask<V> body;

  DecoratedCallable(Callable<V> callable, UnaryOperator<Runnable> decorator) {
    this.body = new FutureTask<>(callable);
    this.decorated = requireNonNull(decorator.apply(body), "The decorator returned null");
  }

  @Override
  public V call() throws Exception {
    decorated.run();
    if (!body.isDone()) {
      throw new IllegalStateException("The decorator returned without running the task");
    }
    try {
      return body.get();
    } catch (ExecutionException failed) {
      if (failed.getCause() instanceof Error error) {
        throw error;
      }
      throw failed.getCause() instanceof Exception exception ? exception : failed;
    }
  }
}
