package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.ResultSetExtractor;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Tries each kind of statement that durable jobs will need. A user that may not delete would
 * otherwise work for a hundred runs, until the first is to leave the history.
 */
final class Privileges {
  private final Dialect dialect;
  private final JdbcTemplate jdbc;
  private final TransactionTemplate transaction;

  Privileges(DataSource source, Dialect dialect) {
    this.dialect = dialect;
    this.jdbc = new JdbcTemplate(source);
    this.transaction = new TransactionTemplate(new DataSourceTransactionManager(source));
    this.transaction.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
  }

  /** Stops start-up with every grant that is missing. */
  void require() {
    List<String> grants = new ArrayList<>();
    DataAccessException cause = null;
    for (String table : Schema.JOB_TABLES) {
      List<String> missing = new ArrayList<>();
      for (Map.Entry<String, String> statement : statementsOn(table).entrySet()) {
        DataAccessException refusal = refusalOf(statement.getValue());
        if (refusal != null) {
          missing.add(statement.getKey());
          cause = refusal;
        }
      }
      if (!missing.isEmpty()) {
        grants.add("grant " + String.join(", ", missing) + " on " + table + " to " + user() + ";");
      }
    }
    if (cause != null) {
      throw StoreFailures.advise(
          cause,
          "The database refuses statements that durable jobs need. Run: "
              + String.join(" ", grants));
    }
  }

  /** A database checks privileges before it looks for rows, so none of these need touch one. */
  private Map<String, String> statementsOn(String table) {
    String none = " where 1 = 0";
    ResultSetExtractor<List<String>> names =
        result -> {
          List<String> found = new ArrayList<>();
          for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
            found.add(result.getMetaData().getColumnName(column));
          }
          return found;
        };
    List<String> columns = requireNonNull(jdbc.query("select * from " + table + none, names));
    Map<String, String> statements = new LinkedHashMap<>();
    statements.put("insert", "insert into " + table + " select * from " + table + none);
    if (!table.equals(HistorySql.CHANGES)) {
      statements.put(
          "update",
          "update "
              + table
              + " set "
              + columns.stream()
                  .map(column -> column + " = " + column)
                  .collect(Collectors.joining(", "))
              + none);
    }
    if (!table.equals("punctual_group")) {
      statements.put("delete", "delete from " + table + none);
    }
    return statements;
  }

  private @Nullable DataAccessException refusalOf(String statement) {
    try {
      transaction.executeWithoutResult(
          status -> {
            status.setRollbackOnly();
            jdbc.execute(statement);
          });
      return null;
    } catch (DataAccessException failure) {
      if (StoreFailures.isRefusal(failure)) {
        return failure;
      }
      throw failure;
    }
  }

  private String user() {
    String user = String.valueOf(jdbc.queryForObject("select current_user", String.class));
    // A user of MariaDB or MySQL comes with its host, and each needs quotes.
    return dialect == Dialect.MYSQL ? user.replaceFirst("(.*)@(.*)", "'$1'@'$2'") : user;
  }
}
