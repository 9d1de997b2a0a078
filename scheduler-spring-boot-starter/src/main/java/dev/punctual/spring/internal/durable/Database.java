package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.LockSource;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.cluster.StoreFailures;
import dev.punctual.spring.internal.settings.SchemaMode;
import dev.punctual.spring.internal.settings.SetUpException;
import dev.punctual.spring.internal.support.Failures;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.BadSqlGrammarException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.util.function.SingletonSupplier;

/** The application's database, as Punctual uses it. Nothing connects to it before it is needed. */
public final class Database implements AopInfrastructureBean {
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

  private final Supplier<@Nullable DataSource> applications;
  private final SchemaMode mode;

  // Guarded by the monitor.
  private @Nullable Connections source;
  private @Nullable Schema schema;
  private @Nullable DurableStore store;
  private boolean sweeping;

  private volatile boolean locksAreElsewhere;
  private final Set<String> lockPrefixes = ConcurrentHashMap.newKeySet();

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
    return source != null || applications.get() != null;
  }

  /** Tells whether calls go to one database, whatever a task decorator sets up. */
  public boolean reachesPool() {
    return source().reachesPool();
  }

  /** Returns Punctual's own locks. Their table is checked as soon as the database answers. */
  public LockSource ownLocks() {
    Supplier<LockProvider> provider =
        SingletonSupplier.of(
            () -> {
              schema().requireLockTable();
              return JdbcLocks.on(source(), schema().isSqlite());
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
  public LockSource locksOf(LockProvider provider) {
    return new LockSource.Plain(provider) {
      @Override
      public void checkTableOf(String lockName) {
        if (schema().hasLock(lockName)) {
          schema().requireExactLockTimes();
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
    String product = new Schema(source(), mode).product();
    if (!WITH_CLOCK.contains(DatabaseDriver.fromProductName(product))) {
      throw new SetUpException(
          "ShedLock cannot use the clock of " + product + ". " + remedy, failure);
    }
  }

  /** Returns the store of the durable jobs, having checked its tables. */
  public synchronized DurableStore store(String application, StoreCalls calls, Duration idlePoll) {
    if (store == null) {
      try {
        schema().requireJobTables();
      } catch (DataAccessException down) {
        throw StoreFailures.advise(
            down,
            "Durable jobs need their database at start-up, to check its tables. Check spring.datasource.*, and that it is up");
      }
      store = new DurableStore(new Tables(source(), application), calls, idlePoll);
    }
    return store;
  }

  /** Deletes, from time to time, what the members of a family have left behind. */
  public synchronized void sweep(Optional<String> lockPrefix, StoreCalls calls) {
    lockPrefix.ifPresent(lockPrefixes::add);
    if (!sweeping) {
      sweeping = true;
      sweepAfter(FIRST_SWEEP, calls);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void sweepAfter(Duration delay, StoreCalls calls) {
    calls.afterWhileStarted(
        delay,
        () ->
            calls
                .inOrder(Duration.ofMinutes(1), this::sweepNow)
                .whenComplete(
                    (done, failure) -> {
                      if (failure != null) {
                        DurableStore.LOG.warn(
                            "The rows that former members of families have left could not be deleted: "
                                + Failures.rootOf(failure));
                      }
                      sweepAfter(SWEEP, calls);
                    }));
  }

  private boolean sweepNow() {
    DurableStore durable;
    synchronized (this) {
      durable = store;
    }
    if (durable != null) {
      durable.forgetMembers();
    }
    Timestamp expired = Timestamp.from(Instant.now().minus(EXPIRED));
    JdbcTemplate jdbc = new JdbcTemplate(source());

    try {
      for (String prefix : locksAreElsewhere ? Set.<String>of() : lockPrefixes) {
        jdbc.update(
            "delete from shedlock where name like ? and lock_until < ?", prefix + "%", expired);
      }
    } catch (BadSqlGrammarException noSuchTable) {
      locksAreElsewhere = true;
      DurableStore.LOG.warn(
          "The locks are not in a table shedlock of the DataSource, so those of former members of families stay. Delete expired locks whose names start with "
              + lockPrefixes);
    }
    return true;
  }

  private synchronized Connections source() {
    if (source == null) {
      source = new Connections(requireNonNull(applications.get()));
    }
    return source;
  }

  private synchronized Schema schema() {
    if (schema == null) {
      schema = new Schema(source(), mode);
    }
    return schema;
  }
}
