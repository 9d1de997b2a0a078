package dev.punctual.spring.internal.database;

import dev.punctual.spring.internal.durable.JobRow;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One batch of updates to the rows of jobs, which must be locked. It sets only the columns that
 * change in any of them. For a crowd of runs that is a third, and each costs time on both sides.
 */
final class JobUpdates {
  private record Update(String id, List<@Nullable Object> values, Instant time) {}

  private final String node;
  private final long change;
  private final List<Update> updates = new ArrayList<>();

  /** The places in {@link Columns#OF_JOB} of the columns that change. */
  private final BitSet changed = new BitSet();

  JobUpdates(String node, long change) {
    this.node = node;
    this.change = change;
  }

  void add(JobRow before, JobRow after, Instant time) {
    List<@Nullable Object> former = Columns.of(before);
    List<@Nullable Object> values = Columns.of(after);
    for (int i = 0; i < values.size(); i++) {
      if (!Objects.equals(former.get(i), values.get(i))) {
        changed.set(i);
      }
    }
    updates.add(new Update(after.id(), values, time));
  }

  String statement() {
    List<String> columns = new ArrayList<>();
    changed.stream().forEach(i -> columns.add(Columns.OF_JOB.get(i)));
    columns.addAll(List.of("seen_at", "changed_by", "change_number"));
    return "update punctual_job_state set " + Sql.assignments(columns) + " where id = ?";
  }

  List<List<@Nullable Object>> parameters() {
    int[] places = changed.stream().toArray();
    List<List<@Nullable Object>> rows = new ArrayList<>();
    for (Update update : updates) {
      List<@Nullable Object> row = new ArrayList<>();
      for (int place : places) {
        row.add(update.values().get(place));
      }
      row.addAll(List.of(update.time().toEpochMilli(), node, change, update.id()));
      rows.add(row);
    }
    return rows;
  }
}
