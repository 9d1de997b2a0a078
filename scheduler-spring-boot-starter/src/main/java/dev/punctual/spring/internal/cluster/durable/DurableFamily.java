package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobChange;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The row of a family. A pause changes only this row. Each node that reads it holds its members
 * back, and a member's own row follows with its next edit, however much later that is.
 */
final class DurableFamily extends RowWithoutRuns implements Cluster.Family {
  private final ScheduleDispute dispute;
  private volatile Part part;

  /** Is called when the family has been paused, resumed, switched off or switched on. */
  private volatile Runnable whenTurned = () -> {};

  /** What the members have been told of. Guarded by the monitor. */
  private @Nullable List<Object> told;

  private volatile boolean doubtsRevision;

  /**
   * Creates the copy, which the caller adds to its store.
   *
   * @param ids gives the id of the row for a name
   */
  DurableFamily(RowCopies store, String name, JobSettings settings, Function<JobName, String> ids) {
    super(store, idOf(name, ids), new JobName(name, name, name), settings, JobRow.Role.FAMILY);
    this.dispute = new ScheduleDispute(this.name, settings.lease(), store.members);
    this.part = store.members.self().worker() && !settings.disabled() ? Part.WORKER : Part.FOLLOWER;
  }

  /** No job's name has a blank, so no job has this row. */
  static String idOf(String name, Function<JobName, String> ids) {
    return ids.apply(new JobName(name, "family " + name, null));
  }

  /** The family's members are stored, and so have no part of their own in switching it off. */
  void storesMembers(boolean switchesOff, Runnable listener) {
    whenTurned = listener;
    if (switchesOff && store.members.self().worker()) {
      part = Part.SWITCHED_OFF;
    }
    changed();
  }

  @Override
  Instant now() {
    return store.nowOfJobs();
  }

  // Switching it off. A node that is about to forget the family asks in the same way.

  @Override
  boolean needsRepair(JobRow known) {
    return doubtsRevision || part.disputes(known, own());
  }

  private @Nullable Timetable own() {
    return part == Part.WORKER ? IntervalTimetable.NONE : null;
  }

  @Override
  void repairInBackground(JobRow known) {
    Edit trial = edit(known);
    repair(trial);
    if (trial.changesAnything()) {
      writeInBackground(false, (edit, run) -> repair(edit));
    }
  }

  private void repair(Edit edit) {
    edit.isForced = doubtsRevision;
    if (part.disputes(edit.before, own())) {
      dispute.move(edit, own(), any -> null);
      if (edit.before.challenge().switchedOff() && !edit.challenge.switchedOff()) {
        edit.state = edit.state.withPause(edit.state.pause().withResumeAt(edit.now()));
      }
    }
  }

  /** A member may have followed a revision that the database has lost. A new one overrules that. */
  @Override
  void doubt() {
    super.doubt();
    doubtsRevision = true;
    store.watch(this);
  }

  @Override
  void report(Edit edit) {
    doubtsRevision &= !edit.isForced;
  }

  /** Tells whether the row has been read, and does not say that every worker has the family off. */
  boolean isSwitchedOn() {
    JobRow known = row();
    return known != null && !known.challenge().switchedOff();
  }

  // Its pause.

  /** Returns what each member must follow, or null until that is known. */
  Event.@Nullable PauseFamily pause() {
    JobRow known = row();
    if (known == null) {
      return null;
    }
    // A pause that has no end was lost by the database, or release 0.3.0 has passed its slots over.
    Pause pause = known.state().pause();
    return new Event.PauseFamily(
        pause.own(),
        known.revision(),
        pause.own() ? null : requireNonNullElse(pause.resumedAt(), Instant.EPOCH));
  }

  @Override
  void changed() {
    super.changed();
    JobRow known = row();
    if (known != null && isNews(List.of(known.state().pause(), known.challenge().switchedOff()))) {
      whenTurned.run();
      // There may be so many members in memory that the other jobs would notice the wait.
      Futures.logFailure(store.calls.call(StoreCalls.LONGEST_WAIT, this::tellMembers));
    }
  }

  private synchronized boolean isNews(List<Object> now) {
    boolean isNews = !now.equals(told);
    told = now;
    return isNews;
  }

  private boolean tellMembers() {
    store.all().stream()
        .filter(copy -> copy != this && name.shown().equals(copy.name.family()))
        .forEach(RowCopy::changed);
    return true;
  }

  @Override
  public boolean isPaused() {
    JobRow known = row();
    return known != null && known.state().paused();
  }

  /** A pause returns once no node can start a run without having read of it. */
  @Override
  public void setPaused(boolean paused, ChangeNote note) {
    new Commands(this).await("the change may not have been made", () -> send(paused, note));
  }

  @Override
  public List<JobChange> changes(int limit) {
    return new Commands(this).changes(limit);
  }

  CompletableFuture<?> send(boolean paused, ChangeNote note) {
    Writer.Operation turn =
        (edit, run) -> {
          edit.notes.add(note);
          Pause pause = edit.state.pause();
          if (pause.own() != paused) {
            edit.state =
                edit.state.withPause(
                    pause.withOwn(paused).withResumeAt(paused ? null : edit.now()));
          }
        };
    return new Commands(this)
        .change(turn, false)
        .thenCompose(
            stored ->
                paused
                    ? store.calls.callWithPriority(store.members.timeout(), this::hasOtherWorker)
                    : CompletableFuture.completedFuture(false))
        .thenCompose(
            waits ->
                waits
                    ? store.calls.delay(Membership.FRESHNESS)
                    : CompletableFuture.completedFuture(true));
  }

  /** The nodes are listed anew, since one may have started after the last poll. */
  private boolean hasOtherWorker() {
    Tables.NodeList all = store.tables.listNodes(List.of());
    return all.nodes().stream()
        // A node that has not renewed its lease for a minute has not polled either.
        .filter(seen -> seen.renewed().plus(Duration.ofMinutes(1)).isAfter(all.now()))
        .map(Tables.SeenNode::node)
        .anyMatch(
            node ->
                node.worker() && !node.closed() && !node.id().equals(store.members.self().id()));
  }
}
