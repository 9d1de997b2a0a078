package dev.punctual.spring;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;

/**
 * Lists, controls and adds the jobs of an application. Inject it as a bean.
 *
 * <p>A change to a durable job holds for all nodes and through restarts. It waits for the database,
 * and throws a {@link StoreUnavailableException} if that is down. A change to any other job applies
 * to this instance only, and ends with the process.
 *
 * <p>A method's name matches as it does in properties: {@code report-job.nightly} is {@code
 * ReportJob.nightly}. A name that was given to {@link #schedule} is exact. An unknown name is
 * refused with a {@link NoSuchElementException}, and a change to a disabled or finished job with an
 * {@link IllegalStateException}.
 */
public interface Jobs {
  /**
   * Returns all jobs, by name. While its database is down, a family whose members are stored is one
   * entry under its own name, with the error.
   *
   * @throws IllegalStateException if a family has over 100,000 stored members
   */
  List<JobStatus> list();

  /** Returns one job. A stored member of a family is read from the database, and has no counts. */
  JobStatus get(String name);

  /**
   * Returns the job's latest 20 runs or, if it is durable, the cluster's latest 100. The newest is
   * first, and skipped runs are only counted.
   */
  List<PastRun> history(String name);

  /**
   * Returns the kept runs whose slots lie from one time to another, both included, the newest
   * first. The setting {@code keep-runs} says for how long runs are kept.
   *
   * @throws IllegalArgumentException if the range is backwards, or has over 100,000 runs
   */
  List<PastRun> history(String name, Instant from, Instant to);

  /**
   * Returns who has paused, resumed, run, stopped or rescheduled a job or a family, the newest
   * first. The latest 1,000 are kept, and all within {@code keep-runs}. A durable job's are stored.
   */
  List<JobChange> changes(String name);

  /**
   * Returns the slots that ended with no success, as gaps, the newest first. A durable job's are
   * stored. Any other's are those that this instance has seen since it started.
   */
  List<Gap> gaps(String name);

  /**
   * Returns the job's next five times, or none while it is paused. The first has its jitter, and
   * those of a fixed delay suppose that runs take no time.
   */
  List<Instant> nextRuns(String name);

  /**
   * Skips the job's runs until it is resumed. A run that has started goes on. Given the name of a
   * family, it pauses all members, and those that are added later. A job that runs only once is
   * held, and not skipped.
   *
   * <p>Once this has returned, no scheduled run of a durable job starts on any node. Making sure of
   * that can take six seconds.
   */
  void pause(String name);

  /**
   * Lets the job run again from its next time. Skipped runs stay a gap, but a retry follows if no
   * slot has passed. When a family is resumed, a member that was paused by itself stays so.
   */
  void resume(String name);

  /**
   * Asks for one extra run, even if the job is paused, and returns without waiting for it. During a
   * run it follows that run. Requests made before it starts count as one. The schedule is not
   * changed.
   */
  void runNow(String name);

  /**
   * Asks for one run for a past slot that has no success, even if the job is paused, and returns
   * without waiting for it. It has the job's locks, timeout and retries, and its success takes the
   * slot out of its gap.
   *
   * <p>It is safe to call twice, on any nodes of a durable job: a slot that has succeeded is left
   * out. A slot that was dismissed, or is from before the job existed, is run until it has
   * succeeded. A job that is only once per cluster knows just of the gaps on this node.
   *
   * <p>A job with a cron takes one of its times, and any other job any past time. A gap from a
   * former schedule is run by that schedule's times. The gap of a fixed delay keeps only its first
   * and last time and a count, so the slots between are taken as evenly spaced.
   *
   * @throws IllegalArgumentException if the slot is in the future, or the job has a cron and the
   *     slot is neither one of its times nor in a gap; or if it lies in a gap that has only a count
   *     of its slots
   */
  void run(String name, Instant slot);

