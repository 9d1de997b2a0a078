package dev.punctual.spring.internal.agenda;

import java.time.Instant;

/**
 * One try at a slot, or at a request.
 *
 * @param slot the slot, or the time of the request
 * @param number which attempt this is, from 1
 * @param failures how many of those before it failed or timed out
 * @param losses how many of those before it were on a node that was lost
 */
public record Attempt(Instant slot, int number, boolean onRequest, int failures, int losses) {
  public static Attempt first(Instant slot, boolean onRequest) {
    return new Attempt(slot, 1, onRequest, 0, 0);
  }

  Attempt afterFailure() {
    return new Attempt(slot, number + 1, onRequest, failures + 1, losses);
  }

  Attempt afterStop() {
    return new Attempt(slot, number + 1, onRequest, failures, losses);
  }

  Attempt afterLoss() {
    return new Attempt(slot, number + 1, onRequest, failures, losses + 1);
  }
}
