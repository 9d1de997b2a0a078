package dev.punctual.sample;

/**
 * A failure that the shop has on purpose. It has no stack trace, so that the console stays
 * readable.
 */
final class PretendFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  PretendFailure(String message) {
    super(message + " (this sample fails on purpose)", null, false, false);
  }
}
