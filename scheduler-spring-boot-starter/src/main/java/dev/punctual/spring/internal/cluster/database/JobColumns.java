package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.durable.Edit;
import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.ScheduleText;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.support.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is written into the row of a job. {@link Columns#jobOf} reads it back. */
final class JobColumns {
  /**
   * One column.
   *
   * @param part gives what it holds, which is quick to get and to compare
   * @param value gives that as it is stored
   */
  private record Column(
      String name,
      Function<JobRow, @Nullable Object> part,
      Function<JobRow, @Nullable Object> value) {
    Column(String name, Function<JobRow, @Nullable Object> value) {
      this(name, value, value);
    }
  }

  private static final List<Column> ALL =
      List.of(
          new Column("revision", JobRow::revision),
          written("kind", row -> row.role().kind(), Words::of),
          new Column(
              "renamed_id",
              row -> row.role().kind() == JobRow.Kind.RENAMED ? row.role().of() : null),
          time("created_at", row -> row.state().since()),
          written("configured_schedule", row -> row.state().configured(), ScheduleText::write),
          written("changed_schedule", row -> row.state().changed(), ScheduleText::write),
          new Column("paused", row -> row.state().pause().own()),
          new Column("family_paused", row -> row.state().pause().withFamily()),
          new Column("family_revision", row -> row.state().pause().familyRevision()),
          time("resumed_at", row -> row.state().pause().resumedAt()),
          time("next_slot", row -> row.state().nextSlot()),
          time("last_taken", row -> row.state().lastTaken()),
          time("last_done", row -> row.state().lastDone()),
          time("requested_at", row -> row.state().requests().extraRun()),
          list(
              "reruns",
              row -> row.state().requests().slots(),
              slot -> Long.toString(slot.toEpochMilli())),
          new Column("reruns_asked", row -> row.state().requests().slotsAsked()),
          new Column("rerun_has_turn", row -> row.state().requests().slotHasTurn() ? true : null),
          list("askers", row -> row.state().requests().askers(), Columns::write),
          written("running", row -> row.state().running(), Columns::write),
          new Column("stopping", row -> row.state().stopping()),
          list("pending", row -> row.state().pending(), Columns::write),
          new Column(
              "gaps",
              row -> List.of(row.state().ledger().gaps(), row.state().schedule()),
              row ->
                  Columns.list(
                      row.state().ledger().gaps(),
                      gap -> Columns.write(gap, row.state().schedule()))),
          list(
              "dismissed",
              row -> row.state().ledger().dismissed(),
              gap -> Columns.write(gap, IntervalTimetable.NONE)),
          list(
              "early_successes",
              row -> row.state().ledger().earlySuccesses(),
              span -> span.first().toEpochMilli() + " " + span.last().toEpochMilli()),
          new Column("runs", JobRow::runs),
          new Column("run_node", row -> row.holder() == null ? null : row.holder().node()),
          new Column("run_started", row -> row.holder() != null && row.holder().started()),
          new Column("run_limit", row -> row.holder() == null ? null : row.holder().limit()),
          new Column("challenger", row -> row.challenge().challenger()),
          new Column("challenger_schedule", row -> row.challenge().schedule()),
          new Column("defender", row -> row.challenge().defender()),
          new Column("switched_off", row -> row.challenge().switchedOff()),
          new Column("last_run", row -> row.past().lastRun()),
          new Column("last_failure", row -> row.past().lastFailure()),
          new Column("failures_in_a_row", row -> row.past().failuresInARow()),
          time("last_success", row -> row.past().lastSuccess()),
          time("last_successful_slot", row -> row.past().lastSuccessfulSlot()),
          written(
              "lapse",
              row -> row.past().lapse(),
              lapse -> Words.of(lapse.cause()) + " " + lapse.seenAt().toEpochMilli()),
          new Column("due_at", row -> row.lookup().dueAt()),
          written("concern", row -> row.lookup().concern(), concern -> concern.rank),
          new Column(
              "slots_to_repair",
              row -> row.lookup().slotsToRepair() == 0 ? null : row.lookup().slotsToRepair()));

  static final List<String> NAMES = ALL.stream().map(Column::name).toList();

  /** Begins a query whose rows {@link Columns#jobOf} reads. */
  static final String SELECT = "select id, name, " + String.join(", ", NAMES);

  /** What {@link #ofNew} gives the values of. */
  static final List<String> OF_NEW =
      Stream.concat(NAMES.stream(), Stream.of("id", "application", "name", "family", "seen_at"))
          .toList();

  /**
   * What some edits write.
   *
   * @param rows each has a value for each of the columns, and then its id
   */
  record Changes(List<String> columns, List<List<@Nullable Object>> rows) {}

  private JobColumns() {}

  private static <T> Column written(
      String name, Function<JobRow, @Nullable T> part, Function<T, Object> writer) {
    return new Column(
        name,
        part::apply,
        row -> {
          T found = part.apply(row);
          return found == null ? null : writer.apply(found);
        });
  }

  private static Column time(String name, Function<JobRow, @Nullable Instant> part) {
    return JobColumns.<Instant>written(name, part, Instant::toEpochMilli);
  }

  private static <T> Column list(
      String name, Function<JobRow, List<T>> part, Function<T, String> writer) {
    return new Column(name, part::apply, row -> Columns.list(part.apply(row), writer));
  }

  static List<@Nullable Object> ofNew(Tables.NewJob job, String application) {
    JobRow row = job.row();
    return valuesOf(
        row,
        ALL,
        row.id(),
        application,
        Columns.text(job.name().shown(), 255),
        job.name().family(),
        row.revision());
  }

  /**
   * Returns only the columns that any of some edits changes, which are a third of all for a run.
   *
   * @param node the one that announces them, as its change of a number; null if none can
   */
  static Changes of(List<Edit> edits, @Nullable String node, long change) {
    List<JobRow> after = edits.stream().map(Edit::after).toList();
    List<Column> changed = new ArrayList<>();
    for (Column column : ALL) {
      for (int i = 0; i < after.size(); i++) {
        if (!Objects.equals(
            column.part().apply(edits.get(i).before), column.part().apply(after.get(i)))) {
          changed.add(column);
          break;
        }
      }
    }
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (int i = 0; i < after.size(); i++) {
      Edit edit = edits.get(i);
      boolean announces = node != null && edit.isAnnounced;
      rows.add(
          valuesOf(
              after.get(i),
              changed,
              edit.now().toEpochMilli(),
              announces ? node : null,
              announces ? change : null,
              edit.before.id()));
    }
    return new Changes(
        Stream.concat(
                changed.stream().map(Column::name),
                Stream.of("seen_at", "changed_by", "change_number"))
            .toList(),
        rows);
  }

  private static List<@Nullable Object> valuesOf(
      JobRow row, List<Column> columns, @Nullable Object... more) {
    List<@Nullable Object> values = new ArrayList<>(columns.size() + more.length);
    for (Column column : columns) {
      values.add(column.value().apply(row));
    }
    Collections.addAll(values, more);
    return values;
  }
}
