package dev.punctual.spring.internal.support;

import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Ends a chain of futures, so that no failure in it goes unseen. */
public final class Futures {
  private static final Log LOG = LogFactory.getLog(Futures.class);

  private Futures() {}

  /**
   * Gives a callback the result of a future, or else its failure without the wrapper of any stage.
   * What the callback throws is logged.
   */
  @SuppressWarnings(
      "FutureReturnValueIgnored") // The callback has the failure, and its own is logged.
  public static <T extends @Nullable Object> void whenDone(
      CompletionStage<T> future, BiConsumer<@Nullable T, @Nullable Throwable> callback) {
    future.whenComplete(
        (result, failure) ->
            runLoggingFailure(
                () -> callback.accept(result, failure == null ? null : causeOf(failure))));
  }

  /** Logs the failure of a future that nobody waits for, and that only a fault can fail. */
  public static void logFailure(CompletionStage<?> future) {
    whenDone(
        future,
        (result, failure) -> {
          if (failure != null) {
            log(failure);
          }
        });
  }

  /** Runs a step that has no caller to throw to, such as the task of a timer. */
  public static void runLoggingFailure(Runnable step) {
    try {
      step.run();
    } catch (Throwable failure) {
      log(failure);
    }
  }

  /** Returns the exception of a call itself, where a stage has wrapped it. */
  public static Throwable causeOf(Throwable failure) {
    return failure instanceof CompletionException && failure.getCause() != null
        ? failure.getCause()
        : failure;
  }

  private static void log(Throwable failure) {
    LOG.error("A step that Punctual takes in the background has failed", failure);
  }
}
