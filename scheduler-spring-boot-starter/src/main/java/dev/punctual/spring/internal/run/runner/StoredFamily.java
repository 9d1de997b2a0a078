package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.run.store.ChangeNote;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A family whose members are rows of the database. A node holds only those that are running or
 * nearly due, so most of these methods are queries. Unless they say otherwise, they throw a {@link
 * dev.punctual.spring.jobs.StoreUnavailableException} if the database is down.
 */
public interface StoredFamily extends Members {
  /** No call returns more members of one family. */
  int MOST_RETURNED = 100_000;

  /** A family with more members is searched only for a whole key, which needs no scan. */
  int MOST_SEARCHED = 100_000;

  /**
   * Some members, the troubled ones first.
   *
   * @param total how many match, on all pages
   * @param offset how many of them come before this page
   */
  record Page(List<Job> members, long total, long offset) {
    public static final Page EMPTY = new Page(List.of(), 0, 0);
  }

  String name();

  /** Returns a member, or a one-off that has finished and is still remembered, or else null. */
  @Nullable Job find(String key);

  /** Returns all members, or refuses if they are too many. */
  List<Job> all();

  /** Returns a page of the members that match. An offset past the end gives the last page. */
  Page page(JobSearch search, long offset, int limit);

  /**
   * Asks for the latest failed slot of each member that has failed for good, up to {@link
   * #MOST_RETURNED} of them, and returns how many those are.
   */
  long repairFailed(ChangeNote note);

  /** Returns a job that has the family's name and settings, and tells whether its store is down. */
  Job standIn();

  /** Returns the members that are running or cannot reach their rows, with no query. */
  List<Job> active();

  /**
   * Returns totals in which only the active members and those in trouble count, and the longest
   * wait. While the database does not answer, they are as last read.
   */
  JobTotals troubles();

  /**
   * Returns the totals of all members. While the database does not answer, they are as last read.
   */
  JobTotals totals();
}
