package dev.punctual.spring.internal.runner;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * What the innermost advice of a job's bean has seen of its method in one run. The thread that is
 * in the method writes it.
 */
public final class MethodCalls {
  /** A call of the application's code. */
  public interface Work<E extends Throwable> {
    @Nullable Object call() throws E;
  }

  private final AtomicInteger entries = new AtomicInteger();
  private volatile boolean returned;
  private volatile @Nullable Throwable failure;

  MethodCalls() {}

  /** Calls the job's method from within all of its aspects, which may do so more than once. */
  public <E extends Throwable> @Nullable Object call(Work<E> method) throws E {
    returned = false;
    failure = null;
    entries.incrementAndGet();
    try {
      Object result = method.call();
      // A future stands for work that may go on, or that has failed.
      returned =
          !(result instanceof Future)
              || (result instanceof CompletableFuture<?> future
                  && future.isDone()
                  && !future.isCompletedExceptionally());
      return result;
    } catch (Throwable thrown) {
      failure = thrown;
      throw thrown;
    }
  }

  /** Returns how often the method has been entered, which is never if its bean has no proxy. */
  public int entries() {
    return entries.get();
  }

  public boolean hasReturned() {
    return returned;
  }

  public @Nullable Throwable failure() {
    return failure;
  }
}
