package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * How far this node's runs are. That goes into the node's own row, which every poll reads anyway,
 * and which no transaction of a job locks.
 */
final class ProgressBoard {
  /** So many fit into the row. */
  private static final int MOST_RUNS = 1_000;

  private record Source(Supplier<JobStatus.Progress> progress, Supplier<Instant> clock) {}

  private final Map<Tables.RunKey, Source> sources = new ConcurrentHashMap<>();

  /** Written by the one poll that is in progress. */
  private volatile Map<Tables.RunKey, SharedProgress> shown = Map.of();

  /**
   * Follows a run, and returns whether it is the only one, so that no poll is near on its account.
   */
  boolean add(Tables.RunKey run, Supplier<JobStatus.Progress> progress, Supplier<Instant> clock) {
    boolean isFirst = isEmpty();
    sources.put(run, new Source(progress, clock));
    return isFirst;
  }

  void remove(Tables.RunKey run) {
    sources.remove(run);
  }

  boolean isEmpty() {
    return sources.isEmpty() && shown.isEmpty();
  }

  /** Asks each run how far it is, and returns whether anything has changed. */
  boolean update() {
    Map<Tables.RunKey, SharedProgress> earlier = shown;
    Map<Tables.RunKey, SharedProgress> now = new HashMap<>();
    sources.forEach(
        (run, source) -> {
          JobStatus.Progress progress = source.progress().get();
          SharedProgress known = earlier.get(run);
          Instant movedAt =
              known != null && known.progress().done() == progress.done()
                  ? known.movedAt()
                  : source.clock().get().truncatedTo(ChronoUnit.MILLIS);
          if (now.size() < MOST_RUNS) {
            now.put(run, new SharedProgress(progress, movedAt));
          }
        });
    shown = now;
    return !now.equals(earlier);
  }

  Map<Tables.RunKey, SharedProgress> shown() {
    return shown;
  }
}
