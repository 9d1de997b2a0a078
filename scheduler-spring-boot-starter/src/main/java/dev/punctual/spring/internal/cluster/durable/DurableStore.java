package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.RunQueue;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The durable jobs of one application on this node. */
public final class DurableStore {
  public static final Duration POLL = Poller.INTERVAL;

  /** So many members of a family keep a node busy until the next have been read. */
  public static final int MOST_HELD = 5_000;

  private static final Duration LONGEST_WAIT_FOR_READY = Duration.ofMinutes(1);
  private static final Duration SWEEP = Duration.ofHours(6);

  /**
   * What a node is given.
   *
   * @param system its system clock, which is not trusted
   * @param idlePoll the time between polls while nothing waits for what one would show
   * @param ids gives the id that goes with a name
   * @param mostHeld how many of a family's stored members it holds at once
   */
  public record Setup(
      Tables.Node identity,
      StoreCalls calls,
      Clock system,
      Duration idlePoll,
      Function<JobName, String> ids,
      int mostHeld) {}

  private final StoreCalls calls;
  private final Membership members;
  private final RowCopies copies;
  private final StoredNames names;
  private final Orphans orphans;
  private final int mostHeld;
  private final Function<JobName, String> ids;
  private final Map<String, DurableFamily> families = new ConcurrentHashMap<>();
  private final Map<String, StoredMembers> storedFamilies = new ConcurrentHashMap<>();
  private final Gate intake = new Intake();

  /** Holds each limit once, however many members share it. */
  private final Map<RunLimit, RunLimit> limits = new ConcurrentHashMap<>();

  public DurableStore(Tables tables, Setup setup) {
    this.calls = setup.calls();
    this.ids = setup.ids();
    this.mostHeld = setup.mostHeld();
    this.members = new Membership(tables, calls, setup.identity(), setup.system());
    this.copies = new RowCopies(tables, calls, members, setup.idlePoll(), new StoredFamilies());
    this.names = new StoredNames(copies);
    this.orphans = new Orphans(copies, names, ids, families::containsKey);
    calls.after(LONGEST_WAIT_FOR_READY, this::ready);
  }

  /**
   * Finds out which jobs have been renamed, which must be known before any is added, and starts to
   * sweep.
   */
  public void open() {
    names.read();
    sweepAfter(LONGEST_WAIT_FOR_READY);
  }

  /**
   * Returns a job's gates and its store. A slot is safe in its row, so a run waits first and is
   * taken last. One that was taken and then waited would be kept from a node that has a thread for
   * it.
   */
  public Cluster.Parts partsOf(JobName name, JobSettings settings, @Nullable RunLimit limit) {
    DurableJob job =
        newJob(
            name,
            settings,
            Part.WORKER,
            limit == null ? null : limits.computeIfAbsent(limit, same -> same));
    return new Cluster.Parts(List.of(intake, job.gate), job);
  }

  /** Follows the row of a job that is disabled on this node; see {@link Cluster#follow}. */
  public void follow(
      JobName name,
      JobSettings settings,
      boolean switchesOff,
      Clock clock,
      Consumer<JobStore> follower) {
    DurableJob job = newJob(name, settings, switchesOff ? Part.SWITCHED_OFF : Part.FOLLOWER, null);
    // Its method may have several annotations, or it may have been removed and added again.
    DurableJob following = copies.get(job.id()) instanceof DurableJob known ? known : job;
    following.follow(clock);
    follower.accept(following);
  }

  private DurableJob newJob(
      JobName name, JobSettings settings, Part ofWorker, @Nullable RunLimit limit) {
    Part part = members.self().worker() ? ofWorker : Part.FOLLOWER;
    String id = names.idOf(ids.apply(name), name, settings, part == Part.WORKER);
    DurableFamily family = name.family() == null ? null : family(name.family(), settings);
    return new DurableJob(copies, id, name, settings, part, family, limit);
  }

  public Cluster.Family familyOf(String name, JobSettings settings) {
    return family(name, settings);
  }

  /**
   * Begins to run the stored members of a family, once its own row has been read.
   *
   * @param switchesOff whether the family's own settings disable it
   * @param surround gives all gates of a member, from those that this store has for it
   */
  public StoredFamily storeMembers(
      String name,
      boolean switchesOff,
      @Nullable RunLimit limit,
      MemberJobs jobs,
      UnaryOperator<List<Gate>> surround) {
    StoredMembers stored = addStoredFamily(name, switchesOff, limit, jobs, surround);
    Commands commands = new Commands(family(name, jobs.settings()));
    try {
      commands.await("its members cannot be read", () -> commands.change((edit, run) -> {}, false));
    } catch (RuntimeException down) {
      storedFamilies.remove(name);
      throw down;
    }
    stored.upgrade.upgradeAllIfNeeded();
    return stored;
  }

  StoredMembers addStoredFamily(
      String name,
      boolean switchesOff,
      @Nullable RunLimit limit,
      MemberJobs jobs,
      UnaryOperator<List<Gate>> surround) {
    copies.clockOfJobs = jobs.runner().clock();
    DurableFamily family = family(name, jobs.settings());
    Part part = jobs.runHere() ? Part.WORKER : Part.FOLLOWER;
    StoredMembers stored =
        new StoredMembers(
            new StoredMember.Shared(
                family, part, limit, jobs.runner().clock(), calls.nowNanos(), mostHeld),
            jobs,
            ofRow -> surround.apply(List.of(intake, ofRow)),
            ids);
    storedFamilies.put(name, stored);
    family.storesMembers(switchesOff, stored.due::list);

    stored.due.list();
    copies.poller.pollSoon();
    return stored;
  }

