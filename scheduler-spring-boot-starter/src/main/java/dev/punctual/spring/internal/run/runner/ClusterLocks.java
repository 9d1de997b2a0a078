package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import java.util.List;
import java.util.function.Predicate;

/**
 * All that the rest of Punctual knows of ShedLock, which an application may not have: it adds to
 * the gates of a clustered job.
 */
public interface ClusterLocks {
  String HOW_TO_ADD =
      "Add net.javacrumbs.shedlock:shedlock-provider-jdbc-template and spring-boot-starter-jdbc as dependencies, and set up a DataSource";

  /** Tries the lock store, and stops start-up if the property that asks for it cannot work. */
  void require(String property);

  /** Tells whether the application has a lock provider of its own. */
  boolean hasOwnProvider();

  /**
   * Returns all gates of a job, in order: the given ones, and those of the locks in their places.
   *
   * @param others the node's queue of the job's group or cap, and the gates of a durable job's row
   * @param isNewlyDurable tells whether other nodes may still run a job only once per cluster
   */
  List<Gate> addLocks(
      JobName job, JobSettings settings, List<Gate> others, Predicate<JobName> isNewlyDurable);

  /** Ends the calls to the lock store. */
  void close();
}
