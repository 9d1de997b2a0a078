package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A run of a job or of an unnamed task, as the watchdog, a close and a transaction see it. */
public abstract class OpenRun {
  static final ThreadLocal<@Nullable OpenRun> CURRENT = new ThreadLocal<>();

  private static final int MOST_FRAMES = 40;

  final Timebase time;
  final long openedNanos;

  /** Written by whoever starts the work, and read by any thread. */
  volatile long startNanos = Timebase.NEVER;

  OpenRun(Timebase time, long openedNanos) {
    this.time = time;
    this.openedNanos = openedNanos;
  }

  /** Returns the run that the calling thread works for. */
  public static @Nullable OpenRun current() {
    return CURRENT.get();
  }

  /** Names the job or the task, in a sentence. */
  abstract String subject();

  /** Returns the thread that came to the work last, if any is in it. */
  abstract @Nullable Thread thread();

  /** Tells whether a thread is doing this run's work. */
  public abstract boolean isOn(Thread thread);

  /** Tells whether the run has one of the scheduler's threads. */
  abstract boolean holdsWorker();

  /** Tells whether the work has begun and not ended. */
  abstract boolean isWorking();

  /** Returns how long the work may last before it counts as stuck. */
  abstract long allowedNanos();

  /** Says what a run that is stuck holds up, and what to do about it. */
  abstract String adviceWhenStuck();

  /** Returns the name under which the run is measured. */
  abstract String sharedName();

  /**
   * Ends the call of the task. An agent's error handler may report a failure before the call
   * returns.
   */
  abstract void endCall(@Nullable Throwable failure);

  /**
   * Interrupts the work, unless it has ended. Returns what must then be cancelled, or null if it
   * has.
   */
  abstract @Nullable Runnable interrupt(Exception cause);

  /**
   * Drops a run that has not started and is no longer wanted, and stops one that somebody has
   * stopped.
   */
  void reconsider() {}

  /** Tells whether the run waits for a store to answer, and not for another run. */
  boolean isLateForStore() {
    return false;
  }

  /** Returns the gate that the run is waiting at, if it is. */
  @Nullable Gate gate() {
    return null;
  }

  /**
   * Interrupts the threads that are in this run, and cancels its detached parts.
   *
   * @param cause is given the stack of the work, and kept if it is the first
   * @param announcement says so in the log, unless the work has already ended
   */
  final void stop(Exception cause, Runnable announcement) {
    cause.setStackTrace(stack().toArray(StackTraceElement[]::new));
    Runnable cancelling = interrupt(cause);
    if (cancelling != null) {
      announcement.run();
      cancelling.run();
    }
  }

  /** Returns why the work was told to stop, or null if it was not. */
  public abstract @Nullable Exception stopCause();

  /** Tells whether any thread is doing this run's work. */
  public final boolean hasThread() {
    return thread() != null;
  }

  final boolean hasStarted() {
    return startNanos != Timebase.NEVER;
  }

  final boolean isStuck() {
    return isWorking() && hasStarted() && standstillNanos() > allowedNanos();
  }

  /** Returns for how long the work has shown no progress. */
  long standstillNanos() {
    return elapsedNanos();
  }

  /** Returns for how long the work has gone on or, before it starts, the run has waited. */
  final long elapsedNanos() {
    return time.nowNanos() - (hasStarted() ? startNanos : openedNanos);
  }

  final String awaited() {
    Gate asked = gate();
    return asked == null ? "a thread" : asked.toString();
  }

  /** Returns the top of the work's stack, as lines that follow a message. */
  final String where() {
    return Failures.lines(stack());
  }

  /**
   * Returns the frames of the work, without Punctual's own below them. This stops its thread for a
   * moment.
   */
  final Stream<StackTraceElement> stack() {
    Thread thread = thread();
    return thread == null
        ? Stream.empty()
        : Arrays.stream(thread.getStackTrace())
            .takeWhile(frame -> !frame.getClassName().startsWith(OpenRun.class.getPackageName()))
            .limit(MOST_FRAMES);
  }

  /** Says what this is and for how long it has run. */
  @Override
  public final String toString() {
    String elapsed = Durations.describe(elapsedNanos());
    if (!hasStarted()) {
      return subject() + " (waiting for " + elapsed + " for " + awaited() + ")";
    }
    Thread thread = thread();
    return subject()
        + " (running for "
        + elapsed
        + (thread == null ? "" : " on " + thread.getName())
        + ")";
  }
}
