package dev.punctual.spring.internal.durable;

import static java.util.concurrent.TimeUnit.HOURS;

import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.cluster.StoreFailures;
import dev.punctual.spring.internal.runner.Cluster;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.runner.RunQueue;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The durable jobs of one application on this node. One query every two seconds lists the nodes,
 * and shows whether any has changed a job. Only then are the rows read that it has changed.
 */
public final class DurableStore {
  public static final Duration POLL = Duration.ofSeconds(2);

  private static final Duration LONGEST_WAIT_FOR_READY = Duration.ofMinutes(1);
  private static final Duration SWEEP = Duration.ofHours(6);
  private static final int MOST_IN_A_BATCH = 1_000;

  /**
   * Rows of nodes are kept far longer. After such a silence, changes may have gone unseen all the
   * same.
   */
  private static final long LONG_SILENCE_NANOS = HOURS.toNanos(12);

  /**
   * What a node is given.
   *
   * @param system its system clock, which is not trusted
   * @param idlePoll the time between polls while nothing waits for what one would show
   */
  public record Setup(Tables.Node identity, StoreCalls calls, Clock system, Duration idlePoll) {}

  final StoreCalls calls;
  final Tables tables;
  final Membership members;
  final Writer writer;
  final LossLog losses = new LossLog();

  private final Duration idlePoll;
  private final Map<String, DurableJob> jobs = new ConcurrentHashMap<>();

  /** The jobs that wait for something that only a poll can bring. */
  private final Set<DurableJob> watched = Collections.synchronizedSet(new LinkedHashSet<>());

  private final Map<Timebase, Gate> intakes = new ConcurrentHashMap<>();

  /** The number of each node's latest change that has been read. */
  private final Map<String, Long> readUpTo = new ConcurrentHashMap<>();

  private final AtomicInteger openAttempts = new AtomicInteger();
  private final AtomicLong tickets = new AtomicLong();
  private final AtomicBoolean registering = new AtomicBoolean();
  private final Queue<DurableJob> unregistered = new ConcurrentLinkedQueue<>();

  // Written under the monitor.
  private volatile boolean started = true;
  private volatile boolean ready;
  private volatile boolean hasPolled;
  private StoreCalls.@Nullable Pending nextPoll;
  private boolean polling;
  private boolean isPollNear;
  private long polledAtNanos;

  public DurableStore(Tables tables, Setup setup) {
    this.tables = tables;
    this.calls = setup.calls();
    this.idlePoll = setup.idlePoll();
    this.members = new Membership(tables, calls, setup.identity(), setup.system());
    this.writer = new Writer(tables, calls, members);
    this.polledAtNanos = calls.nowNanos() - POLL.toNanos();
    calls.after(LONGEST_WAIT_FOR_READY, this::ready);
    sweepAfter(LONGEST_WAIT_FOR_READY);
  }

  /**
   * Returns a job's gates and its store. A slot is safe in its row, so a run waits first and is
   * taken last. One that was taken and then waited would be kept from a node that has a thread for
   * it.
   *
   * @param before the gates of its exclusive group
   */
  public Cluster.Parts partsOf(String id, JobName name, JobSettings settings, List<Gate> before) {
    DurableJob job = new DurableJob(this, id, name, settings);
    return new Cluster.Parts(Stream.concat(before.stream(), Stream.of(intake, job)).toList(), job);
  }

  /** Each scheduler has its own queue, since it has its own threads. */
  private final Gate intake =
      new Gate() {
        @Override
        public CompletionStage<Verdict> ask(Applicant run) {
          return intakes.computeIfAbsent(run.time(), time -> RunQueue.beforeThreads()).ask(run);
        }

        @Override
        public boolean isQueue() {
          return true;
        }

        @Override
        public String toString() {
          return "the runs ahead of it";
        }
      };

  /** Returns the gate at which a job takes turns with its group on other nodes. */
  public Gate groupGate(String id, String group, Duration lease) {
    return new GroupGate(this, id, group, lease);
  }

  /**
   * Tells the cluster that this node has a job switched off, so that no slot is owed while all
   * have.
   */
  public void switchedOff(String id, JobName name, JobSettings settings) {
    add(new DurableJob(this, id, name, settings));
  }

  /** Tells whether a job's row was made in the last day. */
  public boolean isNew(String id) {
    DurableJob job = jobs.get(id);
    JobRow row = job == null ? null : job.row();
    return job != null && row != null && row.created().plus(Duration.ofDays(1)).isAfter(job.now());
  }

