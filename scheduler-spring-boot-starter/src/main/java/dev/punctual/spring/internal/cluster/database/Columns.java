package dev.punctual.spring.internal.cluster.database;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.Lookup;
import dev.punctual.spring.internal.cluster.durable.ScheduleText;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.agenda.Asker;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.GapEntry;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rows and runs as columns, and back. Times are epoch milliseconds, and words are in lower case. A
 * list is text, with a semicolon between its items and a blank between their fields.
 */
final class Columns {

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

  /**
   * A row that cannot be understood, as with a zone that this JVM lacks, must not hold up the
   * others.
   */
  static JobRow jobOf(ResultSet result) throws SQLException {
    String id = result.getString("id");
    long revision = result.getLong("revision");
    Instant created = Instant.ofEpochMilli(result.getLong("created_at"));
    Lookup lookup = lookupOf(result);
    JobRow.Role role = JobRow.Role.JOB;
    try {
      role = roleOf(result);
      String node = result.getString("run_node");
      JobState state = stateOf(result, created);
      JobRow.Challenge challenge =
          new JobRow.Challenge(
              result.getString("challenger"),
              result.getString("challenger_schedule"),
              result.getString("defender"),
              result.getBoolean("switched_off"));
      JobRow.Past past =
          pastOf(
              result, instant(result, "last_successful_slot"), lapseOf(result.getString("lapse")));
      return new JobRow(
          id,
          revision,
          role,
          state,
          result.getLong("runs"),
          node == null
              ? null
              : new JobRow.Holder(
                  node, result.getBoolean("run_started"), result.getString("run_limit")),
          challenge.equals(JobRow.Challenge.NONE) ? JobRow.Challenge.NONE : challenge,
          past.equals(JobRow.Past.NONE) ? JobRow.Past.NONE : past,
          lookup,
          null);
    } catch (RuntimeException unknown) {
      return new JobRow(
          id,
          revision,
          role,
          JobState.startingAt(IntervalTimetable.NONE, created, null),
          0,
          null,
          JobRow.Challenge.NONE,
          JobRow.Past.NONE,
          lookup,
          "Its row cannot be read on this node: " + Failures.rootOf(unknown));
    }
  }

  private static Lookup lookupOf(ResultSet result) throws SQLException {
    long dueAt = result.getLong("due_at");
    if (result.wasNull()) {
      return Lookup.NONE;
    }
    int rank = result.getInt("concern");
    Lookup.Concern concern = null;
    for (Lookup.Concern each : Lookup.Concern.values()) {
      concern = each.rank == rank ? each : concern;
    }
    return new Lookup(dueAt, concern, result.getLong("slots_to_repair"));
  }

  private static JobRow.Role roleOf(ResultSet result) throws SQLException {
    JobRow.Kind kind = Words.parse(JobRow.Kind.class, result.getString("kind"));
    return switch (kind) {
      case JOB -> JobRow.Role.JOB;
      case FAMILY -> JobRow.Role.FAMILY;
      case STORED, REMOVED, FINISHED -> new JobRow.Role(kind, result.getString("name"));
      case RENAMED -> new JobRow.Role(kind, result.getString("renamed_id"));
    };
  }

  /** What most rows have is shared among them. */
  private static JobState stateOf(ResultSet result, Instant created) throws SQLException {
    Timetable configured = ScheduleText.read(result.getString("configured_schedule"));
    String changedText = result.getString("changed_schedule");
    Timetable changed = changedText == null ? null : ScheduleText.read(changedText);
    String running = result.getString("running");
    Pause pause =
        new Pause(
            result.getBoolean("paused"),
            result.getBoolean("family_paused"),
            result.getLong("family_revision"),
            instant(result, "resumed_at"));
    Requests requests =
        new Requests(
            instant(result, "requested_at"),
            parse(result.getString("reruns"), Columns::instant),
            result.getInt("reruns_asked"),
            result.getBoolean("rerun_has_turn"),
            parse(result.getString("askers"), Columns::askerOf));
    Ledger ledger =
        new Ledger(
            parse(
                result.getString("gaps"),
                gap -> gapOf(gap, requireNonNullElse(changed, configured))),
            parse(result.getString("dismissed"), gap -> gapOf(gap, IntervalTimetable.NONE)),
            parse(result.getString("early_successes"), Columns::spanOf));
    return new JobState(
        configured,
        changed,
        pause.equals(Pause.NONE) ? Pause.NONE : pause,
        created,
        instant(result, "next_slot"),
        instant(result, "last_taken"),
        instant(result, "last_done"),
        requests.equals(Requests.NONE) ? Requests.NONE : requests,
        running == null ? null : entryOf(running),
        result.getBoolean("stopping"),
        parse(result.getString("pending"), Columns::entryOf),
        ledger.equals(Ledger.EMPTY) ? Ledger.EMPTY : ledger);
  }

  static @Nullable String write(Tables.@Nullable Waiter waiter) {
    return waiter == null
        ? null
        : waiter.node() + " " + waiter.job() + " " + waiter.until().toEpochMilli();
  }

  static Tables.@Nullable Waiter waiterOf(@Nullable String text) {
    String[] fields = text == null ? null : text.split(" ", -1);
    return fields == null ? null : new Tables.Waiter(fields[0], fields[1], instant(fields[2]));
  }

  /** The user comes last, and is encoded as in a URL. */
  static String write(Asker asker) {
    return Words.of(asker.wish())
        + " "
        + asker.slots().stream()
            .map(slot -> Long.toString(slot.toEpochMilli()))
            .collect(Collectors.joining(","))
        + (asker.user() == null ? "" : " " + URLEncoder.encode(text(asker.user(), 255), UTF_8));
  }

