package dev.punctual.spring.internal.runner;

import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.JobStore;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a clustered job what reaches across nodes. */
public interface Cluster {
  /**
   * What a job runs behind, and where it is kept.
   *
   * @param store null to keep it in memory
   */
  record Parts(List<Gate> gates, @Nullable JobStore store) {}

  /**
   * Returns the parts of one job.
   *
   * @param group the gate of its exclusive group in this process, if it has one
   */
  Parts partsOf(JobName job, JobSettings settings, @Nullable Gate group);
}
