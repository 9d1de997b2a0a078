package dev.punctual.spring.internal.model.agenda;

import java.time.Instant;

/**
 * One try at a slot, or at a request.
 *
 * @param slot the slot, or the time of the request
 * @param number which attempt this is, from 1
 * @param failures how many of those before it failed or timed out
 * @param losses how many of those before it were on a node that was lost
 */
public record Attempt(Instant slot, int number, Origin origin, int failures, int losses) {
  /** What the first attempt was for. */
  public enum Origin {
    /** A slot, in its turn. */
    SCHEDULE,
    /** An extra run that somebody asked for, which has no slot. */
    REQUEST,
    /** A past slot that somebody asked for. */
    RERUN
  }

  public static Attempt first(Instant slot, Origin origin) {
    return new Attempt(slot, 1, origin, 0, 0);
  }

  public boolean isScheduled() {
    return origin == Origin.SCHEDULE;
  }

  public boolean onRequest() {
    return origin == Origin.REQUEST;
  }

  public boolean isRerun() {
    return origin == Origin.RERUN;
  }

  /** Names the checkpoint that all attempts at this slot share. An extra run's is negative. */
  public long checkpointKey() {
    return onRequest() ? -1 - slot.toEpochMilli() : slot.toEpochMilli();
  }

  Attempt afterFailure() {
    return new Attempt(slot, number + 1, origin, failures + 1, losses);
  }

  Attempt afterStop() {
    return new Attempt(slot, number + 1, origin, failures, losses);
  }

  Attempt afterLoss() {
    return new Attempt(slot, number + 1, origin, failures, losses + 1);
  }
}
