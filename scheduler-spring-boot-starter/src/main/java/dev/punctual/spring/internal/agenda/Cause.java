package dev.punctual.spring.internal.agenda;

/** Why an attempt is made. */
public enum Cause {
  /** A slot of the schedule is due. */
  SLOT,
  /** Somebody asked for a run. */
  REQUEST,
  /** The attempt before it failed. It is given up once the next slot is due. */
  RETRY,
  /** The attempt before it was cut short. It is made however late that is. */
  TAKEOVER
}
