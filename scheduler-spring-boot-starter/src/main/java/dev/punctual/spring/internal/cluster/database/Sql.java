package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.support.Batches;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;

/** Punctual's statements: in batches, and with a limit on how long the server may let one wait. */
final class Sql {
  /**
   * Shorter than the network timeout, so that the server gives a statement up before its client
   * does.
   */
  private static final int TIMEOUT_SECONDS = 10;

  private static final int MOST_IN_A_LIST = 512;

  final Dialect dialect;
  final JdbcTemplate jdbc;
  private final TransactionTemplate transaction;

  Sql(DataSource source, Dialect dialect) {
    this.dialect = dialect;
    this.jdbc = new JdbcTemplate(source);
    this.jdbc.setQueryTimeout(TIMEOUT_SECONDS);
    this.transaction = new TransactionTemplate(new QuietRollbacks(source));
    this.transaction.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
  }

  <T> T inTransaction(Supplier<T> work) {
    return requireNonNull(
        transaction.execute(
            status -> {
              if (dialect.preamble != null) {
                jdbc.execute(dialect.preamble);
              }
              if (dialect == Dialect.MYSQL) {
                jdbc.execute(
                    (ConnectionCallback<Boolean>)
                        connection -> {
                          SilenceLimit.set(
                              DataSourceUtils.getTargetConnection(connection),
                              Duration.ofSeconds(Dialect.LONGEST_SILENCE_SECONDS));
                          return true;
                        });
              }
              return work.get();
            }));
  }

  /** Makes one query by itself. */
  <T> List<T> query(String sql, RowMapper<T> mapper, Object... values) {
    return new IndexedStatements(jdbc, dialect).query(sql, mapper, values);
  }

  /**
   * Makes a query for each few hundred items. A list is filled up to a power of two, so that the
   * database sees only a few different statements.
   *
   * @param sql has %s where the condition goes
   * @param condition is given the number of items
   * @param values gives an item's parameters
   */
  <T> void forEach(
      Collection<T> items,
      String sql,
      IntFunction<String> condition,
      Function<T, List<Object>> values,
      RowCallbackHandler handler) {
    for (List<T> some : Batches.of(List.copyOf(items), MOST_IN_A_LIST)) {
      int size = Integer.highestOneBit(some.size() * 2 - 1);
      Object[] parameters =
          IntStream.range(0, size)
              .mapToObj(i -> some.get(Math.min(i, some.size() - 1)))
              .map(values)
              .flatMap(List::stream)
              .toArray();
      jdbc.query(sql.formatted(condition.apply(size)), handler, parameters);
    }
  }

  /**
   * Makes a query for each few hundred ids. Its %s takes the condition, and follows their column.
   */
  void forIds(Collection<String> ids, String sql, RowCallbackHandler handler) {
    if (dialect != Dialect.POSTGRESQL) {
      forEach(ids, sql, count -> "in " + marks(count), List::of, handler);
    } else if (!ids.isEmpty()) {
      jdbc.query(
          sql.formatted("= any(cast(? as text[]))"),
          statement -> statement.setObject(1, ids.toArray(String[]::new)),
          handler);
    }
  }

  /** Inserts rows, each of which has a value for each column. */
  void insertAll(String table, List<String> columns, List<List<@Nullable Object>> rows) {
    if (dialect == Dialect.POSTGRESQL && !rows.isEmpty()) {
      ColumnArrays arrays = new ColumnArrays(columns, rows);
      jdbc.update(arrays.insertInto(table), arrays::setParameters);
    } else {
      batch(insertInto(table, columns), rows);
    }
  }

  /** Updates different rows, each of which has a value for each column and then for each key. */
  void updateAll(
      String table, List<String> columns, List<String> keys, List<List<@Nullable Object>> rows) {
    if (dialect == Dialect.POSTGRESQL && !rows.isEmpty()) {
      ColumnArrays arrays =
          new ColumnArrays(Stream.concat(columns.stream(), keys.stream()).toList(), rows);
      jdbc.update(arrays.update(table, keys), arrays::setParameters);
    } else {
      String condition = String.join(" = ? and ", keys) + " = ?";
      batch("update " + table + " set " + assignments(columns) + " where " + condition, rows);
    }
  }

  /** Deletes rows by one column. Each has a statement, which no database answers with a scan. */
  void deleteAll(String table, String column, Collection<String> ids) {
    batch(
        "delete from " + table + " where " + column + " = ?",
        ids.stream().map(id -> with(List.of(), id)).toList());
  }

  /** Deletes the rows of jobs, with their runs, changes and checkpoints. */
  boolean deleteJobs(Collection<String> ids) {
    deleteAll(CheckpointSql.TABLE, "job_id", ids);
    deleteAll(HistorySql.CHANGES, "job_id", ids);
    deleteAll("punctual_job_run", "job_id", ids);
    deleteAll("punctual_job_state", "id", ids);
    return true;
  }

  /** Spring would ask the driver for the type of each null, which some look up on the server. */
  void batch(String sql, List<List<@Nullable Object>> rows) {
    if (!rows.isEmpty()) {
      jdbc.batchUpdate(sql, rows, rows.size(), Sql::set);
    }
  }

  static void set(PreparedStatement statement, List<@Nullable Object> values) throws SQLException {
    for (int i = 0; i < values.size(); i++) {
      statement.setObject(i + 1, values.get(i));
    }
  }

  static List<@Nullable Object> with(List<@Nullable Object> values, @Nullable Object... more) {
    List<@Nullable Object> all = new ArrayList<>(values);
    all.addAll(Arrays.asList(more));
    return all;
  }

  static String insertInto(String table, List<String> columns) {
    return "insert into "
        + table
        + " ("
        + String.join(", ", columns)
        + ") values "
        + marks(columns.size());
  }

  static String assignments(List<String> columns) {
    return String.join(" = ?, ", columns) + " = ?";
  }

  static String marks(int count) {
    return "(" + String.join(", ", Collections.nCopies(count, "?")) + ")";
  }

  /**
   * The rollback on a connection that has broken fails too, and Spring would report that in place
   * of the cause.
   */
  @SuppressWarnings("serial")
  private static final class QuietRollbacks extends DataSourceTransactionManager {
    QuietRollbacks(DataSource source) {
      super(source);
    }

    @Override
    protected void doRollback(DefaultTransactionStatus status) {
      try {
        super.doRollback(status);
      } catch (RuntimeException broken) {
        logger.debug(
            "The rollback failed, so the server ends the transaction with its connection", broken);
      }
    }
  }
}
