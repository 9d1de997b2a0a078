package dev.punctual;

import org.jspecify.annotations.Nullable;

/**
 * What is logged, through {@link System.Logger}, because it has no caller to be thrown to.
 *
 * <p>These are constants that {@link #load} makes ahead of time, because a string literal or a
 * class is allocated on first use, and that may be when the heap is full.
 */
enum Problem {
  EXECUTE_FAILED("A task given to execute() failed:"),
  SERIES_FAILED("A repeating task failed and will not run again:"),
  CALLBACK_FAILED("A whenDone callback failed:"),
  LISTENER_FAILED("The scheduler's listener failed:"),
  INTERRUPT_FAILED("Could not interrupt a cancelled task on"),
  START_FAILED("Could not add a thread; the scheduler goes on with those it has"),
  THREAD_FAILED("A thread of the scheduler failed and will try again");

  private final String message;

  Problem(String message) {
    this.message = message;
  }

  /** Does nothing but make the JVM initialize this class. */
  static void load() {}

  /** Never throws, whatever the subject's {@code toString}, the logger or the heap does. */
  @SuppressWarnings("EmptyCatch")
  void log(@Nullable Object subject, Throwable failure) {
    try {
      System.getLogger(Scheduler.class.getName())
          .log(System.Logger.Level.ERROR, describe(subject), failure);
    } catch (Throwable unreportable) {
      // There is nowhere left to say it, and the calling worker must live.
    }
  }

  private String describe(@Nullable Object subject) {
    try {
      return subject == null ? message : message + " " + subject;
    } catch (RuntimeException brokenToString) {
      return message;
    }
  }
}
