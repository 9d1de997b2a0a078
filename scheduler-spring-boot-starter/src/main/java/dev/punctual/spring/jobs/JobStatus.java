package dev.punctual.spring.jobs;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One job at one moment. Its counts are this instance's. For a durable job the rest is the
 * cluster's, as this instance last read it, which it does every two seconds.
 *
 * <p>Only Punctual implements this, and later releases may add methods.
 */
public interface JobStatus {
  /** Returns the job's name, such as {@code ReportJob.nightly}. */
  String name();

  /** Returns the name of the scheduler bean that runs it. */
  String scheduler();

  /** Returns its schedule in words. */
  String schedule();

  /**
   * Returns how often the work for a slot takes effect. That follows from the job's settings, its
   * code and what its runs have shown, and is {@code AT_LEAST_ONCE} where Punctual cannot know
   * more.
   */
  Guarantee guarantee();

  /** Returns one sentence on why the guarantee is not more or, for the highest, what it covers. */
  String guaranteeReason();

  /** Returns what it is doing. */
  State state();

  /** Tells whether it is paused, which a run in progress hides in {@link #state}. */
  boolean paused();

  /** Returns when the oldest run in progress was due, jitter included. */
  @Nullable Instant currentRunDue();

  /** Returns when it is next due, or null if that is not known yet or will not happen. */
  @Nullable Instant nextRun();

  /**
   * Returns how long it has waited for a thread, a lock or a job that does not exist or, if it is
   * stuck, has held up its next run.
   */
  Duration overdue();

  /** Says what a run that is due waits for, as in "job billing", or returns null if none waits. */
  @Nullable String waitingFor();

  /** Returns how far the run in progress is, on any node, or null unless it has said so. */
  @Nullable Progress progress();

  /** Returns the last run that ended. */
  @Nullable LastRun lastRun();

  /** Returns when the last successful run ended. */
  @Nullable Instant lastSuccess();

  /**
   * Returns its runs since it was scheduled. A node does not keep these for a stored member of a
   * family, whose runs are in its history and in the family's meters.
   */
  Counts counts();

  /** Returns the skipped runs of {@link #counts}, for each reason. */
  Map<SkipReason, Long> skippedByReason();

  /** Returns how many runs have failed or timed out since the last success. */
  long failuresInARow();

  /** Returns the last run that failed or timed out, however long ago. */
  @Nullable PastRun lastFailure();

  /** Returns its gaps, the newest first. */
  List<Gap> gaps();

  /**
   * Returns how many slots its gaps have, if it is durable and catches up, and else 0. Each slot of
   * such a job counts, so these need to be run or dismissed.
   */
  long slotsToRepair();

  /**
   * Tells whether its last run failed or timed out, and no other node is known to have had a slot
   * since.
   */
  boolean failing();

  /**
   * Tells whether a slot has failed for good, and neither it nor a later one has succeeded.
   * Dismissing the gaps clears this.
   */
  boolean failedForGood();

  /** Returns when somebody asked for an extra run that has not started. */
  @Nullable Instant requestedAt();

  /** Returns how far the past slots are that somebody has asked for, or null if all have ended. */
  @Nullable Backfill backfill();

  /** Tells whether somebody has stopped the run in progress, which has not yet ended. */
  boolean stopping();

  /** Tells whether it is paused by itself, and so stays paused when its family is resumed. */
  boolean pausedItself();

  /** Tells whether its family is paused, which holds it whether it is paused itself or not. */
  boolean pausedWithFamily();

  /**
   * Tells whether it is once per cluster and not durable, so that this instance sees only its own
   * runs of it.
   */
  boolean oncePerCluster();

  /**
   * Tells whether this instance runs it, which one that has it disabled or is no worker does not.
   */
  boolean runsHere();

  /** Returns the family that it is a member of, if any. */
  @Nullable String family();

  /** Returns when a run that failed is tried again, if it is. */
  @Nullable Instant retryAt();

  /** Tells whether its schedule was changed at run time, and can be reset. */
  boolean rescheduled();

  /** Returns why this instance cannot reach the job's locks or its database, or null if it can. */
  @Nullable String storeError();

  /** Returns what only a durable job has, or null for any other. */
  @Nullable Durable durable();

  /** Tells whether the job is meant to run again and again, and not only once. */
  default boolean repeats() {
    return !schedule().equals("once") && !schedule().startsWith("at ");
  }

  /** Tells whether the job cannot reach its locks or its database, and so cannot run. */
  default boolean isCutOff() {
    return storeError() != null;
  }

  /** What a job is doing. */
  enum State {
    /** Waiting for its next run. */
    SCHEDULED,
    /** In a run, which may still be waiting for its lock or its exclusive group. */
    RUNNING,
    /** In a run that has lasted far longer than its schedule or timeout allows. */
    STUCK,
    /** Skipping its runs until it is resumed. */
    PAUSED,
    /** Switched off in the configuration, or once per cluster on a node that is no worker. */
    DISABLED,
    /** Past its last run. */
    FINISHED
  }

  /**
   * What a run has told {@link JobRun#progress}.
   *
   * @param done how many items are done
   * @param total how many there are, or 0 if that is not known
   */
  record Progress(long done, long total) {}

  /**
   * Past slots that somebody has asked for.
   *
   * @param slots how many they are
   * @param ended how many of them have had their last attempt
   * @param current the one that is running, or is next
   */
  record Backfill(int slots, int ended, Instant current) {}

  /**
   * What only a durable job has.
   *
   * @param runningOn the node that has a run in progress, if any has
   * @param runningSince when that node took the run
   */
  record Durable(@Nullable String runningOn, @Nullable Instant runningSince) {}

  /**
   * A run that has ended.
   *
   * @param start when it started
   * @param outcome how it ended
   * @param duration how long it took
   * @param lateness its start minus its due time; zero for a run on request
   */
  record LastRun(Instant start, Outcome outcome, Duration duration, Duration lateness) {}

  /**
   * Runs by how they ended.
   *
   * @param success runs whose work was completed
   * @param failure runs that threw, or whose work ended with an error
   * @param timeout runs that reached their timeout
   * @param skipped runs that were due and did not take place
   * @param stopped runs that a person, a close or a cancel stopped
   */
  record Counts(long success, long failure, long timeout, long skipped, long stopped) {}
}
