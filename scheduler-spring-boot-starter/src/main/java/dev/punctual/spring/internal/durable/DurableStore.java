package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.cluster.StoreFailures;
import dev.punctual.spring.internal.runner.Cluster;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.runner.RunQueue;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The durable jobs of one application on this node. */
public final class DurableStore {
  public static final Duration POLL = Poller.INTERVAL;

  private static final Duration LONGEST_WAIT_FOR_READY = Duration.ofMinutes(1);
  private static final Duration SWEEP = Duration.ofHours(6);

  /**
   * What a node is given.
   *
   * @param system its system clock, which is not trusted
   * @param idlePoll the time between polls while nothing waits for what one would show
   */
  public record Setup(Tables.Node identity, StoreCalls calls, Clock system, Duration idlePoll) {}

  private final StoreCalls calls;
  private final Tables tables;
  private final Membership members;
  private final RowCopies copies;
  private final Map<Timebase, Gate> intakes = new ConcurrentHashMap<>();

  public DurableStore(Tables tables, Setup setup) {
    this.tables = tables;
    this.calls = setup.calls();
    this.members = new Membership(tables, calls, setup.identity(), setup.system());
    this.copies = new RowCopies(tables, calls, members, setup.idlePoll());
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
    DurableJob job = new DurableJob(copies, id, name, settings);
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
    return new GroupGate(copies, id, group, lease);
  }

  /**
   * Tells the cluster that this node has a job switched off, so that no slot is owed while all
   * have.
   */
  public void switchedOff(String id, JobName name, JobSettings settings) {
    copies.add(new DurableJob(copies, id, name, settings));
  }

  /** Tells whether a job's row was made in the last day. */
  public boolean isNew(String id) {
    RowCopy job = copies.get(id);
    JobRow row = job == null ? null : job.row();
    return job != null && row != null && row.created().plus(Duration.ofDays(1)).isAfter(job.now());
  }

  /** Returns the nodes that have not closed, and were alive in the last ten minutes. */
  public List<Cluster.Node> nodes() {
    Map<String, List<String>> disputed = new HashMap<>();
    for (RowCopy job : copies.watched()) {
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
    copies.markReady();
  }

  public void setStarted(boolean isStarted) {
    copies.poller.setStarted(isStarted);
  }

  public CompletableFuture<?> leave() {
    return copies.poller.leave();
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
                          row -> copies.get(row.getKey()) == null && !isKnown.test(row.getValue()))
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
          List<RowCopy> ofFamilies =
              copies.all().stream().filter(job -> job.name.family() != null).toList();
          Instant now = ofFamilies.isEmpty() ? members.clock.now() : ofFamilies.get(0).now();
          calls
              .inOrder(
                  Duration.ofMinutes(5),
                  () -> {
                    tables.sweep(ofFamilies.stream().map(RowCopy::id).toList(), now);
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
