package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.internal.model.settings.SetUpException;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;

/** The application's database, as Punctual uses it. Nothing connects to it before it is needed. */
public final class Database {
  private final Supplier<@Nullable DataSource> applications;
  private final SchemaMode mode;

  // Guarded by the monitor.
  private @Nullable Connections connections;
  private @Nullable Schema schema;

  /**
   * Creates it, with no connection.
   *
   * @param applications gives the data source that is marked for Punctual, or else the only or
   *     primary one
   */
  public Database(Supplier<@Nullable DataSource> applications, SchemaMode mode) {
    this.applications = applications;
    this.mode = mode;
  }

  public synchronized boolean exists() {
    return connections != null || applications.get() != null;
  }

  /** Tells whether calls go to one database, whatever a task decorator sets up. */
  public boolean reachesPool() {
    return connections().reachesPool();
  }

  /** Returns the tables of an application's durable jobs, having checked and migrated them. */
  public Tables tablesOf(String application) {
    if (connections().lacksRoute()) {
      throw new SetUpException(
          "Durable jobs need their database outside any request, but the DataSource is a router that has no target there. Give it one with setDefaultTargetDataSource, or mark the DataSource for Punctual's tables with @PunctualDataSource");
    }
    try {
      Dialect dialect = schema().requireJobTables();

      SqlTables tables = new SqlTables(connections(), dialect, application);
      tables.migrateVersionOne(application);
      return tables;
    } catch (DataAccessException down) {
      throw StoreFailures.advise(
          down,
          "Durable jobs need their database at start-up, to check its tables. Check spring.datasource.*, and that it is up");
    }
  }

  /**
   * Returns connections that commit each statement, and never join a caller's transaction. They are
   * limited apart from those of the durable jobs, so that calls which hang take none of theirs.
   */
  public DataSource newDataSource() {
    return connections().withOwnLimit();
  }

  private synchronized Connections connections() {
    if (connections == null) {
      connections = new Connections(requireNonNull(applications.get()));
    }
    return connections;
  }

  public synchronized Schema schema() {
    if (schema == null) {
      schema = new Schema(connections(), mode);
    }
    return schema;
  }
}
