package dev.punctual.spring.jobs;

/** How a run ended. */
public enum Outcome {
  /** Its work was completed. */
  SUCCESS,

  /** It threw, its work ended with an error, or its node was lost. */
  FAILURE,

  /** It was still going at its timeout, whatever it did after. */
  TIMEOUT,
  /**
   * It was stopped by a person, by a node that closed, or by {@code cancel(true)}. That is no
   * failure.
   */
  STOPPED
}
