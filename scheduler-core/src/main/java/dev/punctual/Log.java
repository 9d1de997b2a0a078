package dev.punctual;

import org.jspecify.annotations.Nullable;

/** Reports through {@link System.Logger} what has no caller to be thrown to. */
final class Log {
  private Log() {}

  /** Never throws, whatever the subject's {@code toString}, the logger or the heap does. */
  @SuppressWarnings("EmptyCatch")
  static void error(String message, @Nullable Object subject, Throwable failure) {
    try {
      System.getLogger(Scheduler.class.getName())
          .log(System.Logger.Level.ERROR, describe(message, subject), failure);
    } catch (Throwable unreportable) {
      // There is nowhere left to say it, and the calling worker must live.
    }
  }

  private static String describe(String message, @Nullable Object subject) {
    try {
      return subject == null ? message : message + " " + subject;
    } catch (RuntimeException brokenToString) {
      return message;
    }
  }
}
