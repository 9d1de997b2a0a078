package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.support.LatestTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a family's stored members add up to, from a few queries and the members that are active. */
final class MemberTotals {
  /** A success is written into the family's row at most this often by each node. */
  private static final Duration SUCCESS_STORED_EVERY = Duration.ofMinutes(1);

  private record Troubles(MemberTables.Concerns concerns, MemberTables.@Nullable First first) {}

  /**
   * What all members add up to.
   *
   * @param due those that are asked for or whose time has come, the late ones included
   * @param waiting those that have a time to come
   */
  private record Counts(
      MemberTables.Concerns concerns,
      MemberTables.Worst worst,
      long members,
      long due,
      long late,
      long waiting) {}

  private final DurableFamily family;
  private final RowCopies store;
  private final boolean runsHere;
  private final CachedQuery<Troubles> troubles;
  private final CachedQuery<Counts> counts;

  private final LatestTime seenSuccess = new LatestTime();

  private volatile long storesSuccessFromNanos;
  private volatile boolean hasRepeatingMember;

  MemberTotals(DurableFamily family, boolean runsHere) {
    this.family = family;
    this.store = family.store;
    this.runsHere = runsHere;
    this.storesSuccessFromNanos = store.calls.nowNanos();
    this.troubles =
        new CachedQuery<>(
            store,
            Duration.ofSeconds(1),
            new Troubles(MemberTables.Concerns.NONE, null),
            this::readTroubles);
    this.counts =
        new CachedQuery<>(
            store,
            StoreCalls.LONGEST_WAIT,
            new Counts(MemberTables.Concerns.NONE, MemberTables.Worst.NONE, 0, 0, 0, 0),
            this::readCounts);
  }

  private Troubles readTroubles() {
    MemberTables tables = store.tables.members();
    String name = family.name.shown();
    return new Troubles(tables.concerns(name, Lookup.Concern.SLOTS_TO_REPAIR), tables.first(name));
  }

  private Counts readCounts() {
    MemberTables tables = store.tables.members();
    String name = family.name.shown();
    long lateBefore = lateBefore();
    long now = family.now().toEpochMilli();
    // The ranges do not overlap, so each member is counted in one of these.
    long running = tables.countDue(name, Lookup.RUNNING, Lookup.RUNNING);
    long late = tables.countDue(name, Lookup.ASKED + 1, lateBefore - 1);
    long due =
        late
            + tables.countDue(name, Lookup.ASKED, Lookup.ASKED)
            + tables.countDue(name, Math.max(Lookup.ASKED + 1, lateBefore), now);
    long waiting = tables.countDue(name, now + 1, Lookup.NEVER - 1);
    long idle = tables.countDue(name, Lookup.NEVER, Lookup.NEVER);
    return new Counts(
        tables.concerns(name, Lookup.Concern.NO_TROUBLE),
        tables.worst(name, lateBefore),
        running + due + waiting + idle,
        due,
        late,
        waiting);
  }

  /**
   * Returns the time before which a member must have been due in order to be late, or 0 if none is.
   */
  long lateBefore() {
    // A node that is no worker allows for the time that it takes to learn of a run.
    Instant limit = family.now().minus(runsHere ? Trouble.TOLERATED_DELAY : Membership.FRESHNESS);
    Instant since = owedSince();
    return since == null || since.isAfter(limit) ? 0 : limit.toEpochMilli();
  }

  /** Returns since when the members may run, or null while they wait on purpose. */
  private @Nullable Instant owedSince() {
    Event.PauseFamily pause = family.pause();
    return pause == null
            || pause.paused()
            || !family.isSwitchedOn()
            || (runsHere && !store.isReady())
        ? null
        : requireNonNullElse(pause.resumedAt(), Instant.EPOCH);
  }

  /** Adds what the meters show. The caller adds the members that are active. */
  JobTotals troubles() {
    Troubles read = troubles.get();
    JobTotals totals = of(read.concerns());
    addFirst(totals, read.first());
    return totals;
  }