  private static Asker askerOf(String text) {
    String[] fields = text.split(" ", -1);
    return new Asker(
        Words.parse(Asker.Wish.class, fields[0]),
        fields.length == 2 ? null : URLDecoder.decode(fields[2], UTF_8),
        Stream.of(fields[1].split(",", -1)).map(Columns::instant).toList());
  }

  static @Nullable String write(Map<Tables.RunKey, SharedProgress> progress) {
    return list(
        List.copyOf(progress.entrySet()),
        run ->
            Stream.of(
                    run.getKey().job(),
                    run.getKey().number(),
                    run.getValue().progress().done(),
                    run.getValue().progress().total(),
                    run.getValue().movedAt().toEpochMilli())
                .map(String::valueOf)
                .collect(Collectors.joining(" ")));
  }

  static Map<Tables.RunKey, SharedProgress> progressOf(@Nullable String text) {
    Map<Tables.RunKey, SharedProgress> progress = new HashMap<>();
    for (String[] fields : parse(text, item -> item.split(" ", -1))) {
      progress.put(
          new Tables.RunKey(fields[0], Long.parseLong(fields[1])),
          new SharedProgress(
              new JobStatus.Progress(Long.parseLong(fields[2]), Long.parseLong(fields[3])),
              instant(fields[4])));
    }
    return progress;
  }

  private static Span spanOf(String text) {
    String[] fields = text.split(" ", -1);
    return new Span(instant(fields[0]), instant(fields[1]));
  }

  private static @Nullable GuaranteeLapse lapseOf(@Nullable String text) {
    String[] fields = text == null ? null : text.split(" ", -1);
    return fields == null
        ? null
        : new GuaranteeLapse(
            Words.parse(GuaranteeLapse.Cause.class, fields[0]), instant(fields[1]));
  }

  static JobRow.Past pastOf(
      ResultSet result, @Nullable Instant lastSuccessfulSlot, @Nullable GuaranteeLapse lapse)
      throws SQLException {
    return new JobRow.Past(
        result.getLong("last_run"),
        result.getLong("last_failure"),
        result.getLong("failures_in_a_row"),
        instant(result, "last_success"),
        lastSuccessfulSlot,
        lapse);
  }

  /**
   * Returns the values of a run's end.
   *
   * @param ascii whether the database has refused a letter that its encoding lacks
   */
  static List<@Nullable Object> ofEnd(PastRun run, boolean ascii) {
    Optional<PastRun.Failure> error = Optional.ofNullable(run.error());
    return Arrays.asList(
        millis(run.start()),
        MICROSECONDS.convert(run.duration()),
        MICROSECONDS.convert(run.lateness()),
        Words.of(run.outcome()),
        error.map(it -> fit(it.type(), 255, ascii)).orElse(null),
        error.map(it -> fit(it.message(), 500, ascii)).orElse(null),
        error.map(it -> fit(it.stackTrace(), 16_000, ascii)).orElse(null),
        fit(run.traceId(), 64, ascii));
  }

  /**
   * Fits text to a column and, if asked to, to a database that may lack any letter outside ASCII.
   */
  static @Nullable String fit(@Nullable String text, int most, boolean ascii) {
    return text == null ? null : text(ascii ? text.replaceAll("[^\\p{ASCII}]", "?") : text, most);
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
        result.getString("requested_by"),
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

  static @Nullable Long millis(@Nullable Instant instant) {
    return instant == null ? null : instant.toEpochMilli();
  }

  private static Instant instant(String millis) {
    return Instant.ofEpochMilli(Long.parseLong(millis));
  }

  static String write(JobState.Entry entry) {
    Attempt attempt = entry.attempt();
    return Words.of(entry.cause())
        + " "
        + entry.time().toEpochMilli()
        + " "
        + attempt.slot().toEpochMilli()
        + " "
        + attempt.number()
        + " "
        + Words.of(attempt.origin())
        + " "
        + attempt.failures()
        + " "
        + attempt.losses();
  }

  static JobState.Entry entryOf(String text) {
    String[] fields = text.split(" ", -1);
    Attempt attempt =
        new Attempt(
            instant(fields[2]),
            Integer.parseInt(fields[3]),
            Words.parse(Attempt.Origin.class, fields[4]),
            Integer.parseInt(fields[5]),
            Integer.parseInt(fields[6]));
    return new JobState.Entry(attempt, Words.parse(Cause.class, fields[0]), instant(fields[1]));
  }

  /**
   * A gap has its schedule last, unless that is the one in force. A dismissed gap always has it,
   * since a node of 0.3.0 can change the schedule without rewriting that column.
   */
  static String write(GapEntry entry, Timetable inForce) {
    Gap gap = entry.gap();
    return Words.of(gap.reason())
        + " "
        + gap.first().toEpochMilli()
        + " "
        + gap.last().toEpochMilli()
        + " "
        + gap.slots()
        + (entry.schedule().equals(inForce) ? "" : " " + ScheduleText.write(entry.schedule()));
  }

  private static GapEntry gapOf(String text, Timetable inForce) {
    String[] fields = text.split(" ", 5);
    Gap gap =
        new Gap(
            instant(fields[1]),
            instant(fields[2]),
            Long.parseLong(fields[3]),
            Words.parse(Gap.Reason.class, fields[0]));
    return new GapEntry(gap, fields.length == 4 ? inForce : ScheduleText.read(fields[4]));
  }

  static <T> @Nullable String list(List<T> items, Function<T, String> writer) {
    return items.isEmpty() ? null : items.stream().map(writer).collect(Collectors.joining(";"));
  }

  private static <T> List<T> parse(@Nullable String text, Function<String, T> reader) {
    return text == null ? List.of() : Stream.of(text.split(";", -1)).map(reader).toList();
  }
}
