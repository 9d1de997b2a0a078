package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.Lookup;
import dev.punctual.spring.internal.cluster.durable.ScheduleText;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.dao.TransientDataAccessException;
import org.springframework.jdbc.BadSqlGrammarException;

/**
 * Moves an application's jobs out of the tables of 0.2.0, whose nodes must have stopped. Nothing
 * else knows of those tables. Each old row stays, paused and marked, so that it is moved only once.
 */
final class VersionOne {
  /**
   * Stands in the column {@code run_node} of a row that has been moved. Release 0.3.0 wrote it too.
   */
  private static final String MOVED = "moved to version 2";

  private static final String NOT_MOVED = " and (run_node is null or run_node <> '" + MOVED + "')";
  private static final int MOST_IN_A_TRANSACTION = 100;
  private static final int MOST_TRIES = 20;

  private static final String RUN_COLUMNS =
      "job_id, run_number, slot, attempt, on_request, node, " + String.join(", ", Columns.OF_END);

  private final Sql sql;
  private final Consumer<List<Tables.NewJob>> inserter;

  /**
   * Creates the migration.
   *
   * @param inserter makes new rows, in the transaction that is open
   */
  VersionOne(Sql sql, Consumer<List<Tables.NewJob>> inserter) {
    this.sql = sql;
    this.inserter = inserter;
  }

  /** Moves whatever has not been moved. Several nodes may do this at once. */
  void migrate(String application) {
    List<String> ids;
    try {
      ids =
          sql.jdbc.queryForList(
              "select id from punctual_job where application = ?" + NOT_MOVED + " order by id",
              String.class,
              Columns.text(application, 255));
    } catch (BadSqlGrammarException noSuchTable) {
      return;
    }
    for (int from = 0; from < ids.size(); from += MOST_IN_A_TRANSACTION) {
      List<String> some = ids.subList(from, Math.min(ids.size(), from + MOST_IN_A_TRANSACTION));
      moveInTransaction(some, 1);
    }
  }

  /** Another node may be moving the same rows, and keep this one waiting for too long. */
  private void moveInTransaction(List<String> ids, int tries) {
    try {
      sql.inTransaction(() -> move(ids));
    } catch (TransientDataAccessException | DuplicateKeyException raced) {
      if (tries == MOST_TRIES) {
        throw raced;
      }
      moveInTransaction(ids, tries + 1);
    }
  }

  private boolean move(List<String> ids) {
    Map<String, Instant> successes = new HashMap<>();
    sql.forIds(
        ids,
        "select job_id, max(slot) as slot from punctual_run where job_id %s and outcome = 'success' group by job_id",
        row -> successes.put(row.getString(1), Instant.ofEpochMilli(row.getLong(2))));
    List<String> unmoved = new ArrayList<>();
    sql.forIds(
        ids,
        "select id from punctual_job where id %s" + NOT_MOVED + " order by id for update",
        row -> unmoved.add(row.getString(1)));
    // A job that has a new row already goes on from that.
    Map<String, Tables.NewJob> jobs = new LinkedHashMap<>();
    sql.forIds(
        unmoved,
        "select * from punctual_job j where id %s and not exists (select 1 from punctual_job_state s where s.id = j.id)",
        row -> jobs.put(row.getString("id"), read(row, successes.get(row.getString("id")))));
    sql.batch(
        "update punctual_job set revision = revision + 1, paused = true, disputed_at = null, requested_at = null, run_slot = null, retry_slot = null, run_node = '"
            + MOVED
            + "' where id = ?",
        unmoved.stream().map(Arrays::<@Nullable Object>asList).toList());
    if (!jobs.isEmpty()) {
      inserter.accept(List.copyOf(jobs.values()));
      // MariaDB's driver cannot send such a statement in a batch.
      sql.jdbc.update(
          "insert into punctual_job_run ("
              + RUN_COLUMNS
              + ") select "
              + RUN_COLUMNS
              + " from punctual_run where job_id in "
              + Sql.marks(jobs.size()),
          jobs.keySet().toArray());
    }
    return true;
  }

  private static Tables.NewJob read(ResultSet row, @Nullable Instant lastSuccessfulSlot)
      throws SQLException {
    String name = row.getString("name");
    try {
      return new Tables.NewJob(
          new JobName(name, name, row.getString("family")), convert(row, lastSuccessfulSlot));
    } catch (RuntimeException unreadable) {
      throw new SetUpException(
          "Job "
              + name
              + " cannot be moved from the tables of Punctual 0.2.0, because this JVM cannot read its schedule. Correct or delete its row in punctual_job",
          unreadable);
    }
  }

  /** A run that has no end is on a node that has gone, and so waits to be taken over. */
  private static JobRow convert(ResultSet row, @Nullable Instant lastSuccessfulSlot)
      throws SQLException {
    Timetable configured = ScheduleText.read(row.getString("configured_schedule"));
    String changedText = row.getString("changed_schedule");
    Timetable changed = changedText == null ? null : ScheduleText.read(changedText);
    Timetable schedule = requireNonNullElse(changed, configured);
    Instant nextSlot = Columns.instant(row, "next_slot");
    List<JobState.Entry> pending = new ArrayList<>();
    Attempt open = attemptOf(row, "run_");
    if (open != null) {
      Attempt next =
          new Attempt(
              open.slot(), open.number() + 1, open.origin(), open.failures(), open.losses() + 1);
      pending.add(
          new JobState.Entry(
              next, Cause.TAKEOVER, Instant.ofEpochMilli(row.getLong("run_taken_at"))));
      if (!open.onRequest() && open.slot().equals(nextSlot)) {
        nextSlot =
            schedule.isFixedDelay()
                ? null
                : schedule.after(open.slot()); // It moved on only at a run's end.
      }
    }
    Attempt retry = attemptOf(row, "retry_");
    if (retry != null) {
      pending.add(
          new JobState.Entry(retry, Cause.RETRY, Instant.ofEpochMilli(row.getLong("retry_at"))));
    }
    JobRow.Past past = Columns.pastOf(row, lastSuccessfulSlot, null);
    JobState state =
        new JobState(
            configured,
            changed,
            Pause.NONE.withOwn(row.getBoolean("paused")),
            Instant.EPOCH,
            nextSlot,
            Columns.instant(row, "taken_slot"),
            null,
            new Requests(Columns.instant(row, "requested_at"), List.of(), 0, false, List.of()),
            null,
            false,
            List.copyOf(pending),
            Ledger.EMPTY);
    return new JobRow(
        row.getString("id"),
        Math.max(row.getLong("revision"), row.getLong("seen_at")),
        JobRow.Role.JOB,
        state,
        past.lastRun(),
        null,
        JobRow.Challenge.NONE,
        past,
        Lookup.NONE,
        null);
  }

  private static @Nullable Attempt attemptOf(ResultSet row, String prefix) throws SQLException {
    Instant slot = Columns.instant(row, prefix + "slot");
    int number = row.getInt(prefix + "attempt");
    int takeovers = row.getInt(prefix + "takeovers");
    return slot == null
        ? null
        : new Attempt(
            slot,
            number,
            row.getBoolean(prefix + "on_request")
                ? Attempt.Origin.REQUEST
                : Attempt.Origin.SCHEDULE,
            number - 1 - takeovers,
            takeovers);
  }
}
