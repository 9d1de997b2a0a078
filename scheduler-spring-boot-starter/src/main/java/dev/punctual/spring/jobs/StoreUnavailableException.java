package dev.punctual.spring.jobs;

import org.jspecify.annotations.Nullable;

/**
 * The database of a durable job did not answer. A change that was asked for may or may not have
 * been made.
 */
public final class StoreUnavailableException extends IllegalStateException {
  private static final long serialVersionUID = 1;

  /**
   * Creates the exception.
   *
   * @param message what was being done
   * @param cause what went wrong, if it is at hand
   */
  public StoreUnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
