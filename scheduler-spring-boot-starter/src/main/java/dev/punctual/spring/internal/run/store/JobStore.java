package dev.punctual.spring.internal.run.store;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Prerequisite;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps one job: the state of each of its series, and the runs that have ended. */
public interface JobStore {
  /** Is told when a state has changed other than by its own series' run. */
  interface Observer {
    /**
     * What is to run next, or whether a waiting run may start, may be different now. No lock is
     * held.
     */
    void changed();

    /**
     * An event has been stored, and may have lost slots. This must be quick, and take no lock but
     * its own.
     */
    void applied(Change change);

    /** The end of a run has been stored. This must be quick, and take no lock but its own. */
    void recorded(EndedRun run);

    /** Another node has taken over an attempt that is in progress here. No lock is held. */
    void takenOver(Attempt attempt);

    /** Returns how the job stands that this one comes after. */
    Prerequisite prerequisite();
  }

  /**
   * Starts to keep the state of a series.
   *
   * @param instance is the same for the series of one bean, which take turns
   */
  SeriesStore open(Timetable configured, Object instance, Timebase time, Observer observer);

  /**
   * Applies what somebody has asked for, such as a pause, and returns once it holds.
   *
   * @param note is kept among the job's changes, if it is given
   * @throws dev.punctual.spring.jobs.StoreUnavailableException if the store does not answer
   * @return false if the job has no series left to take it
   */
  boolean command(Event event, @Nullable ChangeNote note);

  default boolean command(Event event) {
    return command(event, null);
  }

  /**
   * Asks for a run for each of some past slots that has no success, and returns those. No run can
   * end between the look at a slot and the request for it.
   *
   * @throws dev.punctual.spring.jobs.StoreUnavailableException if the store does not answer
   */
  List<Instant> repair(List<Instant> slots, ChangeNote note);

  Ledger ledger();

  RunSummary summary();

  /**
   * Returns the latest runs, the newest first.
   *
   * @throws dev.punctual.spring.jobs.StoreUnavailableException if the store does not answer
   */
  List<PastRun> history();

  /**
   * Returns the kept runs whose slots lie in a span, the newest first: at most one over {@link
   * Kept#MOST}.
   */
  List<PastRun> history(Span slots);

  /** Returns up to so many of the kept changes, the newest first. */
  List<JobChange> changes(int limit);

  /** Returns the checkpoint of the slot that an attempt is for, if it has one. */
  @Nullable String checkpointOf(Attempt attempt);

  /** Returns how the job stands, for one that comes after it. It takes no lock but its own. */
  Prerequisite asPrerequisite();

  /** Sets what is called after each change of a job that has no series here. No lock is held. */
  default void whenChanged(Runnable listener) {}

  /** Returns what the job's runs on any node have shown about its guarantee, or null. */
  default @Nullable GuaranteeLapse lapse() {
    return null;
  }

  /** Does some work during which no run's end is recorded, where the store can see to that. */
  default <T> T atomically(Supplier<T> work) {
    return work.get();
  }

  /** Returns which node has a run, for a store that nodes share, and null for any other. */
  default JobStatus.@Nullable Durable sharedStatus() {
    return null;
  }

  /** Returns why a store that nodes share cannot be reached, or null if it can. */
  default @Nullable String storeError() {
    return null;
  }

  /**
   * Returns a store for a new job of the same name. One that outlasts the process returns itself.
   */
  JobStore renewed();

  /** The job is no longer listed. What is in a database stays there. */
  default void close() {}
}
