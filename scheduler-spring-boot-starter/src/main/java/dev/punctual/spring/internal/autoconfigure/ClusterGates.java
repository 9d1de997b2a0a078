package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.LockSource;
import dev.punctual.spring.internal.cluster.ProviderCalls;
import dev.punctual.spring.internal.cluster.ShedLockCluster;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.cluster.VirtualProviderCalls;
import dev.punctual.spring.internal.durable.Database;
import dev.punctual.spring.internal.durable.DurableStore;
import dev.punctual.spring.internal.runner.Cluster;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.Stream;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.support.DefaultLifecycleProcessor;
import org.springframework.core.SpringProperties;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/**
 * Puts the cluster together from what the application has, and tries its stores. That happens as
 * the context starts, or sooner for a job that is added sooner. Its monitor guards its state.
 */
final class ClusterGates implements Cluster, SmartLifecycle, DisposableBean, AopInfrastructureBean {
  static final String ADD_SHEDLOCK =
      "Add net.javacrumbs.shedlock:shedlock-provider-jdbc-template and spring-boot-starter-jdbc as dependencies, and set up a DataSource";

  /**
   * What the application has.
   *
   * @param name keeps its jobs apart from those of other applications
   * @param databases gives null unless it has a data source for Punctual
   * @param canMakeProvider whether ShedLock's JDBC provider is on the class path
   * @param isSlice whether this is a slice of a test, which may well have no store
   * @param switchedOn gives the properties that ask for a store, for jobs that will be scheduled
   * @param decorator makes a call inside the default scheduler's task decorator
   */
  record Application(
      String name,
      ObjectProvider<LockProvider> providers,
      Supplier<@Nullable Database> databases,
      boolean canMakeProvider,
      boolean isSlice,
      Supplier<List<String>> switchedOn,
      Executor decorator) {}

  private final Application application;
  private final StoreCalls calls;
  private final ProviderCalls providerCalls;
  private final Duration idlePoll;
  private @Nullable ShedLockCluster cluster;
  private volatile boolean running;

  /** Creates it, with no connection and no thread. */
  ClusterGates(Application application, @Nullable VirtualTime virtualTime) {
    this.application = application;
    if (virtualTime == null) {
      calls = new StoreCalls(TimeSource.system(), StoreCalls.newThreads());
      providerCalls = ProviderCalls.DIRECT;
      idlePoll = DurableStore.POLL;
    } else {
      calls = new StoreCalls(virtualTime, Runnable::run);
      providerCalls = new VirtualProviderCalls(calls);
      idlePoll =
          Duration.ofHours(1); // A test that passes a month would otherwise make a million queries.
    }
  }

  /** Stops start-up if a property that is switched on cannot work. */
  @Override
  public void start() {
    for (String property : application.switchedOn().get()) {
      if (!isSliceWithoutStore()) {
        if (property.endsWith(".durable")) {
          store(property);
        }
        cluster(property);
      }
    }
    calls.setStarted(true);
    running = true;
  }

  @Override
  public void stop() {
    calls.setStarted(false);
    running = false;
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  /** It starts before the schedulers, and stops once their runs have been waited for. */
  @Override
  public int getPhase() {
    return ExecutorConfigurationSupport.DEFAULT_PHASE - 2;
  }

  @Override
  public Parts partsOf(JobName job, JobSettings settings, @Nullable Gate group) {
    if (isTrainingRun()) {
      return new Parts(List.of(run -> new CompletableFuture<>()), null);
    }
    if (isSliceWithoutStore()) {
      return new Parts(Stream.ofNullable(group).toList(), null);
    }
    String property = "punctual.jobs." + job.shared() + "." + settings.clusterSwitch();
    DurableStore store = settings.isDurable() ? store(property) : null;
    ShedLockCluster locks = cluster(property);
    List<Gate> ofGroup =
        group == null
            ? List.of()
            : List.of(group, locks.groupGateFor(requireNonNull(settings.group()), settings));
    Parts parts =
        store != null
            ? store.partsOf(job, settings, locks.locksOf(job, settings), ofGroup)
            : new Parts(locks.gatesFor(job, settings, ofGroup), null);
    String family = job.family();
    Database database = family == null ? null : application.databases().get();
    if (family != null && database != null) {
      database.sweep(locks.rowPrefixOf(family), calls);
    }
    return parts;
  }

  /** The JVM is about to halt, having written its CDS archive, so a job need never start. */
  private static boolean isTrainingRun() {
    return "onRefresh"
        .equalsIgnoreCase(
            SpringProperties.getProperty(DefaultLifecycleProcessor.EXIT_PROPERTY_NAME));
  }

  /** Such a slice is the only node that there is, so its jobs run as local ones. */
  private boolean isSliceWithoutStore() {
    return application.isSlice()
        && application.databases().get() == null
        && application.providers().stream().findAny().isEmpty();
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
    LockProvider own = application.providers().getIfUnique();
    if (own == null && application.providers().stream().findAny().isPresent()) {
      throw refusal(
          property,
          "It needs one ShedLock LockProvider, but there are several. Mark one as @Primary.");
    }
    Database database = application.databases().get();
    if (own != null) {
      LockSource locks = database == null ? LockSource.of(own) : database.locksOf(own);
      return new ShedLockCluster(locks, application.name(), calls, providerCalls, true);
    }
    if (database == null || !application.canMakeProvider()) {
      throw refusal(
          property,
          "It needs a lock store. "
              + ADD_SHEDLOCK
              + "; or declare a LockProvider bean. Beside R2DBC, Boot makes no DataSource, so declare one yourself. Among several, mark one with @PunctualDataSource.");
    }
    return new ShedLockCluster(
        database.ownLocks(), application.name(), calls, providerCalls, !database.reachesPool());
  }

  private DurableStore store(String property) {
    Database database = application.databases().get();
    if (database == null) {
      throw refusal(
          property,
          "It needs one DataSource, or one that is @PunctualDataSource or @Primary. Add spring-boot-starter-jdbc as a dependency, and set spring.datasource.url. Beside R2DBC, Boot makes none, so declare the bean yourself.");
    }
    return database.store(application.name(), calls, idlePoll);
  }

  private static RuntimeException refusal(String property, String remedy) {
    return new InvalidConfigurationPropertyValueException(property, true, remedy);
  }

  @Override
  public void destroy() throws InterruptedException {
    providerCalls.close();
    calls.close();
  }
}
