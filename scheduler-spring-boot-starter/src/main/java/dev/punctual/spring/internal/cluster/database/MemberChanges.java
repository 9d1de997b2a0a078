package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.durable.Edit;
import dev.punctual.spring.internal.cluster.durable.JobRow;
import dev.punctual.spring.internal.cluster.durable.MemberTables;
import dev.punctual.spring.internal.cluster.durable.Tables;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The statements of a put or a remove, which may be made in a transaction of the application's.
 * None of them fails for a key that exists, or locks more than the rows of its own member.
 */
class MemberChanges implements MemberTables.Transaction {
  private final JdbcTemplate jdbc;
  private final IndexedStatements indexed;
  private final Dialect dialect;
  private final String application;
  private final String jobs;
  private final UnaryOperator<String> table;

  /**
   * Creates them for the transaction that is open on a template's data source.
   *
   * @param table names a table so that it is found from any schema
   */
  MemberChanges(
      JdbcTemplate jdbc, Dialect dialect, String application, UnaryOperator<String> table) {
    this.jdbc = jdbc;
    this.indexed = new IndexedStatements(jdbc, dialect);
    this.dialect = dialect;
    this.application = application;
    this.jobs = table.apply("punctual_job_state");
    this.table = table;
  }

  @Override
  public boolean insert(Tables.NewJob member) {
    // Half of a new row's columns are null, and each parameter costs time.
    List<@Nullable Object> all = JobColumns.ofNew(member, application);
    List<String> columns = new ArrayList<>();
    List<@Nullable Object> values = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i) != null) {
        columns.add(JobColumns.OF_NEW.get(i));
        values.add(all.get(i));
      }
    }
    String unlessThere =
        switch (dialect) {
          case POSTGRESQL -> " on conflict (id) do nothing";
          // A plain insert would take a shared lock, on which two puts of one key would deadlock.
          // A row that this changes counts as two, and one that it leaves as it is may count as
          // one.
          case MYSQL -> " on duplicate key update seen_at = seen_at + 1";
          case H2 -> "";
        };
    try {
      return jdbc.update(
              Sql.insertInto(jobs, columns) + unlessThere, statement -> Sql.set(statement, values))
          == 1;
    } catch (DuplicateKeyException there) {
      return false;
    }
  }

  @Override
  public @Nullable JobRow lock(String id) {
    return DataAccessUtils.singleResult(
        indexed.query(
            JobColumns.SELECT + " from " + jobs + " where id = ? for update",
            (row, number) -> Columns.jobOf(row),
            id));
  }

  @Override
  public void store(Edit edit) {
    String id = edit.before.id();
    JobColumns.Changes changes = JobColumns.of(List.of(edit), null, 0);
    indexed.update(
        "update " + jobs + " set " + Sql.assignments(changes.columns()) + " where id = ?",
        changes.rows().get(0));
    if (!edit.deleted.isEmpty()) {
      delete("punctual_job_run", "run_number", id, edit.deleted::contains);
    }
    if (edit.deletesCheckpoints()) {
      delete(CheckpointSql.TABLE, "slot", id, edit::deletesCheckpoint);
    }
    for (List<@Nullable Object> change : HistorySql.changesOf(edit, /* ascii= */ false)) {
      jdbc.update(
          Sql.insertInto(table.apply(HistorySql.CHANGES), HistorySql.OF_CHANGE),
          statement -> Sql.set(statement, change));
    }
  }

  /** On MySQL, deleting a row that is not there would lock the place of a neighbour's next one. */
  private void delete(String name, String key, String id, Predicate<Long> which) {
    String rows = " from " + table.apply(name) + " where job_id = ?";
    for (Long found : indexed.query("select " + key + rows, (row, number) -> row.getLong(1), id)) {
      if (which.test(found)) {
        indexed.update("delete" + rows + " and " + key + " = ?", Arrays.asList(id, found));
      }
    }
  }

  @Override
  public List<String> namesOf(String family, int limit) {
    return indexed.query(
        "select name from " + jobs + MemberSql.OF_FAMILY + dialect.firstRows(limit),
        (row, number) -> row.getString(1),
        application,
        family);
  }
}
