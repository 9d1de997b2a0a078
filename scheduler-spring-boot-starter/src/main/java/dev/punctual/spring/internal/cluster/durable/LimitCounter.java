package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives out the places of the {@link RunLimit}s in one transaction, which has locked their rows.
 *
 * <p>No place is stored or given back. A run has one for as long as its job's row names its node
 * and its limit, so whatever ends a run frees its place, and so does the lapse of its node's lease.
 *
 * <p>A node that ends a run asks again in the same transaction, and others only from time to time.
 * That is fastest, and fair while every node has every job. For a job that only it has, a node
 * enters itself as next in line, and the others leave it a place.
 */
final class LimitCounter {
  /** Longer than a node waits before it asks again, which renews its entry. */
  private static final Duration TIME_IN_LINE = Duration.ofSeconds(3);

  /** What this node knows of its jobs, by their ids. */
  interface LocalJobs {
    boolean runsHere(String id);

    /** Tells whether it has a run here that is being taken, or whose work is not over. */
    boolean hasRunInProgress(String id);
  }

  private final Tables.Transaction transaction;
  private final Membership members;
  private final LocalJobs local;
  private final Map<String, Tables.LimitRow> locked = new HashMap<>();
  private final Map<String, List<Tables.Occupant>> occupants = new HashMap<>();
  private final Set<String> changed = new HashSet<>();

  /**
   * Locks the rows of some limits. It must come before any plain read, which may fix what the
   * transaction sees.
   */
  LimitCounter(
      Tables.Transaction transaction, Set<String> limits, Membership members, LocalJobs local) {
    this.transaction = transaction;
    this.members = members;
    this.local = local;
    transaction.lockLimits(limits).forEach(row -> locked.put(row.id(), row));
  }

  boolean hasLocked(String limit) {
    return locked.containsKey(limit);
  }

  /**
   * Takes a place for a run, and returns null. If there is none, it returns the end of a sentence
   * that says why, which may be empty.
   */
  @Nullable String take(RunLimit limit, Edit edit, String job, Duration lease) {
    Tables.LimitRow row = locked.get(limit.id());
    if (row == null) {
      return "";
    }
    Instant now = edit.now();

    List<Tables.Occupant> present =
        occupants.computeIfAbsent(limit.id(), id -> new ArrayList<>(transaction.occupantsOf(id)));
    // A node that has only other jobs of a group may renew its lease less often than this job's
    // needs.
    Duration silence = Collections.max(List.of(lease, Membership.LONGEST_LEASE));
    // A node that has taken its run since the last poll is alive, whatever that poll has shown.
    present.removeIf(
        occupant ->
            members.isGone(occupant.node(), silence)
                && occupant.since().plus(silence).isBefore(now));
    String self = members.self().id();
    // The record of its own run's end may be in this transaction, or wait for one that has put its
    // member.
    present.removeIf(
        occupant -> occupant.node().equals(self) && !local.hasRunInProgress(occupant.id()));
    Tables.Waiter next = row.next();
    boolean yields =
        next != null
            && next.until().isAfter(now)
            && !next.node().equals(self)
            && !local.runsHere(next.job());
    if (present.size() + (yields ? 1 : 0) < limit.places()) {
      present.add(new Tables.Occupant(edit.before.id(), job, self, now));
      replace(row, yields ? next : null);
      return null;
    }
    if (!yields) {
      replace(row, new Tables.Waiter(self, edit.before.id(), now.plus(TIME_IN_LINE)));
    }
    return present.isEmpty()
        ? ""
        : ", behind job "
            + present.get(0).job()
            + " on node "
            + members.nameOf(present.get(0).node());
  }

  private void replace(Tables.LimitRow row, Tables.@Nullable Waiter next) {
    locked.put(row.id(), new Tables.LimitRow(row.id(), next));
    changed.add(row.id());
  }

  /**
   * A row is written for each place that is taken, so that a transaction with an old snapshot
   * fails.
   */
  void store() {
    transaction.storeLimits(changed.stream().map(id -> requireNonNull(locked.get(id))).toList());
  }
}
