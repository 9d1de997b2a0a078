package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Policy;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * This node's copy of one job's row, and the only way to change the stored one. Methods that read
 * or change wait for the database. After each, whoever made it is told, with no lock held.
 */
final class RowCopy {
  /**
   * The last run and the last failure.
   *
   * @param upTo the number of the run up to which they are known to be the latest
   */
  record Past(long upTo, @Nullable EndedRun lastRun, @Nullable EndedRun lastFailure) {}

  final String id;
  final Agenda agenda;
  final OwnSchedule own;
  final Timebase time;
  private final JobName name;
  private final Tables tables;

  /** Is given the edit if this node made the change. */
  private final Consumer<@Nullable Edit> whenChanged;

  // Written under the monitor.
  private volatile @Nullable JobRow row;
  private volatile Past past = new Past(0, null, null);
  private volatile List<Gap> gaps = List.of();
  private long version;

  RowCopy(
      String id,
      JobName name,
      JobSettings settings,
      Timetable configured,
      Timebase time,
      Tables tables,
      Consumer<@Nullable Edit> whenChanged) {
    Instant since = time.clock().instant().truncatedTo(ChronoUnit.MILLIS);
    this.id = id;
    this.name = name;
    this.time = time;
    // Every node has the same seed, or the one that drew the least jitter would always win.
    this.agenda = new Agenda(new Policy(settings, id.hashCode()), since);
    this.own = new OwnSchedule(configured, since);
    this.tables = tables;
    this.whenChanged = whenChanged;
  }

  /** Returns null until the job has been registered. */
  @Nullable JobRow row() {
    return row;
  }

  Past past() {
    return past;
  }

  /** Returns the gaps that this node's own changes have made. */
  List<Gap> gaps() {
    return gaps;
  }

  /**
   * Returns a number that grows with each new copy, to tell which of a copy and a query came first.
   */
  synchronized long version() {
    return version;
  }

  /** Tells whether the row has a run that {@link #past} does not know of. */
  boolean isBehind() {
    JobRow known = row;
    return known != null && known.lastRun() != past.upTo();
  }

  Edit editOf(JobRow base) {
    return new Edit(base, gaps, agenda);
  }

  /** Reads the row. The first time, or if it is gone, this registers the job. */
  JobRow read() {
    boolean first = row == null;
    while (true) {
      long askedAt = version();
      JobRow stored = tables.read(List.of(id)).get(id);
      if (stored == null) {
        stored = own.newRow(first, time.clock().instant());
        if (!tables.insert(id, name, stored)) {
          continue;
        }
      }
      Edit edit = editOf(stored);
      if (first && own.register(edit)) {
        if (!tables.store(id, edit)) {
          continue;
        }
        stored = edit.after();
        keep(edit, askedAt);
        whenChanged.accept(edit);
      }
      if (first && stored.lastRun() > 0) {
        seePast(stored, tables.latest(List.of(id)).getOrDefault(id, Map.of()));
      }
      see(stored, askedAt);
      return stored;
    }
  }

  /**
   * Makes a change to the row as it is stored, and returns it. Returns null if the change does not
   * apply to that. It is tried on the copy first, which saves a query when that is up to date.
   */
  @Nullable Edit change(Predicate<Edit> change) {
    JobRow known = row;
    boolean fresh = known == null;
    JobRow base = known == null ? read() : known;
    while (true) {
      Edit edit = editOf(base);
      boolean applies = change.test(edit);
      if (!applies && fresh) {
        return null;
      }
      long askedAt = version();
      if (applies && tables.store(id, edit)) {
        keep(edit, askedAt);
        whenChanged.accept(edit);
        return edit;
      }
      base = read();
      fresh = true;
    }
  }

  /** Accepts a row from a query that began at a {@link #version}. */
  void see(JobRow stored, long askedAt) {
    if (replace(stored, askedAt)) {
      whenChanged.accept(null);
    }
  }

  synchronized void seePast(JobRow stored, Map<Long, EndedRun> runs) {
    JobRow known = row;
    // A run may have ended between the two queries. The next poll then asks again.
    boolean whole = runs.keySet().stream().allMatch(number -> number <= stored.lastRun());
    if (whole && (known == null || known.lastRun() == stored.lastRun())) {
      past = new Past(stored.lastRun(), runs.get(stored.lastRun()), runs.get(stored.lastFailure()));
    }
  }

  /** A revision goes back only when a backup is restored, which a query that began later shows. */
  private synchronized boolean replace(JobRow stored, long askedAt) {
    JobRow known = row;
    if (known != null
        && (stored.revision() == known.revision()
            || (stored.revision() < known.revision() && askedAt != version))) {
      return false;
    }
    row = stored;
    version++;
    return true;
  }

  private synchronized void keep(Edit edit, long askedAt) {
    EndedRun run = edit.run;
    JobRow after = edit.after();
    gaps = edit.state.gaps();
    if (replace(after, askedAt) && run != null) {
      past =
          new Past(
              past.upTo() == edit.before.lastRun() ? after.lastRun() : past.upTo(),
              run,
              run.isFailure() ? run : past.lastFailure());
    }
  }
}
