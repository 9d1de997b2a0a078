package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.jobs.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one application. Each method waits for the database, and may fail after it has taken
 * effect.
 */
public interface Tables {
  /**
   * A node as it last wrote itself.
   *
   * @param id is another for each start
   * @param worker whether it runs jobs
   * @param beat counts its renewals
   * @param clockErrorMillis how far its system clock is ahead of the database's
   * @param progress how far those of its runs are that have said so
   */
  record Node(
      String id,
      String name,
      String version,
      boolean worker,
      long beat,
      long clockErrorMillis,
      boolean closed,
      Map<RunKey, SharedProgress> progress) {
    /** Creates a node that has yet to write itself. */
    public Node(String id, String name, String version, boolean worker) {
      this(id, name, version, worker, 0, 0, false, Map.of());
    }
  }

  /**
   * A node as another reads it.
   *
   * @param renewed when it last wrote itself, by the database's clock
   * @param lastChange the greatest number of a change of its that a job's row still shows
   * @param isOlder whether it runs release 0.3.0, which does not know the places of a limit
   * @param address that of its machine, if it has said so
   */
  record SeenNode(
      Node node, Instant renewed, long lastChange, boolean isOlder, @Nullable String address) {}

  /**
   * All nodes, and the database's time when it listed them.
   *
   * @param firstDue the least {@link Lookup#dueAt} of each family that was asked for and has
   *     members
   */
  record NodeList(Instant now, List<SeenNode> nodes, Map<String, Long> firstDue) {}

  /** Names the row of a run. */
  record RunKey(String job, long number) {}

  /** A job that has no row yet. */
  record NewJob(JobName name, JobRow row) {}

  /**
   * The names that are stored.
   *
   * @param jobs those of the jobs that are in no family, by their ids
   * @param renamed for each of those that is a new name, the id of the row that its job has
   * @param families those that have stored members
   */
  record Names(Map<String, String> jobs, Map<String, String> renamed, Set<String> families) {
    static final Names NONE = new Names(Map.of(), Map.of(), Set.of());
  }

  /** The row of a {@link RunLimit}, whose lock lets one transaction at a time count its runs. */
  record LimitRow(String id, @Nullable Waiter next) {}

  /** A node that has asked for a place for the job of an id, and until when that counts. */
  record Waiter(String node, String job, Instant until) {}

  /**
   * A run that has a place of a limit, by the id and the name of its job and the id of its node,
   * and when it was taken.
   */
  record Occupant(String id, String job, String node, Instant since) {}

  /**
   * One transaction. Rows that another transaction has locked are left out, and never waited for.
   */
  interface Transaction {
    List<JobRow> lockJobs(Collection<String> ids);

    /** Locks rows as well, but reads only their revisions, by their ids. */
    Map<String, Long> lockRevisions(Collection<String> ids);

    List<LimitRow> lockLimits(Collection<String> ids);

    /** Returns the runs under a limit that have been taken, and have no end. */
    List<Occupant> occupantsOf(String limit);

    void storeLimits(List<LimitRow> rows);

    /** Returns each run's outcome, which is empty while it has none. */
    Map<RunKey, Optional<Outcome>> lockRuns(Collection<RunKey> keys);

    /** Returns a run as it is stored, or null if it has no end. */
    @Nullable EndedRun endOf(RunKey run);

    /** Tells whether a run has stored a checkpoint that differs from the one that it began with. */
    boolean hasMovedCheckpoint(RunKey run);

    /** Tells which of some jobs have a row, locked or not. */
    Set<String> existingJobs(Collection<String> ids);

    Set<RunKey> existingRuns(Collection<RunKey> keys);

    /** Stores what the edits have made, as a node's change of a number. */
    void store(List<Edit> edits, String node, long change);
  }

  /**
   * Writes a node's row, with the database's time.
   *
   * @param storedBeat one that is known to have been stored, or 0
   * @return false if the database has lost that one
   */
  boolean renew(Node node, long storedBeat);

  /** Lists the nodes, of which the caller has written one. */
  NodeList listNodes(List<String> families);

  /** Returns the rows that a node was the last to change, after its change of a number. */
  List<JobRow> changedBy(String node, long after);

  List<JobRow> read(Collection<String> ids);

  /** Returns the revisions of those of some rows that there are, by their ids. */
  Map<String, Long> revisionsOf(Collection<String> ids);

  /** Gives jobs their rows, unless another node does so first. */
  void create(List<NewJob> jobs);

  <T> T inTransaction(Function<Transaction, T> work);

  Map<RunKey, EndedRun> endedRuns(Collection<RunKey> keys);

  HistoryTables history();

  CheckpointTables checkpoints();

  /** Gives a limit its row, unless it has one. */
  void createLimit(String id);

  Names names();

  MemberTables members();

  /** Deletes rows, with their runs, changes and checkpoints. */
  void delete(Collection<String> ids);

  /**
   * Notes that a node has some members of families, and deletes the members and the nodes that are
   * long gone. A stored member stays.
   */
  void sweep(Collection<String> members, Instant now);

  /** Tells whether a node's row can be seen through a connection of a data source. */
  Cluster.Location locate(Object dataSource, Node node);

  /**
   * Locks the row of a node's run in the calling thread's transaction on a data source, so that no
   * other node can take the run over until the commit. The server waits a lease for that.
   *
   * @param end is stored in that transaction as the run's end, if it is given
   */
  RunFence.Hold holdRun(
      Object dataSource, RunKey run, Node node, Duration lease, @Nullable EndedRun end);
}
