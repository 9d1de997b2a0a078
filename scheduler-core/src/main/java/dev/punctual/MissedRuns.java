package dev.punctual;

/**
 * What becomes of the runs that fall due while an earlier run of the same task is still waiting or
 * running. Later runs keep their times under every policy.
 */
public enum MissedRuns {
  /** All of them run, one after the other. This is what the JDK's schedulers do. */
  CATCH_UP,

  /** One run, as soon as possible, stands for all that are due by the time it starts. */
  RUN_ONCE,

  /** None of them runs. The task waits for the first time that is still ahead. */
  SKIP
}
