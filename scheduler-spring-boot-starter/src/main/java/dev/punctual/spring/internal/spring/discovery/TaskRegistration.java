package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.support.CronTrigger;

/**
 * What a {@link JobRegistrar} knows of the task that it is handing to a scheduler. It travels with
 * the calling thread, through whatever routes, proxies or wraps the call.
 */
public final class TaskRegistration {
  private static final ThreadLocal<@Nullable TaskRegistration> CURRENT = new ThreadLocal<>();

  private final @Nullable Declaration declaration;
  private final Runnable task;
  private final @Nullable Object triggerOrPeriod;
  private final Duration initialDelay;
  private boolean taken;
  private @Nullable TaskInForce started;

  /**
   * Creates a registration.
   *
   * @param triggerOrPeriod the task's trigger or its period, or null if it runs once
   */
  TaskRegistration(
      @Nullable Declaration declaration,
      Runnable task,
      @Nullable Object triggerOrPeriod,
      Duration initialDelay) {
    this.declaration = declaration;
    this.task = task;
    this.triggerOrPeriod = triggerOrPeriod;
    this.initialDelay = initialDelay;
  }

  /**
   * Returns the registration of a task that has reached a scheduler, if it has one. A wrapper may
   * have changed the task or its triggerOrPeriod. If both differ, it is some other task, such as
   * one that a lazy scheduler bean starts as it is made.
   */
  public static @Nullable TaskRegistration take(Runnable task, @Nullable Object triggerOrPeriod) {
    TaskRegistration registration = CURRENT.get();
    if (registration == null
        || registration.taken
        || (registration.task != task
            && !Objects.equals(registration.triggerOrPeriod, triggerOrPeriod))) {
      return null;
    }
    registration.taken = true;
    return registration;
  }

  <T> @Nullable T during(Supplier<@Nullable T> call) {
    TaskRegistration outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return call.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  /** Spring turns this into an instant by the system's clock, whatever the scheduler's is. */
  public long initialDelayNanos() {
    return NANOSECONDS.convert(initialDelay);
  }

  public boolean isJob() {
    return declaration != null;
  }

  /**
   * Tells whether this is a job, and its trigger is still the annotation's cron. A wrapper's own
   * trigger has no slots that could be known, so it makes the method an unnamed task.
   */
  public boolean isJobOn(Trigger trigger) {
    if (declaration != null
        && !(triggerOrPeriod instanceof CronTrigger && trigger.equals(triggerOrPeriod))) {
      declaration.catalog().refuseAsUnnamed(declaration.method);
      return false;
    }
    return isJob();
  }

  /** Starts the series of a job with a cron. */
  public ScheduledFuture<?> startCron(JobCatalog.Target target, Runnable arrived) {
    Declaration declared = requireNonNull(declaration);
    String expression = ((CronTrigger) requireNonNull(triggerOrPeriod)).getExpression();
    return start(
        target,
        arrived,
        CronTimetable.of(
            expression, declared.catalog().zoneOf(declared.annotation), target.runner().clock()));
  }

  /** Starts the job's series. */
  public ScheduledFuture<?> start(JobCatalog.Target target, Runnable arrived, Timetable timetable) {
    Declaration declared = requireNonNull(declaration);
    declared.markRegistered();
    ScheduledFuture<?> future = declared.catalog().declare(declared, target, arrived, timetable);
    started = new TaskInForce(timetable, future, target.runner().clock().instant());
    return future;
  }

  /** Returns null unless the task has become a job of Punctual's. */
  @Nullable TaskInForce started() {
    return started;
  }
}
