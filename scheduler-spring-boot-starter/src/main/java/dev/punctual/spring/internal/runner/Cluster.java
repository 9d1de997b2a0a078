package dev.punctual.spring.internal.runner;

import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.JobStore;
import java.time.Duration;
import java.time.Instant;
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

  /** Is told of a durable job that its own settings switch off on this node. */
  void switchedOff(JobName job, JobSettings settings);

  /**
   * A node that has durable jobs.
   *
   * @param alive whether it has renewed its lease lately
   * @param clockError how far its system clock is ahead of the database's
   * @param disagreesOn the jobs for which it has another schedule than the stored one, each with
   *     its own
   */
  record Node(
      String name,
      String version,
      boolean alive,
      Instant lastSeen,
      Duration clockError,
      List<String> disagreesOn) {}

  /** Returns the nodes, or none if this one has no durable job. */
  List<Node> nodes();
}
