package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.store.SharedProgress;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * This node's lease, and what it knows of the other nodes. Times that end in Nanos are on the clock
 * of the store's calls.
 */
final class Membership {
  /** A run starts only if this node knows of every change that is older than this. */
  static final Duration FRESHNESS = Duration.ofSeconds(5);

  /** How long the pool of another node may take to notice that the database is back. */
  private static final long RECOVERY_NANOS = SECONDS.toNanos(10);

  /** Leases may have lapsed unseen in a longer time between two polls. */
  private static final long SILENCE_NANOS = SECONDS.toNanos(4);

  /** Every node renews its lease often enough for this one. */
  static final Duration LONGEST_LEASE = Duration.ofSeconds(20);

  private static final long TOLERATED_ERROR_MILLIS = 1_000;

  final ClusterClock clock;
  final Rewinds rewinds;
  final ProgressBoard progress = new ProgressBoard();
  private final Tables tables;
  private final StoreCalls calls;

  /** When a node that has no row, as after it was swept, was first asked about. */
  private final Map<String, Instant> firstMissed = new ConcurrentHashMap<>();

  private final AtomicLong beats = new AtomicLong();

  // Written under the monitor.
  private volatile Tables.Node identity;
  private volatile Duration shortestLease = LONGEST_LEASE;
  private volatile long renewedAtNanos;
  private volatile long storedBeat;
  private volatile long askedAtNanos;
  private volatile long answeredAtNanos;
  private volatile long connectedSinceNanos;
  private volatile Map<String, Tables.SeenNode> nodes = Map.of();
  private volatile Instant listedAt = Instant.EPOCH;
  private volatile @Nullable String error;
  private volatile boolean hasOlderWorker;
  private boolean warnedOfClock;

  Membership(Tables tables, StoreCalls calls, Tables.Node identity, Clock system) {
    this.tables = tables;
    this.calls = calls;
    this.identity = identity;
    this.clock = new ClusterClock(calls::nowNanos, system);
    this.rewinds = new Rewinds(clock);
    this.renewedAtNanos = calls.nowNanos() - DAYS.toNanos(1);
    this.askedAtNanos = renewedAtNanos;
    this.answeredAtNanos = renewedAtNanos;
  }

  Tables.Node self() {
    return identity;
  }

  /** This node's row is renewed often enough for the job with the shortest lease. */
  synchronized void renewOftenEnoughFor(Duration lease) {
    shortestLease = Collections.min(List.of(shortestLease, lease));
  }

  Duration timeout() {
    return StoreCalls.timeoutFor(shortestLease);
  }

  /** Renews this node's lease if a quarter of it has passed. Waits for the database. */
  void renewIfDue() {
    if (calls.nowNanos() - renewedAtNanos >= shortestLease.toNanos() / 4) {
      renew(/* closed= */ false);
    }
  }

  /** Renews this node's lease, or marks the node as closed. Waits for the database. */
  void renew(boolean closed) {
    long sentNanos = calls.nowNanos();
    Tables.Node node;
    long known;
    synchronized (this) {
      node = identity;
      // The row of a node that has been silent for long may have been swept.
      known = sentNanos - renewedAtNanos < DAYS.toNanos(1) ? storedBeat : 0;
    }
    Tables.Node written = withNextBeat(node, closed);
    if (!tables.renew(written, known)) {
      rewinds.notice();
    }
    synchronized (this) {
      if (node.equals(identity)) {
        renewedAtNanos += Math.max(0, sentNanos - renewedAtNanos);
        storedBeat = Math.max(storedBeat, written.beat());
      }
    }
  }

  /** Returns the latest beat of this node's that is known to have been stored. */
  long storedBeat() {
    return storedBeat;
  }

  /** Marks the row of the node that this one was as closed. Waits for the database. */
  void closeFormer(Tables.Node former) {
    tables.renew(withNextBeat(former, /* closed= */ true), 0);
  }

  private Tables.Node withNextBeat(Tables.Node node, boolean closed) {
    return new Tables.Node(
        node.id(),
        node.name(),
        node.version(),
        node.worker(),
        beats.incrementAndGet(),
        clock.errorMillis(),
        closed,
        closed ? Map.of() : progress.shown());
  }

  /** Makes this a new node, which has no row yet, and returns the one that it was. */
  synchronized Tables.Node become(String id, String name) {
    Tables.Node former = identity;
    identity = new Tables.Node(id, name, former.version(), former.worker());
    storedBeat = 0;
    renewedAtNanos = calls.nowNanos() - DAYS.toNanos(1);
    return former;
  }

