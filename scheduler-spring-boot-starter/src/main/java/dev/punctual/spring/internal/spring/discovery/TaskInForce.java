package dev.punctual.spring.internal.spring.discovery;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.ScheduleInForce;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Delayed;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.config.CronTask;
import org.springframework.scheduling.config.FixedDelayTask;
import org.springframework.scheduling.config.FixedRateTask;
import org.springframework.scheduling.config.OneTimeTask;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.Task;
import org.springframework.scheduling.config.TaskExecutionOutcome;
import org.springframework.scheduling.support.CronTrigger;

/**
 * Shows a job in Spring's list of tasks, which {@code /actuator/scheduledtasks} prints, with the
 * schedule that it really has. Spring's entry is fixed, and has that of the annotation.
 */
final class TaskInForce {
  private final Timetable annotated;

  /** Weak, because a series refers to Spring's task, by which this is kept in a weak map. */
  private final WeakReference<ScheduledFuture<?>> future;

  /** Whether a setting has switched the annotation off, or replaced it along with another. */
  private final boolean off;

  TaskInForce(Timetable annotated, ScheduledFuture<?> future, Instant now) {
    this.annotated = annotated;
    this.future = new WeakReference<>(future);
    this.off = ScheduleInForce.of(future) == null && annotated.first(now) != null;
  }

  /** Returns Spring's entry if that is true, a copy that is, or null if the job is off. */
  @Nullable ScheduledTask correct(ScheduledTask entry) {
    ScheduledFuture<?> series = future.get();
    ScheduleInForce inForce = ScheduleInForce.of(series);
    if (series == null || inForce == null) {
      return off ? null : entry;
    }
    if (inForce.timetable().isSameAs(annotated) && !inForce.paused()) {
      return entry;
    }
    // Only a registrar can make an entry, and it takes the entry's future from its scheduler.
    ScheduledTaskRegistrar registrar = new ScheduledTaskRegistrar();
    registrar.setTaskScheduler(
        new AlreadyScheduled(inForce.paused() ? new Paused(series) : series));
    return copy(entry.getTask(), inForce.timetable(), registrar);
  }

  private static @Nullable ScheduledTask copy(
      Task original, Timetable timetable, ScheduledTaskRegistrar registrar) {
    Runnable runnable = original.getRunnable();
    Duration period = Duration.ofNanos(timetable.periodNanos());
    Duration firstDelay = Duration.ofNanos(timetable.firstDelayNanos());
    if (timetable instanceof CronTimetable cron) {
      return registrar.scheduleCronTask(
          new CronTask(runnable, new CronTrigger(cron.expression().toString(), cron.zone())) {
            @Override
            public TaskExecutionOutcome getLastExecutionOutcome() {
              return original.getLastExecutionOutcome();
            }
          });
    }
    if (timetable.isOneTime()) {
      return registrar.scheduleOneTimeTask(new OneTimeTask(runnable, firstDelay));
    }
    if (timetable.isFixedDelay()) {
      return registrar.scheduleFixedDelayTask(
          new FixedDelayTask(runnable, period, firstDelay) {
            @Override
            public TaskExecutionOutcome getLastExecutionOutcome() {
              return original.getLastExecutionOutcome();
            }
          });
    }
    return registrar.scheduleFixedRateTask(
        new FixedRateTask(runnable, period, firstDelay) {
          @Override
          public TaskExecutionOutcome getLastExecutionOutcome() {
            return original.getLastExecutionOutcome();
          }
        });
  }

  /** Has no delay, from which Spring concludes that there is no next execution. */
  private static final class Paused extends CompletableFuture<Object>
      implements ScheduledFuture<Object> {
    private final ScheduledFuture<?> series;

    Paused(ScheduledFuture<?> series) {
      this.series = series;
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
      return series.cancel(mayInterruptIfRunning);
    }

    @Override
    public long getDelay(TimeUnit unit) {
      return 0;
    }

    @Override
    public int compareTo(Delayed other) {
      return Long.compare(0, other.getDelay(NANOSECONDS));
    }
  }

  /** Schedules nothing, and answers with the future that the job has. */
  private record AlreadyScheduled(ScheduledFuture<?> future) implements TaskScheduler {
    @Override
    public ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
      return future;
    }

    @Override
    public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
      return future;
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(
        Runnable task, Instant startTime, Duration period) {
      return future;
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
      return future;
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(
        Runnable task, Instant startTime, Duration delay) {
      return future;
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
      return future;
    }
  }
}
