package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.jobs.JobChange;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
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
   * @param queue the gate of its exclusive group or its cap in this process, if it has one
   */
  Parts partsOf(JobName job, JobSettings settings, @Nullable Gate queue);

  /**
   * Follows the row of a durable job that is disabled on this node, if the database can be reached.
   *
   * @param switchesOff whether the job's own settings disable it, and not a default that leaves
   *     every job to other nodes
   * @param clock the scheduler's
   * @param follower is given the job's store, perhaps later
   */
  void follow(
      JobName job,
      JobSettings settings,
      boolean switchesOff,
      Clock clock,
      Consumer<JobStore> follower);

  /**
   * Opens the store for a durable job or family. Returns false where it gets none, as in a slice of
   * a test.
   */
  boolean openStoreFor(String name, JobSettings settings);

  /** Where a data source leads. */
  enum Location {
    /** To the database of the durable jobs. */
    STORE,
    ELSEWHERE,
    /** It gives no connection outside a run, or may give another in one, as a router does. */
    UNKNOWN
  }

  /** Looks for this node's row through a connection of a data source. */
  Location locate(Object dataSource);

  /** What the nodes share of a durable family. Each change waits for the database. */
  interface Family {
    boolean isPaused();

    void setPaused(boolean paused, ChangeNote note);

    List<JobChange> changes(int limit);
  }

  /** Returns a durable family, or null where its members run as local jobs. */
  @Nullable Family familyOf(String name, JobSettings settings);

  /**
   * Begins to run the stored members of a family for which the store has been opened.
   *
   * @param switchesOff whether the family's own settings disable it
   * @param queue the gate of its exclusive group or its cap in this process, if it has one
   */
  StoredFamily storeMembers(
      String family, boolean switchesOff, @Nullable Gate queue, MemberJobs jobs);

  /** Returns when this node last found that the database had gone back in time, within a day. */
  @Nullable Instant wentBackAt();

  /**
   * Returns the names of what is stored, and that this node does not have.
   *
   * @param asksDatabase false to wait only briefly, and then make do with what was found last
   */
  List<String> orphans(boolean asksDatabase);

  /** Deletes one of those, and returns false if there is no such. */
  boolean forget(String name);

  /**
   * A node that has durable jobs.
   *
   * @param worker whether it runs them
   * @param alive whether it has renewed its lease lately; null while this node cannot read that
   * @param clockError how far its system clock is ahead of the database's
   * @param disagreesOn the jobs for which it has another schedule than the stored one, each with
   *     its own
   */
  record Node(
      String name,
      String host,
      @Nullable String address,
      String version,
      boolean worker,
      @Nullable Boolean alive,
      Instant lastSeen,
      Duration clockError,
      List<String> disagreesOn) {}

  /** Returns the nodes, or none if this one has no durable job. */
  List<Node> nodes();
}
