package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.PreparedStatementCallback;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.RowMapperResultSetExtractor;

/**
 * Statements outside a transaction of Punctual's. PostgreSQL keeps the plan that it made while a
 * table was small, and goes on reading all of that until its statistics are renewed. So each
 * statement comes between two others, in the same round trip, that forbid such a plan for it alone.
 */
final class IndexedStatements {
  private final JdbcTemplate jdbc;
  private final boolean isPostgresql;

  IndexedStatements(JdbcTemplate jdbc, Dialect dialect) {
    this.jdbc = jdbc;
    this.isPostgresql = dialect == Dialect.POSTGRESQL;
  }

  <T> List<T> query(String sql, RowMapper<T> mapper, Object... values) {
    PreparedStatementCallback<List<T>> query =
        statement -> {
          execute(statement, Arrays.asList(values));
          try (ResultSet rows = statement.getResultSet()) {
            return new RowMapperResultSetExtractor<>(mapper).extractData(rows);
          }
        };
    return requireNonNull(jdbc.execute(guarded(sql), query));
  }

  void update(String sql, List<@Nullable Object> values) {
    jdbc.execute(
        guarded(sql), (PreparedStatementCallback<Boolean>) statement -> execute(statement, values));
  }

  /** A scan that cannot be avoided then counts as so costly that it would be compiled each time. */
  private String guarded(String sql) {
    return isPostgresql
        ? "select set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true); "
            + sql
            + "; select set_config('enable_seqscan', null, true), set_config('jit', null, true)"
        : sql;
  }

  /** Leaves the statement at the result that is wanted. */
  private boolean execute(PreparedStatement statement, List<@Nullable Object> values)
      throws SQLException {
    Sql.set(statement, values);
    boolean hasRows = statement.execute();
    return isPostgresql ? statement.getMoreResults() : hasRows;
  }
}
