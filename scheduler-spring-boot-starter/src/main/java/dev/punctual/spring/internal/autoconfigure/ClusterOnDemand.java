package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.ClusterLocks;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.spring.discovery.ScheduledMethods;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/**
 * Makes the {@link ClusterWiring} when the first clustered job needs it, and passes the context's
 * lifecycle on to it. So an application with only local jobs loads no code of the cluster's.
 */
final class ClusterOnDemand
    implements Cluster,
        SmartLifecycle,
        SmartApplicationListener,
        DisposableBean,
        AopInfrastructureBean {
  /**
   * What the application has.
   *
   * @param name keeps its jobs apart from those of other applications
   * @param sources gives null unless it has JDBC
   * @param locks null unless it has ShedLock
   * @param isSlice whether this is a slice of a test, which may well have no store
   */
  record Application(
      String name,
      JobConfiguration configuration,
      Supplier<@Nullable DataSourceChoice> sources,
      @Nullable LocksFactory locks,
      @Nullable VirtualTime virtualTime,
      boolean isSlice) {}

  /** Where Punctual's tables are, and whether it creates them. */
  record DataSourceChoice(Supplier<@Nullable DataSource> source, SchemaMode schemaMode)
      implements AopInfrastructureBean {}

  /** Connects the cluster to ShedLock. */
  interface LocksFactory extends AopInfrastructureBean {
    ClusterLocks makeFor(ClusterWiring cluster);
  }

  private final Application application;
  private final ConfigurableListableBeanFactory beans;

  // Written under the monitor.
  private volatile @Nullable ClusterWiring made;
  private volatile boolean running;
  private volatile boolean ready;

  /** A checkpoint stops the context, and each process that is restored from it starts it again. */
  private volatile boolean wasStopped;

  ClusterOnDemand(Application application, ConfigurableListableBeanFactory beans) {
    this.application = application;
    this.beans = beans;
  }

  private synchronized ClusterWiring wiring() {
    if (made == null) {
      ClusterWiring wiring = new ClusterWiring(application, () -> ready);
      if (wasStopped && !running) {
        wiring.stop();
      }
      made = wiring;
    }
    return made;
  }

  @Override
  public void start() {
    List<String> properties = application.configuration().clusterProperties();
    boolean needsStores = !properties.isEmpty() && beans.getBean(ClusterGuard.class).isScheduling();
    ClusterWiring known;
    synchronized (this) {
      known = needsStores ? wiring() : made;
      running = true;
    }
    if (known != null) {
      known.start(needsStores ? properties : List.of(), wasStopped);
    }
  }

  @Override
  public void stop() {
    ClusterWiring known;
    synchronized (this) {
      running = false;
      wasStopped = true;
      known = made;
    }
    if (known != null) {
      known.stop();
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
    ClusterWiring known;
    synchronized (this) {
      ready |= isReady;
      known = made;
    }
    if (isReady && known != null) {
      known.ready(Set.copyOf(beans.getBean(ScheduledMethods.class).names())::contains);
    }
  }

  @Override
  public void destroy() {
    if (made != null) {
      wiring().close();
    }
  }

  @Override
  public Parts partsOf(JobName job, JobSettings settings, @Nullable Gate queue) {
    return wiring().partsOf(job, settings, queue);
  }

  @Override
  public void follow(
      JobName job,
      JobSettings settings,
      boolean switchesOff,
      Clock clock,
      Consumer<JobStore> follower) {
    wiring().follow(job, settings, switchesOff, clock, follower);
  }

  @Override
  public boolean openStoreFor(String name, JobSettings settings) {
    return wiring().openStoreFor(name, settings);
  }

  @Override
  public Location locate(Object dataSource) {
    return wiring().locate(dataSource);
  }

  @Override
  public @Nullable Family familyOf(String name, JobSettings settings) {
    return wiring().familyOf(name, settings);
  }

  @Override
  public StoredFamily storeMembers(
      String family, boolean switchesOff, @Nullable Gate queue, MemberJobs jobs) {
    return wiring().storeMembers(family, switchesOff, queue, jobs);
  }

  @Override
  public @Nullable Instant wentBackAt() {
    return made == null ? null : wiring().wentBackAt();
  }

  @Override
  public List<String> orphans(boolean asksDatabase) {
    return made == null ? List.of() : wiring().orphans(asksDatabase);
  }

  @Override
  public boolean forget(String name) {
    return made != null && wiring().forget(name);
  }

  @Override
  public List<Node> nodes() {
    return made == null ? List.of() : wiring().nodes();
  }
}
