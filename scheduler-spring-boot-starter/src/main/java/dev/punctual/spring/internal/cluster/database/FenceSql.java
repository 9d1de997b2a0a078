package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.EndedRun;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * The statements that Punctual makes in a transaction of the application's.
 *
 * <p>Whether that is on the store's database goes by evidence: the run's row is there, with this
 * node's name. Neither a data source's identity nor its URL can tell, since a wrapper, a second
 * pool or a router may lead to the same tables. A look that finds nothing leaves the transaction as
 * it was.
 *
 * <p>Once the row is locked, only the COMMIT is left. If that does not come within a lease, the
 * server ends the transaction, so that another node can take the run over.
 */
final class FenceSql {

  /** The SQL states of a database that only reads. MariaDB has only an error code for that. */
  private static final Set<String> READ_ONLY = Set.of(StoreFailures.READ_ONLY, "90097");

  private static final int MARIADB_READ_ONLY = 1290;

  /** PostgreSQL's driver has gone back by itself, to a savepoint from before ours. */
  private static final String NO_SUCH_SAVEPOINT = "3B001";

  private static final String SAVEPOINT = "savepoint punctual_fence";
  private static final String OF_RUN = " where job_id = ? and run_number = ? and node = ?";

  private final Connections connections;
  private final Dialect dialect;

  /** The schema of the tables, which on PostgreSQL may be anywhere along the search path. */
  private final @Nullable String schema;

  /** By their URLs. */
  private final DeadEnds otherDatabases = new DeadEnds();

  FenceSql(Connections connections, Sql sql) {
    this.connections = connections;
    this.dialect = sql.dialect;
    this.schema =
        dialect == Dialect.POSTGRESQL
            ? sql.jdbc.queryForObject(
                "select relnamespace::regnamespace::text from pg_class where oid = 'punctual_job_run'::regclass",
                String.class)
            : null;
  }

  /** Names a table so that it is found from a connection that is set to another schema. */
  String table(String name) {
    return schema != null ? schema + "." + name : connections.qualify(name);
  }

  /** Makes the fence's own statement, for a run that does not exist, and rolls that back. */
  Cluster.Location locate(DataSource source, Tables.Node node) {
    if (Pool.isRouted(source)) {
      return Cluster.Location.UNKNOWN;
    }
    TransactionTemplate trial = new TransactionTemplate(new DataSourceTransactionManager(source));
    trial.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    try {
      RunFence.Hold hold =
          trial.execute(
              status -> {
                status.setRollbackOnly();
                return hold(
                    source,
                    new Tables.RunKey("", 0),
                    node,
                    Duration.ofSeconds(Dialect.LONGEST_SILENCE_SECONDS),
                    null);
              });
      return hold == RunFence.Hold.ELSEWHERE ? Cluster.Location.ELSEWHERE : Cluster.Location.STORE;
    } catch (RuntimeException needsARun) {
      // It may be down, or need a tenant. Each run's own check will tell.
      return Cluster.Location.UNKNOWN;
    }
  }

  RunFence.Hold hold(
      Object dataSource,
      Tables.RunKey run,
      Tables.Node node,
      Duration lease,
      @Nullable EndedRun end) {
    if (!(TransactionSynchronizationManager.getResource(dataSource)
        instanceof ConnectionHolder holder)) {
      return RunFence.Hold.ELSEWHERE;
    }
    try {
      Connection connection = holder.getConnection();
      String url = String.valueOf(connection.getMetaData().getURL());
      if (otherDatabases.has(url) || !hasDialect(connection)) {
        return RunFence.Hold.ELSEWHERE;
      }
      Runnable liftLimit =
          dialect == Dialect.MYSQL ? SilenceLimit.set(connection, lease) : () -> {};
      RunFence.Hold hold = hold(connection, url, run, node, lease, end);
      if (hold != RunFence.Hold.HELD) {
        liftLimit.run();
      }
      return hold;
    } catch (SQLException failure) {
      throw new UncategorizedSQLException(
          "The check that the run is still this node's", null, failure);
    }
  }

  private RunFence.Hold hold(
      Connection connection,
      String url,
      Tables.RunKey run,
      Tables.Node node,
      Duration lease,
      @Nullable EndedRun end)
      throws SQLException {
    List<@Nullable Object> key =
        Arrays.asList(run.job(), run.number(), Columns.text(node.name(), 255));
    try {
      if (dialect == Dialect.POSTGRESQL
          ? holdByUpsert(connection, key, lease, end)
          : holdByKey(connection, key, end)) {
        return RunFence.Hold.HELD;
      }
      // The tables are there. They are another installation's unless this node is known in them.
      boolean isStore = areOwnTables(connection, url, node);
      undo(connection);
      return isStore ? RunFence.Hold.TAKEN_OVER : RunFence.Hold.ELSEWHERE;
    } catch (SQLException failure) {
      String state = String.valueOf(failure.getSQLState());
      boolean isUnreachable = DeadEnds.isShownBy(failure);
      if (!isUnreachable
          && !READ_ONLY.contains(state)
          && failure.getErrorCode() != MARIADB_READ_ONLY) {
        throw failure;
      }
      undo(connection);
      if (isUnreachable && !connections.hasUrl(url)) {
        otherDatabases.add(url);
      }
      return RunFence.Hold.ELSEWHERE;
    }
  }

