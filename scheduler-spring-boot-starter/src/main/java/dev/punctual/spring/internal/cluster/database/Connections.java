package dev.punctual.spring.internal.cluster.database;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.support.JdbcUtils;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Punctual's connections, which are the application's. So whatever its data source does, such as
 * routing, setting a schema or changing a password, holds for them too.
 *
 * <p>Only while the pool is used up is a spare connection opened beside it, so that jobs which hold
 * every connection cost no lease. A spare has not passed through the application's wrappers, and is
 * given the catalog and the schema that the last pooled one had.
 *
 * <p>To Spring this is a data source of its own, so it never joins a caller's transaction.
 */
final class Connections extends AbstractDataSource {
  /** The rest of the pool stays the application's, however many runs are due. */
  private static final int MOST_AT_ONCE = 4;

  private static final Duration LONGEST_WAIT_FOR_OTHERS = Duration.ofSeconds(5);
  private static final Duration WAIT_FOR_POOL = Duration.ofMillis(100);

  /** The first wait is longer, since the schema is known only from a pooled connection. */
  private static final Duration FIRST_WAIT_FOR_POOL = Duration.ofSeconds(2);

  /** Longer than any call is waited for. Without it, a dead socket would keep its connection. */
  private static final int NETWORK_TIMEOUT_MILLIS = 15_000;

  /**
   * How the application's connections are set up. Each of these may cost a query, so they are read
   * once for each pool.
   */
  private record SetUp(
      @Nullable Pool pool,
      String url,
      String quote,
      @Nullable String catalog,
      @Nullable String schema) {}

  /** Undoes a change to a connection. */
  private interface Undo {
    void run() throws SQLException;
  }

  private final DataSource application;
  private final Semaphore sharedPlaces = new Semaphore(MOST_AT_ONCE, true);

  // Written by any borrower. A value that is out of date costs only a wait or a query.
  private volatile @Nullable SetUp known;
  private volatile boolean lastWasSpare;

  Connections(DataSource application) {
    this.application =
        application instanceof TransactionAwareDataSourceProxy joining
            ? requireNonNull(joining.getTargetDataSource())
            : application;
  }

  /**
   * Tells whether calls reach a known pool with no help, such as a tenant that a decorator sets.
   */
  boolean reachesPool() {
    try {
      return Pool.behind(application) != null;
    } catch (RuntimeException noRoute) {
      return false;
    }
  }

  /** Tells whether the data source is a router that cannot choose outside a request or a run. */
  boolean lacksRoute() {
    try {
      Pool.behind(application);
      return false;
    } catch (IllegalStateException noRoute) {
      return true;
    }
  }

  boolean hasUrl(String url) {
    return requireNonNull(known).url().equals(url);
  }

  /**
   * Names a table so that it is found from a connection that a wrapper has moved to another schema.
   */
  String qualify(String table) {
    SetUp own = requireNonNull(known);
    String place = own.schema() != null ? own.schema() : own.catalog();
    return place == null
        ? table
        : own.quote()
            + place.replace(own.quote(), own.quote() + own.quote())
            + own.quote()
            + "."
            + table;
  }

  /**
   * Returns a connection that commits each statement. Its isolation is left alone: behind
   * PgBouncer, a change would reach the application's sessions.
   */
  @Override
  public Connection getConnection() throws SQLException {
    return borrow(sharedPlaces);
  }

  /** Returns a view of these connections that has its own limit on how many are in use at once. */
  DataSource withOwnLimit() {
    Semaphore ownPlaces = new Semaphore(MOST_AT_ONCE, true);
    return new DelegatingDataSource(this) {
      @Override
      public Connection getConnection() throws SQLException {
        return borrow(ownPlaces);
      }
    };
  }

  private Connection borrow(Semaphore places) throws SQLException {
    Deque<Undo> undo = new ArrayDeque<>();
    // A router may choose by these two, and must take each call for one that writes.
    boolean wasActive = TransactionSynchronizationManager.isActualTransactionActive();
    boolean wasReadOnly = TransactionSynchronizationManager.isCurrentTransactionReadOnly();
    TransactionSynchronizationManager.setActualTransactionActive(true);
    TransactionSynchronizationManager.setCurrentTransactionReadOnly(false);
    try {
      // Calls that hang must not keep all later ones out, so after a while this goes ahead anyway.
      if (places.tryAcquire(LONGEST_WAIT_FOR_OTHERS.toMillis(), MILLISECONDS)) {
        undo.push(places::release);
      }
      return undoneAtClose(prepare(undo), undo);
    } catch (InterruptedException givenUp) {
      Thread.currentThread().interrupt();
      throw new SQLTransientConnectionException("The wait for a connection was given up", givenUp);
    } catch (SQLException | RuntimeException | Error failure) {
      undoAll(undo);
      throw failure;
    } finally {
      TransactionSynchronizationManager.setActualTransactionActive(wasActive);
      TransactionSynchronizationManager.setCurrentTransactionReadOnly(wasReadOnly);
    }
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException("Punctual connects as the application does");
  }

