package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A copy of a stored member's row. It has the schedule of that row, and never makes the row. A node
 * holds one copy for as long as the member is running or nearly due, and makes a passing one for
 * each question or command about any other.
 */
final class StoredMember extends DurableJob {
  /** Is told what becomes of the copies, with no lock held. */
  interface Listener {
    /** The row of a copy that this node holds has changed, or a run of it has ended. */
    void changed(StoredMember held);

    /** An edit that was made through a copy is stored. */
    void stored(StoredMember copy, Edit edit);

    /** Returns the time since the held copies were last compared with their rows. */
    long ageOfListNanos();
  }

  /**
   * What the members of one family share.
   *
   * @param clock the scheduler's
   * @param joinedAtNanos when this process declared the family
   * @param mostHeld how many of them a node holds at once
   */
  record Shared(
      DurableFamily family,
      Part part,
      @Nullable RunLimit limit,
      Clock clock,
      long joinedAtNanos,
      int mostHeld) {}

  private final Listener listener;

  /** Whether this node holds it to run it. A passing copy repairs nothing. */
  private volatile boolean held;

  StoredMember(Shared shared, String id, String name, Listener listener) {
    super(
        shared.family().store,
        id,
        new JobName(name, name, shared.family().name.shown()),
        shared.family().settings,
        shared.part(),
        shared.family(),
        shared.limit());
    this.listener = listener;
    join(shared.clock(), shared.joinedAtNanos());
  }

  @Override
  public SeriesStore open(
      Timetable configured, Object instance, Timebase clocks, Observer newObserver) {
    attach(configured, clocks, newObserver);
    return this;
  }

  /** Returns a schedule for its job, which a row that cannot be read needs too. */
  Timetable configured() {
    JobRow known = row();
    return known == null ? IntervalTimetable.NONE : known.state().configured();
  }

  /** From now on the polls see to it, as to any other job. */
  void hold() {
    held = true;
    store.addAsRead(this);
  }

  /** Ends that, and returns true, unless a run of it is this node's. */
  boolean release() {
    if (!closeIfIdle()) {
      return false;
    }
    held = false;
    store.remove(this);
    return true;
  }

  @Override
  public Edit edit(JobRow locked) {
    Edit edit = super.edit(locked);
    // A node of release 0.3.0 holds every member, and learns of a change only if it is announced.
    edit.isAnnounced = store.members.hasOlderWorker();
    return edit;
  }

  @Override
  public boolean isIndependent() {
    return !gate.isLimited() && !store.members.hasOlderWorker();
  }

  @Override
  Timetable own(JobRow known) {
    return known.state().configured();
  }

  @Override
  boolean isDormant(JobRow known) {
    return !known.isMember() || super.isDormant(known);
  }

  @Override
  public Instant notBefore(Step step) {
    return isClosed() ? Instant.MAX : super.notBefore(step);
  }

  @Override
  boolean needsRow() {
    return false;
  }

  @Override
  Tables.@Nullable NewJob asNew() {
    return null;
  }

  /** A transaction of the application's may have put it. It shows as late meanwhile. */
  @Override
  boolean failsWhenLocked() {
    return false;
  }

  @Override
  boolean isFresh() {
    return listener.ageOfListNanos() < Membership.FRESHNESS.toNanos();
  }

  @Override
  boolean showsLatestRuns() {
    return false;
  }

  @Override
  boolean needsRepair(JobRow known) {
    return held && (super.needsRepair(known) || isFoundTooEarly(known));
  }

  /** That is so after a pause of its family, or under another jitter. It would crowd others out. */
  private boolean isFoundTooEarly(JobRow known) {
    return known.holder() == null
        && known.dueAt() != Lookup.NEVER
        && known.dueAt()
            < requireNonNull(
                Lookup.ofMember(stateOf(known), known.past(), agenda(), now()).dueAt());
  }

  @Override
  void report(Edit edit) {
    super.report(edit);
    listener.stored(this, edit);
  }

  @Override
  void changed() {
    super.changed();
    if (held) {
      listener.changed(this);
    }
  }

  @Override
  public boolean closeIfOver() {
    return false;
  }
}
