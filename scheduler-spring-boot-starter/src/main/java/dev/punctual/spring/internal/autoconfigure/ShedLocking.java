package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.cluster.shedlock.DatabaseLocks;
import dev.punctual.spring.internal.cluster.shedlock.LockSource;
import dev.punctual.spring.internal.cluster.shedlock.ProviderCalls;
import dev.punctual.spring.internal.cluster.shedlock.ShedLockCluster;
import dev.punctual.spring.internal.cluster.shedlock.VirtualProviderCalls;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Gate;
import java.util.List;
import java.util.function.Predicate;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;

/** Finds or makes the lock provider when it is first needed. Its monitor guards its state. */
final class ShedLocking implements Locking, DisposableBean, AopInfrastructureBean {
  private final ClusterParts.Application application;
  private final ObjectProvider<LockProvider> providers;
  private final boolean canMakeProvider;
  private final StoreCalls calls;
  private final ProviderCalls providerCalls;
  private @Nullable ShedLockCluster cluster;
  private @Nullable DatabaseLocks databaseLocks;
  private @Nullable Gate handover;
  private @Nullable Boolean hasStore;
  private @Nullable Boolean sharesGroups;

  /**
   * Creates it, with no connection.
   *
   * @param canMakeProvider whether ShedLock's JDBC provider is on the class path
   */
  ShedLocking(
      ClusterParts.Application application,
      ObjectProvider<LockProvider> providers,
      boolean canMakeProvider,
      StoreThreads threads) {
    this.application = application;
    this.providers = providers;
    this.canMakeProvider = canMakeProvider;
    this.calls = threads.calls;
    this.providerCalls = threads.byHand ? new VirtualProviderCalls(calls) : ProviderCalls.DIRECT;
  }

  @Override
  public void require(String property) {
    cluster(property);
  }

  @Override
  public boolean hasOwnProvider() {
    return providers.stream().findAny().isPresent();
  }

  @Override
  public synchronized List<Gate> gatesFor(JobName job, JobSettings settings, @Nullable Gate group) {
    ShedLockCluster locks = cluster("punctual.jobs." + job.shared() + ".once-per-cluster");
    String family = job.family();
    DatabaseLocks sweeper = databaseLocks;
    if (family != null && sweeper != null) {
      locks.rowPrefixOf(family).ifPresent(prefix -> sweeper.sweep(prefix, calls));
    }
    return locks.gatesFor(
        job,
        settings,
        group == null
            ? List.of()
            : List.of(group, locks.groupGateFor(requireNonNull(settings.group()), settings)));
  }

  /** The durable jobs of 0.2.0 took their turns by locks too. */
  @Override
  public synchronized @Nullable Gate groupGateForDurable(JobSettings settings) {
    if (sharesGroups == null) {
      sharesGroups =
          application.configuration().hasOnlyOncePerCluster()
              || (hasStore() && requireNonNull(application.databases().get()).hasEarlierTables());
    }
    return sharesGroups
        ? cluster("punctual.defaults.once-per-cluster")
            .groupGateFor(requireNonNull(settings.group()), settings)
        : null;
  }

  @Override
  public synchronized Gate handoverGate(String property, Predicate<JobName> isNew) {
    if (handover == null) {
      ShedLockCluster locks = hasStore() ? cluster(property) : null;
      handover =
          ShedLockCluster.handoverGate(
              calls, job -> locks != null && isNew.test(job) ? locks : null);
    }
    return handover;
  }

  /** Tells whether there is a lock store already, which some node may be using. */
  private boolean hasStore() {
    if (hasStore == null) {
      hasStore =
          providers.getIfUnique() != null
              || (canMakeProvider
                  && !hasOwnProvider()
                  && new DatabaseLocks(requireNonNull(application.databases().get())).hasTable());
    }
    return hasStore;
  }

  private synchronized ShedLockCluster cluster(String property) {
    if (cluster == null) {
      ShedLockCluster made = newCluster(property);
      made.tryOut(application.decorator());
      cluster = made;
    }
    return cluster;
  }

  private ShedLockCluster newCluster(String property) {
    LockProvider own = providers.getIfUnique();
    if (own == null && hasOwnProvider()) {
      throw ClusterParts.refusal(
          property,
          "It needs one ShedLock LockProvider, but there are several. Mark one as @Primary.");
    }
    Database database = application.databases().get();
    DatabaseLocks inDatabase = database == null ? null : new DatabaseLocks(database);
    databaseLocks = inDatabase;
    if (own != null) {
      return new ShedLockCluster(
          inDatabase == null ? LockSource.of(own) : inDatabase.of(own),
          application.name(),
          calls,
          providerCalls,
          true);
    }
    if (database == null || inDatabase == null || !canMakeProvider) {
      throw ClusterParts.refusal(
          property,
          "It needs a lock store. "
              + ClusterParts.ADD_SHEDLOCK
              + "; or declare a LockProvider bean. Beside R2DBC, Boot makes no DataSource, so declare one yourself. Among several, mark one with @PunctualDataSource.");
    }
    return new ShedLockCluster(
        inDatabase.own(), application.name(), calls, providerCalls, !database.reachesPool());
  }

  @Override
  public void destroy() {
    providerCalls.close();
  }
}
