package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.jobs.SkipReason;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * Makes the jobs of one family's stored members. Such a job lasts only while its member is nearly
 * due or is being asked about, so no catalog lists it.
 *
 * @param errorHandler gives the scheduler's, if it has one
 * @param tasks gives the task for the name of a member
 */
public record MemberJobs(
    JobSettings settings,
    JobTransactions transactions,
    boolean isWorker,
    Runner runner,
    Supplier<@Nullable ErrorHandler> errorHandler,
    Function<JobName, Runnable> tasks) {

  /** Tells whether this node makes the members' runs, and is not closing. */
  public boolean runHere() {
    return isWorker && !settings.disabled() && !runner.isClosing();
  }

  /** Makes a job that only shows a member's past, because it has nothing left to run. */
  public Job finished(JobName name, List<Gate> gates, JobStore store, Timetable schedule) {
    Job job = new Job(name, settings, gates, store, transactions, isWorker, idle -> {});
    job.describe(runner.name(), schedule, SkipReason.DECLINED);
    return job;
  }

  /** Makes a job that can be read and changed, but makes no run. */
  public Job show(JobName name, List<Gate> gates, JobStore store, Timetable schedule) {
    Job job = finished(name, gates, store, schedule);
    if (!job.isOff()) {
      runner.show(job, schedule);
    }
    return job;
  }

  /** Makes a job that makes its runs, until it is retired. */
  @SuppressWarnings("FutureReturnValueIgnored") // Its series logs each failure, and ends by retire.
  public Job start(JobName name, List<Gate> gates, JobStore store, Timetable schedule) {
    Job job = finished(name, gates, store, schedule);
    runner.startSeries(
        job,
        new BeanInstance(SkipReason.DECLINED),
        tasks.apply(name),
        schedule,
        errorHandler.get());
    return job;
  }

  /** Stops the timer of a job that was started. It can still be read and changed. */
  public static void retire(Job job) {
    job.allSeries().forEach(Series::retire);
  }
}