  private void addFirst(JobTotals totals, MemberTables.@Nullable First first) {
    Instant since = owedSince();
    hasRepeatingMember |= first != null && first.repeats();
    totals.repeats = hasRepeatingMember;
    addSlotsOfPause(totals, first);
    if (first != null && first.repeats() && first.dueAt() != Lookup.NEVER) {
      totals.addSlot(Instant.ofEpochMilli(first.dueAt()));
    }
    if (first != null && since != null && first.dueAt() < lateBefore()) {
      totals.addOverdue(
          Duration.between(
              Collections.max(List.of(since, Instant.ofEpochMilli(first.dueAt()))), family.now()));
    }
  }

  /**
   * The slots that pass in a pause of the family reach the members' rows only after it. Until then
   * one stands for them, so that a pause which has been forgotten raises an alert.
   */
  private void addSlotsOfPause(JobTotals totals, MemberTables.@Nullable First first) {
    if (first != null
        && first.repeats()
        && first.dueAt() < family.now().toEpochMilli()
        && family.isPaused()
        && family.settings.missedRuns() == MissedRuns.CATCH_UP
        && totals.slotsToRepair == 0) {
      totals.slotsToRepair = 1;
      totals.add(Trouble.GAPS, 1);
      totals.attention.add(Trouble.GAPS, 1);
    }
  }

  /** Counts all members too. The caller adds the members that are active. */
  JobTotals totals() {
    Counts read = counts.get();
    JobTotals totals = of(read.concerns());
    totals.jobs = read.members();
    totals.withGaps = read.concerns().withGaps();
    totals.paused = family.isPaused() ? read.members() : read.concerns().paused();
    totals.add(Trouble.LATE, read.late());
    totals.due = read.due();
    totals.waiting = read.waiting();
    MemberTables.Worst worst = read.worst();
    totals.attention.add(Trouble.LATE, read.late());
    totals.attention.add(Trouble.FAILING, family.isPaused() ? 0 : worst.failing());
    totals.attention.add(Trouble.GAPS, worst.toRepair());
    totals.attention.acknowledge(
        worst.failingAndPaused() + (family.isPaused() ? worst.failing() : 0));
    addFirst(totals, troubles.get().first());
    return totals;
  }

  private JobTotals of(MemberTables.Concerns concerns) {
    JobTotals totals = new JobTotals();
    totals.failedForGood = concerns.failedForGood();
    totals.mostFailuresInARow = concerns.mostFailuresInARow();
    totals.slotsToRepair = concerns.slotsToRepair();
    totals.add(Trouble.FAILING, concerns.failing());
    totals.add(Trouble.GAPS, concerns.toRepair());
    totals.addSuccess(seenSuccess.get());
    totals.addSuccess(storedSuccess());
    return totals;
  }

  // The family's last success, for which no index of the members would be worth its cost.

  void saw(JobRow member) {
    if (!hasRepeatingMember && !member.state().configured().isOneTime() && member.isMember()) {
      hasRepeatingMember = true;
    }
    seenSuccess.offer(member.past().lastSuccess());
  }

  private @Nullable Instant storedSuccess() {
    JobRow row = family.row();
    return row == null ? null : row.past().lastSuccess();
  }

  /** Lets the other nodes, and later ones, know of a success. */
  void storeSuccessIfDue() {
    Instant seen = seenSuccess.get();
    if (seen != null
        && isNews(seen, storedSuccess())
        && store.calls.nowNanos() - storesSuccessFromNanos >= 0) {
      storesSuccessFromNanos = store.calls.nowNanos() + SUCCESS_STORED_EVERY.toNanos();
      family.writeInBackground(
          /* locksRun= */ false,
          (edit, run) ->
              edit.past =
                  isNews(seen, edit.past.lastSuccess())
                      ? edit.past.withLastSuccess(seen)
                      : edit.past);
    }
  }

  private static boolean isNews(Instant seen, @Nullable Instant stored) {
    return stored == null || seen.isAfter(stored);
  }
}
