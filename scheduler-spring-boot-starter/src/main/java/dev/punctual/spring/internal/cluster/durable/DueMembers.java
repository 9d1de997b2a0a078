package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.support.Batches;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The stored members of one family that this node holds: those that are running, and the first few
 * thousand of those that are due before the poll after next. Each has a timer like any other job,
 * so its run starts on time, and is taken in its locked row.
 *
 * <p>One query at a time lists the ids and revisions of the rows to hold. Whatever it does not list
 * is let go, and whatever is new or has changed is read. A copy that is out of date can therefore
 * only make a run late, by a poll at most.
 */
final class DueMembers implements StoredMember.Listener {
  private static final Duration LOOK_AHEAD = Poller.INTERVAL.multipliedBy(2);

  /** Rows are read in parts, so that the first can run while the others are read. */
  private static final int MOST_READ_AT_ONCE = 512;

  private final StoredMember.Shared shared;
  private final DurableFamily family;
  private final RowCopies store;
  private final MemberJobs jobs;
  private final Function<Gate, List<Gate>> gates;
  private final Consumer<JobRow> whenStored;

  /** Lets one thread at a time begin to hold a member. */
  private final Object holding = new Object();

  /** By their ids. */
  private final Map<String, Member> held = new ConcurrentHashMap<>();

  /** The least {@link Lookup#dueAt} that is known. */
  private volatile long firstDue = Lookup.NEVER;

  private volatile long listedAtNanos;

  // Guarded by the monitor, which is never held for a call to the database, a copy or a job.
  private Set<String> toRead = new LinkedHashSet<>();
  private boolean wantsList;
  private boolean asking;

  /** The members of the last list that have not moved on since, if there are more behind them. */
  private Set<String> stillListed = new HashSet<>();

  /** A copy with its job. */
  record Member(StoredMember copy, Job job) {}

  /**
   * Creates it, holding nothing.
   *
   * @param gates gives all gates of a member, from that of its row
   * @param whenStored is told of each row that this node has written
   */
  DueMembers(
      StoredMember.Shared shared,
      MemberJobs jobs,
      Function<Gate, List<Gate>> gates,
      Consumer<JobRow> whenStored) {
    this.shared = shared;
    this.family = shared.family();
    this.store = family.store;
    this.jobs = jobs;
    this.gates = gates;
    this.whenStored = whenStored;
    this.listedAtNanos = store.calls.nowNanos() - Membership.FRESHNESS.toNanos();
  }

  /** Returns a copy that has no row yet, and that this node does not hold. */
  StoredMember newCopy(String id, String name) {
    return new StoredMember(shared, id, name, this);
  }

  StoredMember newCopy(JobRow row) {
    StoredMember copy = newCopy(row.id(), requireNonNull(row.role().of()));
    copy.startWith(row);
    return copy;
  }

  /**
   * Returns the member that this node holds for a row that has just been read, or a passing one.
   */
  Member memberOf(JobRow row) {
    Member known = held.get(row.id());
    if (known != null && (row.isMember() || !known.job().openRuns().isEmpty())) {
      known.copy().see(row);
      return known;
    }
    StoredMember copy = newCopy(row);
    return new Member(
        copy,
        row.isMember() ? show(copy) : jobs.finished(copy.name, List.of(), copy, copy.configured()));
  }

  Job show(StoredMember copy) {
    return jobs.show(copy.name, gates.apply(copy.gate), copy, copy.configured());
  }

  @Nullable Member held(String id) {
    return held.get(id);
  }

  Collection<Member> held() {
    return held.values();
  }

  // When to ask the database.

  /** Returns the greatest {@link Lookup#dueAt} of a member that this node is to hold now. */
  private long horizon() {
    if (!jobs.runHere() || !family.isSwitchedOn()) {
      return Lookup.RUNNING;
    }
    return family.isPaused() ? Lookup.ASKED : family.now().plus(LOOK_AHEAD).toEpochMilli();
  }

  void polled(long dueAt) {
    firstDue = dueAt;
    if (dueAt <= horizon() || !held.isEmpty()) {
      list();
    }
  }

  /** Returns for how long no poll is needed. */
  Duration timeUntilNeeded() {
    long horizon = horizon();
    if (!held.isEmpty() || firstDue <= horizon) {
      return Duration.ZERO;
    }
    return Duration.ofMillis(horizon > Lookup.ASKED ? firstDue - horizon : Lookup.NEVER);
  }

  /** Asks which members to hold, without waiting for the answer. */
  void list() {
    synchronized (this) {
      wantsList = true;
    }
    ask();
  }

  /** This node has changed a member's row, so it need not wait for a poll to find that. */
  void expect(String id, long dueAt) {
    if (dueAt < firstDue) {
      firstDue = dueAt;
      store.poller.pollSoon();
    }
    if (held.containsKey(id) || dueAt <= horizon()) {
      synchronized (this) {
        // One that is asked for goes before the others, however many they are.
        if (held.size() + toRead.size() < shared.mostHeld() || dueAt <= Lookup.ASKED) {
          toRead.add(id);
        } else {
          wantsList |= stillListed.isEmpty();
        }
      }
      ask();
    }
  }

  /**
   * Shows a row that is known to be stored to the copy that this node holds, or else expects it.
   */
  void offer(JobRow row) {
    Member known = held.get(row.id());
    if (known != null) {
      known.copy().see(row);
    }
    if (row.isMember() && !held.containsKey(row.id())) {
      expect(row.id(), row.dueAt());
    }
  }

