package dev.punctual;

import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Tells the listener, if there is one, and keeps the counters of rare events. Never throws. */
final class Events {
  final LongAdder rejected = new LongAdder();
  final LongAdder missed = new LongAdder();
  private final @Nullable SchedulerListener listener;

  Events(@Nullable SchedulerListener listener) {
    this.listener = listener;
  }

  boolean hasListener() {
    return listener != null;
  }

  void beforeRun(Task<?> task, long latenessNanos) {
    try {
      if (listener != null) {
        listener.beforeRun(task, latenessNanos);
      }
    } catch (Throwable failure) {
      report(failure);
    }
  }

  void afterRun(Task<?> task, long durationNanos, @Nullable Throwable taskFailure) {
    try {
      if (listener != null) {
        listener.afterRun(task, durationNanos, taskFailure);
      }
    } catch (Throwable failure) {
      report(failure);
    }
  }

  void cancelled(Task<?> task) {
    try {
      if (listener != null) {
        listener.cancelled(task);
      }
    } catch (Throwable failure) {
      report(failure);
    }
  }

  void rejected(Task<?> task) {
    try {
      rejected.increment();
      if (listener != null) {
        listener.rejected(task);
      }
    } catch (Throwable failure) {
      report(failure);
    }
  }

  void missed(Task<?> task, long runs) {
    try {
      missed.add(runs);
      if (listener != null) {
        listener.missed(task, runs);
      }
    } catch (Throwable failure) {
      report(failure);
    }
  }

  private void report(Throwable failure) {
    Problem.LISTENER_FAILED.log(listener, failure);
  }
}
