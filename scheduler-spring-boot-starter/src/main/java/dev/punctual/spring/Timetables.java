package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.IntervalTimetable.Kind;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.util.Assert;

/** Makes the timetable of a task from what its caller asked for and what the configuration says. */
final class Timetables {
  /** A schedule that has not been started. */
  sealed interface Request {}

  record ByTrigger(Trigger trigger) implements Request {}

  record ByCron(String expression, @Nullable ZoneId zone) implements Request {}

  record ByInterval(Kind kind, long firstDelayNanos, long periodNanos) implements Request {
    ByInterval {
      Assert.isTrue(
          periodNanos > 0,
          () ->
              "The time between runs is "
                  + Duration.ofNanos(periodNanos)
                  + ", but must be positive");
    }
  }

  private final Backend backend;

  Timetables(Backend backend) {
    this.backend = backend;
  }

  static Request requestFor(
      JobSchedule schedule, @Nullable ZoneId defaultZone, long firstDelayNanos) {
    if (schedule instanceof JobSchedule.FixedRate rate) {
      return new ByInterval(Kind.RATE, firstDelayNanos, NANOSECONDS.convert(rate.period()));
    }
    if (schedule instanceof JobSchedule.FixedDelay delay) {
      return new ByInterval(Kind.DELAY, firstDelayNanos, NANOSECONDS.convert(delay.delay()));
    }
    JobSchedule.Cron cron = (JobSchedule.Cron) schedule;
    return new ByCron(cron.expression(), cron.zone() != null ? cron.zone() : defaultZone);
  }

  /** Applies the job's settings. A replaced schedule keeps the initial delay and the zone. */
  static Request configure(Request request, Job job) {
    JobSchedule schedule = job.settings.schedule();
    ZoneId zone = job.settings.zoneId();
    if (schedule == null
        && zone != null
        && request instanceof ByTrigger by
        && by.trigger() instanceof CronTrigger cron) {
      schedule = JobSchedule.cron(cron.getExpression(), zone);
    }
    long firstDelayNanos = request instanceof ByInterval interval ? interval.firstDelayNanos() : 0;
    return schedule == null ? request : requestFor(schedule, job.zone, firstDelayNanos);
  }

  Timetable of(Request request, Job job) {
    if (request instanceof ByInterval interval) {
      long firstSlotNanos =
          Timetable.sum(backend.nowNanos(), Math.max(0, interval.firstDelayNanos()));
      return new IntervalTimetable(
          interval.kind(), firstSlotNanos, interval.periodNanos(), job.settings);
    }
    if (request instanceof ByCron cron) {
      ZoneId zone = cron.zone();
      CronTrigger trigger =
          zone == null
              ? new CronTrigger(cron.expression())
              : new CronTrigger(cron.expression(), zone);
      return new CronTimetable(trigger, zone, job, backend).start();
    }
    Trigger trigger = ((ByTrigger) request).trigger();
    return job.isNamed() && trigger instanceof CronTrigger cron
        ? new CronTimetable(cron, job.zone, job, backend).start()
        : new TriggerTimetable(trigger, job, backend).start();
  }

  /**
   * Makes the timetable of a job that is rescheduled: an interval first runs one period from now.
   */
  Timetable fromNow(JobSchedule schedule, Job job) {
    ZoneId zone = job.settings.zoneId();
    Request request = requestFor(schedule, zone != null ? zone : job.zone, 0);
    if (request instanceof ByInterval interval) {
      request = new ByInterval(interval.kind(), interval.periodNanos(), interval.periodNanos());
    }
    return of(request, job);
  }
}