  /**
   * With no end to store, this only locks the row. If it changed it, a transaction of the run that
   * is still open would find it changed, and at REPEATABLE READ would fail for that.
   */
  private boolean holdByKey(
      Connection connection, List<@Nullable Object> key, @Nullable EndedRun end)
      throws SQLException {
    String runs = table("punctual_job_run");
    if (end == null) {
      String lock =
          "select 1 from "
              + runs
              + OF_RUN
              + " and (outcome is null or outcome = 'success') for update";
      return hasRow(connection, lock, key);
    }
    String update =
        "update "
            + runs
            + " set "
            + Sql.assignments(Columns.OF_END)
            + OF_RUN
            + " and outcome is null";
    try (PreparedStatement statement = connection.prepareStatement(update)) {
      Sql.set(statement, Stream.concat(Columns.ofEnd(end, true).stream(), key.stream()).toList());
      return statement.executeUpdate() == 1;
    }
  }

  /**
   * Holds the row on PostgreSQL, where a failed statement aborts the transaction unless it follows
   * a savepoint. A search for the row would also count as a read of its neighbours, and make
   * unrelated SERIALIZABLE jobs fail each other. An insert that meets the row reads nothing, and
   * locks it. One that meets none makes a row with no node, which the caller undoes.
   */
  private boolean holdByUpsert(
      Connection connection, List<@Nullable Object> key, Duration lease, @Nullable EndedRun end)
      throws SQLException {
    String change =
        end == null
            ? "outcome = r.outcome where r.node <> ? or r.outcome <> 'success'"
            : Sql.assignments(Columns.OF_END) + " where r.node = ? and r.outcome is null";
    List<@Nullable Object> values = new ArrayList<>(key);
    values.addAll(2, end == null ? List.of() : Columns.ofEnd(end, true));
    try (PreparedStatement statement =
        connection.prepareStatement(
            SAVEPOINT
                + "; set local idle_in_transaction_session_timeout = "
                + Math.min(Integer.MAX_VALUE, lease.toMillis())
                + "; insert into "
                + table("punctual_job_run")
                + " as r (job_id, run_number, slot, attempt, on_request, node, started_at) values (?, ?, 0, 0, false, '', 0)"
                + " on conflict (job_id, run_number) do update set "
                + change
                + " returning node")) {
      Sql.set(statement, values);
      statement.execute();
      statement.getMoreResults();
      statement.getMoreResults();
      try (ResultSet changed = statement.getResultSet()) {
        return end == null ? !changed.next() : changed.next() && !changed.getString(1).isEmpty();
      }
    }
  }

  /** Lets {@link #undo} take back the statements that follow, even if one fails. */
  void prepareUndo(Connection connection) throws SQLException {
    if (dialect == Dialect.POSTGRESQL) {
      try (Statement statement = connection.createStatement()) {
        statement.execute(SAVEPOINT);
      }
    }
  }

  void undo(Connection connection) throws SQLException {
    if (dialect == Dialect.POSTGRESQL) {
      try (Statement statement = connection.createStatement()) {
        statement.execute("rollback to " + SAVEPOINT);
      } catch (SQLException failure) {
        if (!NO_SUCH_SAVEPOINT.equals(failure.getSQLState())) {
          throw failure;
        }
      }
    }
  }

  boolean hasDialect(Connection connection) throws SQLException {
    return Dialect.of(String.valueOf(connection.getMetaData().getDatabaseProductName())) == dialect;
  }

  /** Tells whether a connection leads to this node's tables, and fails if it reaches none. */
  boolean areOwnTables(Connection connection, String url, Tables.Node node) throws SQLException {
    return seesNode(connection, node) || connections.hasUrl(url);
  }

  private boolean seesNode(Connection connection, Tables.Node node) throws SQLException {
    return hasRow(
        connection,
        "select 1 from " + table("punctual_node") + " where id = ?",
        Arrays.asList(node.id()));
  }

  private static boolean hasRow(Connection connection, String query, List<@Nullable Object> values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(query)) {
      Sql.set(statement, values);
      try (ResultSet rows = statement.executeQuery()) {
        return rows.next();
      }
    }
  }
}
