package dev.punctual.spring.internal.model.agenda;

/** Why an attempt is made. */
public enum Cause {
  /** A slot of the schedule is due. */
  SLOT,
  /** Somebody asked for an extra run, or for a past slot. */
  REQUEST,
  /**
   * The attempt before it failed. Unless it is a rerun's, it is given up once the next slot is due.
   */
  RETRY,
  /** The attempt before it was cut short. It is made however late that is. */
  TAKEOVER
}
