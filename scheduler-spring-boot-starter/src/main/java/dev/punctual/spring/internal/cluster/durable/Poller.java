package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.HOURS;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One query every two seconds, which lists the nodes and shows whether any has changed a row. Only
 * then are the rows read that it has changed. The same query shows whether a stored member is
 * nearly due.
 */
final class Poller {
  static final Duration INTERVAL = Duration.ofSeconds(2);

  /**
   * Progress takes one poll to be written and another to be read, which must fit into two seconds.
   */
  private static final Duration INTERVAL_WITH_PROGRESS = Duration.ofMillis(800);

  /**
   * Rows of nodes are kept far longer. After such a silence, changes may have gone unseen all the
   * same.
   */
  private static final long LONG_SILENCE_NANOS = HOURS.toNanos(12);

  /** Is told what the polls bring, with no lock held. */
  interface Reader {
    /** Another node has changed a row. */
    void deliver(JobRow row);

    /** Changes may have been missed, so every row must be read again. */
    void missedChanges();

    /** Some rows that this node has seen are no longer there. */
    void missing(Set<String> ids);

    /** Returns the families whose members are stored. */
    List<String> storedFamilies();

    /**
     * A poll has brought every change.
     *
     * @param concernsAll whether the database is back, its clock has moved, or an older release has
     *     come or gone
     * @param firstDue see {@link Tables.NodeList}
     */
    void polled(boolean concernsAll, Map<String, Long> firstDue);

    /** Returns for how long nothing needs a poll. It takes no lock that is held for a call here. */
    Duration timeUntilNeeded();
  }

  /** What one poll has brought, besides changes. */
  private record Answer(boolean clockMoved, Map<String, Long> firstDue) {}

  private final Tables tables;
  private final StoreCalls calls;
  private final Membership members;
  private final Duration idleInterval;
  private final Reader reader;

  /** The number of each node's latest change that has been read. */
  private final Map<String, Long> readUpTo = new ConcurrentHashMap<>();

  private final AtomicInteger openAttempts = new AtomicInteger();

  // Written under the monitor, or by the one poll that is in progress.
  private volatile boolean wanted;
  private volatile boolean started = true;
  private volatile boolean hasPolled;
  private StoreCalls.@Nullable Pending nextPoll;
  private boolean polling;
  private boolean isPollNear;
  private long polledAtNanos;

  Poller(
      Tables tables, StoreCalls calls, Membership members, Duration idleInterval, Reader reader) {
    this.tables = tables;
    this.calls = calls;
    this.members = members;
    this.idleInterval = idleInterval;
    this.reader = reader;
    this.polledAtNanos = calls.nowNanos() - INTERVAL.toNanos();
  }

  /** Makes the first poll. A node that follows no row makes none. */
  void begin() {
    wanted = true;
    if (!hasPolled && members.error() == null) {
      poll();
    }
  }

  /** Tells whether a row that is read now will have each of its later changes delivered. */
  boolean isInTouch() {
    return hasPolled && members.error() == null;
  }

  /** While the application is stopped, this polls only for as long as it has runs. */
  void setStarted(boolean isStarted) {
    started = isStarted;
    pollSoon();
  }

  /**
   * Goes on as a new node, unless a run holds the old one's lease. The monitor keeps a run from
   * being taken meanwhile.
   */
  void restartAs(String id, String name) {
    Tables.Node former;
    synchronized (this) {
      if (openAttempts.get() > 0) {
        return;
      }
      former = members.become(id, name);
    }
    // No clock tells for how long an image has lain, and the rows of its time may have been swept.
    reader.missedChanges();
    Futures.logFailure(sayClosed(() -> members.closeFormer(former)));
  }

  /** Marks a node's row as closed. If that fails, the row loses its lease in time. */
  private CompletableFuture<?> sayClosed(Runnable write) {
    return calls
        .callWithPriority(
            INTERVAL,
            () -> {
              write.run();
              return true;
            })
        .exceptionally(
            failure -> {
              DurableLog.LOG.info(
                  "The other nodes could not be told that this one has closed: "
                      + StoreFailures.describe(failure));
              return false;
            });
  }

  /**
   * Lets the other nodes know at once that this one is gone, unless a run of it may still be at
   * work.
   */
  CompletableFuture<?> leave() {
    started = false;
    return isInTouch() && openAttempts.get() == 0
        ? sayClosed(() -> members.renew(/* closed= */ true))
        : CompletableFuture.completedFuture(null);
  }

  void attemptBegan() {
    synchronized (this) {
      if (openAttempts.getAndIncrement() == 0) {
        pollSoon();
      }
    }
    if (!members.isFresh()) {
      poll(); // A node on virtual time has been idle.
    }
  }

