package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.jobs.PastRun;
import java.sql.Timestamp;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** The SQL for the rows of one application's jobs and runs. It is the same on every database. */
final class Tables {
  static final int MOST_RUNS = 100;
  private static final int IDS_PER_QUERY = 500;

  private final JdbcTemplate jdbc;
  private final TransactionTemplate transaction;
  private final String application;

  Tables(DataSource source, String application) {
    this.jdbc = new JdbcTemplate(source);
    this.transaction = new TransactionTemplate(new DataSourceTransactionManager(source));
    this.transaction.setPropagationBehavior(TransactionTemplate.PROPAGATION_REQUIRES_NEW);
    this.application = Columns.text(application, 255);
  }

  /** Returns something that is different after any change to any row. */
  List<String> fingerprint() {
    return jdbc.query(
        "select count(*), sum(revision) from punctual_job where application = ?",
        (result, number) -> result.getString(1) + " " + result.getString(2),
        application);
  }

  Instant databaseTime() {
    return requireNonNull(jdbc.queryForObject("select current_timestamp", Timestamp.class))
        .toInstant();
  }

  Map<String, Long> revisions() {
    Map<String, Long> byId = new HashMap<>();
    RowCallbackHandler collect = result -> byId.put(result.getString(1), result.getLong(2));
    jdbc.query("select id, revision from punctual_job where application = ?", collect, application);
    return byId;
  }

  Map<String, JobRow> read(List<String> ids) {
    Map<String, JobRow> byId = new HashMap<>();
    forIds(
        "select * from punctual_job where id in ",
        ids,
        result -> byId.put(result.getString("id"), Columns.rowOf(result)));
    return byId;
  }

  /** Returns each job's last run and its last failure, by their numbers. */
  Map<String, Map<Long, EndedRun>> latest(List<String> ids) {
    Map<String, Map<Long, EndedRun>> byId = new HashMap<>();
    forIds(
        "select r.* from punctual_job j join punctual_run r on r.job_id = j.id and r.run_number in (j.last_run, j.last_failure) where j.id in ",
        ids,
        result ->
            byId.computeIfAbsent(result.getString("job_id"), id -> new HashMap<>())
                .put(result.getLong("run_number"), Columns.runOf(result, true)));
    return byId;
  }

  List<PastRun> history(String id) {
    List<PastRun> all =
        jdbc.query(
            "select * from punctual_run where job_id = ? order by run_number desc",
            (result, number) -> Columns.runOf(result, false),
            id);
    return all.stream().limit(MOST_RUNS).toList(); // An older failure may have been kept too.
  }

  /** Returns false if another node has just done it. */
  boolean insert(String id, JobName job, JobRow row) {
    Map<String, @Nullable Object> columns = Columns.of(row);
    columns.put("id", id);
    columns.put("application", application);
    columns.put("name", Columns.text(job.shown(), 255));
    columns.put("family", job.family());
    columns.put("seen_at", row.revision());
    try {
      transaction.executeWithoutResult(status -> insert("punctual_job", columns));
      return true;
    } catch (DuplicateKeyException raced) {
      return false;
    }
  }

  /**
   * Stores an edit with its run, and returns false if the row is no longer the one it began with.
   */
  boolean store(String id, Edit edit) {
    try {
      return store(id, edit, UnaryOperator.identity());
    } catch (DataIntegrityViolationException refused) {
      // The database's encoding may lack a letter of a message, which must not hold up the job.
      return store(id, edit, text -> text.replaceAll("[^\\p{ASCII}]", "?"));
    }
  }

  private boolean store(String id, Edit edit, UnaryOperator<String> encode) {
    JobRow row = edit.after();
    Map<String, @Nullable Object> columns = Columns.of(row);
    String update =
        "update punctual_job set "
            + String.join(" = ?, ", columns.keySet())
            + " = ? where id = ? and revision = ?";
    List<@Nullable Object> values = new ArrayList<>(columns.values());
    values.add(id);
    values.add(edit.before.revision());
    return Boolean.TRUE.equals(
        transaction.execute(
            status -> {
              boolean stored = jdbc.update(update, values.toArray()) == 1;
              if (stored && edit.run != null) {
                Map<String, @Nullable Object> run = Columns.of(edit.run);
                run.replaceAll(
                    (column, value) -> value instanceof String text ? encode.apply(text) : value);
                run.put("job_id", id);
                run.put("run_number", row.lastRun());
                insert("punctual_run", run);
                prune(id, edit.before, row);
              }
              return stored;
            }));
  }

  /** The last failure stays however old it is. Deleting by range would lock other jobs' rows. */
  private void prune(String id, JobRow before, JobRow after) {
    long tooOld = after.lastRun() - MOST_RUNS;
    LongStream.of(tooOld, before.lastFailure())
        .distinct()
        .filter(number -> number > 0 && number <= tooOld && number != after.lastFailure())
        .forEach(
            number ->
                jdbc.update(
                    "delete from punctual_run where job_id = ? and run_number = ?", id, number));
  }

  /**
   * Notes that a node has these members of families, and deletes those that none has had for long.
   */
  void forgetMembers(List<String> present, Instant now, Instant unseenSince) {
    inBatches(
        present,
        (marks, ids) ->
            update(
                "update punctual_job set seen_at = " + now.toEpochMilli() + " where id in " + marks,
                ids));
    update(
        "delete from punctual_job where application = ? and family is not null and seen_at < ?",
        application,
        unseenSince.toEpochMilli());
  }

  private void update(String sql, Object... values) {
    transaction.executeWithoutResult(status -> jdbc.update(sql, values));
  }

  private void insert(String table, Map<String, @Nullable Object> columns) {
    jdbc.update(
        "insert into "
            + table
            + " ("
            + String.join(", ", columns.keySet())
            + ") values "
            + marks(columns.size()),
        columns.values().toArray());
  }

  private void forIds(String sql, List<String> all, RowCallbackHandler handler) {
    inBatches(all, (marks, ids) -> jdbc.query(sql + marks, handler, ids));
  }

  private static void inBatches(List<String> ids, BiConsumer<String, Object[]> action) {
    for (int from = 0; from < ids.size(); from += IDS_PER_QUERY) {
      List<String> batch = ids.subList(from, Math.min(ids.size(), from + IDS_PER_QUERY));
      action.accept(marks(batch.size()), batch.toArray());
    }
  }

  private static String marks(int count) {
    return "(" + String.join(", ", Collections.nCopies(count, "?")) + ")";
  }
}
