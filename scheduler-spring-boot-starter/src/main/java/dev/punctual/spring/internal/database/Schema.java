package dev.punctual.spring.internal.database;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.StoreFailures;
import dev.punctual.spring.internal.settings.SchemaMode;
import dev.punctual.spring.internal.settings.SetUpException;
import java.sql.ResultSetMetaData;
import java.time.Year;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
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
import org.springframework.jdbc.core.ResultSetExtractor;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/**
 * Creates the tables where that is allowed, and says what to do if they are not as they must be.
 */
final class Schema {
  static final List<String> JOB_TABLES =
      List.of("punctual_node", "punctual_job_state", "punctual_job_run", "punctual_group");

  private static final int VERSION = 2;
  private static final String SCRIPTS = "dev/punctual/store/";

  /** The length of 2030-01-01 00:00:00. MySQL's driver tells a fraction only by a greater one. */
  private static final int WHOLE_SECONDS = 19;

  private final DataSource source;
  private final JdbcTemplate jdbc;
  private final SchemaMode mode;
  private volatile @Nullable String product;

  Schema(DataSource source, SchemaMode mode) {
    this.source = source;
    this.jdbc = new JdbcTemplate(source);
    this.mode = mode;
  }

  void requireLockTable() {
    require("shedlock", "shedlock", () -> jdbc.queryForList("select * from shedlock where 1 = 0"));
    requireExactLockTimes();
  }

  /** Tells whether a provider of the application's keeps a lock in the usual table. */
  boolean hasLock(String name) {
    try {
      return !jdbc.queryForList("select name from shedlock where name = ?", name).isEmpty();
    } catch (RuntimeException elsewhere) {
      return false;
    }
  }

  /**
   * On MariaDB and MySQL, a {@code timestamp} has whole seconds unless it is told otherwise. It is
   * also read in the session's zone, and so cannot hold the UTC times of an hour that the zone
   * skips.
   */
  void requireExactLockTimes() {
    if (Dialect.of(product()) != Dialect.MYSQL) {
      return;
    }
    ResultSetExtractor<Optional<String>> faultOf =
        result -> {
          ResultSetMetaData column = result.getMetaData();
          if (column.getPrecision(1) <= WHOLE_SECONDS) {
            return Optional.of("keeps whole seconds, so locks would end too soon");
          }
          result.next();
          return column.getColumnTypeName(1).equalsIgnoreCase("timestamp") && result.getBoolean(2)
              ? Optional.of(
                  "has timestamp columns in a zone with summer time, so no lock could end in the hour that is skipped")
              : Optional.empty();
        };
    String sql =
        "select lock_until, (unix_timestamp('%1$d-07-01') - unix_timestamp('%1$d-01-01')) %% 86400 <> 0 from (select 1) one left join shedlock on 1 = 0"
            .formatted(Year.now(ZoneOffset.UTC).getValue());
    Optional<String> fault = requireNonNull(jdbc.query(sql, faultOf));
    if (fault.isPresent()) {
      throw new SetUpException(
          "The table shedlock "
              + fault.get()
              + ". Run: alter table shedlock modify lock_until datetime(3) not null, modify locked_at datetime(3) not null");
    }
  }

  boolean hasTable(String table) {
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
      require(
          table, "schema-2", () -> jdbc.queryForList("select * from " + table + " where 1 = 0"));
    }
    require(
        "punctual_job_state",
        "schema-3",
        () ->
            jdbc.queryForList(
                "select "
                    + String.join(", ", Columns.OF_JOB)
                    + " from punctual_job_state where 1 = 0"));
    new Privileges(source, dialect).require();
    try {
      jdbc.queryForList("select id from punctual_group where 1 = 0 for update skip locked");
    } catch (BadSqlGrammarException unknown) {
      throw new SetUpException(
          "Durable jobs need SKIP LOCKED. That came with H2 2.2, PostgreSQL 9.5, MariaDB 10.6 and MySQL 8",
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

  boolean isSqlite() {
    return DatabaseDriver.fromProductName(product()) == DatabaseDriver.SQLITE;
  }

  /** Returns the database's name for itself. The first time, this connects. */
  String product() {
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
