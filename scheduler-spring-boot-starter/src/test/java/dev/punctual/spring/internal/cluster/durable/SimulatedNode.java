package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.Scheduler;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.internal.run.runner.BeanInstance;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobTransactions;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.RunQueue;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.testing.Bare;
import dev.punctual.spring.testing.Seeds;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.util.Assert;
import org.springframework.util.ReflectionUtils;

/**
 * The real store and runner of one node, behind a network that is slow and, while the storm lasts,
 * faulty.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class SimulatedNode {
  /** So few that some members always wait outside. */
  static final int MOST_HELD = 4;

  final String name;
  final DurableStore store;
  final Map<String, Job> jobs = new TreeMap<>();

  final Map<String, DurableJob> stores = new TreeMap<>();

  final Map<String, StoredMembers> families = new TreeMap<>();
  boolean dead;
  boolean closing;
  boolean stormy = true;
  Instant cutOffUntil = Instant.MIN;

  private final VirtualTime time;
  private final Random random;
  private final Runner runner;
  private final List<Scheduler> threads = new ArrayList<>();
  private Gate queue;
  private int freezes;

  SimulatedNode(String name, VirtualTime time, Tables database, Random random) {
    this.name = name;
    this.time = time;
    this.random = random;
    Clock wrong =
        Clock.offset(
            time.clock(),
            Duration.ofMillis(Seeds.oneOf(random, 1, -700, 120_000, -86_400_000, 86_400_000)));
    Scheduler network = newThread();
    StoreCalls calls =
        new StoreCalls(
            time,
            call ->
                network.schedule(
                    call,
                    random.nextInt(stormy && random.nextInt(30) == 0 ? 8_000 : 60),
                    MILLISECONDS),
            this::newThread);
    store =
        new DurableStore(
            faulty(Tables.class, database),
            new DurableStore.Setup(
                new Tables.Node(name, name, "1", true),
                calls,
                wrong,
                DurableStore.POLL,
                JobName::stored,
                MOST_HELD));
    runner = Bare.runner(time, wrong);
    threads.add(runner.engine());
  }

  private Scheduler newThread() {
    Scheduler thread =
        Scheduler.builder()
            .timeSource(time)
            .rejectionHandler((task, shutDown) -> task.cancel(false))
            .build();
    threads.add(thread);
    return thread;
  }

  /**
   * A call may fail, take effect and lose its answer, or fall silent in a transaction that has rows
   * locked.
   */
  private <T> T faulty(Class<T> type, T target) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          Assert.state(
              !dead && !time.clock().instant().isBefore(cutOffUntil) && !strikes(60),
              "Connection refused");
          if (method.getName().equals("inTransaction")) {
            @SuppressWarnings("unchecked")
            Function<Tables.Transaction, ?> work = (Function<Tables.Transaction, ?>) arguments[0];
            arguments[0] =
                (Function<Tables.Transaction, ?>)
                    open -> work.apply(faulty(Tables.Transaction.class, open));
          }
          Object result = ReflectionUtils.invokeMethod(method, target, arguments);
          if (type == Tables.Transaction.class && strikes(300)) {
            time.advance(Duration.ofMillis(random.nextInt(15_000)));
          }
          Assert.state(!dead && !strikes(40), "Connection reset");
          if (result instanceof CheckpointTables checkpoints) {
            return faulty(CheckpointTables.class, checkpoints);
          }
          return result instanceof MemberTables members && type == Tables.class
              ? faulty(MemberTables.class, members)
              : result;
        };
    return type.cast(
        Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, handler));
  }

  private boolean strikes(int oneIn) {
    return stormy && random.nextInt(oneIn) == 0;
  }

  /** Adds a job under the limit that all share, or under none if that has no places. */
  void add(String id, JobSettings settings, Timetable schedule, int places, Runnable body) {
    JobName job = new JobName(id, id, null);
    Cluster.Parts parts = store.partsOf(job, settings, limitOf(places));
    List<Gate> gates = behindQueue(places, parts.gates());
    jobs.put(
        id, new Job(job, settings, gates, parts.store(), JobTransactions.NONE, true, idle -> {}));
    stores.put(id, (DurableJob) parts.store());
    runner.start(
        jobs.get(id),
        new BeanInstance(SkipReason.DECLINED),
        Bare.asCall(body),
        schedule,
        failure -> {});
  }

  /** Adds a family of stored members, in the same way. Its task is given a member's name. */
  void addFamily(String family, JobSettings settings, int places, Consumer<String> task) {
    MemberJobs members =
        new MemberJobs(
            settings,
            JobTransactions.NONE,
            true,
            runner,
            () -> failure -> {},
            member -> Bare.asCall(() -> task.accept(member.shown())));
    families.put(
        family,
        store.addStoredFamily(
            family, false, limitOf(places), members, own -> behindQueue(places, own)));
  }

  private static RunLimit limitOf(int places) {
    return places == 0 ? null : new RunLimit("limit", "the limit", places);
  }

  private List<Gate> behindQueue(int places, List<Gate> others) {
    List<Gate> gates = new ArrayList<>(others);
    if (places > 0) {
      queue = queue != null ? queue : RunQueue.ofFamily("limit", places);
      gates.add(0, queue);
    }
    return gates;
  }

  /** Returns what passes a command to a job, or to a stored member whose row has just been read. */
  Commands commandsOf(JobRow row) {
    return new Commands(
        row.isMember()
            ? families.get(row.id().split(":", -1)[0]).due.newCopy(row)
            : stores.get(row.id()));
  }

  CheckpointStore checkpointsOf(String id, Attempt attempt) {
    return (stores.containsKey(id)
            ? stores.get(id)
            : families.get(id.split(":", -1)[0]).due.held(id).copy())
        .checkpointsOf(attempt);
  }

  DurableFamily family(String family) {
    return (DurableFamily) store.familyOf(family, JobSettings.NONE);
  }

  boolean isFrozen() {
    return freezes > 0 && !dead;
  }

  void freeze() {
    freezes++;
    threads.forEach(Scheduler::pause);
  }

  void thaw() {
    if (--freezes == 0) {
      threads.forEach(Scheduler::resume);
    }
  }

  void close() {
    closing = true;
    runner.beginClosing();
    runner.stopRepeats();
    runner.halt(run -> true);
  }

  void kill() {
    dead = true;
    freeze();
  }
}
