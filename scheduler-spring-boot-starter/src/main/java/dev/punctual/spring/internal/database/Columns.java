package dev.punctual.spring.internal.database;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.internal.agenda.Attempt;
import dev.punctual.spring.internal.agenda.Cause;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.durable.JobRow;
import dev.punctual.spring.internal.durable.ScheduleText;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.internal.timetable.IntervalTimetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rows and runs as columns, and back. Times are epoch milliseconds, and words are in lower case. A
 * list is text, with a semicolon between its items and a blank between their fields.
 */
final class Columns {
  /** What {@link #of(JobRow)} gives the values of. */
  static final List<String> OF_JOB =
      List.of(
          "revision",
          "configured_schedule",
          "changed_schedule",
          "paused",
          "next_slot",
          "last_taken",
          "last_done",
          "requested_at",
          "running",
          "pending",
          "gaps",
          "runs",
          "run_node",
          "run_started",
          "challenger",
          "challenger_schedule",
          "defender",
          "switched_off",
          "last_run",
          "last_failure",
          "failures_in_a_row",
          "last_success");

  /** What {@link #ofEnd} gives the values of. */
  static final List<String> OF_END =
      List.of(
          "started_at",
          "duration_micros",
          "lateness_micros",
          "outcome",
          "error_type",
          "error_message",
          "stack_trace",
          "trace_id");

  private Columns() {}

  static List<@Nullable Object> of(JobRow row) {
    JobState state = row.state();
    JobRow.Holder holder = row.holder();
    return Arrays.asList(
        row.revision(),
        ScheduleText.write(state.configured()),
        state.changed() == null ? null : ScheduleText.write(state.changed()),
        state.paused(),
        millis(state.nextSlot()),
        millis(state.lastTaken()),
        millis(state.lastDone()),
        millis(state.request()),
        state.running() == null ? null : write(state.running()),
        list(state.pending(), Columns::write),
        list(state.gaps(), Columns::write),
        row.runs(),
        holder == null ? null : holder.node(),
        holder != null && holder.started(),
        row.challenge().challenger(),
        row.challenge().schedule(),
        row.challenge().defender(),
        row.challenge().switchedOff(),
        row.past().lastRun(),
        row.past().lastFailure(),
        row.past().failuresInARow(),
        millis(row.past().lastSuccess()));
  }

  /**
   * A row that cannot be understood, as with a zone that this JVM lacks, must not hold up the
   * others.
   */
  static JobRow jobOf(ResultSet result) throws SQLException {
    String id = result.getString("id");
    long revision = result.getLong("revision");
    Instant created = Instant.ofEpochMilli(result.getLong("created_at"));
    try {
      String changed = result.getString("changed_schedule");
      String running = result.getString("running");
      String node = result.getString("run_node");
      JobState state =
          new JobState(
              ScheduleText.read(result.getString("configured_schedule")),
              changed == null ? null : ScheduleText.read(changed),
              result.getBoolean("paused"),
              instant(result, "next_slot"),
              instant(result, "last_taken"),
              instant(result, "last_done"),
              instant(result, "requested_at"),
              running == null ? null : entryOf(running.split(" ", -1)),
              parse(result.getString("pending"), Columns::entryOf),
              parse(result.getString("gaps"), Columns::gapOf));
      JobRow.Challenge challenge =
          new JobRow.Challenge(
              result.getString("challenger"),
              result.getString("challenger_schedule"),
              result.getString("defender"),
              result.getBoolean("switched_off"));
      JobRow.Past past = pastOf(result);
      return new JobRow(
          id,
          revision,
          created,
          state,
          result.getLong("runs"),
          node == null ? null : new JobRow.Holder(node, result.getBoolean("run_started")),
          challenge.equals(JobRow.Challenge.NONE) ? JobRow.Challenge.NONE : challenge,
          past.equals(JobRow.Past.NONE) ? JobRow.Past.NONE : past,
          null);
    } catch (RuntimeException unknown) {
      return new JobRow(
          id,
          revision,
          created,
          JobState.startingAt(IntervalTimetable.NONE, null),
          0,
          null,
          JobRow.Challenge.NONE,
          JobRow.Past.NONE,
          "Its row cannot be read on this node: " + Failures.rootOf(unknown));
    }
  }

