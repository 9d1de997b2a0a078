package dev.punctual.spring.runner;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;

/**
 * Passes the runs of a series through the scheduler's {@link TaskDecorator}. As in Spring, a rate
 * or a delay is decorated once, and a trigger is asked and decorated anew inside each run.
 */
final class Decoration {
  private final Series series;

  /** The run that the decorated task is to perform. */
  private final AtomicReference<@Nullable Run> next = new AtomicReference<>();

  /** Null if there is no decorator. Touched only by the thread that looks. */
  private @Nullable Runnable decorated;

  Decoration(Series series) {
    this.series = series;
    decorate();
  }

  void perform(Run run) {
    if (decorated == null) {
      series.runner.perform(run, series.body);
      return;
    }
    next.set(run);
    Throwable failure = null;
    try {
      decorated.run();
    } catch (Throwable thrown) {
      failure = thrown;
    }
    if (next.compareAndSet(run, null)) {
      series.runner.notPerformed(run, failure);
    } else if (failure != null) {
      FailureLog.failed(run, series, failure, true);
    }
  }

  private void decorate() {
    TaskDecorator decorator = series.runner.host.decorator();
    decorated = decorator == null ? null : decorator.decorate(this::inside);
  }

  private void inside() {
    Run run = next.getAndSet(null);
    if (run != null) {
      series.runner.perform(run, series.body);
      if (series.isLooking() && series.moveOn()) {
        decorate();
      }
    } else if (series.job.gates.isEmpty()) {
      // The decorator has moved the task to another thread, and did not wait for it.
      series.body.run();
    }
  }
}
