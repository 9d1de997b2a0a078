package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.discovery.JobCatalog;
import dev.punctual.spring.internal.runner.Job;
import dev.punctual.spring.internal.scheduler.Schedulers;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** The {@link Jobs} of one application context. Applications inject it by that interface. */
public class CatalogJobs implements Jobs {
  private static final Log LOG = LogFactory.getLog(Jobs.class);

  private final JobCatalog catalog;
  private final Schedulers schedulers;

  public CatalogJobs(JobCatalog catalog, Schedulers schedulers) {
    this.catalog = catalog;
    this.schedulers = schedulers;
  }

  @Override
  public List<JobStatus> list() {
    return catalog.all().stream()
        .map(Job::status)
        .sorted(Comparator.comparing(JobStatus::name))
        .toList();
  }

  @Override
  public JobStatus get(String name) {
    return catalog.find(name).status();
  }

  @Override
  public List<PastRun> history(String name) {
    return catalog.find(name).store().history();
  }

  @Override
  public List<Gap> gaps(String name) {
    return get(name).gaps();
  }

  @Override
  public List<Instant> nextRuns(String name) {
    return catalog.find(name).nextRuns();
  }

  @Override
  public void pause(String name) {
    change(name, Event.PAUSE, "is paused");
  }

  @Override
  public void resume(String name) {
    change(name, Event.RESUME, "is resumed");
  }

  @Override
  public void runNow(String name) {
    change(name, Event.REQUEST, "is asked to run now");
  }

  @Override
  public void reschedule(String name, JobSchedule schedule) {
    Job job = catalog.find(name);
    job.command(
        new Event.Reschedule(
            catalog.timetableFor(job.name(), requireNonNull(schedule, "schedule"))));
    LOG.info("Job " + job.name() + " is rescheduled to " + job.status().schedule());
  }

  @Override
  public ScheduledFuture<?> schedule(String name, JobSchedule schedule, Runnable task) {
    requireNonNull(schedule, "schedule");
    requireNonNull(task, "task");
    return catalog.add(name, schedule, task, schedulers.getDefault().target());
  }

  @Override
  public ScheduledFuture<?> schedule(
      String family, String key, JobSchedule schedule, Runnable task) {
    requireNonNull(schedule, "schedule");
    requireNonNull(task, "task");
    return catalog.add(family, key, schedule, task, schedulers.getDefault().target());
  }

  @Override
  public void resetSchedule(String name) {
    change(name, new Event.Reschedule(null), "is back on its configured schedule");
  }

  private void change(String name, Event event, String description) {
    Job job = catalog.find(name);
    job.command(event);
    LOG.info("Job " + job.name() + " " + description);
  }
}
