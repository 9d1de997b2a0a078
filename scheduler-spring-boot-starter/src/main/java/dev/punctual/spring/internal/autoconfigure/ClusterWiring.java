package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.cluster.durable.DurableStore;
import dev.punctual.spring.internal.cluster.durable.RunLimit;
import dev.punctual.spring.internal.cluster.durable.Tables;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.ClusterLocks;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.ThisNode;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.context.support.DefaultLifecycleProcessor;
import org.springframework.core.SpringProperties;

/**
 * Gives clustered jobs their gates and their store, and tries those stores. {@link ClusterOnDemand}
 * makes it for the first such job. Its monitor guards its state.
 */
final class ClusterWiring implements Cluster {

  private static final Log LOG = LogFactory.getLog(Jobs.class);

  private final ClusterOnDemand.Application application;
  final StoredIds ids;
  final StoreThreads threads;

  /** Null if there is no ShedLock. */
  private final @Nullable ClusterLocks locks;

  /** The calls to the database of the durable jobs. */
  private final StoreCalls calls;

  private final AtomicReference<@Nullable Database> database = new AtomicReference<>();
  private volatile @Nullable DurableStore store;

  private final BooleanSupplier isReady;

  ClusterWiring(ClusterOnDemand.Application application, BooleanSupplier isReady) {
    this.isReady = isReady;
    this.application = application;
    this.ids = new StoredIds(application.name());
    this.threads = new StoreThreads(application.virtualTime());
    this.calls = threads.newCalls();

    this.locks = application.locks() == null ? null : application.locks().makeFor(this);
  }

  /** Returns null unless the application has a data source for Punctual. */
  @Nullable Database database() {
    ClusterOnDemand.DataSourceChoice choice = application.sources().get();
    if (choice == null) {
      return null; // With no JDBC, its class could not even be linked.
    }
    if (database.get() == null) {
      database.compareAndSet(null, new Database(choice.source(), choice.schemaMode()));
    }
    Database made = requireNonNull(database.get());
    return made.exists() ? made : null;
  }

  /** Stops start-up if one of some properties that are switched on cannot work. */
  void start(List<String> properties, boolean wasStopped) {
    DurableStore known = store;
    if (known != null
        && (wasStopped
            || isSetTo("onRefresh", DefaultLifecycleProcessor.CHECKPOINT_PROPERTY_NAME))) {
      known.restartAs(UUID.randomUUID().toString(), ThisNode.renewName());
    }
    if (!properties.isEmpty() && !isSliceWithoutStore()) {
      for (String property : properties) {
        if (!property.endsWith(".once-per-cluster")) {
          store(property);
        } else if (application.configuration().isWorker()) {
          locks(property).require(property);
        }
      }
    }
    setStarted(true);
  }

  void stop() {
    setStarted(false);
  }

  private void setStarted(boolean isStarted) {
    threads.setStarted(isStarted);
    DurableStore known = store;
    if (known != null) {
      known.setStarted(isStarted);
    }
  }

  /**
   * Lets the slots run that were owed at start-up.
   *
   * @param isDeclared tells whether a name is that of a method, whose job may yet come
   */
  void ready(Predicate<String> isDeclared) {
    DurableStore known;
    synchronized (this) {
      known = store;
    }
    if (known != null) {
      known.ready();
      known.warnOfOrphans(isDeclared);
    }
  }

  @Override
  public Parts partsOf(JobName job, JobSettings settings, @Nullable Gate queue) {
    if (isTrainingRun()) {
      return new Parts(List.of(run -> new CompletableFuture<>()), null);
    }
    if (isSliceWithoutStore()) {
      return new Parts(Stream.ofNullable(queue).toList(), null);
    }
    String property = settings.clusterPropertyOf(job.shared());
    boolean isWorker = application.configuration().isWorker();
    List<Gate> gates = new ArrayList<>(Stream.ofNullable(queue).toList());
    if (!settings.isDurable()) {
      return new Parts(
          isWorker ? locks(property).addLocks(job, settings, gates, any -> false) : List.of(),
          null);
    }
    DurableStore durable = store(property);
    Parts own = durable.partsOf(job, settings, RunLimit.of(ids, job, settings));
    if (!isWorker) {
      return own;
    }
    gates.addAll(own.gates());
    return new Parts(
        List.copyOf(locks == null ? gates : locks.addLocks(job, settings, gates, durable::isNew)),
        own.store());
  }

