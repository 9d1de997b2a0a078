package dev.punctual.spring.internal.cluster.durable;

import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The rows of stored members, as they are found by their {@link Lookup}. Each method waits for the
 * database.
 */
public interface MemberTables {
  /** A member that a node is to hold. */
  record Due(String id, long revision) {}

  /**
   * What the members that have a concern add up to.
   *
   * @param toRepair how many have slots to repair
   */
  record Concerns(
      long failedForGood,
      long failing,
      long mostFailuresInARow,
      long toRepair,
      long slotsToRepair,
      long withGaps,
      long paused) {
    static final Concerns NONE = new Concerns(0, 0, 0, 0, 0, 0, 0);
  }

  /**
   * The members in trouble that are not late, by their worst trouble.
   *
   * @param failingAndPaused those that fail and are paused by themselves, which are not in {@code
   *     failing}
   */
  record Worst(long failing, long failingAndPaused, long toRepair) {
    static final Worst NONE = new Worst(0, 0, 0);
  }

  /** The member that has waited longest for its time or a thread, or else is due next. */
  record First(long dueAt, boolean repeats) {}

  /** The members that a list can be made of. None of them is running. */
  enum Selection {
    ALL,
    WITH_GAPS,
    FAILING,
    PAUSED,
    LATE
  }

  /**
   * Some members of a family.
   *
   * @param inTrouble true for those that fail or have slots to repair, and false for the others
   * @param text a part of their names, in lower case
   * @param lateBefore a member is late if it was due before this
   */
  record Query(
      String family, Selection selection, boolean inTrouble, String text, long lateBefore) {}

  /** One transaction that changes members. It waits for a row that another has locked. */
  interface Transaction {
    /** Makes a row and returns true, unless there is one. */
    boolean insert(Tables.NewJob member);

    @Nullable JobRow lock(String id);

    void store(Edit edit);

    /** Returns the names of up to so many members, in any order. */
    List<String> namesOf(String family, int limit);
  }

  /** A transaction of the application's, which the application ends. */
  interface CallersTransaction extends Transaction {
    /** Tells whether this has put or removed a member, whose row nobody else can then change. */
    boolean hasLocked(String id);

    void whenCommitted(Runnable step);
  }

  /**
   * Returns the transaction that the calling thread has open on this database, if any.
   *
   * @param node this one, whose row shows that a connection leads here
   */
  @Nullable CallersTransaction callersTransaction(Tables.Node node);

  <T> T inOwnTransaction(Function<Transaction, T> work);

  /** Returns the first members whose {@link Lookup#dueAt} is at most a value, in that order. */
  List<Due> due(String family, long until, int limit);

  /** Leaves out the members that are running or asked for. Returns null if there is no other. */
  @Nullable First first(String family);

  /** Counts the members whose {@link Lookup#dueAt} lies between two values, both included. */
  long countDue(String family, long from, long to);

  /** Adds up the members that have a concern, or a worse one. */
  Concerns concerns(String family, Lookup.Concern mildest);

  /** Leaves out the members that were due before a time and are not paused. */
  Worst worst(String family, long lateBefore);

  /**
   * Returns the ids of up to so many members that have failed for good, and that nobody has asked
   * for.
   */
  List<String> failed(String family, int limit);

  /** Returns up to so many members, in any order. */
  List<JobRow> all(String family, int limit);

  long count(Query query);

  /** Returns members by their names or, which needs no sorting, by their concern or their time. */
  List<JobRow> page(Query query, boolean byName, long offset, int limit);

  /** Returns the ids of the members whose last change was announced, as release 0.3.0's all are. */
  List<String> announced(String family);

  /**
   * Returns the ids of the members that were last changed after a time, and are due later still.
   */
  List<String> changedAfter(String family, Instant time);

  /** Deletes a family's members, and the rows that were its members once. */
  void deleteAll(String family);
}
