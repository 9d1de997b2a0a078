package dev.punctual.spring.internal.model.settings;

import org.jspecify.annotations.Nullable;

/** Stops start-up. Its message says what is wrong and what to do, and Boot shows it by itself. */
public final class SetUpException extends IllegalStateException {
  private static final long serialVersionUID = 1;

  public SetUpException(String message) {
    super(message);
  }

  public SetUpException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
