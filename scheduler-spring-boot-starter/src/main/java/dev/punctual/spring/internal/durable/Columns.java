package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.internal.agenda.Attempt;
import dev.punctual.spring.internal.agenda.Cause;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Rows and runs as columns, and back. Times are epoch milliseconds, and words are in lower case.
 */
final class Columns {
  /**
   * The tables know no such outcome, so a run that was stopped is a failure with this type of
   * error.
   */
  private static final String STOPPED = "Stopped";

  private Columns() {}

  /**
   * Returns the same columns, in the same order, for every row. An attempt that waits to be taken
   * over stands where the running one would. While another runs, it stands as a retry that is due
   * at 0.
   */
  static Map<String, @Nullable Object> of(JobRow row) {
    JobState state = row.state();
    Deque<JobState.Entry> waiting = new ArrayDeque<>(state.pending());
    JobState.Entry open = state.running();
    Attempt attempt = open == null ? null : open.attempt();
    if (open == null) {
      open =
          waiting.stream()
              .filter(entry -> entry.cause() == Cause.TAKEOVER)
              .findFirst()
              .orElse(null);
      if (open != null) {
        waiting.remove(open);
        Attempt next = open.attempt();
        attempt =
            new Attempt(
                next.slot(),
                next.number() - 1,
                next.onRequest(),
                next.failures(),
                next.losses() - 1);
      }
    }
    JobRow.Holder holder = row.holder();
    JobState.Entry retry = waiting.peek();
    Map<String, @Nullable Object> columns = new LinkedHashMap<>();
    columns.put("revision", row.revision());
    columns.put("configured_schedule", Schedules.write(state.configured()));
    columns.put(
        "changed_schedule", state.changed() == null ? null : Schedules.write(state.changed()));
    columns.put("disputed_at", millis(row.disputedAt()));
    columns.put("paused", state.paused());
    columns.put("next_slot", millis(state.nextSlot()));
    columns.put("taken_slot", millis(state.lastTaken()));
    columns.put("requested_at", millis(state.request()));
    put(columns, "run_", attempt);
    columns.put("run_cause", open == null ? null : Words.of(open.cause()));
    columns.put(
        "run_progress",
        open == null ? null : holder == null ? "stopped" : holder.started() ? "started" : "taken");
    columns.put(
        "run_node", open == null ? null : holder == null ? "none" : text(holder.node(), 255));
    columns.put("run_owner", holder == null ? null : holder.token());
    columns.put("run_taken_at", open == null ? null : millis(open.time()));
    put(columns, "retry_", retry == null ? null : retry.attempt());
    columns.put(
        "retry_at",
        retry == null ? null : millis(retry.cause() == Cause.RETRY ? retry.time() : Instant.EPOCH));
    columns.put("last_run", row.lastRun());
    columns.put("last_failure", row.lastFailure());
    columns.put("failures_in_a_row", row.failuresInARow());
    columns.put("last_success", millis(row.lastSuccess()));
    return columns;
  }

  static JobRow rowOf(ResultSet result) throws SQLException {
    Timetable configured = Schedules.read(result.getString("configured_schedule"));
    String changedText = result.getString("changed_schedule");
    Timetable changed = changedText == null ? null : Schedules.read(changedText);
    Timetable schedule = requireNonNullElse(changed, configured);
    Instant nextSlot = instant(result, "next_slot");
    List<JobState.Entry> pending = new ArrayList<>();
    JobState.Entry running = null;
    JobRow.Holder holder = null;
    Attempt open = attemptOf(result, "run_");
    if (open != null) {
      Instant takenAt = Instant.ofEpochMilli(result.getLong("run_taken_at"));
      String progress = result.getString("run_progress");
      if (progress.equals("stopped")) {
        Attempt next =
            new Attempt(
                open.slot(),
                open.number() + 1,
                open.onRequest(),
                open.failures(),
                open.losses() + 1);
        pending.add(new JobState.Entry(next, Cause.TAKEOVER, takenAt));
      } else {
        running =
            new JobState.Entry(
                open, Words.parse(Cause.class, result.getString("run_cause")), takenAt);
        holder =
            new JobRow.Holder(
                result.getString("run_node"),
                result.getLong("run_owner"),
                progress.equals("started"));
      }
      if (!open.onRequest() && open.slot().equals(nextSlot)) {
        nextSlot =
            schedule.isFixedDelay()
                ? null
                : schedule.after(open.slot()); // 0.2.0 moves on only at the end.
      }
    }
    Attempt retry = attemptOf(result, "retry_");
    if (retry != null) {
      long dueMillis = result.getLong("retry_at");
      pending.add(
          new JobState.Entry(
              retry,
              dueMillis == 0 ? Cause.TAKEOVER : Cause.RETRY,
              dueMillis == 0 ? retry.slot() : Instant.ofEpochMilli(dueMillis)));
    }
    Instant lastSuccess = instant(result, "last_success");
    JobState state =
        new JobState(
            configured,
            changed,
            result.getBoolean("paused"),
            nextSlot,
            instant(result, "taken_slot"),
            lastSuccess,
            instant(result, "requested_at"),
            running,
            List.copyOf(pending),
            List.of());
    return new JobRow(
        result.getLong("revision"),
        state,
        instant(result, "disputed_at"),
        holder,
        result.getLong("last_run"),
        result.getLong("last_failure"),
        result.getLong("failures_in_a_row"),
        lastSuccess);
  }

