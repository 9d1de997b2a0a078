package dev.punctual.spring.store;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.cluster.JobLocks;
import dev.punctual.spring.cluster.StoreCalls;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.runner.Failures;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.runner.JobName;
import dev.punctual.spring.runner.Line;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.timetable.Timebase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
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

  private static final Duration POLL = Duration.ofSeconds(2);
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** A test that passes a month would otherwise make a million queries. */
  private static final Duration VIRTUAL_POLL = Duration.ofHours(1);

  /** A member of a family that no node has had for so long is deleted, with its history. */
  private static final Duration MEMORY = Duration.ofDays(30);

  final StoreCalls calls;
  final Tables tables;
  final Contact contact;

  private final Set<DurableJob> jobs = ConcurrentHashMap.newKeySet();
  private final Gate beforeThreads = new BeforeThreads();
  private final AtomicBoolean polling = new AtomicBoolean();
  private volatile StoreCalls.@Nullable Pending nextPoll;
  private volatile long polledAtNanos;

  /** That of the rows as they were when the last poll began. */
  private volatile List<String> fingerprint = List.of();

  DurableStore(Tables tables, StoreCalls calls) {
    this.tables = tables;
    this.calls = calls;
    this.contact = new Contact(calls.nowNanos());
  }

  /**
   * Returns a job's gates, which do nothing until its ledger is attached. A slot is safe in its
   * row, so a run waits first and takes its lock last. Each lock that waited would have to be
   * renewed, and would keep a run from a node that has a thread for it.
   */
  public List<Gate> gatesFor(JobName name, JobSettings settings, JobLocks locks, List<Gate> turns) {
    return Stream.concat(
            turns.stream(), Stream.of(beforeThreads, new DurableJob(this, name, settings, locks)))
        .toList();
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
    return calls.isVirtual() || contact.isSteady(lease, calls.nowNanos());
  }

  /** A call has failed, which may be the first sign of an outage. */
  void pollSoon() {
    StoreCalls.Pending pending = nextPoll;
    if (pending != null && calls.nowNanos() - polledAtNanos >= POLL.toNanos() / 2) {
      pending.hurry();
    }
  }

  /** Waits for the database. */
  void forgetMembers() {
    List<DurableJob> members = jobs.stream().filter(job -> job.name.family() != null).toList();
    if (!members.isEmpty()) {
      Instant now = members.get(0).now();
      tables.forgetMembers(
          members.stream().map(job -> job.replica().id).toList(), now, now.minus(MEMORY));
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
                  heard(askedAtNanos);
                } else {
                  failed(failure);
                }
              } finally {
                nextPoll =
                    calls.afterWhileStarted(
                        calls.isVirtual() && failure == null ? VIRTUAL_POLL : POLL, this::poll);
              }
            });
  }

  private boolean readChanges() {
    List<String> current = tables.fingerprint();
    if (current.equals(fingerprint) && jobs.stream().noneMatch(job -> job.replica().isBehind())) {
      return false;
    }
    Map<String, Long> revisions = tables.revisions();
    List<Replica> differing = new ArrayList<>();
    boolean allRegistered = true;
    for (DurableJob job : jobs) {
      Replica copy = job.replica();
      JobRow row = copy.row();
      allRegistered &= row != null;
      if (row != null
          && (copy.isBehind() || !Long.valueOf(row.revision).equals(revisions.get(copy.id)))) {
        differing.add(copy);
      }
    }
    long askedAtNanos = System.nanoTime();
    Map<String, JobRow> rows = tables.read(idsOf(differing));
    for (Replica copy : differing) {
      JobRow stored = rows.get(copy.id);
      if (stored == null) {
        copy.read();
      } else {
        copy.see(stored, askedAtNanos);
      }
    }
    List<Replica> behind = differing.stream().filter(Replica::isBehind).toList();
    List<JobRow> asOf = behind.stream().map(copy -> requireNonNull(copy.row())).toList();
    Map<String, Map<Long, PastRun>> latest = tables.latest(idsOf(behind));
    for (int i = 0; i < behind.size(); i++) {
      behind.get(i).seePast(asOf.get(i), latest.getOrDefault(behind.get(i).id, Map.of()));
    }
    // A job that was being registered may have read its row before a change that this poll passed
    // by.
    fingerprint = allRegistered ? current : List.of();
    return true;
  }

  private static List<String> idsOf(List<Replica> copies) {
    return copies.stream().map(copy -> copy.id).toList();
  }

  private void heard(long askedAtNanos) {
    boolean wasDown = contact.error() != null;
    contact.heard(askedAtNanos, calls.nowNanos());
    if (wasDown) {
      LOG.info("The database of the durable jobs is back");
      jobs.forEach(DurableJob::recovered);
    }
    jobs.forEach(DurableJob::tidy);
  }

  private void failed(Throwable failure) {
    if (contact.error() == null) {
      LOG.error(
          "The database of the durable jobs is down. Their runs wait until it is back",
          StoreCalls.causeOf(failure));
    }
    contact.failed(Failures.rootOf(failure));
  }

  /** Each scheduler has its own line, since it has its own threads. */
  private static final class BeforeThreads implements Gate {
    private static final int PLACES = 32;

    private final Map<Timebase, Line> lines = new ConcurrentHashMap<>();

    @Override
    public CompletionStage<Verdict> ask(Applicant run) {
      return lines.computeIfAbsent(run.time(), time -> Line.beforeThreads(PLACES)).ask(run);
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
