package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Gate;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What ShedLock adds to a cluster. No signature here names its classes, which may be missing. */
interface Locking {
  /** Tries the lock store, and stops start-up if the property that asks for it cannot work. */
  void require(String property);

  /** Tells whether the application has a provider of its own. */
  boolean hasOwnProvider();

  /** Returns the gates of a job that is only once per cluster. */
  List<Gate> gatesFor(JobName job, JobSettings settings, @Nullable Gate group);

  /**
   * Returns the gate at which a durable job takes turns with jobs that lock, if there can be any.
   */
  @Nullable Gate groupGateForDurable(JobSettings settings);

  /**
   * Returns the last gate of all durable jobs, given a way to tell whether one has only just become
   * durable.
   */
  Gate handoverGate(String property, Predicate<JobName> isNew);
}
