package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.RunSummary;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * This node's copy of one row, and of the latest runs that the row names. All changes to the row go
 * through here, so that one that cannot be made holds the next ones off.
 */
abstract class RowCopy implements Writer.Subject {
  private static final Backoff HOLD_OFF =
      new Backoff(Duration.ofMillis(250), Duration.ofSeconds(4));

  /** So many tries take longer than any other node's transaction should. */
  private static final int TRIES_UNTIL_BLOCKED = 5;

  final RowCopies store;
  final JobName name;
  final JobSettings settings;

  /** It changes only when a job learns that it was renamed. */
  private volatile String id;

  private volatile @Nullable Consumer<Writer.Operation> otherWay;

  private volatile Instant deletesOldRunsFrom = Instant.MIN;

  // Written under the monitor, which is never held for a call to the database or to a series.
  private volatile @Nullable JobRow row;
  private volatile Instant heldOffUntil = Instant.MIN;
  private volatile @Nullable String error;
  private volatile boolean writingInBackground;
  private volatile @Nullable EndedRun lastRun;
  private volatile @Nullable EndedRun lastFailure;
  private long summarizedUpTo;
  private int refusals;

  private boolean lookedUp;

  RowCopy(RowCopies store, String id, JobName name, JobSettings settings) {
    this.store = store;
    this.id = id;
    this.name = name;
    this.settings = settings;
  }

  /** Returns the row to be made if there is none, or null if that is not for this node to do. */
  abstract Tables.@Nullable NewJob asNew();

  /** Tells whether the row is asked for again and again while it is missing. */
  abstract boolean needsRow();

  /** Tells whether the row needs something of this node that no run of it will do. */
  abstract boolean needsRepair(JobRow known);

  /** Gives the row what it needs of this node, without waiting for the database. */
  abstract void repairInBackground(JobRow known);

  /** Tells whether this node has no more use for the row. */
  abstract boolean isDone();

  /** Tells whether this node makes the runs of the row's job. */
  boolean runsHere() {
    return false;
  }

  /** Tells whether a row is one that this node is not to run. */
  boolean isDormant(JobRow known) {
    return true;
  }

  /** Returns a row's state as it would be stored by the next edit. */
  JobState stateOf(JobRow known) {
    return known.state();
  }

  boolean hasRunInProgress() {
    return false;
  }

  /** Tells whether the copy has every change that is older than {@link Membership#FRESHNESS}. */
  boolean isFresh() {
    return store.members.isFresh();
  }

  /** Tells whether a row that stays locked is a failure of the store. */
  boolean failsWhenLocked() {
    return true;
  }

  abstract boolean goesByDatabaseClock();

  abstract Instant now();

  /** Says what an edit of this node's has done, now that it is known to be stored. */
  abstract void report(Edit edit);

  @Override
  public final String id() {
    return id;
  }

  /** Returns null until the row has been read. */
  @Override
  public final @Nullable JobRow row() {
    return row;
  }

  /** Returns why the row cannot be reached, or null if it can. */
  public final @Nullable String storeError() {
    return store.members.error() != null ? store.members.error() : error;
  }

  /** Returns the time before which no change is to be tried. */
  final Instant heldOffUntil() {
    return writingInBackground || store.members.error() != null ? Instant.MAX : heldOffUntil;
  }

  /**
   * Tells whether a change of this node's may have been stored, or may yet be, without its knowing.
   */
  final boolean isInDoubt() {
    return writingInBackground || error != null;
  }

  final Tables.NewJob newRow(JobRow.Role role, Timetable schedule, @Nullable Instant firstSlot) {
    JobState state = JobState.startingAt(schedule, now().truncatedTo(ChronoUnit.MILLIS), firstSlot);
    return new Tables.NewJob(name, JobRow.of(id, role, state));
  }

  // Reading.

  /** Starts over with another row, if the copy's says that its job was renamed and now has that. */
  final void followRename() {
    synchronized (this) {
      JobRow known = row;
      if (known == null || known.role().kind() != JobRow.Kind.RENAMED || isInDoubt()) {
        return;
      }
      store.remove(this);
      id = requireNonNull(known.role().of());
      summarizedUpTo = -1;
      keep(null);
    }
    store.add(this);
  }

