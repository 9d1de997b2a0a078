package dev.punctual.spring.store;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.store.JobRow.Attempt;
import dev.punctual.spring.store.JobRow.Cause;
import dev.punctual.spring.store.JobRow.Progress;
import dev.punctual.spring.store.JobRow.Retry;
import dev.punctual.spring.store.JobRow.Try;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Rows and runs as columns, and back. Times are epoch milliseconds, and words are in lower case.
 */
final class Columns {
  private Columns() {}

  /** Returns the same columns, in the same order, for every row. */
  static Map<String, @Nullable Object> of(JobRow row) {
    Map<String, @Nullable Object> columns = new LinkedHashMap<>();
    Optional<Attempt> attempt = Optional.ofNullable(row.attempt);
    Optional<Retry> retry = Optional.ofNullable(row.retry);
    columns.put("revision", row.revision);
    columns.put("configured_schedule", row.configured);
    columns.put("changed_schedule", row.changed);
    columns.put("disputed_at", millis(row.disputedAt));
    columns.put("paused", row.paused);
    columns.put("next_slot", millis(row.nextSlot));
    columns.put("taken_slot", millis(row.takenSlot));
    columns.put("requested_at", millis(row.requestedAt));
    put(columns, "run_", attempt.map(Attempt::what));
    columns.put("run_cause", attempt.map(run -> word(run.cause())).orElse(null));
    columns.put("run_progress", attempt.map(run -> word(run.progress())).orElse(null));
    columns.put("run_node", attempt.map(run -> text(run.node(), 255)).orElse(null));
    columns.put("run_owner", attempt.map(Attempt::owner).orElse(null));
    columns.put("run_taken_at", millis(attempt.map(Attempt::takenAt).orElse(null)));
    put(columns, "retry_", retry.map(Retry::what));
    columns.put("retry_at", millis(retry.map(Retry::at).orElse(null)));
    columns.put("last_run", row.lastRun);
    columns.put("last_failure", row.lastFailure);
    columns.put("failures_in_a_row", row.failuresInARow);
    columns.put("last_success", millis(row.lastSuccess));
    return columns;
  }

  static JobRow rowOf(ResultSet result) throws SQLException {
    JobRow row = new JobRow();
    row.revision = result.getLong("revision");
    row.configured = result.getString("configured_schedule");
    row.changed = result.getString("changed_schedule");
    row.disputedAt = instant(result, "disputed_at");
    row.paused = result.getBoolean("paused");
    row.nextSlot = instant(result, "next_slot");
    row.takenSlot = instant(result, "taken_slot");
    row.requestedAt = instant(result, "requested_at");
    Try running = tryOf(result, "run_");
    if (running != null) {
      row.attempt =
          new Attempt(
              running,
              constant(Cause.class, result.getString("run_cause")),
              constant(Progress.class, result.getString("run_progress")),
              result.getString("run_node"),
              result.getLong("run_owner"),
              Instant.ofEpochMilli(result.getLong("run_taken_at")));
    }
    Try again = tryOf(result, "retry_");
    row.retry =
        again == null ? null : new Retry(again, Instant.ofEpochMilli(result.getLong("retry_at")));
    row.lastRun = result.getLong("last_run");
    row.lastFailure = result.getLong("last_failure");
    row.failuresInARow = result.getLong("failures_in_a_row");
    row.lastSuccess = instant(result, "last_success");
    return row;
  }

  static Map<String, @Nullable Object> of(PastRun run) {
    Map<String, @Nullable Object> columns = new LinkedHashMap<>();
    Optional<PastRun.Failure> error = Optional.ofNullable(run.error());
    columns.put("slot", millis(run.slot()));
    columns.put("attempt", run.attempt());
    columns.put("on_request", run.onRequest());
    columns.put("node", text(run.node(), 255));
    columns.put("started_at", millis(run.start()));
    columns.put("duration_micros", MICROSECONDS.convert(run.duration()));
    columns.put("lateness_micros", MICROSECONDS.convert(run.lateness()));
    columns.put("outcome", word(run.outcome()));
    columns.put("error_type", error.map(it -> text(it.type(), 255)).orElse(null));
    columns.put("error_message", error.map(it -> text(it.message(), 500)).orElse(null));
    columns.put(
        "stack_trace",
        error.map(PastRun.Failure::stackTrace).map(it -> text(it, 16_000)).orElse(null));
    columns.put("trace_id", run.traceId() == null ? null : text(run.traceId(), 64));
    return columns;
  }

  static PastRun runOf(ResultSet result, boolean withStackTrace) throws SQLException {
    String type = result.getString("error_type");
    return new PastRun(
        Instant.ofEpochMilli(result.getLong("slot")),
        Instant.ofEpochMilli(result.getLong("started_at")),
        result.getString("node"),
        result.getInt("attempt"),
        result.getBoolean("on_request"),
        constant(Outcome.class, result.getString("outcome")),
        Duration.of(result.getLong("duration_micros"), ChronoUnit.MICROS),
        Duration.of(result.getLong("lateness_micros"), ChronoUnit.MICROS),
        type == null
            ? null
            : new PastRun.Failure(
                type,
                requireNonNullElse(
                    result.getString("error_message"), ""), // Empty is null in Oracle's mode.
                withStackTrace ? result.getString("stack_trace") : null),
        result.getString("trace_id"));
  }

  /** Fits text to a column. PostgreSQL refuses the character zero. */
  static String text(String text, int most) {
    return text.substring(0, Math.min(text.length(), most)).replace('\0', '?');
  }

  private static void put(
      Map<String, @Nullable Object> columns, String prefix, Optional<Try> what) {
    columns.put(prefix + "slot", millis(what.map(Try::slot).orElse(null)));
    columns.put(prefix + "attempt", what.map(Try::number).orElse(null));
    columns.put(prefix + "on_request", what.map(Try::onRequest).orElse(null));
    columns.put(prefix + "takeovers", what.map(Try::takeovers).orElse(null));
  }

  private static @Nullable Try tryOf(ResultSet result, String prefix) throws SQLException {
    Instant slot = instant(result, prefix + "slot");
    return slot == null
        ? null
        : new Try(
            slot,
            result.getInt(prefix + "attempt"),
            result.getBoolean(prefix + "on_request"),
            result.getInt(prefix + "takeovers"));
  }

  private static @Nullable Long millis(@Nullable Instant instant) {
    return instant == null ? null : instant.toEpochMilli();
  }

  private static @Nullable Instant instant(ResultSet result, String column) throws SQLException {
    long millis = result.getLong(column);
    return result.wasNull() ? null : Instant.ofEpochMilli(millis);
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static <E extends Enum<E>> E constant(Class<E> type, String word) {
    return Enum.valueOf(type, word.toUpperCase(Locale.ROOT));
  }
}
