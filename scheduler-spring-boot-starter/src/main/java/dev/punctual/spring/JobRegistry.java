package dev.punctual.spring;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.IntervalTimetable.Kind;
import dev.punctual.spring.Timetables.ByInterval;
import dev.punctual.spring.Timetables.Request;
import dev.punctual.spring.jobs.JobConfiguration;
import dev.punctual.spring.jobs.JobNames;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.ScheduledMethods;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The jobs of one application context. The auto-configuration declares it; applications inject it
 * as {@link Jobs}.
 */
public final class JobRegistry implements Jobs {
  private static final Pattern ALLOWED_NAME =
      Pattern.compile("[\\p{L}\\p{N}][\\p{L}\\p{N}._-]{0,99}");

  final Schedulers schedulers;
  private final ScheduledMethods methods;
  private final JobConfiguration configuration;
  private final Supplier<ClusterLock> clusterLock;

  /**
   * By {@link JobNames#key}. Changed under this object's monitor, which is taken before a job's.
   */
  private final Map<String, Job> jobs = new ConcurrentHashMap<>();

  /** Creates a registry that asks for the cluster's lock only when a job needs it. */
  public JobRegistry(
      Schedulers schedulers,
      ScheduledMethods methods,
      JobConfiguration configuration,
      Supplier<ClusterLock> clusterLock) {
    this.schedulers = schedulers;
    this.methods = methods;
    this.configuration = configuration;
    this.clusterLock = clusterLock;
  }

  @Override
  public List<JobStatus> list() {
    return jobs.values().stream()
        .map(Job::status)
        .sorted(Comparator.comparing(JobStatus::name))
        .toList();
  }

  @Override
  public JobStatus get(String name) {
    return find(name).status();
  }

  @Override
  public void pause(String name) {
    change(name, job -> job.setPaused(true), "is paused");
  }

  @Override
  public void resume(String name) {
    change(name, job -> job.setPaused(false), "is resumed");
  }

  @Override
  public void runNow(String name) {
    change(name, Job::requestRun, "is asked to run now");
  }

  @Override
  public void reschedule(String name, JobSchedule schedule) {
    Job job = find(name);
    job.reschedule(requireNonNull(schedule, "schedule"));
    Backend.LOG.info("Job " + job.name + " is rescheduled to " + job.status().schedule());
  }

  @Override
  public ScheduledFuture<?> schedule(String name, JobSchedule schedule, Runnable task) {
    requireNonNull(task, "task");
    String key = JobNames.key(name);
    if (!ALLOWED_NAME.matcher(name).matches() || key.equals(JobNames.UNNAMED)) {
      throw new IllegalArgumentException(
          "\""
              + name
              + "\" cannot name a job. Use up to 100 letters, digits, dots, dashes and underscores, other than \"unnamed\"");
    }
    PunctualTaskScheduler scheduler = schedulers.getDefault();
    ClusterLock lock = lockFor(name);
    ZoneId zone = schedule instanceof JobSchedule.Cron cron ? cron.zone() : null;
    synchronized (this) {
      Job existing = jobs.get(key);
      if ((existing != null && existing.hasSeries())
          || methods.names().stream().map(JobNames::key).anyMatch(key::equals)) {
        throw new IllegalArgumentException(
            "There is already a job named " + name + "; choose another name, or reschedule it");
      }
      return start(
          new ScheduledMethods.Match(name, this, zone, 1),
          lock,
          scheduler,
          task,
          Timetables.requestFor(schedule, zone, 0));
    }
  }

  /** Schedules a task as a job if it is a {@code @Scheduled} method, and else returns null. */
  @Nullable ScheduledFuture<?> scheduleIfJob(
      PunctualTaskScheduler scheduler, Runnable task, Request request) {
    ScheduledMethods.Match match = methods.identify(task);
    return match == null ? null : start(match, lockFor(match.name()), scheduler, task, request);
  }

  private @Nullable ClusterLock lockFor(String name) {
    JobSettings settings = configuration.of(name);
    return settings.clustered() && !settings.disabled() ? clusterLock.get() : null;
  }

  private synchronized ScheduledFuture<?> start(
      ScheduledMethods.Match match,
      @Nullable ClusterLock lock,
      PunctualTaskScheduler scheduler,
      Runnable task,
      Request asked) {
    Backend backend = scheduler.backend();
    String key = JobNames.key(match.name());
    Job job = jobs.get(key);
    if (job == null) {
      job =
          new Job(
              match.name(),
              configuration.of(match.name()),
              match.zone(),
              lock,
              this::removeIfEmpty);
    }
    boolean replaced = job.settings.schedule() != null;
    if (replaced && job.hasSeriesOf(match.owner())) {
      return backend.neverRuns();
    }
    Request request = Timetables.configure(asked, job);
    if (replaced || match.annotations() == 1) {
      check(job, request);
    }
    Timetable timetable = backend.timetables.of(request, job);
    job.describe(backend.name, timetable);
    jobs.put(key, job);
    if (job.settings.disabled() || timetable.isOver()) {
      return backend.neverRuns();
    }
    backend.observers.added(job.name, job::status);
    try {
      return new Series(job, backend, match.owner(), task, scheduler.errorHandler(), timetable)
          .start();
    } catch (RuntimeException rejected) {
      removeIfEmpty(job);
      throw rejected;
    }
  }

  private void check(Job job, Request request) {
    Duration rate =
        request instanceof ByInterval interval && interval.kind() == Kind.RATE
            ? Duration.ofNanos(interval.periodNanos())
            : null;
    boolean cron = !(request instanceof ByInterval);
    configuration.checkAgainstSchedule(job.name, cron, cron || rate != null, rate);
  }

  /** A job stays for as long as it runs, so that one that takes its name waits for that run. */
  private synchronized void removeIfEmpty(Job job) {
    if (!job.hasSeries() && !job.isBusy() && jobs.remove(JobNames.key(job.name), job)) {
      schedulers.all().forEach(scheduler -> scheduler.backend().observers.removed(job.name));
    }
  }

  private void change(String name, Consumer<Job> change, String description) {
    Job job = find(name);
    change.accept(job);
    Backend.LOG.info("Job " + job.name + " " + description);
  }

  private Job find(String name) {
    Job job = jobs.get(JobNames.key(name));
    if (job == null) {
      Optional<String> nearest =
          JobNames.nearest(name, jobs.values().stream().map(known -> known.name).toList());
      throw new NoSuchElementException(
          "There is no job named " + name + nearest.map("; the nearest is "::concat).orElse(""));
    }
    return job;
  }
}