  /** Accepts a row from a query, unless the copy is newer. */
  final void see(JobRow read) {
    synchronized (this) {
      if (!read.id().equals(id) || (row != null && read.revision() <= row.revision())) {
        return;
      }
      keep(read);
    }
    changed();
  }

  /**
   * Accepts the answer to a query for this row.
   *
   * @param known the copy as it was before that query began
   * @param read null if there is no row
   */
  final void wasRead(@Nullable JobRow known, @Nullable JobRow read) {
    checkForRewind(known, read);
    synchronized (this) {
      lookedUp = true;
      if (Objects.equals(read, row) || !supersedes(known, read)) {
        return;
      }
      keep(read);
    }
    changed();
  }

  private void checkForRewind(@Nullable JobRow known, @Nullable JobRow read) {
    if (known != null && read != null && read.revision() < known.revision()) {
      store.members.rewinds.notice();
      store.poller.pollSoon();
    }
  }

  /** The database is the truth, unless the copy has changed while the database was being asked. */
  @SuppressWarnings("ReferenceEquality")
  private boolean supersedes(@Nullable JobRow known, @Nullable JobRow found) {
    JobRow current = row;
    return (found == null || found.id().equals(id))
        && (current == known
            || (found != null && (current == null || found.revision() > current.revision())));
  }

  /** Changes may have been missed or lost, and the row is about to be read again. */
  void doubt() {
    synchronized (this) {
      summarizedUpTo = -1;
    }
  }

  @Override
  public final void written(@Nullable JobRow known, @Nullable JobRow locked, @Nullable Edit edit) {
    checkForRewind(known, edit == null ? locked : edit.before);
    synchronized (this) {
      if (locked != null && !locked.id().equals(id)) {
        return; // The job has learnt meanwhile that it was renamed.
      }
      if (supersedes(known, locked)) {
        keep(locked);
      }
      if (edit != null && summarizedUpTo == edit.before.past().lastRun()) {
        edit.ended.forEach(this::summarize);
      }
    }
    if (edit != null) {
      edit.confirmed.forEach(this::report);
      report(edit);
      deleteOldHistory(edit);
    }
    changed();
  }

  /**
   * A node that merely lacks {@code keep-runs} must not erase an audit. So it deletes no run here,
   * and only the changes of over a year ago.
   */
  private void deleteOldHistory(Edit edit) {
    boolean isSet = settings.keepRuns() != null;
    if (isSet && !edit.recorded.isEmpty() && edit.now().isAfter(deletesOldRunsFrom)) {
      deletesOldRunsFrom = edit.now().plusSeconds(10);
      store.oldHistory.deleteRuns(edit.after(), settings.keptSince(edit.now()));
    }
    if (!edit.notes.isEmpty()) {
      store.oldHistory.deleteChanges(
          id, isSet ? settings.keptSince(edit.now()) : edit.now().minus(Duration.ofDays(366)));
    }
  }

  /** Gives a new copy its row, and tells nobody. */
  final synchronized void startWith(JobRow read) {
    lookedUp = true;
    keep(read);
  }

  private void keep(@Nullable JobRow newer) {
    row = newer == null ? null : newer.sharing(id, name.shown());

    heldOffUntil = Instant.MIN;
    refusals = 0;
    error = newer == null ? null : newer.unreadable();
  }

  /** The row, or something else that bears on what this node does with it, has changed. */
  void changed() {
    if (needsMaintenance()) {
      store.watch(this);
    }
  }

  // The latest runs.

  /** Tells whether the latest runs are kept at hand, or are read only when somebody asks. */
  boolean showsLatestRuns() {
    return true;
  }

  /** Tells whether the row has a run that the summary does not know of. */
  final synchronized boolean isBehind() {
    JobRow known = row;
    return known != null && known.past().lastRun() != summarizedUpTo;
  }

  private void summarize(long number, EndedRun run) {
    summarizedUpTo = number;
    lastRun = run.withoutStackTrace();
    lastFailure = run.isFailure() ? run : lastFailure;
  }