  /** Shows the other nodes how far a run is, until it is taken off the board. */
  void shareProgress(
      Tables.RunKey run, Supplier<JobStatus.Progress> progress, Supplier<Instant> clock) {
    if (members.progress.add(run, progress, clock)) {
      synchronized (this) {
        pollAfter(Duration.ZERO);
      }
    }
  }

  void attemptEnded() {
    openAttempts.decrementAndGet();
  }

  /** Makes the next poll follow the last after the usual time, however idle the node was. */
  synchronized void pollSoon() {
    if (!polling && !isPollNear && wanted) {
      isPollNear = true;
      pollAfter(INTERVAL.minusNanos(calls.nowNanos() - polledAtNanos));
    }
  }

  private void pollAfter(Duration delay) {
    if (nextPoll != null) {
      nextPoll.cancel();
    }
    nextPoll = calls.after(delay, this::poll);
  }

  private void poll() {
    synchronized (this) {
      isPollNear = false;
      if (polling || (!started && openAttempts.get() == 0)) {
        return;
      }
      polling = true;
    }
    long sentNanos = calls.nowNanos();
    Futures.whenDone(
        calls.callWithPriority(members.timeout(), this::readChanges),
        (answer, failure) -> {
          try {
            if (failure == null) {
              answered(sentNanos, requireNonNull(answer));
            } else {
              failed(failure);
            }
          } finally {
            planNext(sentNanos, failure != null);
          }
        });
  }

  private synchronized void planNext(long sentNanos, boolean hasFailed) {
    polling = false;
    polledAtNanos = sentNanos;
    Duration idle = Collections.min(List.of(idleInterval, reader.timeUntilNeeded()));
    isPollNear =
        hasFailed
            || openAttempts.get() > 0
            || members.rewinds.hasUnconfirmed()
            || idle.compareTo(INTERVAL) <= 0;
    Duration interval =
        !hasFailed && members.hasProgress() ? INTERVAL_WITH_PROGRESS : isPollNear ? INTERVAL : idle;
    isPollNear |= interval.compareTo(INTERVAL) <= 0;
    long spentNanos =
        Math.min(
            calls.nowNanos() - sentNanos,
            Collections.min(List.of(interval, INTERVAL)).toNanos() / 2);
    pollAfter(interval.minusNanos(spentNanos));
  }

  private Answer readChanges() {
    if (members.rewinds.hasUnconfirmed()) {
      reader.missing(members.rewinds.confirm(() -> members.renew(/* closed= */ false), tables));
    }
    if (members.progress.update()) {
      members.renew(/* closed= */ false);
    } else {
      members.renewIfDue();
    }
    long storedBeat = members.storedBeat();
    long sentNanos = calls.nowNanos();
    Tables.NodeList nodeList = tables.listNodes(reader.storedFamilies());
    boolean clockMoved = members.listed(nodeList, sentNanos);
    Set<String> listed = new HashSet<>();
    for (Tables.SeenNode seen : nodeList.nodes()) {
      String node = seen.node().id();
      long upTo = readUpTo.getOrDefault(node, 0L);
      listed.add(node);
      // Before the first poll no row has been read, so no change can have passed one by.
      if (hasPolled && seen.lastChange() > upTo && !node.equals(members.self().id())) {
        tables.changedBy(node, upTo).forEach(reader::deliver);
      }
      readUpTo.merge(node, seen.lastChange(), Math::max);
    }
    readUpTo.keySet().retainAll(listed);
    if (nodeList.nodes().stream()
        .map(Tables.SeenNode::node)
        .noneMatch(node -> node.id().equals(members.self().id()) && node.beat() >= storedBeat)) {
      members.renew(/* closed= */ false); // That finds out what has become of this node's row.
    }
    return new Answer(clockMoved, nodeList.firstDue());
  }

  private void answered(long sentNanos, Answer answer) {
    boolean wasDown = members.error() != null;
    if (members.rewinds.takeNeedOfReload()
        || (hasPolled && members.ageOfPollNanos() > LONG_SILENCE_NANOS)) {
      reader.missedChanges();
    }
    members.polled(sentNanos);
    boolean releasesChanged = members.lookForOlderWorker();
    if (releasesChanged && !members.hasOlderWorker()) {
      reader.missedChanges();
    }
    if (releasesChanged && members.hasOlderWorker()) {
      DurableLog.LOG.info(
          "A worker runs an older release. Until the last such has stopped, this node leaves it each durable job that has an exclusive group or a cap, or comes after another");
    }
    hasPolled = true;
    if (wasDown) {
      DurableLog.LOG.info("The database of the durable jobs is back");
    }
    reader.polled(wasDown || answer.clockMoved() || releasesChanged, answer.firstDue());
  }

  private void failed(Throwable failure) {
    if (members.error() == null) {
      DurableLog.LOG.error(
          "The database of the durable jobs is down. Their runs wait until it is back", failure);
    }
    members.failed(StoreFailures.describe(failure));
  }
}
