package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.internal.model.settings.SetUpException;
import java.util.List;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.boot.jdbc.EmbeddedDatabaseConnection;
import org.springframework.core.io.ClassPathResource;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.BadSqlGrammarException;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/**
 * Creates the tables where that is allowed, and says what to do if they are not as they must be.
 */
public final class Schema {
  static final List<String> JOB_TABLES =
      List.of(
          "punctual_node",
          "punctual_job_state",
          "punctual_job_run",
          "punctual_group",
          CheckpointSql.TABLE,
          HistorySql.CHANGES);
  private static final int VERSION = 2;
  private static final String SCRIPTS = "dev/punctual/store/";

  private final DataSource source;
  private final JdbcTemplate jdbc;
  private final SchemaMode mode;
  private volatile @Nullable String product;

  Schema(DataSource source, SchemaMode mode) {
    this.source = source;
    this.jdbc = new JdbcTemplate(source);
    this.mode = mode;
  }

  /** Makes a table by its script where that is allowed, and stops start-up if it stays missing. */
  public void requireTable(String table, String script) {
    requireColumns(table, "*", script);
  }

  private void requireColumns(String table, String columns, String script) {
    require(
        table,
        script,
        () -> jdbc.queryForList("select " + columns + " from " + table + " where 1 = 0"));
  }

  public boolean hasTable(String table) {
    try {
      jdbc.queryForList("select * from " + table + " where 1 = 0");
      return true;
    } catch (DataAccessException failure) {
      if (StoreFailures.isRefusal(failure)) {
        return false;
      }
      throw failure;
    }
  }

  Dialect requireJobTables() {
    Dialect dialect = Dialect.of(product());
    if (dialect == null) {
      throw new SetUpException(
          "Durable jobs need H2, PostgreSQL, MariaDB or MySQL, but the DataSource is "
              + product()
              + ". Use once-per-cluster in place of durable");
    }
    int version =
        require(
            "punctual_version",
            "schema-2",
            () -> jdbc.queryForObject("select max(version) from punctual_version", Integer.class));
    if (version > VERSION) {
      throw new SetUpException(
          "Punctual's tables are at version "
              + version
              + ", but this release knows only version "
              + VERSION
              + ". Use the release that upgraded them, or a later one");
    }
    for (String table : JOB_TABLES) {
      requireTable(
          table,
          table.equals(CheckpointSql.TABLE) || table.equals(HistorySql.CHANGES)
              ? "schema-3"
              : "schema-2");
    }
    requireColumns("punctual_job_state", String.join(", ", JobColumns.NAMES), "schema-3");
    requireColumns("punctual_node", "store_version, address, progress", "schema-3");
    requireColumns("punctual_job_run", "requested_by", "schema-3");
    requireColumns("punctual_group", "waiter", "schema-3");
    new Privileges(source, dialect).require();
    try {
      jdbc.queryForList("select id from punctual_group where 1 = 0 for update skip locked");
    } catch (BadSqlGrammarException unknown) {
      throw new SetUpException(
          "Durable jobs need SKIP LOCKED, and so at least H2 2.2, MariaDB 10.6 or MySQL 8",
          unknown);
    }
    return dialect;
  }

  /**
   * Returns what a query of a table gives, after running its script if that is needed and allowed.
   */
  private <T> T require(String table, String script, Supplier<@Nullable T> query) {
    Dialect dialect = Dialect.of(product());
    String suffix = dialect != null ? dialect.script : isSqlite() ? "sqlite" : null;
    String file = suffix == null ? null : SCRIPTS + script + "-" + suffix + ".sql";
    DataAccessException missing = null;
    for (int round = 0; round < 2; round++) {
      try {
        T result = query.get();
        if (result != null) {
          return result;
        }
      } catch (DataAccessException failure) {
        if (!StoreFailures.isRefusal(failure)) {
          throw failure;
        }
        missing = failure;
      }
      if (round == 0 && file != null) {
        runIfAllowed(file);
      }
    }
    String remedy =
        file == null
            ? "Create it as ShedLock's documentation shows for " + product()
            : "Add the script "
                + file
                + " from Punctual's jar to your migrations"
                + (mode == SchemaMode.ALWAYS
                    ? ", or let the database's user create tables"
                    : ", or set punctual.store.initialize-schema=always")
                + ". A migration must have ended before the context starts";
    throw new SetUpException(
        "The table "
            + table
            + " is missing, lacks a column or cannot be read. "
            + remedy
            + ". If it has, grant select on "
            + table
            + " to the database's user",
        missing);
  }

  /** Nodes that start together may all try, so an error here says nothing; the next query does. */
  private void runIfAllowed(String file) {
    if (mode == SchemaMode.ALWAYS
        || (mode == SchemaMode.EMBEDDED && EmbeddedDatabaseConnection.isEmbedded(source))) {
      ResourceDatabasePopulator script =
          new ResourceDatabasePopulator(new ClassPathResource(file, Schema.class.getClassLoader()));
      script.setContinueOnError(true);
      script.execute(source);
    }
  }

  /** Tells whether the database is MariaDB or MySQL. */
  public boolean isMySql() {
    return Dialect.of(product()) == Dialect.MYSQL;
  }

  public boolean isSqlite() {
    return DatabaseDriver.fromProductName(product()) == DatabaseDriver.SQLITE;
  }

  /** Returns the database's name for itself. The first time, this connects. */
  public String product() {
    String known = product;
    if (known == null) {
      ConnectionCallback<String> name =
          connection -> connection.getMetaData().getDatabaseProductName();
      known = String.valueOf(jdbc.execute(name));
      product = known;
    }
    return known;
  }
}
