package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.util.List;

/** The past runs and changes of one application's jobs. Each method waits for the database. */
public interface HistoryTables {
  /**
   * Returns up to so many ended runs whose slots lie in a span, the newest first and with no stack
   * traces.
   */
  List<PastRun> runs(String job, Span slots, int limit);

  /** Returns up to so many changes, the newest first. */
  List<JobChange> changes(String job, int limit);

  /** Deletes the oldest runs that started before a time, up to a number and but for one. */
  void deleteRuns(String job, Instant before, long upToNumber, long exceptNumber);

  /** Deletes the changes from before a time, but for so many of the latest. */
  void deleteChanges(String job, Instant before, int latest);
}
