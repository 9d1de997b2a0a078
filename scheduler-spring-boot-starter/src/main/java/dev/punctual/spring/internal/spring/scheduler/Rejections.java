package dev.punctual.spring.internal.spring.scheduler;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.RejectionHandler;
import dev.punctual.TaskFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;

/** Passes the tasks that the engine rejects to one of the JDK's handlers. */
public final class Rejections implements RejectionHandler {
  private final Supplier<ThreadPoolExecutor> executor;

  /** Takes the executor view, whose handler may be replaced at any time. */
  public Rejections(Supplier<ThreadPoolExecutor> executor) {
    this.executor = executor;
  }

  @Override
  public void rejected(TaskFuture<?> task, RejectedExecutionException reason) {
    ThreadPoolExecutor view = executor.get();
    RejectedExecutionHandler handler = view.getRejectedExecutionHandler();
    if (handler.getClass() == ThreadPoolExecutor.AbortPolicy.class) {
      throw reason;
    }
    handler.rejectedExecution(new NeverEarly(task, reason), view);
    if (task.isPeriodic()) {
      task.cancel(false); // No handler can make it repeat, so it must not look as if it would.
    }
  }

  /** A handler such as {@code CallerRunsPolicy} can run a task, but not before it is due. */
  private static final class NeverEarly extends FutureTask<Object> {
    private final TaskFuture<?> task;
    private final RejectedExecutionException reason;

    NeverEarly(TaskFuture<?> task, RejectedExecutionException reason) {
      super(task, task);
      this.task = task;
      this.reason = reason;
    }

    @Override
    public void run() {
      if (task.isPeriodic() || task.getDelay(NANOSECONDS) > 0) {
        throw reason;
      }
      super.run();
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      task.cancel(mayInterruptIfRunning);
      return super.cancel(false);
    }
  }
}
