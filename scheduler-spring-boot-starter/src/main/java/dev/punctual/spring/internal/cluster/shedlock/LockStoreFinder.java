package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.run.runner.ClusterLocks;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** Finds or makes the lock provider when it is first needed, and tries it. */
public final class LockStoreFinder {
  private static final Duration TRIAL_TIMEOUT = Duration.ofSeconds(10);

  /**
   * What the application has.
   *
   * @param databases gives null unless it has a data source for Punctual
   * @param canMakeProvider whether ShedLock's JDBC provider is on the class path
   * @param decorator makes a call inside the default scheduler's task decorator
   */
  public record Application(
      StoredIds ids,
      ObjectProvider<LockProvider> providers,
      Supplier<@Nullable Database> databases,
      boolean canMakeProvider,
      Executor decorator) {}

  private final Application application;
  private final StoreCalls calls;
  private final ProviderCalls providerCalls;

  // Each is written once, under the monitor.
  private volatile @Nullable Locks opened;
  private volatile @Nullable DatabaseLocks inDatabase;
  private volatile @Nullable Boolean hadStore;

  /**
   * Creates it, with no connection.
   *
   * @param calls are the lock store's alone, so that its hanging holds up no other store
   */
  public LockStoreFinder(Application application, StoreCalls calls, boolean isOnVirtualTime) {
    this.application = application;
    this.calls = calls;
    this.providerCalls = isOnVirtualTime ? new VirtualProviderCalls(calls) : ProviderCalls.DIRECT;
  }

  boolean hasOwnProvider() {
    return application.providers().stream().findAny().isPresent();
  }

  /**
   * Tells whether there was a lock store when this was first asked, which other nodes may be using.
   */
  boolean hadStoreAtStartUp() {
    Boolean known = hadStore;
    return known != null ? known : lookForStore();
  }

  private synchronized boolean lookForStore() {
    if (hadStore == null) {
      hadStore =
          application.providers().getIfUnique() != null
              || (application.canMakeProvider()
                  && !hasOwnProvider()
                  && new DatabaseLocks(requireNonNull(application.databases().get())).hasTable());
    }
    return hadStore;
  }

  /** Returns null until some job has needed the locks. */
  @Nullable Locks opened() {
    return opened;
  }

  /**
   * Returns the locks, or stops start-up with an error that names the property which needs them.
   */
  synchronized Locks open(String property) {
    if (opened == null) {
      opened = tried(find(property));
    }
    return opened;
  }

  private Locks find(String property) {
    LockProvider own = application.providers().getIfUnique();
    if (own == null && hasOwnProvider()) {
      throw new InvalidConfigurationPropertyValueException(
          property,
          true,
          "It needs one ShedLock LockProvider, but there are several. Mark one as @Primary.");
    }
    Database database = application.databases().get();
    DatabaseLocks ofDatabase = database == null ? null : new DatabaseLocks(database);
    inDatabase = ofDatabase;
    LockNames names = new LockNames(application.ids());
    if (own != null) {
      return new Locks(
          ofDatabase == null ? LockSource.of(own) : ofDatabase.of(own),
          names,
          calls,
          providerCalls,
          /* needsDecorator= */ true);
    }
    if (database == null || ofDatabase == null || !application.canMakeProvider()) {
      throw new InvalidConfigurationPropertyValueException(
          property,
          true,
          "It needs a lock store. "
              + ClusterLocks.HOW_TO_ADD
              + "; or declare a LockProvider bean. Beside R2DBC, Boot makes no DataSource, so declare one yourself. Among several, mark one with @PunctualDataSource.");
    }
    return new Locks(ofDatabase.own(), names, calls, providerCalls, !database.reachesPool());
  }

  /**
   * Takes a trial lock, and stops start-up if that shows that no run could ever get one. A store
   * that is only down stops nothing, since runs wait for it.
   */
  private Locks tried(Locks locks) {
    Executor context = locks.needsDecorator ? application.decorator() : Runnable::run;
    try {
      calls
          .callWithPriority(TRIAL_TIMEOUT, () -> locks.within(context, () -> locks.tryOut(context)))
          .join();
    } catch (CompletionException thrown) {
      Throwable failure = Futures.causeOf(thrown);
      if (failure instanceof SetUpException refusal) {
        throw refusal;
      }
      if (failure instanceof LinkageError) {
        throw new SetUpException(
            "ShedLock's jars do not fit together. Give shedlock-core and its provider one version, 6.10 or 7",
            failure);
      }
      if (StoreFailures.isRefusal(failure)) {
        throw StoreFailures.advise(
            failure,
            "No clustered job could run, because the database refuses the locks of "
                + locks
                + ". "
                + locks.remedy());
      }
      Locks.LOG.warn(
          "The lock store could not be tried at start-up. Runs will wait for it: "
              + Failures.rootOf(failure));
    }
    return locks;
  }

  /** Deletes a family's expired locks from time to time, if they stay in the database as rows. */
  void sweepLocksOfFamily(String family) {
    DatabaseLocks sweeper = inDatabase;
    if (sweeper != null && requireNonNull(opened).leavesRows()) {
      sweeper.sweep(application.ids().prefixOfFamily(family), calls);
    }
  }

  void close() {
    providerCalls.close();
  }
}