  /** Returns the nodes that have not closed, and were alive in the last ten minutes. */
  public List<Cluster.Node> nodes() {
    Map<String, List<String>> disputed = new HashMap<>();
    for (DurableJob job : List.copyOf(watched)) {
      JobRow row = job.row();
      JobRow.Challenge challenge = row == null ? JobRow.Challenge.NONE : row.challenge();
      if (challenge.challenger() != null && challenge.schedule() != null) {
        disputed
            .computeIfAbsent(challenge.challenger(), any -> new ArrayList<>())
            .add(job.name.shown() + ": " + challenge.schedule());
      }
    }
    return members.all().stream()
        .filter(
            seen ->
                !seen.node().closed()
                    && seen.renewed().plus(Duration.ofMinutes(10)).isAfter(members.listedAt()))
        .map(
            seen ->
                new Cluster.Node(
                    seen.node().name(),
                    seen.node().version(),
                    seen.renewed().plusSeconds(15).isAfter(members.listedAt()),
                    seen.renewed(),
                    Duration.ofMillis(seen.node().clockErrorMillis()),
                    disputed.getOrDefault(seen.node().id(), List.of())))
        .sorted(Comparator.comparing(Cluster.Node::name))
        .toList();
  }

  // The life of the node.

  /** The application is ready, or has had a minute for that. */
  public void ready() {
    synchronized (this) {
      if (ready) {
        return;
      }
      ready = true;
    }
    jobs.values().forEach(DurableJob::changed);
    maintainWatched();
  }

  boolean isReady() {
    return ready;
  }

  /** While the application is stopped, this polls only for as long as it has runs. */
  public void setStarted(boolean isStarted) {
    started = isStarted;
    pollSoon();
  }

  /**
   * Lets the other nodes know at once that this one is gone, unless a run of it may still be at
   * work.
   */
  public CompletableFuture<?> leave() {
    started = false;
    return hasPolled && openAttempts.get() == 0 && members.error() == null
        ? calls
            .urgently(
                POLL,
                () -> {
                  members.renew(true);
                  return true;
                })
            .exceptionally(failure -> false)
        : CompletableFuture.completedFuture(null);
  }

  // What the jobs ask of it.

  void add(DurableJob job) {
    jobs.put(job.id(), job);
    members.serve(job.settings.lease());
    unregistered.add(job);
    if (!hasPolled && members.error() == null) {
      poll();
    }
    register();
    watch(job);
  }

  void removeIfDone(DurableJob job) {
    // It is asked inside the map, so that a job that is opened again meanwhile stays.
    jobs.computeIfPresent(job.id(), (id, known) -> known == job && job.isDone() ? null : known);
  }

  boolean has(DurableJob job) {
    return jobs.get(job.id()) == job;
  }

  void watch(DurableJob job) {
    if (watched.add(job)) {
      pollSoon();
    }
  }

  void attemptBegan() {
    if (openAttempts.getAndIncrement() == 0) {
      pollSoon();
    }
  }

  void attemptEnded() {
    openAttempts.decrementAndGet();
  }

  long nextTicket() {
    return tickets.incrementAndGet();
  }

  // The polls.

  /** Makes the next poll follow the last after the usual time, however idle the node was. */
  synchronized void pollSoon() {
    if (!polling && !isPollNear && !jobs.isEmpty()) {
      isPollNear = true;
      pollAfter(POLL.minusNanos(calls.nowNanos() - polledAtNanos));
    }
  }