  static JobRow.Past pastOf(ResultSet result) throws SQLException {
    return new JobRow.Past(
        result.getLong("last_run"),
        result.getLong("last_failure"),
        result.getLong("failures_in_a_row"),
        instant(result, "last_success"));
  }

  /**
   * Returns the values of a run's end.
   *
   * @param ascii whether the database has refused a letter that its encoding lacks
   */
  static List<@Nullable Object> ofEnd(PastRun run, boolean ascii) {
    Optional<PastRun.Failure> error = Optional.ofNullable(run.error());
    BiFunction<String, Integer, String> fit =
        (text, most) -> text(ascii ? text.replaceAll("[^\\p{ASCII}]", "?") : text, most);
    return Arrays.asList(
        millis(run.start()),
        MICROSECONDS.convert(run.duration()),
        MICROSECONDS.convert(run.lateness()),
        Words.of(run.outcome()),
        error.map(it -> fit.apply(it.type(), 255)).orElse(null),
        error.map(it -> fit.apply(it.message(), 500)).orElse(null),
        error.map(PastRun.Failure::stackTrace).map(it -> fit.apply(it, 16_000)).orElse(null),
        run.traceId() == null ? null : fit.apply(run.traceId(), 64));
  }

  static EndedRun runOf(ResultSet result) throws SQLException {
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
        Words.parse(Outcome.class, result.getString("outcome")),
        Duration.of(result.getLong("duration_micros"), ChronoUnit.MICROS),
        Duration.of(result.getLong("lateness_micros"), ChronoUnit.MICROS),
        type == null ? null : new PastRun.Failure(type, message, result.getString("stack_trace")),
        result.getString("trace_id"));
  }

  /** Fits text to a column. PostgreSQL refuses the character zero. */
  static String text(String text, int most) {
    return text.substring(0, Math.min(text.length(), most)).replace('\0', '?');
  }

  static @Nullable Instant instant(ResultSet result, String column) throws SQLException {
    long millis = result.getLong(column);
    return result.wasNull() ? null : Instant.ofEpochMilli(millis);
  }

  private static @Nullable Long millis(@Nullable Instant instant) {
    return instant == null ? null : instant.toEpochMilli();
  }

  private static Instant instant(String millis) {
    return Instant.ofEpochMilli(Long.parseLong(millis));
  }

  private static String write(JobState.Entry entry) {
    Attempt attempt = entry.attempt();
    return Words.of(entry.cause())
        + " "
        + entry.time().toEpochMilli()
        + " "
        + attempt.slot().toEpochMilli()
        + " "
        + attempt.number()
        + " "
        + attempt.onRequest()
        + " "
        + attempt.failures()
        + " "
        + attempt.losses();
  }

  private static JobState.Entry entryOf(String[] fields) {
    Attempt attempt =
        new Attempt(
            instant(fields[2]),
            Integer.parseInt(fields[3]),
            Boolean.parseBoolean(fields[4]),
            Integer.parseInt(fields[5]),
            Integer.parseInt(fields[6]));
    return new JobState.Entry(attempt, Words.parse(Cause.class, fields[0]), instant(fields[1]));
  }

  private static String write(Gap gap) {
    return Words.of(gap.reason())
        + " "
        + gap.first().toEpochMilli()
        + " "
        + gap.last().toEpochMilli()
        + " "
        + gap.slots();
  }

  private static Gap gapOf(String[] fields) {
    return new Gap(
        instant(fields[1]),
        instant(fields[2]),
        Long.parseLong(fields[3]),
        Words.parse(Gap.Reason.class, fields[0]));
  }

  private static <T> @Nullable String list(List<T> items, Function<T, String> writer) {
    return items.isEmpty() ? null : items.stream().map(writer).collect(Collectors.joining(";"));
  }

  private static <T> List<T> parse(@Nullable String text, Function<String[], T> reader) {
    return text == null
        ? List.of()
        : Stream.of(text.split(";", -1)).map(item -> reader.apply(item.split(" ", -1))).toList();
  }
}