  private DurableFamily family(String name, JobSettings settings) {
    DurableFamily known = families.get(name);
    if (known == null) {
      DurableFamily made = new DurableFamily(copies, name, settings, ids);
      known = families.putIfAbsent(name, made);
      if (known == null) {
        copies.add(made);
        return made;
      }
    }
    return known;
  }

  /** Looks for this node's row through a data source, having waited for that row to be made. */
  public Cluster.Location locate(Object dataSource) {
    members.renewIfDue();
    return copies.tables.locate(dataSource, members.self());
  }

  /**
   * Tells whether a job's row was made in the last day. A stored member has never been anything but
   * durable.
   */
  public boolean isNew(JobName name) {
    RowCopy job = copies.get(ids.apply(name));
    JobRow row = job == null ? null : job.row();
    return job != null
        && row != null
        && row.role().kind() == JobRow.Kind.JOB
        && row.state().since().plus(Duration.ofDays(1)).isAfter(job.now());
  }

  /** Returns the nodes that have not closed, and were alive in the last ten minutes. */
  public List<Cluster.Node> nodes() {
    Map<String, List<String>> disputed = new HashMap<>();
    for (RowCopy job : copies.all()) {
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
                    seen.node().name().replaceFirst(":\\d+$", ""),
                    seen.address(),
                    seen.node().version(),
                    seen.node().worker(),
                    members.error() != null
                        ? null
                        : seen.renewed().plusSeconds(15).isAfter(members.listedAt()),
                    seen.renewed(),
                    Duration.ofMillis(seen.node().clockErrorMillis()),
                    disputed.getOrDefault(seen.node().id(), List.of())))
        .sorted(Comparator.comparing(Cluster.Node::name))
        .toList();
  }

  /** Returns when this node last found that the database had gone back in time, within a day. */
  public @Nullable Instant wentBackAt() {
    return members.rewinds.lately();
  }

  // The life of the node.

  /** The application is ready, or has had a minute for that. */
  public void ready() {
    copies.markReady();
  }

  public void setStarted(boolean isStarted) {
    copies.poller.setStarted(isStarted);
  }

  /** Gives this node another id, since the process may be one of several restored from an image. */
  public void restartAs(String id, String name) {
    copies.poller.restartAs(id, name);
  }

  public CompletableFuture<?> leave() {
    return copies.poller.leave();
  }

  // What is left over.

  public void warnOfOrphans(Predicate<String> isDeclared) {
    orphans.warn(isDeclared);
  }

  /** Returns the names of what is stored, and that this node does not have. */
  public List<String> orphans(boolean asksDatabase) {
    if (asksDatabase) {
      names.read();
    } else {
      names.refresh();
    }
    return orphans.list();
  }

  public boolean forget(String name) {
    return orphans.forget(name);
  }

  private void sweepAfter(Duration delay) {
    calls.afterWhileStarted(
        delay,
        () -> {
          sweepAfter(SWEEP);
          List<RowCopy> ofFamilies =
              copies.all().stream()
                  .filter(job -> job instanceof DurableJob && job.name.family() != null)
                  .toList();
          Instant now = copies.nowOfJobs();

          Futures.whenDone(
              calls.callAside(
                  Duration.ofMinutes(5),
                  () -> {
                    copies.tables.sweep(ofFamilies.stream().map(RowCopy::id).toList(), now);
                    // A clock that was far ahead may have put slots where no poll would find them.
                    storedFamilies.forEach(
                        (name, stored) ->
                            stored.upgrade.upgradeFrom(
                                copies
                                    .tables
                                    .members()
                                    .changedAfter(name, now.plus(Timebase.CORRECTION)),
                                0));
                    return true;
                  }),
              (done, failure) -> {
                if (failure != null) {
                  DurableLog.LOG.warn(
                      "The rows of former members and nodes could not be deleted: "
                          + StoreFailures.describe(failure));
                }
              });
        });
  }

  /** Passes what the polls bring to the families whose members are stored. */
  private final class StoredFamilies implements RowCopies.Families {
    @Override
    public List<String> names() {
      return List.copyOf(storedFamilies.keySet());
    }

    @Override
    public void deliver(JobRow member) {
      String name = requireNonNull(member.role().of());
      StoredMembers stored = storedFamilies.get(name.substring(0, name.indexOf(':')));
      if (stored != null) {
        Futures.logFailure(stored.upgrade.upgrade(member));
      }
    }

    @Override
    public void missedChanges() {
      storedFamilies.values().forEach(stored -> stored.upgrade.missedChanges());
    }

    @Override
    public void polled(Map<String, Long> firstDue) {
      storedFamilies.forEach(
          (name, stored) -> {
            stored.upgrade.upgradeAllIfNeeded();
            stored.due.polled(firstDue.getOrDefault(name, Lookup.NEVER));
            stored.totals.storeSuccessIfDue();
          });
    }

    @Override
    public Duration timeUntilNeeded() {
      return storedFamilies.values().stream()
          .map(stored -> stored.due.timeUntilNeeded())
          .min(Comparator.naturalOrder())
          .orElse(ChronoUnit.FOREVER.getDuration());
    }
  }

  /**
   * Each scheduler has its own queues, since it has its own threads. Each family and each exclusive
   * group has one of them to itself, so that no other job waits behind its runs.
   */
  private static final class Intake implements Gate {
    private record Line(Timebase scheduler, @Nullable String family, @Nullable String group) {}

    private final Map<Line, Gate> queues = new ConcurrentHashMap<>();

    @Override
    public CompletionStage<Verdict> ask(Applicant run) {
      return queues
          .computeIfAbsent(
              new Line(run.time(), run.job().family(), run.settings().group()),
              line -> RunQueue.beforeThreads())
          .ask(run);
    }

    @Override
    public boolean isQueue() {
      return true;
    }

    @Override
    public String toString() {
      return "the runs ahead of it";
    }
  }
}
