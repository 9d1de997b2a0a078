package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.run.store.Kept;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the runs and changes that are past {@code keep-runs}. It works on one job at a time, on a
 * connection that no run waits for. What fails is made up for after that job's next run or change.
 */
final class OldHistory {
  private static final Duration LONGEST_CALL = Duration.ofMinutes(5);

  private final Tables tables;
  private final StoreCalls calls;

  // Guarded by the monitor.
  /** By their jobs and tables, so that a job that comes again waits only once. */
  private final Map<String, Runnable> waiting = new LinkedHashMap<>();

  private boolean deleting;

  OldHistory(Tables tables, StoreCalls calls) {
    this.tables = tables;
    this.calls = calls;
  }

  void deleteRuns(JobRow row, Instant before) {
    long upTo = row.runs() - Edit.MOST_RUNS - 1;
    if (upTo > 0) {
      add(
          "runs " + row.id(),
          () -> tables.history().deleteRuns(row.id(), before, upTo, row.past().lastFailure()));
    }
  }

  void deleteChanges(String id, Instant before) {
    add("changes " + id, () -> tables.history().deleteChanges(id, before, Kept.LATEST_CHANGES));
  }

  private void add(String key, Runnable deletion) {
    synchronized (this) {
      waiting.put(key, deletion);
      if (deleting) {
        return;
      }
      deleting = true;
    }
    Futures.whenDone(
        calls.callAside(LONGEST_CALL, this::deleteAll),
        (done, failure) -> {
          if (failure != null) {
            synchronized (this) {
              deleting = false;
            }
            DurableLog.LOG.warn(
                "Old runs or changes could not be deleted: " + StoreFailures.describe(failure));
          }
        });
  }

  private boolean deleteAll() {
    for (Runnable deletion = next(); deletion != null; deletion = next()) {
      deletion.run();
    }
    return true;
  }

  private synchronized @Nullable Runnable next() {
    deleting = !waiting.isEmpty();
    return deleting ? waiting.remove(waiting.keySet().iterator().next()) : null;
  }
}
