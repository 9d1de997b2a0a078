package dev.punctual.spring.runner;

import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.timetable.Cursor;
import org.jspecify.annotations.Nullable;

/**
 * One instance of a job: a bean, of which a prototype has many. The runs of one instance do not
 * overlap, whichever of its series they belong to.
 */
public final class Instance {
  /** The latest run that held the instance. Slots that fell due during it may have been missed. */
  record Busy(@Nullable Cursor scheduledBy, long fromNanos, long untilNanos) {}

  /** How a run is counted if an aspect or a wrapper does not call the job's method. */
  final SkipReason whenDeclined;

  /** Written under the job's monitor. */
  volatile @Nullable Busy lastBusy;

  /** The job's run whose task is being called. Written by the thread that calls it. */
  volatile @Nullable Run calling;

  public Instance(SkipReason whenDeclined) {
    this.whenDeclined = whenDeclined;
  }

  /** Returns the run whose task has been called, and has not yet got as far as the job's code. */
  public @Nullable Run awaitingRun() {
    Run run = calling;
    return run != null && run.call() == null ? run : null;
  }
}
