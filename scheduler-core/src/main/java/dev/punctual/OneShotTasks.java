package dev.punctual;

import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** The tasks that run once. They differ by class and not by a field, for which there is no room. */
final class OneShotTasks {
  private OneShotTasks() {}

  static class OfRunnable extends Task<Void> {
    OfRunnable(Shard shard, Runnable body, long deadlineNanos) {
      super(shard, body, deadlineNanos);
    }

    @Override
    final @Nullable Object invoke(Object body) {
      ((Runnable) body).run();
      return null;
    }
  }

  /** A task given to {@code execute}, whose future nobody sees. */
  static final class Executed extends OfRunnable {
    Executed(Shard shard, Runnable body, long deadlineNanos) {
      super(shard, body, deadlineNanos);
    }

    @Override
    Problem problemOnFailure() {
      return Problem.EXECUTE_FAILED;
    }
  }

  static final class OfCallable<V> extends Task<V> {
    OfCallable(Shard shard, Callable<V> body, long deadlineNanos) {
      super(shard, body, deadlineNanos);
    }

    @Override
    @Nullable Object invoke(Object body) throws Exception {
      return ((Callable<?>) body).call();
    }
  }
}
