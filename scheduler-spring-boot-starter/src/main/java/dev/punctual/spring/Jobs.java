package dev.punctual.spring;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.ScheduledFuture;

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
  /** Returns all jobs, by name. */
  List<JobStatus> list();

  /** Returns one job. */
  JobStatus get(String name);

  /**
   * Returns the job's latest 20 runs or, if it is durable, the cluster's latest 100. The newest is
   * first, and skipped runs are only counted.
   */
  List<PastRun> history(String name);

  /**
   * Returns the slots that ended with no success: the latest 100 gaps, the newest first. A durable
   * job's are stored. Any other's are those that this instance has seen since it started.
   */
  List<Gap> gaps(String name);

  /**
   * Returns the job's next five times, or none while it is paused. The first has its jitter, and
   * those of a fixed delay suppose that runs take no time.
   */
  List<Instant> nextRuns(String name);

  /** Skips the job's runs until it is resumed. A run that has started goes on. */
  void pause(String name);

  /**
   * Lets the job run again from its next time. Skipped runs stay a gap, but a retry follows if no
   * slot has passed.
   */
  void resume(String name);

  /**
   * Asks for one extra run, even if the job is paused, and returns without waiting for it. During a
   * run it follows that run. Requests made before it starts count as one. The schedule is not
   * changed.
   */
  void runNow(String name);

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
   * {@code punctual.jobs.<name>} apply. A rate or a delay first runs at once.
   *
   * @param name up to 100 letters, digits, dots, dashes and underscores
   * @return a future whose {@code cancel} removes the job and its meters
   * @throws IllegalArgumentException if the name is not allowed or is taken
   */
  ScheduledFuture<?> schedule(String name, JobSchedule schedule, Runnable task);

  /**
   * Adds one member to a family of jobs, such as one for each tenant. The member is a job named
   * {@code <family>:<key>}, which can be paused, run and read by itself. All members share the
   * settings under {@code punctual.jobs.<family>}, and one set of meters.
   *
   * @param family up to 100 letters, digits, dots, dashes and underscores
   * @param key the same
   * @return a future whose {@code cancel} removes the member
   * @throws IllegalArgumentException if a name is not allowed, or is taken
   */
  ScheduledFuture<?> schedule(String family, String key, JobSchedule schedule, Runnable task);
}