  final synchronized void summarize(JobRow.Past past, Map<Tables.RunKey, EndedRun> runs) {
    summarizedUpTo = past.lastRun();
    lastRun = runs.get(new Tables.RunKey(id, past.lastRun()));
    lastFailure = runs.get(new Tables.RunKey(id, past.lastFailure()));
  }

  public final RunSummary summary() {
    JobRow known = row;
    return known == null ? RunSummary.NONE : known.past().summary(lastRun, lastFailure);
  }

  // What is seen to after each poll.

  final synchronized boolean needsMaintenance() {
    JobRow known = row;
    if (known == null) {
      return needsRow() || !lookedUp;
    }
    return known.unreadable() == null && (error != null || needsReading() || needsRepair(known));
  }

  /** Tells whether the row, or its latest runs, must be read after the next poll. */
  boolean needsReading() {
    return row == null || (showsLatestRuns() && isBehind());
  }

  final void maintain() {
    JobRow known = row;
    if (known != null && known.unreadable() == null) {
      repairInBackground(known);
      if (error != null) {
        // A transaction that failed may have been stored, which only another one can find out.
        writeInBackground(false, (edit, run) -> {});
      }
    }
  }

  // Writing.

  /** Makes the changes that the application asks for go another way than through the writer. */
  final void sendChangesTo(Consumer<Writer.Operation> transaction) {
    otherWay = transaction;
  }

  final @Nullable Consumer<Writer.Operation> otherWay() {
    return otherWay;
  }

  /**
   * Asks the {@link Writer} for a change. One that fails is logged, and holds the next ones off.
   */
  final CompletableFuture<Writer.Answer> write(boolean locksRun, Writer.Operation operation) {
    return store.writer.write(this, locksRun, operation).whenComplete(this::noteAnswer);
  }

  /** Asks for a change that takes a run, under a limit if the job has one. */
  final CompletableFuture<Writer.Answer> writeUnder(
      @Nullable RunLimit limit, Writer.Taking taking) {
    return store.writer.writeUnder(limit, this, taking).whenComplete(this::noteAnswer);
  }

  /** Makes a change that nobody waits for, unless one is on its way or changes are held off. */
  final void writeInBackground(boolean locksRun, Writer.Operation operation) {
    synchronized (this) {
      if (heldOffUntil().isAfter(now())) {
        return;
      }
      writingInBackground = true;
    }
    // A failure has become the job's store error by then.
    Futures.whenDone(
        write(locksRun, operation),
        (answer, failure) -> {
          writingInBackground = false;
          changed();
        });
  }

  /**
   * After a change that could not be made, the job waits twice as long each time, or until its row
   * changes.
   */
  private void noteAnswer(Writer.@Nullable Answer answer, @Nullable Throwable failure) {
    if (answer == Writer.Answer.DONE || answer == Writer.Answer.NO_ROW) {
      return;
    }
    boolean isBlocked = holdOff() >= TRIES_UNTIL_BLOCKED;
    if (failure != null) {
      noteFailure(StoreFailures.describe(failure));
    } else if (isBlocked && failsWhenLocked()) {
      noteFailure(
          "Its row is locked by a transaction that does not end, as of a node that has fallen silent");
    }
  }

  /** Holds the next change off, and returns how often in a row that has been done. */
  final synchronized int holdOff() {
    Instant now = now();
    if (!heldOffUntil.isAfter(now)) {
      heldOffUntil = now.plus(HOLD_OFF.after(++refusals));
    }
    return refusals;
  }

  /** Tells whether the last change could not be made, as while another transaction has the row. */
  final synchronized boolean isBlocked() {
    return refusals > 0 || error != null;
  }

  /**
   * Warns of the first of several failures in a row, unless the whole database is known to be down.
   */
  final void noteFailure(String cause) {
    boolean warns;
    synchronized (this) {
      warns = storeError() == null;
      error = cause;
    }
    if (warns) {
      store.log.warn(
          name,
          "The store of job " + name.shown() + " failed; its run waits: " + cause,
          store.calls.nowNanos());
    }
    store.watch(this);
  }
}
