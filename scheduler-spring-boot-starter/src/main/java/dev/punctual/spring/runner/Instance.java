package dev.punctual.spring.runner;

import org.jspecify.annotations.Nullable;

/**
 * One instance of a job: a bean, of which a prototype has many. The runs of one instance do not
 * overlap, whichever of its series they belong to.
 */
public final class Instance {
  /** The latest run that held the instance. Slots that fell due during it may have been missed. */
  record Busy(@Nullable Series scheduledBy, long fromNanos, long untilNanos) {}

  /** Written under the job's monitor. */
  volatile @Nullable Busy lastBusy;
}