  /** A job that is off needs no database, so this does what it can and stops nothing. */
  @Override
  public void follow(
      JobName job,
      JobSettings settings,
      boolean switchesOff,
      Clock clock,
      Consumer<JobStore> follower) {
    DurableStore known = store;
    if (known != null) {
      known.follow(job, settings, switchesOff, clock, follower);
    } else if (!isTrainingRun() && database() != null) {
      keepTrying(
          job,
          1,
          () ->
              store(settings.clusterPropertyOf(job.shared()))
                  .follow(job, settings, switchesOff, clock, follower));
    }
  }

  /** Until the database knows that a job is switched off, the job's slots stay owed. */
  private void keepTrying(JobName job, int tries, Runnable following) {
    Futures.whenDone(
        calls.call(
            StoreCalls.LONGEST_WAIT,
            () -> {
              following.run();
              return true;
            }),
        (done, failure) -> {
          if (failure == null) {
            return;
          }
          if (tries == 1) {
            LOG.warn(
                "Job "
                    + job.shown()
                    + " is disabled here, but its row could not be read; trying again: "
                    + StoreFailures.describe(failure));
          }
          Backoff pauses = new Backoff(Duration.ofSeconds(1), threads.idlePoll().multipliedBy(15));
          calls.afterWhileStarted(pauses.after(tries), () -> keepTrying(job, tries + 1, following));
        });
  }

  @Override
  public @Nullable Family familyOf(String name, JobSettings settings) {
    return openStoreFor(name, settings) ? requireNonNull(store).familyOf(name, settings) : null;
  }

  @Override
  public StoredFamily storeMembers(
      String family, boolean switchesOff, @Nullable Gate queue, MemberJobs jobs) {
    DurableStore durable = requireNonNull(store);
    JobSettings settings = jobs.settings();
    JobName anyMember = new JobName(family + ":", family + ":", family);
    List<Gate> before = Stream.ofNullable(queue).toList();
    // A durable job's locks come last, and are the same for all members.
    List<Gate> after =
        locks == null || !jobs.runHere()
            ? List.of()
            : locks.addLocks(anyMember, settings, List.of(), durable::isNew);
    return durable.storeMembers(
        family,
        switchesOff,
        RunLimit.of(ids, anyMember, settings),
        jobs,
        own -> {
          List<Gate> all = new ArrayList<>(before);
          all.addAll(own);
          all.addAll(after);
          return all;
        });
  }

  @Override
  public @Nullable Instant wentBackAt() {
    DurableStore known = store;
    return known == null ? null : known.wentBackAt();
  }

  @Override
  public boolean openStoreFor(String name, JobSettings settings) {
    if (isTrainingRun() || isSliceWithoutStore()) {
      return false;
    }
    store(settings.clusterPropertyOf(name));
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
        && database() == null
        && (locks == null || !locks.hasOwnProvider());
  }

  private ClusterLocks locks(String property) {
    if (locks == null) {
      throw refusal(
          property,
          "It needs ShedLock. "
              + ClusterLocks.HOW_TO_ADD
              + "; or add another of its providers, and declare a LockProvider bean.");
    }
    return locks;
  }

  private synchronized DurableStore store(String property) {
    DurableStore known = store;
    if (known != null) {
      return known;
    }
    Database found = database();
    if (found == null) {
      throw refusal(
          property,
          "It needs one DataSource, or one that is @PunctualDataSource or @Primary. Add spring-boot-starter-jdbc as a dependency, and set spring.datasource.url. Beside R2DBC, Boot makes none, so declare the bean yourself.");
    }
    String version =
        requireNonNullElse(ClusterWiring.class.getPackage().getImplementationVersion(), "unknown");
    Tables.Node identity =
        new Tables.Node(
            UUID.randomUUID().toString(),
            ThisNode.name(),
            version,
            application.configuration().isWorker());
    DurableStore made =
        new DurableStore(
            found.tablesOf(ids.application()),
            new DurableStore.Setup(
                identity,
                calls,
                Clock.systemUTC(),
                threads.idlePoll(),
                ids::ofJob,
                DurableStore.MOST_HELD));
    made.open();
    if (isReady.getAsBoolean()) {
      made.ready();
    }
    store = made;
    return made;
  }

  private static RuntimeException refusal(String property, String remedy) {
    return new InvalidConfigurationPropertyValueException(property, true, remedy);
  }

  void close() {
    try {
      DurableStore known = store;
      if (known != null) {
        known.leave().join();
      }
    } finally {
      if (locks != null) {
        locks.close();
      }
      threads.close();
    }
  }
}