  /**
   * Runs a job for a past slot even if that has succeeded, which repeats the slot's work. The run
   * starts with no checkpoint, and does not wait for the job that this one comes {@code after}.
   */
  void runAgain(String name, Instant slot);

  /**
   * Asks for a {@link #run} of each slot from one time to another, both included. They run in
   * order, and take turns with the job's regular runs. {@link JobStatus#backfill} shows how far
   * they are. For a fixed rate, the slots are the times that lead up to its next one. For a fixed
   * delay, they are only those in its gaps.
   *
   * @throws IllegalArgumentException if the range is backwards, reaches into the future, has no
   *     slot or has over 1,000
   */
  void backfill(String name, Instant from, Instant to);

  /**
   * Stops the run in progress as its timeout would, and returns without waiting for it to end. No
   * retry follows, and none that was waiting. It also {@linkplain #withdraw withdraws} what was
   * asked for. The schedule goes on. A run on another node learns of it within two seconds.
   */
  void stop(String name);

  /** Cancels the manual runs and backfills that have not started yet. */
  void withdraw(String name);

  /** Empties the job's list of gaps, because somebody has seen them and they need no run. */
  void dismissGaps(String name);

  /**
   * Dismisses only the gaps that somebody has seen, as {@link #gaps} gave them. Slots that have
   * been lost since stay listed, even if they have become part of one of these gaps.
   */
  void dismissGaps(String name, List<Gap> seen);

  /**
   * Returns the names of the durable jobs and families that are stored, but that this instance does
   * not have. It asks the database.
   */
  List<String> orphans();

  /**
   * Deletes one of the {@link #orphans}, with its history. It first gives the other nodes some
   * seconds to say that they still have it.
   *
   * @throws IllegalStateException if this instance or a live worker has it
   */
  void forget(String name);

  /**
   * Declares a family of jobs, whose settings are under {@code punctual.jobs.<name>}. Call it once
   * on each node, at start-up. If the family is durable, this waits for the database.
   *
   * @param name up to 100 letters, digits, dots, dashes and underscores
   * @param task is given the key of the member that is due
   * @throws IllegalArgumentException if the name is not allowed or is taken
   */
  JobFamily family(String name, Consumer<String> task);

  /**
   * Replaces the job's schedule. A rate or a delay first runs one period from now. Setting the
   * schedule that is in force changes nothing.
   *
   * @throws IllegalStateException if the job is once per cluster and not durable, since the other
   *     nodes would keep the old schedule
   */
  void reschedule(String name, JobSchedule schedule);

  /** Undoes {@link #reschedule}. A rate or a delay first runs one period from now. */
  void resetSchedule(String name);

  /**
   * Adds a job to the default scheduler. It has meters under its name, and the settings under
   * {@code punctual.jobs.<name>} apply. A rate or a delay first runs at once. A job with {@link
   * JobSchedule#at} stays listed after its run, as finished.
   *
   * @param name up to 100 letters, digits, dots, dashes and underscores
   * @return a future whose {@code cancel} removes the job and its meters
   * @throws IllegalArgumentException if the name is not allowed or is taken
   */
  ScheduledFuture<?> schedule(String name, JobSchedule schedule, Runnable task);

  /**
   * Adds one member to a family of jobs, such as one for each tenant. The member is a job named
   * {@code <family>:<key>}, which can be paused, run and read by itself. All members share the
   * settings under {@code punctual.jobs.<family>}, and one set of meters. Unlike a member of a
   * {@link #family}, it is never stored, so each node adds it at each start. If the family is
   * durable, the member keeps its state until no node has had it for 30 days, and a later {@link
   * JobFamily#put} of its key takes that state over.
   *
   * @param family up to 100 letters, digits, dots, dashes and underscores
   * @param key the same
   * @return a future whose {@code cancel} removes the member
   * @throws IllegalArgumentException if a name is not allowed, or is taken
   */
  ScheduledFuture<?> schedule(String family, String key, JobSchedule schedule, Runnable task);
}
