package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.JobLocks;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.runner.Cluster;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.runner.RunQueue;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * The durable jobs of one application on this node. One query every two seconds shows whether
 * another node has changed any; only then are the rows that differ read.
 */
public final class DurableStore {
  static final Log LOG = LogFactory.getLog(DurableStore.class);

  public static final Duration POLL = Duration.ofSeconds(2);
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** A member of a family that no node has had for so long is deleted, with its history. */
  private static final Duration MEMORY = Duration.ofDays(30);

  final StoreCalls calls;
  final Tables tables;
  final PollHistory polls;
  final LossLog losses = new LossLog();

  /** The time between polls while no job waits for what one would show. */
  final Duration idlePoll;

  private final Set<DurableJob> jobs = ConcurrentHashMap.newKeySet();
  private final Gate beforeThreads = new BeforeThreads();
  private final AtomicBoolean polling = new AtomicBoolean();
  private volatile StoreCalls.@Nullable Pending nextPoll;
  private volatile long polledAtNanos;

  /** That of the rows as they were when the last poll began. */
  private volatile List<String> fingerprint = List.of();

  DurableStore(Tables tables, StoreCalls calls, Duration idlePoll) {
    this.tables = tables;
    this.idlePoll = idlePoll;
    this.calls = calls;
    this.polls = new PollHistory(calls.nowNanos());
  }

  /**
   * Returns a job's gates and its store. A slot is safe in its row, so a run waits first and takes
   * its lock last. Each lock that waited would have to be renewed, and would keep a run from a node
   * that has a thread for it.
   */
  public Cluster.Parts partsOf(
      JobName name, JobSettings settings, JobLocks locks, List<Gate> ofGroup) {
    DurableJob job = new DurableJob(this, name, settings, locks);
    return new Cluster.Parts(
        Stream.concat(ofGroup.stream(), Stream.of(beforeThreads, job)).toList(), job);
  }

  void add(DurableJob job) {
    jobs.add(job);
    fingerprint = List.of();
    if (polling.compareAndSet(false, true)) {
      nextPoll = calls.afterWhileStarted(Duration.ZERO, this::poll);
    }
  }

  void remove(DurableJob job) {
    jobs.remove(job);
  }

  /** Tells whether other nodes have had a lease's time, with no outage, to show that they live. */
  boolean isSteady(Duration lease) {
    return polls.isSteady(lease, calls.nowNanos());
  }

  /**
   * A call has failed, which may be the first sign of an outage, or a job has begun to wait for
   * another node.
   */
  void pollSoon() {
    StoreCalls.Pending pending = nextPoll;
    if (pending != null) {
      pending.moveTo(POLL.minusNanos(calls.nowNanos() - polledAtNanos));
    }
  }

  /** Waits for the database. */
  void forgetMembers() {
    List<DurableJob> members = jobs.stream().filter(job -> job.name.family() != null).toList();
    if (!members.isEmpty()) {
      Instant now = members.get(0).now();
      tables.forgetMembers(
          members.stream().map(job -> job.copy().id).toList(), now, now.minus(MEMORY));
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void poll() {
    long askedAtNanos = calls.nowNanos();
    calls
        .urgently(PATIENCE, this::readChanges)
        .whenComplete(
            (done, failure) -> {
              polledAtNanos = calls.nowNanos();
              try {
                if (failure == null) {
                  answered(askedAtNanos);
                } else {
                  failed(failure);
                }
              } finally {
                nextPoll =
                    calls.afterWhileStarted(
                        failure == null && jobs.stream().noneMatch(DurableJob::needsWatching)
                            ? idlePoll
                            : POLL,
                        this::poll);
              }
            });
  }

  private boolean readChanges() {
    List<String> current = tables.fingerprint();
    if (current.equals(fingerprint) && jobs.stream().noneMatch(job -> job.copy().isBehind())) {
      return false;
    }
    Map<String, Long> revisions = tables.revisions();
    List<RowCopy> differing = new ArrayList<>();
    boolean allRegistered = true;
    for (DurableJob job : jobs) {
      RowCopy copy = job.copy();
      JobRow row = copy.row();
      allRegistered &= row != null;
      if (row != null
          && (copy.isBehind() || !Long.valueOf(row.revision()).equals(revisions.get(copy.id)))) {
        differing.add(copy);
      }
    }
    Map<String, Long> askedAt = new HashMap<>();
    differing.forEach(copy -> askedAt.put(copy.id, copy.version()));
    Map<String, JobRow> rows = tables.read(idsOf(differing));
    for (RowCopy copy : differing) {
      JobRow stored = rows.get(copy.id);
      if (stored == null) {
        copy.read();
      } else {
        copy.see(stored, requireNonNull(askedAt.get(copy.id)));
      }
    }
    List<RowCopy> behind = differing.stream().filter(RowCopy::isBehind).toList();
    List<JobRow> asOf = behind.stream().map(copy -> requireNonNull(copy.row())).toList();
    Map<String, Map<Long, EndedRun>> latest = tables.latest(idsOf(behind));
    for (int i = 0; i < behind.size(); i++) {
      behind.get(i).seePast(asOf.get(i), latest.getOrDefault(behind.get(i).id, Map.of()));
    }
    // A job that was being registered may have read its row before a change that this poll passed
    // by.
    fingerprint = allRegistered ? current : List.of();
    return true;
  }

  private static List<String> idsOf(List<RowCopy> copies) {
    return copies.stream().map(copy -> copy.id).toList();
  }

  private void answered(long askedAtNanos) {
    boolean wasDown = polls.error() != null;
    polls.answered(askedAtNanos, calls.nowNanos());
    if (wasDown) {
      LOG.info("The database of the durable jobs is back");
      jobs.forEach(DurableJob::recovered);
    }
    jobs.forEach(DurableJob::maintain);
  }

  private void failed(Throwable failure) {
    if (polls.error() == null) {
      LOG.error(
          "The database of the durable jobs is down. Their runs wait until it is back",
          StoreCalls.causeOf(failure));
    }
    polls.failed(Failures.rootOf(failure));
  }

  /** Each scheduler has its own line, since it has its own threads. */
  private static final class BeforeThreads implements Gate {
    private static final int PLACES = 32;

    private final Map<Timebase, RunQueue> lines = new ConcurrentHashMap<>();

    @Override
    public CompletionStage<Verdict> ask(Applicant run) {
      return lines.computeIfAbsent(run.time(), time -> RunQueue.beforeThreads(PLACES)).ask(run);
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