  /** Accepts a list of the nodes, and returns whether the clock has moved by enough to matter. */
  synchronized boolean listed(Tables.NodeList nodeList, long sentNanos) {
    if (sentNanos - askedAtNanos < 0) {
      return false; // This call was given up on, and a later one has been answered.
    }
    long movedNanos = clock.set(nodeList.now(), sentNanos);
    nodes =
        nodeList.nodes().stream().collect(Collectors.toMap(seen -> seen.node().id(), seen -> seen));
    listedAt = nodeList.now();
    firstMissed.keySet().removeIf(nodes::containsKey);
    return Math.abs(movedNanos) > MILLISECONDS.toNanos(2);
  }

  /** A poll that began at a time has brought every change. */
  synchronized void polled(long sentNanos) {
    long nowNanos = calls.nowNanos();
    if (error != null || nowNanos - answeredAtNanos > SILENCE_NANOS) {
      connectedSinceNanos = nowNanos;
    }
    askedAtNanos = sentNanos;
    answeredAtNanos = nowNanos;
    error = null;
  }

  /** Warns once that the system clock is off, if any job goes by the database's instead. */
  synchronized void warnOfClock() {
    if (!warnedOfClock && Math.abs(clock.errorMillis()) > TOLERATED_ERROR_MILLIS) {
      warnedOfClock = true;
      DurableLog.LOG.warn(
          "The clock of node "
              + identity.name()
              + " is "
              + Durations.describe(MILLISECONDS.toNanos(Math.abs(clock.errorMillis())))
              + (clock.errorMillis() > 0 ? " ahead of" : " behind")
              + " the database's. Durable jobs go by the database's");
    }
  }

  synchronized void failed(String cause) {
    error = cause;
  }

  /** Returns why the last poll failed, or null if it did not. */
  @Nullable String error() {
    return error;
  }

  /** Returns the time since the last poll that was answered began. */
  long ageOfPollNanos() {
    return calls.nowNanos() - askedAtNanos;
  }

  /** Tells whether this node knows of every change that is older than {@link #FRESHNESS}. */
  boolean isFresh() {
    return ageOfPollNanos() < FRESHNESS.toNanos();
  }

  /** Returns for how long the polls have been answered with no break. */
  private long connectedForNanos() {
    return error != null || calls.nowNanos() - answeredAtNanos > SILENCE_NANOS
        ? 0
        : answeredAtNanos - connectedSinceNanos;
  }

  /**
   * Tells whether a node has closed, or its lease has lapsed. After an outage, a node that lives
   * needs time to show it. One that is not listed may have started since the last poll, so it gets
   * that time too.
   */
  boolean isGone(String node, Duration lease) {
    Tables.SeenNode seen = nodes.get(node);
    if (seen != null && seen.node().closed()) {
      return true;
    }
    Instant renewed =
        seen != null ? seen.renewed() : firstMissed.computeIfAbsent(node, any -> listedAt);
    return !node.equals(identity.id())
        && connectedForNanos() >= RECOVERY_NANOS
        && renewed.plus(lease).isBefore(listedAt);
  }

  /** Looks for a live worker of release 0.3.0, and returns whether the answer has changed. */
  synchronized boolean lookForOlderWorker() {
    boolean had = hasOlderWorker;
    hasOlderWorker =
        nodes.values().stream()
            .anyMatch(
                seen ->
                    seen.isOlder()
                        && seen.node().worker()
                        // The row of one that has crashed stays for days.
                        && seen.renewed().plus(Duration.ofMinutes(10)).isAfter(listedAt)
                        && !isGone(seen.node().id(), JobSettings.NONE.lease()));
    return had != hasOlderWorker;
  }

  boolean hasOlderWorker() {
    return hasOlderWorker;
  }

  /** Returns how far a node has said that a run of its is, if it has. */
  @Nullable SharedProgress progressOf(String node, Tables.RunKey run) {
    Tables.SeenNode seen = nodes.get(node);
    return seen == null ? null : seen.node().progress().get(run);
  }

  /** Tells whether a run on this node or on another that lives reports its progress. */
  boolean hasProgress() {
    return !progress.isEmpty()
        || nodes.values().stream()
            .anyMatch(
                seen ->
                    !seen.node().progress().isEmpty()
                        && seen.renewed().plus(LONGEST_LEASE).isAfter(listedAt));
  }

  String nameOf(String node) {
    Tables.SeenNode seen = nodes.get(node);
    return seen != null ? seen.node().name() : node.equals(identity.id()) ? identity.name() : node;
  }

  Collection<Tables.SeenNode> all() {
    return nodes.values();
  }

  Instant listedAt() {
    return listedAt;
  }
}
