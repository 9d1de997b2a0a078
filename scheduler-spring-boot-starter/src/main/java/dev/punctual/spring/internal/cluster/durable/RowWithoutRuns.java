package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A row that this node reads and changes, but for which it runs nothing. */
class RowWithoutRuns extends RowCopy {
  private final JobRow.@Nullable Role role;
  private volatile boolean closed;

  /**
   * Creates the copy, which the caller adds to its store.
   *
   * @param role that of the row to be made if there is none; null to make none
   */
  RowWithoutRuns(
      RowCopies store, String id, JobName name, JobSettings settings, JobRow.@Nullable Role role) {
    super(store, id, name, settings);
    this.role = role;
  }

  void close() {
    closed = true;
    store.removeIfDone(this);
  }

  @Override
  Tables.@Nullable NewJob asNew() {
    return role == null ? null : newRow(role, IntervalTimetable.NONE, null);
  }

  @Override
  public Edit edit(JobRow locked) {
    return new Edit(locked, new Agenda(new Policy(settings, 0), now()), now());
  }

  @Override
  boolean needsRow() {
    return true;
  }

  @Override
  boolean needsRepair(JobRow known) {
    return false;
  }

  @Override
  void repairInBackground(JobRow known) {}

  @Override
  boolean isDone() {
    return closed;
  }

  @Override
  boolean goesByDatabaseClock() {
    return false;
  }

  @Override
  Instant now() {
    return store.members.clock.now();
  }

  @Override
  void report(Edit edit) {
    edit.changes.forEach(change -> store.log.report(name, change, store.calls.nowNanos()));
  }
}
