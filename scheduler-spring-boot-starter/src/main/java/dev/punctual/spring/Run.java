package dev.punctual.spring;

import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A run in progress. Its monitor makes sure that an interrupt reaches this run and no later one.
 */
final class Run {
  /** The due time of a run that was asked for, and so cannot be late. */
  static final long ON_REQUEST = Long.MIN_VALUE;

  final Job job;
  final Thread thread = Thread.currentThread();
  final long startNanos;
  final long latenessNanos;
  final long allowedNanos;
  private final Backend backend;

  /** Set for jobs only, before the job is told of the run. */
  @Nullable Instant start;

  // Touched only by the run's own thread.
  @Nullable Future<?> timeout;
  long endNanos;

  // The links of the list of runs in progress, guarded by the monitor of Runs.
  @Nullable Run older;
  @Nullable Run newer;

  private boolean ended;
  private boolean timedOut;

  Run(Job job, Backend backend, long startNanos, long latenessNanos, long allowedNanos) {
    this.job = job;
    this.backend = backend;
    this.startNanos = startNanos;
    this.latenessNanos = latenessNanos;
    this.allowedNanos = allowedNanos;
  }

  long elapsedNanos() {
    return backend.nowNanos() - startNanos;
  }

  /** Returns the wall-clock time at which a job's run was due. */
  @Nullable Instant due() {
    return start == null ? null : start.minusNanos(latenessNanos);
  }

  boolean isStuck() {
    return elapsedNanos() > allowedNanos;
  }

  synchronized boolean hasTimedOut() {
    return timedOut;
  }

  /** Returns false if the run had already ended. */
  synchronized boolean interrupt(boolean forTimeout) {
    if (!ended) {
      timedOut |= forTimeout;
      thread.interrupt();
    }
    return !ended;
  }

  /** Returns whether the run timed out, and if so clears the interrupt that this left. */
  synchronized boolean end() {
    ended = true;
    if (timedOut) {
      Thread.interrupted();
    }
    return timedOut;
  }

  /** Says what this is and for how long it has run. */
  @Override
  public String toString() {
    return job
        + " (running for "
        + Durations.describe(elapsedNanos())
        + " on "
        + thread.getName()
        + ")";
  }

  /** Returns the top of the thread's stack, down to where the scheduler called the task. */
  String where() {
    return Arrays.stream(thread.getStackTrace())
        .takeWhile(
            frame ->
                !frame.getClassName().equals(Series.class.getName())
                    && !frame.getClassName().equals(Runs.class.getName()))
        .limit(40)
        .map(frame -> System.lineSeparator() + "\tat " + frame)
        .collect(Collectors.joining());
  }
}
