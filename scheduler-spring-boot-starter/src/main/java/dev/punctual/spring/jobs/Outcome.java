package dev.punctual.spring.jobs;

/** How a run ended. */
public enum Outcome {
  /** Its work was completed. */
  SUCCESS,

  /** It threw, its work ended with an error, or it was cut short because the application closed. */
  FAILURE,

  /** It was still going at its timeout, whatever it did after. */
  TIMEOUT
}
