package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.ScheduleText;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.BadSqlGrammarException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;

/**
 * Moves jobs out of the tables of 0.2.0, whose nodes may still be running. Nothing else knows of
 * those tables.
 *
 * <p>A job stays with 0.2.0 for as long as any such node has it. To find out, this node writes into
 * the old row the question that those nodes ask each other about a schedule, which they answer
 * within seconds. Once none does, one transaction pauses the old row and makes the new one. So a
 * canary changes nothing, and a node of 0.2.0 that comes back finds its job paused.
 */
final class VersionOne {
  /** Several of their polls, and the time that a pool takes to notice that its database is back. */
  private static final Duration TIME_TO_ANSWER = Duration.ofSeconds(10);

  /**
   * A node that has another schedule than the stored one lets the question stand for half a minute.
   */
  private static final Duration TIME_TO_ANSWER_IN_A_RUN = Duration.ofSeconds(40);

  /** Stands in the column {@code run_node} of a row that has been moved. */
  private static final String MOVED = "moved to version 2";

  private static final String RUN_COLUMNS =
      "job_id, run_number, slot, attempt, on_request, node, " + String.join(", ", Columns.OF_END);

  /**
   * A question that has no answer yet.
   *
   * @param steadyNanos for how long this node had been in touch with the database when it first saw
   *     it
   */
  private record Question(long revision, long steadyNanos) {}

  /**
   * A row of 0.2.0.
   *
   * @param asNew null if this JVM cannot read its schedule
   */
  private record OldRow(
      long revision, boolean isAsked, boolean isMoved, boolean hasRun, @Nullable JobRow asNew) {}

  private final Sql sql;
  private final String application;
  private final Consumer<List<Tables.NewJob>> inserter;
  private final Map<String, Question> questions = new ConcurrentHashMap<>();

  VersionOne(Sql sql, String application, Consumer<List<Tables.NewJob>> inserter) {
    this.sql = sql;
    this.application = Columns.text(application, 255);
    this.inserter = inserter;
  }

  /** Tells whether the old tables are there. They may be dropped at any time. */
  static boolean isIn(JdbcTemplate jdbc) {
    try {
      jdbc.queryForList("select disputed_at from punctual_job where 1 = 0");
      return true;
    } catch (BadSqlGrammarException missing) {
      return false;
    }
  }

  /** Returns the names of the jobs that are in no family and have not been moved, by their ids. */
  Map<String, String> notYetMoved() {
    Map<String, String> names = new HashMap<>();
    RowCallbackHandler collect = row -> names.put(row.getString(1), row.getString(2));
    if (isIn(sql.jdbc)) {
      sql.jdbc.query(
          "select id, name from punctual_job where application = ? and family is null and (run_node is null or run_node <> ?)",
          collect,
          application,
          MOVED);
    }
    return names;
  }

  /** Makes the rows of the jobs that are new, or that 0.2.0 has left, and asks about the others. */
  void create(List<Tables.NewJob> jobs, long steadyNanos) {
    boolean isThere = isIn(sql.jdbc);
    sql.inTransaction(
        () -> {
          if (isThere) {
            move(jobs, steadyNanos);
          } else {
            inserter.accept(jobs);
          }
          return true;
        });
  }

