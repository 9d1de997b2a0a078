package dev.punctual.spring.internal.model.agenda;

import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;

/** How an attempt ended, as far as its slot is concerned. */
public enum Result {
  SUCCEEDED,
  /** It failed or timed out. */
  FAILED,
  /** It failed in a way that is not worth a retry. */
  FAILED_FOR_GOOD,
  /** It was stopped. Unless a person did that, another node may take it over. */
  STOPPED,
  /** Its node died, froze or was cut off. */
  NODE_LOST,
  /** Its work goes on, and may overlap the next run. */
  CONTINUES,
  /** Another node has the slot, or is still running the job. */
  LOCKED,
  /** The method's own {@code SchedulerLock} was taken, so it was not called. */
  METHOD_LOCKED,
  /** The lock store could not be reached. */
  LOCK_ERROR,
  /** This node came too late to know whether another has made the run. */
  TOO_LATE,
  /** An aspect or a task decorator did not call the job's method. */
  DECLINED,
  /** It was not made, because the slot that it comes after is in a gap. */
  BLOCKED;

  public static Result of(Outcome outcome) {
    return switch (outcome) {
      case SUCCESS -> SUCCEEDED;
      case FAILURE, TIMEOUT -> FAILED;
      case STOPPED -> STOPPED;
    };
  }

  public static Result of(SkipReason reason) {
    return switch (reason) {
      case LOCKED -> LOCKED;
      case LOCK_ERROR -> LOCK_ERROR;
      case DECLINED -> DECLINED;
      case MISSED, PAUSED -> TOO_LATE;
    };
  }
}