  private Connection prepare(Deque<Undo> undo) throws SQLException {
    Pool pool = Pool.behind(application);
    Connection pooled = pool == null ? open() : borrowUnlessUsedUp(pool);
    Connection connection = pooled != null ? pooled : requireNonNull(pool).openSpare();
    undo.push(connection::close);
    lastWasSpare = pooled == null;
    try {
      int timeoutMillis = connection.getNetworkTimeout();
      connection.setNetworkTimeout(Runnable::run, NETWORK_TIMEOUT_MILLIS);
      undo.push(() -> connection.setNetworkTimeout(Runnable::run, timeoutMillis));
    } catch (SQLFeatureNotSupportedException embedded) {
      logger.trace("The driver has no network timeout", embedded);
    }
    if (!connection.getAutoCommit()) {
      connection.setAutoCommit(true);
      undo.push(() -> connection.setAutoCommit(false));
    }
    SetUp setUp = known;
    boolean isOfPool = setUp != null && Objects.equals(setUp.pool(), pool);
    if (setUp != null && pooled == null) {
      // Another pool may be for another catalog, but a wrapper's schema holds for all that are
      // behind it.
      Pool.setUp(connection, isOfPool ? setUp.catalog() : null, setUp.schema(), null);
    }
    if (!isOfPool) {
      SetUp found = read(connection, pool);
      known = pooled != null ? found : setUp;
    }
    return connection;
  }

  private @Nullable Connection borrowUnlessUsedUp(Pool pool) throws SQLException {
    if (lastWasSpare && pool.isUsedUp()) {
      return null;
    }
    PoolWait wait = new PoolWait(pool, known == null ? FIRST_WAIT_FOR_POOL : WAIT_FOR_POOL);
    try {
      return open();
    } catch (SQLException failure) {
      if (wait.end() || pool.isUsedUp()) {
        return null;
      }
      throw failure;
    } finally {
      wait.end();
    }
  }

  private Connection open() throws SQLException {
    Connection connection = application.getConnection();
    try {
      connection.getMetaData(); // A lazy proxy goes to its pool only now.
      return connection;
    } catch (SQLException | RuntimeException failure) {
      JdbcUtils.closeConnection(connection);
      throw failure;
    }
  }

  private static SetUp read(Connection connection, @Nullable Pool pool) throws SQLException {
    if (connection.isReadOnly() || (pool != null && pool.isReadOnly())) {
      throw new SQLException("The DataSource is read-only", StoreFailures.READ_ONLY);
    }
    DatabaseMetaData facts = connection.getMetaData();
    return new SetUp(
        pool,
        String.valueOf(facts.getURL()),
        facts.getIdentifierQuoteString().strip(),
        connection.getCatalog(),
        connection.getSchema());
  }

  private Connection undoneAtClose(Connection connection, Deque<Undo> undo) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            switch (method.getName()) {
              case "close" -> undoAll(undo);
              case "equals" -> proxy == requireNonNull(arguments)[0];
              default -> invoke(connection, method, arguments);
            };
    return (Connection)
        Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {Connection.class}, handler);
  }

  private static @Nullable Object invoke(
      Connection connection, Method method, Object @Nullable [] arguments) throws Throwable {
    try {
      return method.invoke(connection, arguments);
    } catch (InvocationTargetException thrown) {
      throw thrown.getTargetException();
    }
  }

  /** A step fails only on a connection that is broken, which its pool then drops. */
  private boolean undoAll(Deque<Undo> undo) {
    for (Undo step = undo.poll(); step != null; step = undo.poll()) {
      try {
        step.run();
      } catch (SQLException | RuntimeException broken) {
        logger.debug("A connection could not be given back as it was", broken);
      }
    }
    return true;
  }
}
