package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps the state of one series. No method waits for a database. */
public interface SeriesStore {
  Agenda agenda();

  /** Returns the state as it was last seen, or null if it has not yet been read. */
  @Nullable JobState state();

  /** Returns the schedule in force or, until the state has been read, the configured one. */
  Timetable schedule();

  /** Returns the time on the clock that the state goes by, given a reading of the monotonic one. */
  Instant now(long nowNanos);

  /** Catches up with a wall clock that has been set. */
  default void followClock() {}

  /** Returns a time before which a step cannot be taken, as while the store is down. */
  default Instant notBefore(Step step) {
    return Instant.MIN;
  }

  /**
   * Tells whether a step that is due waits on purpose, or for another node that is taking it, and
   * so is not late.
   */
  default boolean isHeldBack(Step step) {
    return false;
  }

  /** Tells whether what is due stays due when this process has ended. */
  default boolean outlastsProcess() {
    return false;
  }

  /** Applies {@link Event#SETTLE}, now or soon. */
  void settle();

  /** Tells whether a run that has not started still may. */
  boolean allows(Step.Plan plan);

  /** Makes a run the one in progress if it still may start, in one step with any pause. */
  boolean start(Step.Plan plan, long nowNanos);

  /** Returns where the attempt in progress keeps its checkpoint. */
  CheckpointStore checkpointsOf(Attempt attempt);

  /** Shows other nodes how far the attempt in progress is, until it ends. */
  default void shareProgress(Supplier<JobStatus.Progress> progress) {}

  /** Returns how far the run is that another node has, if that has said so. */
  default @Nullable SharedProgress sharedProgress() {
    return null;
  }

  /**
   * Records the end of a run that was started, and completes once that is stored.
   *
   * @param run null if there is nothing for the history
   */
  CompletableFuture<?> end(Step.Plan plan, Result result, @Nullable EndedRun run, long endNanos);

  /** Tells whether nothing will ever be due again. From then on, the series takes no command. */
  boolean closeIfOver();

  /** The series has ended. A run of it that is in progress may still end. */
  void closeSeries();
}