  private void pollAfter(Duration delay) {
    if (nextPoll != null) {
      nextPoll.cancel();
    }
    nextPoll = calls.after(delay, this::poll);
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void poll() {
    synchronized (this) {
      isPollNear = false;
      if (polling || (!started && openAttempts.get() == 0)) {
        return;
      }
      polling = true;
    }
    long sentNanos = calls.nowNanos();
    calls
        .urgently(members.patience(), this::readChanges)
        .whenComplete(
            (clockMoved, failure) -> {
              try {
                if (failure == null) {
                  answered(sentNanos, clockMoved);
                } else {
                  failed(failure);
                }
              } finally {
                synchronized (this) {
                  polling = false;
                  polledAtNanos = sentNanos;
                  isPollNear = failure != null || !watched.isEmpty() || openAttempts.get() > 0;
                  pollAfter(
                      (isPollNear ? POLL : idlePoll)
                          .minusNanos(Math.min(calls.nowNanos() - sentNanos, POLL.toNanos() / 2)));
                }
              }
            });
  }

  /** Returns whether the clock has moved. */
  private boolean readChanges() {
    members.renewIfDue();
    long sentNanos = calls.nowNanos();
    Tables.Census census = tables.census();
    boolean clockMoved = members.listed(census, sentNanos);
    Set<String> listed = new HashSet<>();
    for (Tables.SeenNode seen : census.nodes()) {
      String node = seen.node().id();
      long upTo = readUpTo.getOrDefault(node, 0L);
      listed.add(node);
      // Before the first poll no job has read its row, so no change can have passed one by.
      if (hasPolled && seen.lastChange() > upTo && !node.equals(members.self().id())) {
        tables.changedBy(node, upTo).forEach(this::deliver);
      }
      readUpTo.merge(node, seen.lastChange(), Math::max);
    }
    readUpTo.keySet().retainAll(listed);
    if (!listed.contains(members.self().id())) {
      members.renew(false); // Somebody has deleted its row.
    }
    return clockMoved;
  }

  private void deliver(JobRow row) {
    DurableJob job = jobs.get(row.id());
    if (job != null) {
      job.see(row);
    }
  }

  private void answered(long sentNanos, boolean clockMoved) {
    boolean wasDown = members.error() != null;
    if (hasPolled && members.ageOfPollNanos() > LONG_SILENCE_NANOS) {
      unregistered.addAll(jobs.values());
    }
    members.polled(sentNanos);
    hasPolled = true;
    if (wasDown) {
      LossLog.LOG.info("The database of the durable jobs is back");
    }
    if (wasDown || clockMoved) {
      jobs.values().forEach(DurableJob::changed);
    }
    if (jobs.values().stream().limit(1).anyMatch(DurableJob::goesByDatabaseClock)) {
      members.warnOfClock();
    }
    maintainWatched();
  }

  private void failed(Throwable failure) {
    if (members.error() == null) {
      LossLog.LOG.error(
          "The database of the durable jobs is down. Their runs wait until it is back",
          StoreCalls.causeOf(failure));
    }
    members.failed(StoreFailures.describe(failure));
  }

  private void maintainWatched() {
    List<DurableJob> attended = List.copyOf(watched);
    boolean requeues = unregistered.isEmpty() && !registering.get();
    for (DurableJob job : attended) {
      watched.remove(job);
      removeIfDone(job);
      if (has(job) && job.needsAttention()) {
        watched.add(job);
        if (requeues && (job.row() == null || job.isBehind())) {
          unregistered.add(job);
        }
        job.maintain();
      }
    }
    register();
  }

  // Reading rows, and making those that are missing.

  /** Works through the jobs that need their row or their latest runs read, in batches. */
  @SuppressWarnings("FutureReturnValueIgnored")
  private void register() {
    if (!hasPolled
        || members.error() != null
        || unregistered.isEmpty()
        || !registering.compareAndSet(false, true)) {
      return;
    }
    List<DurableJob> batch =
        Stream.generate(unregistered::poll)
            .limit(MOST_IN_A_BATCH)
            .takeWhile(Objects::nonNull)
            .filter(this::has)
            .distinct()
            .toList();
    calls
        .inOrder(StoreCalls.LONGEST_WAIT, () -> register(batch))
        .whenComplete(
            (done, failure) -> {
              registering.set(false);
              if (failure != null) {
                batch.forEach(job -> job.notRegistered(failure));
                pollSoon();
              }
              register();
            });
  }

  private boolean register(List<DurableJob> batch) {
    tables.read(batch.stream().map(DurableJob::id).toList()).forEach(this::deliver);
    batch.forEach(DurableJob::wasLookedUp);
    List<Tables.NewJob> missing =
        batch.stream()
            .filter(job -> job.row() == null)
            .map(DurableJob::asNew)
            .filter(Objects::nonNull)
            .toList();
    if (!missing.isEmpty()) {
      tables.create(missing, members.steadyNanos());
      tables.read(missing.stream().map(job -> job.row().id()).toList()).forEach(this::deliver);
    }
    Map<DurableJob, JobRow.Past> behind = new HashMap<>();
    Set<Tables.RunKey> keys = new HashSet<>();
    for (DurableJob job : batch) {
      JobRow row = job.row();
      if (row != null && job.isBehind()) {
        behind.put(job, row.past());
        keys.add(new Tables.RunKey(row.id(), row.past().lastRun()));
        keys.add(new Tables.RunKey(row.id(), row.past().lastFailure()));
      }
    }
    Map<Tables.RunKey, EndedRun> runs = tables.endedRuns(keys);
    behind.forEach((job, past) -> job.summarize(past, runs));
    return true;
  }

  // What is left over.

  /** Warns of the rows that no job here has, as after a class was renamed. */
  @SuppressWarnings("FutureReturnValueIgnored") // It is only advice.
  public void warnOfStrayRows(Predicate<String> isKnown) {
    calls
        .inOrder(StoreCalls.LONGEST_WAIT, tables::singleJobs)
        .thenAccept(
            names -> {
              List<String> stray =
                  names.entrySet().stream()
                      .filter(
                          row -> !jobs.containsKey(row.getKey()) && !isKnown.test(row.getValue()))
                      .map(Map.Entry::getValue)
                      .sorted()
                      .toList();
              if (!stray.isEmpty()) {
                LossLog.LOG.warn(
                    "These durable jobs are stored, but this node has none of them: "
                        + stray
                        + ". A job that was renamed is a new one, without the old one's pause, schedule or owed slots. To forget a job, delete its row from punctual_job_state");
              }
            });
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void sweepAfter(Duration delay) {
    calls.afterWhileStarted(
        delay,
        () -> {
          sweepAfter(SWEEP);
          List<DurableJob> ofFamilies =
              jobs.values().stream().filter(job -> job.name.family() != null).toList();
          Instant now = ofFamilies.isEmpty() ? members.clock.now() : ofFamilies.get(0).now();
          calls
              .inOrder(
                  Duration.ofMinutes(5),
                  () -> {
                    tables.sweep(ofFamilies.stream().map(DurableJob::id).toList(), now);
                    return true;
                  })
              .exceptionally(
                  failure -> {
                    LossLog.LOG.warn(
                        "The rows of former members and nodes could not be deleted: "
                            + StoreFailures.describe(failure));
                    return false;
                  });
        });
  }
}
