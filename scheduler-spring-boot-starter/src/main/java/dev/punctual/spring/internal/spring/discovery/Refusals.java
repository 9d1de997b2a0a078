package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;

/** The errors for a clustered job that would run with no lock. */
final class Refusals {
  private Refusals() {}

  /**
   * Returns the error that stops start-up.
   *
   * @param own the job's settings without the defaults, to name the one that would let it run
   */
  static IllegalStateException unlocked(String job, JobSettings own, String cause, String remedy) {
    String setting = own.clusterSwitch();
    return new SetUpException(
        "Job "
            + job
            + " is "
            + setting
            + ", but "
            + cause
            + " and so would run on every node. "
            + remedy
            + ", or set punctual.jobs."
            + job
            + "."
            + setting
            + "=false");
  }

  static IllegalStateException outsideRun(String job) {
    return new IllegalStateException(
        "Job "
            + job
            + " is once-per-cluster, but was called outside a run, where it has no lock. Use Jobs.runNow to run it on request; a wrapper or an aspect that takes it to another thread must wait for it");
  }
}