  static Map<String, @Nullable Object> of(PastRun run) {
    Map<String, @Nullable Object> columns = new LinkedHashMap<>();
    Optional<PastRun.Failure> error = Optional.ofNullable(run.error());
    boolean stopped = run.outcome() == Outcome.STOPPED;
    columns.put("slot", millis(run.slot()));
    columns.put("attempt", run.attempt());
    columns.put("on_request", run.onRequest());
    columns.put("node", text(run.node(), 255));
    columns.put("started_at", millis(run.start()));
    columns.put("duration_micros", MICROSECONDS.convert(run.duration()));
    columns.put("lateness_micros", MICROSECONDS.convert(run.lateness()));
    columns.put("outcome", Words.of(stopped ? Outcome.FAILURE : run.outcome()));
    columns.put(
        "error_type", error.map(it -> stopped ? STOPPED : text(it.type(), 255)).orElse(null));
    columns.put("error_message", error.map(it -> text(it.message(), 500)).orElse(null));
    columns.put(
        "stack_trace",
        error.map(PastRun.Failure::stackTrace).map(it -> text(it, 16_000)).orElse(null));
    columns.put("trace_id", run.traceId() == null ? null : text(run.traceId(), 64));
    return columns;
  }

  static EndedRun runOf(ResultSet result, boolean withStackTrace) throws SQLException {
    String type = result.getString("error_type");
    String message =
        requireNonNullElse(
            result.getString("error_message"), ""); // Empty is null in Oracle's mode.
    return new EndedRun(
        Instant.ofEpochMilli(result.getLong("slot")),
        Instant.ofEpochMilli(result.getLong("started_at")),
        result.getString("node"),
        result.getInt("attempt"),
        result.getBoolean("on_request"),
        STOPPED.equals(type)
            ? Outcome.STOPPED
            : Words.parse(Outcome.class, result.getString("outcome")),
        Duration.of(result.getLong("duration_micros"), ChronoUnit.MICROS),
        Duration.of(result.getLong("lateness_micros"), ChronoUnit.MICROS),
        type == null
            ? null
            : new PastRun.Failure(
                type, message, withStackTrace ? result.getString("stack_trace") : null),
        result.getString("trace_id"));
  }

  /** Fits text to a column. PostgreSQL refuses the character zero. */
  static String text(String text, int most) {
    return text.substring(0, Math.min(text.length(), most)).replace('\0', '?');
  }

  private static void put(
      Map<String, @Nullable Object> columns, String prefix, @Nullable Attempt attempt) {
    columns.put(prefix + "slot", attempt == null ? null : millis(attempt.slot()));
    columns.put(prefix + "attempt", attempt == null ? null : attempt.number());
    columns.put(prefix + "on_request", attempt == null ? null : attempt.onRequest());
    columns.put(prefix + "takeovers", attempt == null ? null : attempt.losses());
  }

  private static @Nullable Attempt attemptOf(ResultSet result, String prefix) throws SQLException {
    Instant slot = instant(result, prefix + "slot");
    int number = result.getInt(prefix + "attempt");
    int takeovers = result.getInt(prefix + "takeovers");
    return slot == null
        ? null
        : new Attempt(
            slot,
            number,
            result.getBoolean(prefix + "on_request"),
            number - 1 - takeovers,
            takeovers);
  }

  private static @Nullable Long millis(@Nullable Instant instant) {
    return instant == null ? null : instant.toEpochMilli();
  }

  private static @Nullable Instant instant(ResultSet result, String column) throws SQLException {
    long millis = result.getLong(column);
    return result.wasNull() ? null : Instant.ofEpochMilli(millis);
  }
}
