package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.cluster.database.Schema;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.util.function.SingletonSupplier;

/** ShedLock's locks in the application's database. It is loaded only where there is ShedLock. */
final class DatabaseLocks {
  /** The databases whose clock ShedLock can use. */
  private static final Set<DatabaseDriver> WITH_CLOCK =
      Set.of(
          DatabaseDriver.H2,
          DatabaseDriver.POSTGRESQL,
          DatabaseDriver.MARIADB,
          DatabaseDriver.MYSQL,
          DatabaseDriver.ORACLE,
          DatabaseDriver.SQLSERVER,
          DatabaseDriver.DB2,
          DatabaseDriver.HSQLDB);

  private static final Duration FIRST_SWEEP = Duration.ofMinutes(1);
  private static final Duration SWEEP = Duration.ofHours(6);

  /** More than any difference between the zones of the nodes and the database. */
  private static final Duration EXPIRED = Duration.ofDays(2);

  private static final Log LOG = LogFactory.getLog(DatabaseLocks.class);

  private final Schema schema;
  private final DataSource source;
  private final LockTable table;
  private final Set<String> prefixes = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean sweeping = new AtomicBoolean();

  DatabaseLocks(Database database) {
    this.schema = database.schema();
    this.source = database.newDataSource();
    this.table = new LockTable(schema, source);
  }

  /** Tells whether the database has the usual table of locks. This waits for it. */
  boolean hasTable() {
    return table.exists();
  }

  /** Returns Punctual's own locks. Their table is checked as soon as the database answers. */
  LockSource own() {
    Supplier<LockProvider> provider =
        SingletonSupplier.of(
            () -> {
              table.require();
              return JdbcLocks.on(source, schema.isSqlite());
            });
    return new LockSource() {
      @Override
      public Class<? extends LockProvider> type() {
        return JdbcLocks.TYPE;
      }

      @Override
      public LockProvider provider() {
        return provider.get();
      }

      @Override
      public String remedy() {
        return "Check spring.datasource.*, and that its user may insert and update rows of the table shedlock";
      }

      @Override
      public void explainUnsupported(UnsupportedOperationException failure) {
        requireClock(failure, "Declare a LockProvider bean that does not call usingDbTime()");
      }
    };
  }

  /** Returns the locks of an application's provider, which may well be in this database. */
  LockSource of(LockProvider provider) {
    return new LockSource.Plain(provider) {
      @Override
      public void checkTableOf(String lockName) {
        if (table.hasLock(lockName)) {
          table.requireExactTimes();
        }
      }

      @Override
      public void explainUnsupported(UnsupportedOperationException failure) {
        requireClock(
            failure,
            "On SQLite, remove your LockProvider bean, and Punctual makes one that works. Elsewhere, remove its call of usingDbTime()");
      }
    };
  }

  /** A database that is down throws its own failure from here. */
  private void requireClock(UnsupportedOperationException failure, String remedy) {
    String product = schema.product();
    if (!WITH_CLOCK.contains(DatabaseDriver.fromProductName(product))) {
      throw new SetUpException(
          "ShedLock cannot use the clock of " + product + ". " + remedy, failure);
    }
  }

  /** Deletes, from time to time, the expired locks whose names start with that of a family. */
  void sweep(String prefix, StoreCalls calls) {
    prefixes.add(prefix);
    if (sweeping.compareAndSet(false, true)) {
      sweepAfter(FIRST_SWEEP, calls);
    }
  }

  private void sweepAfter(Duration delay, StoreCalls calls) {
    calls.afterWhileStarted(
        delay,
        () ->
            Futures.whenDone(
                calls.call(Duration.ofMinutes(1), this::sweepNow),
                (goesOn, failure) -> {
                  if (failure != null) {
                    LOG.warn(
                        "The locks of former members of families could not be deleted: "
                            + StoreFailures.describe(failure));
                  }
                  if (!Boolean.FALSE.equals(goesOn)) {
                    sweepAfter(SWEEP, calls);
                  }
                }));
  }

  private boolean sweepNow() {
    if (!table.exists()) {
      LOG.warn(
          "The locks are not in a table shedlock of the DataSource, so those of former members of families stay. Delete expired locks whose names start with "
              + prefixes);
      return false;
    }
    Instant expired = Instant.now().minus(EXPIRED);
    prefixes.forEach(prefix -> table.deleteExpired(prefix, expired));
    return true;
  }
}
