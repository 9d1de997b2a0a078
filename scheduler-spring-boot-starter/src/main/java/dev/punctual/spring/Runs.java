package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * The start and end of every run of one scheduler: who is running, the timeout, and the reports.
 */
final class Runs {
  private final Backend backend;

  /** The runs link themselves, which costs each far less than an entry in a concurrent map. */
  private @Nullable Run newest;

  Runs(Backend backend) {
    this.backend = backend;
  }

  /** Spring's reflection wraps a checked exception, and its error handlers expect it bare. */
  static Throwable unwrap(Throwable failure) {
    return failure instanceof UndeclaredThrowableException && failure.getCause() != null
        ? failure.getCause()
        : failure;
  }

  /** Returns the runs in progress, the oldest first. */
  synchronized List<Run> inProgress() {
    List<Run> runs = new ArrayList<>();
    for (Run run = newest; run != null; run = run.older) {
      runs.add(run);
    }
    Collections.reverse(runs);
    return runs;
  }

  Run begin(Job job, long dueNanos, long startNanos, long allowedNanos) {
    long latenessNanos = dueNanos == Run.ON_REQUEST ? 0 : Math.max(0, startNanos - dueNanos);
    Duration timeout = job.settings.timeout();
    long timeoutNanos = timeout == null ? 0 : NANOSECONDS.convert(timeout);
    long allowed =
        timeout == null
            ? allowedNanos
            : Math.min(allowedNanos, Timetable.sum(timeoutNanos, Watchdog.SLACK_NANOS));
    Run run = new Run(job, backend, startNanos, latenessNanos, allowed);
    link(run);
    if (job.isNamed()) {
      run.start = backend.clock().instant();
      job.started(run);
    }
    if (timeout != null) {
      run.timeout =
          backend.housekeeper.schedule(() -> timeOut(run, timeoutNanos), timeoutNanos, NANOSECONDS);
    }
    if (dueNanos != Run.ON_REQUEST) {
      backend.observers.started(job.name, latenessNanos);
    }
    return run;
  }

  Outcome end(Run run, boolean failed) {
    Outcome outcome = run.end() ? Outcome.TIMEOUT : failed ? Outcome.FAILURE : Outcome.SUCCESS;
    run.endNanos = backend.nowNanos();
    long durationNanos = run.endNanos - run.startNanos;
    if (run.timeout != null) {
      run.timeout.cancel(false);
    }
    unlink(run);
    backend.observers.finished(run.job.name, outcome, durationNanos);
    if (run.start != null) {
      run.job.finished(
          run,
          new JobStatus.LastRun(
              run.start,
              outcome,
              Duration.ofNanos(durationNanos),
              Duration.ofNanos(run.latenessNanos)));
    }
    return outcome;
  }

  /** Wraps an unnamed one-shot task, so that it is seen and measured like any other run. */
  Runnable track(Runnable task, long delayNanos, @Nullable ErrorHandler errorHandler) {
    requireNonNull(task, "task");
    long dueNanos = dueNanos(delayNanos);
    return () -> callOnce(Executors.callable(task), dueNanos, errorHandler);
  }

  @SuppressWarnings("NullAway") // As in Spring, a failure that the handler swallows yields null.
  <V> Callable<V> track(Callable<V> task, long delayNanos, @Nullable ErrorHandler errorHandler) {
    requireNonNull(task, "task");
    long dueNanos = dueNanos(delayNanos);
    return () -> callOnce(task, dueNanos, errorHandler);
  }

  private synchronized void link(Run run) {
    run.older = newest;
    if (newest != null) {
      newest.newer = run;
    }
    newest = run;
  }

  private synchronized void unlink(Run run) {
    if (run.older != null) {
      run.older.newer = run.newer;
    }
    if (run.newer != null) {
      run.newer.older = run.older;
    } else {
      newest = run.older;
    }
  }

  private long dueNanos(long delayNanos) {
    return Timetable.sum(backend.nowNanos(), Math.max(0, delayNanos));
  }

  private <V> @Nullable V callOnce(
      Callable<V> task, long dueNanos, @Nullable ErrorHandler errorHandler) {
    Run run = begin(Job.UNNAMED, dueNanos, backend.nowNanos(), Timetable.NEVER);
    V result;
    try {
      result = task.call();
    } catch (Throwable failure) {
      end(run, true);
      if (errorHandler == null) {
        Backend.LOG.error("An unnamed task failed", unwrap(failure));
        rethrow(failure);
      } else {
        errorHandler.handleError(unwrap(failure));
      }
      return null;
    }
    end(run, false);
    return result;
  }

  /** Throws a failure as it is, checked or not. Both callers end in a future that accepts any. */
  @SuppressWarnings({"unchecked", "DoNotCallSuggester"})
  static <T extends Throwable> void rethrow(Throwable failure) throws T {
    throw (T) failure;
  }

  private void timeOut(Run run, long timeoutNanos) {
    String where = run.where();
    if (run.interrupt(true)) {
      Backend.LOG.warn(
          "Job "
              + run.job.name
              + " was interrupted at its timeout of "
              + Durations.describe(timeoutNanos)
              + where);
    }
  }
}
