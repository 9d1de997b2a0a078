package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.SkipReason;
import org.jspecify.annotations.Nullable;

/**
 * One instance of a job: a bean, of which a prototype has many. The runs of one instance do not
 * overlap, whichever of its series they belong to.
 */
public final class BeanInstance {
  /** How a run is counted if an aspect or a wrapper does not call the job's method. */
  public final SkipReason whenDeclined;

  /** Null until it has a series. */
  volatile @Nullable Job job;

  public BeanInstance(SkipReason whenDeclined) {
    this.whenDeclined = whenDeclined;
  }

  /** Returns the run whose task has been called, and has not yet got as far as the job's code. */
  public @Nullable Run awaitingRun() {
    Run own = Run.current();
    if (own != null && awaitsCall(own)) {
      return own;
    }
    Job known = job;
    return known == null
        ? null
        : known.openRuns().stream().filter(this::awaitsCall).findAny().orElse(null);
  }

  private boolean awaitsCall(Run run) {
    return run.series.instance == this && run.work.call() == null && run.holdsWorker();
  }
}
