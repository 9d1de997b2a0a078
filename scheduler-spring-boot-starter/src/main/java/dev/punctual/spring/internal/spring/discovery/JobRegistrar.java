package dev.punctual.spring.internal.spring.discovery;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.config.CronTask;
import org.springframework.scheduling.config.FixedDelayTask;
import org.springframework.scheduling.config.FixedRateTask;
import org.springframework.scheduling.config.OneTimeTask;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.Task;
import org.springframework.scheduling.config.TriggerTask;

/**
 * Hands tasks to their scheduler as Spring's registrar does, each with a {@link TaskRegistration}.
 * Spring passes each task through here when it is declared, and again once there is a scheduler.
 */
final class JobRegistrar extends ScheduledTaskRegistrar {
  private static final Log LOG = LogFactory.getLog(JobRegistrar.class);

  private static final ThreadLocal<@Nullable Declaration> DECLARING = new ThreadLocal<>();

  /** The tasks that wait for a scheduler, or that were refused one. Tasks are equal by identity. */
  private final Map<Task, Declaration> waiting = new ConcurrentHashMap<>();

  /** The tasks that have become jobs, for as long as Spring keeps them. */
  private final Map<Task, TaskInForce> jobs = Collections.synchronizedMap(new WeakHashMap<>());

  private final Supplier<JobCatalog> catalog;
  private final ConfigurableListableBeanFactory beans;

  JobRegistrar(Supplier<JobCatalog> catalog, ConfigurableListableBeanFactory beans) {
    this.beans = beans;
    this.catalog = catalog;
  }

  /** Attributes the task that Spring makes of an annotation to its declaration. */
  void declare(Declaration declaration, Runnable processing) {
    Declaration outer = DECLARING.get();
    DECLARING.set(declaration);
    try {
      processing.run();
    } finally {
      DECLARING.set(outer);
    }
  }

  @Override
  public @Nullable ScheduledTask scheduleTriggerTask(TriggerTask task) {
    return book(task, task.getTrigger(), Duration.ZERO, () -> super.scheduleTriggerTask(task));
  }

  @Override
  public @Nullable ScheduledTask scheduleCronTask(CronTask task) {
    return book(task, task.getTrigger(), Duration.ZERO, () -> super.scheduleCronTask(task));
  }

  @Override
  public @Nullable ScheduledTask scheduleFixedRateTask(FixedRateTask task) {
    return book(
        task,
        task.getIntervalDuration(),
        task.getInitialDelayDuration(),
        () -> super.scheduleFixedRateTask(task));
  }

  @Override
  public @Nullable ScheduledTask scheduleFixedDelayTask(FixedDelayTask task) {
    return book(
        task,
        task.getIntervalDuration(),
        task.getInitialDelayDuration(),
        () -> super.scheduleFixedDelayTask(task));
  }

  @Override
  public @Nullable ScheduledTask scheduleOneTimeTask(OneTimeTask task) {
    return book(task, null, task.getInitialDelayDuration(), () -> super.scheduleOneTimeTask(task));
  }

  /**
   * Gives each job among Spring's entries its schedule in force, and leaves out those that are off.
   */
  Set<ScheduledTask> inForce(Set<ScheduledTask> entries) {
    Set<ScheduledTask> corrected = new LinkedHashSet<>();
    for (ScheduledTask entry : entries) {
      TaskInForce job = jobs.get(entry.getTask());
      ScheduledTask shown = job == null ? entry : job.correct(entry);
      if (shown != null) {
        corrected.add(shown);
      }
    }
    return corrected;
  }

  /** The refusal comes last, so that an event multicaster that swallows it costs no other job. */
  @Override
  protected void scheduleTasks() {
    super.scheduleTasks();
    List<Declaration> left = List.copyOf(waiting.values());
    waiting.clear();
    for (Declaration declaration : left) {
      if (isUnlocked(declaration)) {
        throw declaration.refusal();
      }
    }
  }

  private @Nullable ScheduledTask book(
      Task task,
      @Nullable Object triggerOrPeriod,
      Duration initialDelay,
      Supplier<@Nullable ScheduledTask> scheduling) {
    Declaration fresh = DECLARING.get();
    if (getScheduler() == null) {
      if (fresh != null) {
        waiting.put(task, fresh);
      }
      return scheduling.get();
    }
    Declaration declaration = waiting.getOrDefault(task, fresh);
    if (declaration == null && triggerOrPeriod != null) {
      warnIfThoughtClustered(task);
    }
    TaskRegistration registration =
        new TaskRegistration(declaration, task.getRunnable(), triggerOrPeriod, initialDelay);
    ScheduledTask scheduled = registration.during(scheduling);
    TaskInForce job = registration.started();
    if (job != null) {
      jobs.put(task, job);
    }
    if (fresh != null && scheduled != null && isUnlocked(fresh)) {
      scheduled.cancel(false);
      throw fresh.refusal();
    }
    return scheduled;
  }

  private boolean isUnlocked(Declaration declaration) {
    return declaration.isUnlocked() && !Mocks.replaceScheduler(beans);
  }

  private void warnIfThoughtClustered(Task task) {
    if (catalog.get().configuration().defaults().clustered()) {
      LOG.warn(
          "The task "
              + task
              + " of a SchedulingConfigurer is no job, so punctual.defaults.once-per-cluster does not cover it and it runs on every node. To run it on one, add it through Jobs.schedule");
    }
  }
}
