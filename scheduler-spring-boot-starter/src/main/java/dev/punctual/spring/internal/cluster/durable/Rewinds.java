package dev.punctual.spring.internal.cluster.durable;

import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Finds out that the database has gone back in time, as after a failover to a replica that lagged.
 *
 * <p>The evidence is anything that this node has seen stored, and that a later query does not show.
 * Its own heartbeat shows a loss of more than a few seconds. For a shorter loss, each change that
 * the node makes or reads is looked up once more, after the next heartbeat has been stored. A
 * database loses only its latest commits, so from then on that heartbeat stands for the change.
 */
final class Rewinds {
  /** All the evidence of one failover comes within this time. */
  private static final Duration ONE_EVENT = Duration.ofSeconds(10);

  private static final Duration SHOWN_FOR = Duration.ofDays(1);

  private final ClusterClock clock;

  /** By the id of a row, a revision that has yet to be looked up again. */
  private final Map<String, Long> unconfirmed = new ConcurrentHashMap<>();

  private final AtomicBoolean needsReload = new AtomicBoolean();

  /** Written under the monitor. */
  private volatile @Nullable Instant noticedAt;

  Rewinds(ClusterClock clock) {
    this.clock = clock;
  }

  /** This node has seen a row stored. One row of each transaction is enough. */
  void sawStored(JobRow row) {
    unconfirmed.merge(row.id(), row.revision(), Math::max);
  }

  boolean hasUnconfirmed() {
    return !unconfirmed.isEmpty();
  }

  /**
   * Looks up what has been seen, after a heartbeat. Waits for the database.
   *
   * @return the ids of the rows that are missing, which somebody may also have deleted
   */
  Set<String> confirm(Runnable heartbeat, Tables tables) {
    Map<String, Long> seen = Map.copyOf(unconfirmed);
    heartbeat.run();
    Map<String, Long> stored = tables.revisionsOf(seen.keySet());
    Set<String> missing = new HashSet<>();
    seen.forEach(
        (id, revision) -> {
          Long found = stored.get(id);
          if (found == null) {
            missing.add(id);
          } else if (found < revision) {
            notice();
          }
          unconfirmed.remove(id, revision);
        });
    return missing;
  }

  /** The database has lost something that it had stored. */
  synchronized void notice() {
    needsReload.set(true);
    Instant now = clock.now();
    if (noticedAt == null || Duration.between(noticedAt, now).abs().compareTo(ONE_EVENT) > 0) {
      noticedAt = now;
      DurableLog.LOG.error(
          "The database of the durable jobs has gone back in time, as after a failover to a replica that lagged, or a restore. This node now follows what the database has. Slots whose runs it has lost are owed again, and recent pauses, puts and removes may have been undone");
    }
  }

  /** Tells whether every row must be read again, and answers so only once for each notice. */
  boolean takeNeedOfReload() {
    return needsReload.getAndSet(false);
  }

  /** Returns when this was last noticed, unless that is long ago. */
  @Nullable Instant lately() {
    Instant time = noticedAt;
    return time != null && time.plus(SHOWN_FOR).isAfter(clock.now()) ? time : null;
  }
}
