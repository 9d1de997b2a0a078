package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.jobs.JobChange;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/** The latest runs or changes of a job in memory, and the older ones within {@code keep-runs}. */
public final class Kept<T> {
  /** No more are kept in memory for one job, or read from a database in one call. */
  public static final int MOST = 100_000;

  /** So many of a job's changes are kept however old they are. */
  public static final int LATEST_CHANGES = 1_000;

  private final int latest;
  private final JobSettings settings;
  private final Function<T, Instant> timeOf;
  private final Deque<T> newestFirst = new ArrayDeque<>(2);

  Kept(int latest, JobSettings settings, Function<T, Instant> timeOf) {
    this.latest = latest;
    this.settings = settings;
    this.timeOf = timeOf;
  }

  public static Kept<JobChange> changes(JobSettings settings) {
    return new Kept<>(LATEST_CHANGES, settings, JobChange::at);
  }

  public synchronized void add(T newest) {
    newestFirst.addFirst(newest);
    while (newestFirst.size() > latest
        && (!settings.keepsOldRuns()
            || newestFirst.size() > MOST
            || timeOf
                .apply(newestFirst.getLast())
                .isBefore(settings.keptSince(timeOf.apply(newest))))) {
      newestFirst.removeLast();
    }
  }

  /** Returns up to so many of those that pass a test, the newest first. */
  public synchronized List<T> list(Predicate<T> which, int limit) {
    return newestFirst.stream().filter(which).limit(limit).toList();
  }
}
