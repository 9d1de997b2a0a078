package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.cluster.durable.DurableStore;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.spring.discovery.ScheduledMethods;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.support.ThisNode;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.context.support.DefaultLifecycleProcessor;
import org.springframework.core.SpringProperties;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/**
 * Gives clustered jobs their gates and their store, and tries those stores. That happens as the
 * context starts, or sooner for a job that is added sooner. Its monitor guards its state.
 */
final class ClusterParts
    implements Cluster,
        SmartLifecycle,
        SmartApplicationListener,
        DisposableBean,
        AopInfrastructureBean {
  static final String ADD_SHEDLOCK =
      "Add net.javacrumbs.shedlock:shedlock-provider-jdbc-template and spring-boot-starter-jdbc as dependencies, and set up a DataSource";

  /**
   * What the application has.
   *
   * @param name keeps its jobs apart from those of other applications
   * @param databases gives null unless it has a data source for Punctual
   * @param isSlice whether this is a slice of a test, which may well have no store
   * @param decorator makes a call inside the default scheduler's task decorator
   */
  record Application(
      String name,
      JobConfiguration configuration,
      Supplier<@Nullable Database> databases,
      boolean isSlice,
      Executor decorator) {}

  private final Application application;
  private final ConfigurableListableBeanFactory beans;
  private final StoreThreads threads;

  /** Null if there is no ShedLock. */
  private final @Nullable Locking locking;

  private final StoredIds ids;
  private volatile @Nullable DurableStore store;
  private volatile boolean running;

  /** A checkpoint stops the context, and each process that is restored from it starts it again. */
  private volatile boolean wasStopped;

  private boolean ready;

  ClusterParts(
      Application application,
      ConfigurableListableBeanFactory beans,
      StoreThreads threads,
      @Nullable Locking locking) {
    this.application = application;
    this.beans = beans;
    this.threads = threads;
    this.locking = locking;
    this.ids = new StoredIds(application.name());
  }

  /** Stops start-up if a property that is switched on cannot work. */
  @Override
  public void start() {
    DurableStore known = store;
    if (known != null
        && (wasStopped
            || isSetTo("onRefresh", DefaultLifecycleProcessor.CHECKPOINT_PROPERTY_NAME))) {
      known.restartAs(UUID.randomUUID().toString(), ThisNode.renewName());
    }
    List<String> properties = application.configuration().clusterProperties();
    if (!properties.isEmpty()
        && beans.getBean(ClusterGuard.class).isScheduling()
        && !isSliceWithoutStore()) {
      for (String property : properties) {
        if (!property.endsWith(".once-per-cluster")) {
          store(property);
        } else if (application.configuration().isWorker()) {
          locking(property).require(property);
        }
      }
    }
    setRunning(true);
  }

  @Override
  public void stop() {
    wasStopped = true;
    setRunning(false);
  }

  private void setRunning(boolean isRunning) {
    running = isRunning;
    threads.calls.setStarted(isRunning);
    DurableStore known = store;
    if (known != null) {
      known.setStarted(isRunning);
    }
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
  public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
    return type == ContextRefreshedEvent.class || type == ApplicationReadyEvent.class;
  }

  /** Under Boot, an application is ready once its runners have returned. */
  @Override
  public void onApplicationEvent(ApplicationEvent event) {
    boolean isReady =
        event instanceof ApplicationReadyEvent boots
            ? boots.getApplicationContext().getBeanFactory() == beans
            : event.getSource() instanceof ConfigurableApplicationContext context
                && context.getBeanFactory() == beans
                && !beans.containsSingleton("springApplicationArguments");
    DurableStore known;
    synchronized (this) {
      ready |= isReady;
      known = store;
    }
    if (isReady && known != null) {
      known.ready();
      Set<String> declared = Set.copyOf(beans.getBean(ScheduledMethods.class).names());
      known.warnOfOrphans(declared::contains);
    }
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
    boolean isWorker = application.configuration().isWorker();
    if (!settings.isDurable()) {
      return new Parts(
          isWorker ? locking(property).gatesFor(job, settings, group) : List.of(), null);
    }
    DurableStore durable = store(property);
    if (!isWorker) {
      return durable.partsOf(job, settings, List.of());
    }
    List<Gate> ofGroup = new ArrayList<>();
    if (group != null) {
      String name = requireNonNull(settings.group());
      ofGroup.add(group);
      ofGroup.add(durable.groupGate(ids.ofGroup(name), name, settings.lease()));
      Optional.ofNullable(locking)
          .map(it -> it.groupGateForDurable(settings))
          .ifPresent(ofGroup::add);
    }
    Parts parts = durable.partsOf(job, settings, ofGroup);
    return locking == null
        ? parts
        : new Parts(
            Stream.concat(
                    parts.gates().stream(),
                    Stream.of(locking.handoverGate(property, durable::isNew)))
                .toList(),
            parts.store());
  }

  /** A job that is off needs no database, so this does what it can and stops nothing. */
  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  public void follow(
      JobName job,
      JobSettings settings,
      boolean switchesOff,
      Clock clock,
      Consumer<JobStore> follower) {
    DurableStore known = store;
    if (known != null) {
      known.follow(job, settings, switchesOff, clock, follower);
    } else if (!isTrainingRun() && application.databases().get() != null) {
      threads.calls.inOrder(
          StoreCalls.LONGEST_WAIT,
          () -> {
            store("").follow(job, settings, switchesOff, clock, follower);
            return true;
          });
    }
  }

  @Override
  public @Nullable Family familyOf(String name, JobSettings settings) {
    return hasStore(name, settings) ? requireNonNull(store).familyOf(name, settings) : null;
  }

  @Override
  public boolean hasStore(String name, JobSettings settings) {
    if (isTrainingRun() || isSliceWithoutStore()) {
      return false;
    }
    store("punctual.jobs." + name + "." + settings.clusterSwitch());
    return true;
  }

  @Override
  public Location locate(Object dataSource) {
    return requireNonNull(store).locate(dataSource);
  }

  @Override
  public List<String> orphans(boolean asksDatabase) {
    DurableStore known = store;
    return known == null ? List.of() : known.orphans(asksDatabase);
  }

  @Override
  public boolean forget(String name) {
    DurableStore known = store;
    return known != null && known.forget(name);
  }

  @Override
  public List<Node> nodes() {
    DurableStore known = store;
    return known == null ? List.of() : known.nodes();
  }

  /** The JVM is about to halt, having written its CDS archive, so a job need never start. */
  private static boolean isTrainingRun() {
    return isSetTo("onRefresh", DefaultLifecycleProcessor.EXIT_PROPERTY_NAME);
  }

  private static boolean isSetTo(String value, String springProperty) {
    return value.equalsIgnoreCase(SpringProperties.getProperty(springProperty));
  }

  /** Such a slice is the only node that there is, so its jobs run as local ones. */
  private boolean isSliceWithoutStore() {
    return application.isSlice()
        && application.databases().get() == null
        && (locking == null || !locking.hasOwnProvider());
  }

  private Locking locking(String property) {
    if (locking == null) {
      throw refusal(
          property,
          "It needs ShedLock. "
              + ADD_SHEDLOCK
              + "; or add another of its providers, and declare a LockProvider bean.");
    }
    return locking;
  }

  private synchronized DurableStore store(String property) {
    DurableStore known = store;
    if (known != null) {
      return known;
    }
    Database database = application.databases().get();
    if (database == null) {
      throw refusal(
          property,
          "It needs one DataSource, or one that is @PunctualDataSource or @Primary. Add spring-boot-starter-jdbc as a dependency, and set spring.datasource.url. Beside R2DBC, Boot makes none, so declare the bean yourself.");
    }
    String version =
        requireNonNullElse(ClusterParts.class.getPackage().getImplementationVersion(), "unknown");
    Tables.Node identity =
        new Tables.Node(
            UUID.randomUUID().toString(),
            ThisNode.name(),
            version,
            application.configuration().isWorker(),
            0,
            0,
            false);
    DurableStore made =
        new DurableStore(
            database.tablesOf(application.name()),
            new DurableStore.Setup(
                identity, threads.calls, Clock.systemUTC(), threads.idlePoll, ids::ofJob));
    made.readNames();
    if (ready) {
      made.ready();
    }
    store = made;
    return made;
  }

  static RuntimeException refusal(String property, String remedy) {
    return new InvalidConfigurationPropertyValueException(property, true, remedy);
  }

  @Override
  public void destroy() {
    DurableStore known = store;
    if (known != null) {
      known.leave().join();
    }
  }
}
