package dev.punctual.spring.jobs;

/** How a run ended. */
public enum Outcome {
  /** It returned. */
  SUCCESS,

  /** It threw. */
  FAILURE,

  /** It was still going at its timeout, whatever it did after. */
  TIMEOUT
}
