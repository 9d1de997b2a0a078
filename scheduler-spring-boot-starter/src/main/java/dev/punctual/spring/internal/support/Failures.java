package dev.punctual.spring.internal.support;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.jobs.PastRun;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What is done with the exceptions of tasks. */
public final class Failures {
  private static final int LONGEST_MESSAGE = 500;

  /** For each exception of a chain, so that a long stack does not crowd out the root cause. */
  private static final int MOST_FRAMES = 20;

  private static final int MOST_CAUSES = 8;

  private Failures() {}

  /** Spring's reflection wraps a checked exception, and its error handlers expect it bare. */
  public static Throwable unwrap(Throwable failure) {
    return failure instanceof UndeclaredThrowableException && failure.getCause() != null
        ? failure.getCause()
        : failure;
  }

  /** Throws a failure as it is, checked or not, for a caller that ends in a future. */
  @SuppressWarnings({"unchecked", "DoNotCallSuggester"})
  public static <T extends Throwable> void rethrow(Throwable failure) throws T {
    throw (T) failure;
  }

  /**
   * Returns what keeps a stopped run from going on. It interrupts the calling thread again, so that
   * a wait before a further try ends at once.
   */
  public static RuntimeException refuseAfterStop(String message) {
    Thread.currentThread().interrupt();
    return new IllegalStateException(message, new InterruptedException());
  }

  /** Tells whether a failure says no more than that its thread was interrupted. */
  public static boolean isInterrupt(Throwable failure) {
    return chainOf(failure).anyMatch(InterruptedException.class::isInstance);
  }

  /** Returns text of a bounded length, which does not keep the exception or its classes alive. */
  public static PastRun.Failure describe(Throwable failure) {
    String stackTrace =
        chainOf(failure)
            .map(
                each ->
                    each.getClass().getName()
                        + ": "
                        + messageOf(each)
                        + lines(Arrays.stream(each.getStackTrace()).limit(MOST_FRAMES)))
            .collect(Collectors.joining(System.lineSeparator() + "Caused by: "));
    return new PastRun.Failure(failure.getClass().getName(), messageOf(failure), stackTrace);
  }

  /** Says in one line what lies at the root of a failure. */
  public static String rootOf(Throwable failure) {
    Throwable root = chainOf(failure).reduce((outer, inner) -> inner).orElseThrow();
    return root.getClass().getName() + ": " + messageOf(root);
  }

  /** Returns frames as lines that follow a message. */
  public static String lines(Stream<StackTraceElement> frames) {
    return frames
        .map(frame -> System.lineSeparator() + "\tat " + frame)
        .collect(Collectors.joining());
  }

  /** Returns a failure and its causes. */
  public static Stream<Throwable> chainOf(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MOST_CAUSES);
  }

  private static String messageOf(Throwable failure) {
    try {
      String message = requireNonNullElse(failure.getMessage(), "");
      return message.length() <= LONGEST_MESSAGE
          ? message
          : message.substring(0, LONGEST_MESSAGE - 3) + "...";
    } catch (RuntimeException broken) {
      return "(its getMessage() threw " + broken.getClass().getName() + ")";
    }
  }
}