  /** After a failure, the next poll asks again. */
  private void ask() {
    boolean lists;
    Set<String> ids;
    synchronized (this) {
      if (asking || (!wantsList && toRead.isEmpty())) {
        return;
      }
      asking = true;
      lists = wantsList;
      wantsList = false;
      ids = toRead;
      toRead = new LinkedHashSet<>();
    }
    long askedAtNanos = store.calls.nowNanos();
    Futures.whenDone(
        store.calls.call(StoreCalls.LONGEST_WAIT, () -> read(lists ? readList(ids) : ids)),
        (done, failure) -> {
          synchronized (this) {
            asking = false;
            listedAtNanos = lists && failure == null ? askedAtNanos : listedAtNanos;
          }
          if (failure == null) {
            ask();
          } else {
            store.poller.pollSoon();
            warn(
                "The members of family "
                    + family.name.shown()
                    + " that are due could not be read; trying again: "
                    + StoreFailures.describe(failure));
          }
        });
  }

  private void warn(String line) {
    if (store.members.error() == null) {
      store.log.warn(family.name, line, store.calls.nowNanos());
    }
  }

  // What the database answers.

  /** Lets go of the members that are not listed, and adds the ids of the rows to read to a set. */
  private Set<String> readList(Set<String> ids) {
    // An error handler that throws ends a series. Its member is still owed, so it is held anew.
    held.values().stream()
        .filter(member -> !member.job().isOff() && !member.job().hasSeries())
        .forEach(this::release);
    Map<String, Member> unlisted = new HashMap<>(held);
    // A member whose row another transaction keeps locked must not keep the next one out.
    long blocked = unlisted.values().stream().filter(member -> member.copy().isBlocked()).count();
    int limit = shared.mostHeld() + (int) Math.min(blocked, 10L * shared.mostHeld());
    List<MemberTables.Due> listed =
        store.tables.members().due(family.name.shown(), horizon(), limit);
    Set<String> waiting = new HashSet<>();
    for (MemberTables.Due due : listed) {
      Member known = unlisted.remove(due.id());
      JobRow row = known == null ? null : known.copy().row();
      if (row == null || row.revision() != due.revision()) {
        ids.add(due.id());
      }
      if (listed.size() == limit && (known == null || !known.copy().isBlocked())) {
        waiting.add(due.id());
      }
    }
    synchronized (this) {
      stillListed = waiting;
    }
    unlisted.forEach(
        (id, member) -> {
          // One that has a run here stays, and must learn whether that has been taken over.
          if (!release(member)) {
            ids.add(id);
          }
        });
    return ids;
  }

  private boolean read(Set<String> ids) {
    List<StoredMember> known = new ArrayList<>();
    List<String> others = new ArrayList<>();
    for (String id : ids) {
      Member member = held.get(id);
      if (member != null) {
        known.add(member.copy());
      } else {
        others.add(id);
      }
    }
    if (!known.isEmpty()) {
      store.refresh(known);
    }
    for (List<String> some : Batches.of(others, MOST_READ_AT_ONCE)) {
      store.tables.read(some).stream()
          .sorted(Comparator.comparingLong(DueMembers::dueAt))
          .forEach(this::hold);
    }
    return true;
  }

  private static long dueAt(@Nullable JobRow row) {
    return row == null ? Lookup.NEVER : row.dueAt();
  }

  private void hold(JobRow row) {
    if (dueAt(row) > horizon()) {
      movedOn(row.id());
      return;
    }
    StoredMember copy = newCopy(row);
    // A call that was given up on may still be at work beside its successor.
    synchronized (holding) {
      if (held.containsKey(row.id())) {
        return;
      }
      // This comes first, since a cap counts a run of this node's only if the store knows its copy.
      copy.hold();
      try {
        Job job =
            jobs.runHere()
                ? jobs.start(copy.name, gates.apply(copy.gate), copy, copy.configured())
                : show(copy);
        held.put(row.id(), new Member(copy, job));
      } catch (RuntimeException refused) {
        warn(
            "Job "
                + copy.name.shown()
                + " is due, but cannot run on this node: "
                + Failures.rootOf(refused));
        copy.release();
        return;
      }
    }
    // Its run may have begun and ended before it was entered here.
    changed(copy);
    if (copy.needsMaintenance()) {
      store.watch(copy);
      copy.maintain();
    }
  }

  @Override
  public long ageOfListNanos() {
    return store.calls.nowNanos() - listedAtNanos;
  }

  // Letting go.

  @Override
  public void changed(StoredMember copy) {
    Member member = held.get(copy.id());
    if (member != null && member.copy() == copy && dueAt(copy.row()) > horizon()) {
      release(member);
    } else if (dueAt(copy.row()) == Lookup.RUNNING) {
      movedOn(copy.id());
    }
  }

  @Override
  public void stored(StoredMember copy, Edit edit) {
    JobRow row = edit.after();
    whenStored.accept(row);
    Member member = held.get(copy.id());
    if (member == null || member.copy() != copy) {
      offer(row);
    }
  }

  private boolean release(Member member) {
    StoredMember copy = member.copy();
    if (!copy.release()) {
      return false;
    }
    if (held.remove(copy.id(), member)) {
      MemberJobs.retire(member.job());
      movedOn(copy.id());
    }
    return true;
  }

  /** The next members are asked for once half of those that were listed have been taken or left. */
  private void movedOn(String id) {
    synchronized (this) {
      if (!stillListed.remove(id) || stillListed.size() != shared.mostHeld() / 2) {
        return;
      }
    }
    list();
  }
}
