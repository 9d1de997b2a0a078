package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.durable.Edit;
import dev.punctual.spring.internal.cluster.durable.HistoryTables;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL for past runs and changes. Each statement goes by the primary key of its table. */
final class HistorySql implements HistoryTables {
  static final String CHANGES = "punctual_job_change";

  static final List<String> OF_CHANGE =
      List.of("job_id", "revision", "place", "changed_at", "action", "user_name", "detail");

  private static final int MOST_DELETED_AT_ONCE = 500;

  private static final String BRIEF_RUNS =
      "select slot, started_at, node, attempt, on_request, requested_by, outcome, duration_micros, lateness_micros,"
          + " error_type, error_message, null as stack_trace, trace_id from punctual_job_run";

  private final Sql sql;

  HistorySql(Sql sql) {
    this.sql = sql;
  }

  /** Returns the rows of the commands that an edit carries out. */
  static List<List<@Nullable Object>> changesOf(Edit edit, boolean ascii) {
    List<List<@Nullable Object>> rows = new ArrayList<>(0);
    for (ChangeNote note : edit.notes) {
      rows.add(
          Arrays.asList(
              edit.before.id(),
              edit.after().revision(),
              rows.size(),
              edit.now().toEpochMilli(),
              note.action(),
              Columns.fit(note.user(), 255, ascii),
              Columns.fit(note.detail(), 1_100, ascii)));
    }
    return rows;
  }

  @Override
  public List<PastRun> runs(String job, Span slots, int limit) {
    return sql.query(
        BRIEF_RUNS
            + " where job_id = ? and outcome is not null and slot between ? and ? order by job_id desc, run_number desc"
            + sql.dialect.firstRows(limit),
        (row, number) -> Columns.runOf(row),
        job,
        millis(slots.first(), 999_999),
        millis(slots.last(), 0));
  }

  /**
   * Rounds a time down once some nanoseconds are added. No slot lies outside the years 1970 to
   * 9999.
   */
  private static long millis(Instant time, int nanos) {
    return time.isBefore(Instant.EPOCH)
        ? -1
        : time.getEpochSecond() > Long.MAX_VALUE / 2_000
            ? Long.MAX_VALUE
            : time.plusNanos(nanos).toEpochMilli();
  }

  @Override
  public List<JobChange> changes(String job, int limit) {
    return sql.query(
        "select * from "
            + CHANGES
            + " where job_id = ? order by job_id desc, revision desc, place desc"
            + sql.dialect.firstRows(limit),
        (row, number) ->
            new JobChange(
                Instant.ofEpochMilli(row.getLong("changed_at")),
                row.getString("action"),
                row.getString("user_name"),
                requireNonNullElse(row.getString("detail"), "")),
        job);
  }

  @Override
  public void deleteRuns(String job, Instant before, long upToNumber, long exceptNumber) {
    deleteOldest(
        "punctual_job_run",
        "run_number",
        "started_at",
        job,
        "<= " + upToNumber + " and run_number <> " + exceptNumber,
        before);
  }

  @Override
  public void deleteChanges(String job, Instant before, int latest) {
    sql.query(
            "select revision from "
                + CHANGES
                + " where job_id = ? order by job_id desc, revision desc"
                + sql.dialect.rowsAfter(latest - 1, 1),
            (row, number) -> row.getLong(1),
            job)
        .forEach(
            oldestKept ->
                deleteOldest(CHANGES, "revision", "changed_at", job, "< " + oldestKept, before));
  }

  /** Mostly one row is due or none, so it begins with a few, and takes more while all are old. */
  private void deleteOldest(
      String table, String key, String time, String job, String condition, Instant before) {
    for (int limit = 4; ; limit = MOST_DELETED_AT_ONCE) {
      List<List<@Nullable Object>> old =
          sql
              .query(
                  "select %s, %s from %s where job_id = ? and %1$s %s order by job_id, %1$s%s"
                      .formatted(key, time, table, condition, sql.dialect.firstRows(limit)),
                  (row, number) -> new long[] {row.getLong(1), row.getLong(2)},
                  job)
              .stream()
              .takeWhile(row -> row[1] < before.toEpochMilli())
              .map(row -> Sql.with(List.of(), job, row[0]))
              .toList();
      if (!old.isEmpty()) {
        sql.inTransaction(
            () -> {
              sql.batch("delete from " + table + " where job_id = ? and " + key + " = ?", old);
              return true;
            });
      }
      if (old.size() < limit) {
        return;
      }
    }
  }
}
