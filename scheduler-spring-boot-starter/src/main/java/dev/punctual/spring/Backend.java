package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import java.time.Clock;
import java.util.concurrent.ScheduledFuture;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.util.ErrorHandler;

/** The working parts of one initialized {@link PunctualTaskScheduler}, which share this object. */
final class Backend {
  static final Log LOG = LogFactory.getLog(PunctualTaskScheduler.class);

  final String name;

  /** Runs the users' tasks, and nothing else, so that its counters are theirs. */
  final Scheduler engine;

  /** Runs timeouts and checks on a thread that no job can block. */
  final Scheduler housekeeper;

  final Observers observers;
  final Runs runs = new Runs(this);
  final Timetables timetables = new Timetables(this);
  final WallClockWatch wallClockWatch = new WallClockWatch(this);
  final Closing closing = new Closing(this);

  private final PunctualTaskScheduler scheduler;
  private final TimeSource time;
  private final long originNanos;

  Backend(
      PunctualTaskScheduler scheduler,
      Observers observers,
      TimeSource time,
      Scheduler.Builder builder) {
    this.scheduler = scheduler;
    this.name = scheduler.getName();
    this.observers = observers;
    this.time = time;
    this.originNanos = time.nanoTime();
    this.engine =
        builder
            .timeSource(time)
            .decorator(body -> body instanceof Series.Firing ? body : decorate(body))
            .build();
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-housekeeper-");
    daemons.setDaemon(true);
    this.housekeeper =
        Scheduler.builder()
            .timeSource(time)
            .threadFactory(daemons)
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  /** On virtual time no task ever waits for a thread, and the checks would only slow tests down. */
  @SuppressWarnings("FutureReturnValueIgnored") // It ends with the housekeeper.
  void startWatchdog(String remedy) {
    if (!isVirtual()) {
      housekeeper.scheduleWithFixedDelay(
          new Watchdog(this, remedy),
          Watchdog.INTERVAL_MILLIS,
          Watchdog.INTERVAL_MILLIS,
          MILLISECONDS);
    }
  }

  /** Returns the monotonic time since this scheduler was initialized. */
  long nowNanos() {
    return sinceOrigin(time.nanoTime());
  }

  long sinceOrigin(long nanoTime) {
    return nanoTime - originNanos;
  }

  Clock clock() {
    return scheduler.getClock();
  }

  boolean isVirtual() {
    return time instanceof VirtualTime;
  }

  boolean hasDecorator() {
    return scheduler.taskDecorator() != null;
  }

  Runnable decorate(Runnable task) {
    TaskDecorator decorator = scheduler.taskDecorator();
    return decorator == null ? task : decorator.decorate(task);
  }

  /** Schedules a task that is no job. Returns null if its trigger gives no first time. */
  @Nullable Series repeatUnnamed(
      Runnable task, Timetables.Request request, @Nullable ErrorHandler errorHandler) {
    requireNonNull(task, "task");
    Job job = Job.UNNAMED;
    Timetable timetable = timetables.of(request, job);
    return timetable.isOver()
        ? null
        : new Series(job, this, job, task, errorHandler, timetable).start();
  }

  /** Returns a cancelled future for a schedule that is switched off. No counter sees it. */
  ScheduledFuture<?> neverRuns() {
    ScheduledFuture<?> future = housekeeper.schedule(() -> {}, 1, DAYS);
    future.cancel(false);
    return future;
  }
}
