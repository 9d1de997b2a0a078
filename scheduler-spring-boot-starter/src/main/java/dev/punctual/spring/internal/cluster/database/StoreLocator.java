package dev.punctual.spring.internal.cluster.database;

import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.run.transactions.OpenTransaction;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.LogFactory;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.datasource.ConnectionHolder;

/**
 * Tells whether a transaction of the application's can reach Punctual's tables. It goes by
 * evidence, as the fence does, but looks only once for each data source and URL, since a put must
 * stay cheap.
 */
final class StoreLocator {
  /** A data source may not be equal to itself, as behind a proxy, so its identity stands for it. */
  private record Route(int dataSource, String url) {}

  private final FenceSql fence;

  private final Set<Route> toStore = ConcurrentHashMap.newKeySet();

  private final DeadEnds elsewhere = new DeadEnds();
  private final AtomicBoolean hasWarned = new AtomicBoolean();

  StoreLocator(FenceSql fence) {
    this.fence = fence;
  }

  /** Says once that the calling thread's transaction cannot be joined, if that is so. */
  void warnIfUntracked() {
    if (OpenTransaction.isUntracked() && !hasWarned.getAndSet(true)) {
      LogFactory.getLog(StoreLocator.class)
          .warn(
              "A put, a remove or a checkpoint is made in a transaction that Punctual cannot join, so each commits by itself. Begin that with a JDBC or JPA transaction manager that is a bean; JTA's cannot be joined");
    }
  }

  boolean isOnStore(OpenTransaction open, Tables.Node node) {
    if (!(open.resource() instanceof ConnectionHolder holder)) {
      return false;
    }
    try {
      Connection connection = holder.getConnection();
      Route route =
          new Route(
              System.identityHashCode(open.dataSource()),
              String.valueOf(connection.getMetaData().getURL()));
      if (toStore.contains(route)) {
        return true;
      }
      return !elsewhere.has(route) && fence.hasDialect(connection) && look(connection, route, node);
    } catch (SQLException failure) {
      throw new UncategorizedSQLException("The look for Punctual's tables", null, failure);
    }
  }

  /** It leaves the transaction as it was. */
  private boolean look(Connection connection, Route route, Tables.Node node) throws SQLException {
    fence.prepareUndo(connection);
    try {
      boolean isStore = fence.areOwnTables(connection, route.url(), node);
      if (isStore) {
        toStore.add(route);
      }
      return isStore;
    } catch (SQLException failure) {
      if (!DeadEnds.isShownBy(failure)) {
        throw failure;
      }
      elsewhere.add(route);
      return false;
    } finally {
      fence.undo(connection);
    }
  }
}