  private void move(List<Tables.NewJob> jobs, long steadyNanos) {
    List<String> ids = jobs.stream().map(job -> job.row().id()).toList();
    Set<String> existing = new HashSet<>();
    Map<String, OldRow> free = new HashMap<>();
    Map<String, Instant> successes = new HashMap<>();
    sql.forIds(
        ids,
        "select job_id, max(slot) as slot from punctual_run where job_id in %s and outcome = 'success' group by job_id",
        row -> successes.put(row.getString(1), Instant.ofEpochMilli(row.getLong(2))));
    sql.forIds(
        ids,
        "select * from punctual_job where id in %s for update skip locked",
        row -> free.put(row.getString("id"), read(row, successes.get(row.getString("id")))));
    sql.forIds(
        ids, "select id from punctual_job where id in %s", row -> existing.add(row.getString(1)));
    List<Tables.NewJob> made = new ArrayList<>();
    List<List<@Nullable Object>> blocked = new ArrayList<>();
    List<List<@Nullable Object>> asked = new ArrayList<>();
    List<List<@Nullable Object>> moved = new ArrayList<>();
    for (Tables.NewJob job : jobs) {
      JobRow fresh = job.row();
      OldRow old = free.get(fresh.id());
      long nowMillis = fresh.state().since().toEpochMilli();
      if (!existing.contains(fresh.id())) {
        // A node of 0.2.0 that gets this job later must find it paused too.
        blocked.add(
            Arrays.asList(
                fresh.id(),
                application,
                Columns.text(job.name().shown(), 255),
                job.name().family(),
                nowMillis,
                nowMillis,
                ScheduleText.write(fresh.state().configured()),
                true,
                MOVED));
        made.add(job);
      } else if (old != null && old.isMoved()) {
        made.add(job); // Its new row has been deleted, so it starts afresh.
      } else if (old != null && !old.isAsked()) {
        asked.add(Arrays.asList(nowMillis, fresh.id()));
      } else if (old != null && old.asNew() != null && isUnanswered(job, old, steadyNanos)) {
        moved.add(Arrays.asList(fresh.id()));
        made.add(new Tables.NewJob(job.name(), job.lease(), old.asNew()));
      }
    }
    sql.batch(
        "insert into punctual_job (id, application, name, family, seen_at, revision, configured_schedule, paused, run_node, last_run, last_failure, failures_in_a_row) values (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0)",
        blocked);
    sql.batch(
        "update punctual_job set revision = revision + 1, disputed_at = ? where id = ?", asked);
    inserter.accept(made);
    if (!moved.isEmpty()) {
      // MariaDB's driver cannot send such a statement in a batch.
      sql.jdbc.update(
          "insert into punctual_job_run ("
              + RUN_COLUMNS
              + ") select "
              + RUN_COLUMNS
              + " from punctual_run where job_id in "
              + Sql.marks(moved.size()),
          moved.stream().flatMap(List::stream).toArray());
    }
    sql.batch(
        "update punctual_job set revision = revision + 1, paused = true, disputed_at = null, requested_at = null, run_slot = null, retry_slot = null, run_node = '"
            + MOVED
            + "' where id = ?",
        moved);
    made.forEach(job -> questions.remove(job.row().id()));
  }

  /** A node that has a run may be frozen, and gets its lease to show that it lives. */
  private boolean isUnanswered(Tables.NewJob job, OldRow old, long steadyNanos) {
    Question question =
        questions.compute(
            job.row().id(),
            (id, known) ->
                known != null
                        && known.revision() == old.revision()
                        && known.steadyNanos() <= steadyNanos
                    ? known
                    : new Question(old.revision(), steadyNanos));
    Duration wait =
        old.hasRun()
            ? Collections.max(List.of(TIME_TO_ANSWER_IN_A_RUN, job.lease()))
            : TIME_TO_ANSWER;
    return steadyNanos - requireNonNull(question).steadyNanos() >= wait.toNanos();
  }

  private static OldRow read(ResultSet row, @Nullable Instant lastSuccessfulSlot)
      throws SQLException {
    JobRow asNew;
    try {
      asNew = convert(row, lastSuccessfulSlot);
    } catch (RuntimeException unreadable) {
      asNew = null;
    }
    return new OldRow(
        row.getLong("revision"),
        Columns.instant(row, "disputed_at") != null,
        MOVED.equals(row.getString("run_node")),
        Columns.instant(row, "run_slot") != null,
        asNew);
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
            new Requests(Columns.instant(row, "requested_at"), List.of(), 0, false),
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
