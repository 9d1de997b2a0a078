package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RunnableScheduledFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.Trigger;
import org.springframework.util.ErrorHandler;

/** Starts the tasks and jobs of one scheduler, and stops them. */
public final class Runner {
  private final SchedulerContext context;
  private final Set<RepeatingFuture> repeating = ConcurrentHashMap.newKeySet();
  private final ClockSteps clockSteps;

  /**
   * Builds the engine.
   *
   * @param clock gives the wall clock
   * @param remedy what the watchdog advises when tasks wait for a thread
   */
  public Runner(
      Host host,
      Platform platform,
      Supplier<Clock> clock,
      Scheduler.Builder builder,
      Listeners listeners,
      String remedy) {
    Scheduler engine =
        builder
            .timeSource(platform.time())
            .repeatAfterShutdown(true) // A series ends itself, once no run holds it.
            .decorator(task -> decorateOneShot(task, host.decorator()))
            .build();
    this.context =
        new SchedulerContext(
            host, platform, new Timebase(platform.time(), clock), engine, listeners);
    this.clockSteps = new ClockSteps(context, repeating);
    Watchdog watchdog = new Watchdog(context, remedy);
    context.housekeeper.every(
        platform.watchIntervalNanos(),
        () -> {
          if (!context.closing) {
            watchdog.check();
          } else if (engine.isTerminated() && openRuns().isEmpty()) {
            close();
          }
        });
  }

  private static Runnable decorateOneShot(Runnable task, @Nullable TaskDecorator decorator) {
    return decorator == null || task instanceof RepeatingFuture.Firing
        ? task
        : decorator.decorate(task);
  }

  // Starting.

  /** Calls an unnamed task that runs once. A failure that no handler takes is thrown. */
  public void runOnce(Runnable task, long lateNanos, @Nullable ErrorHandler errorHandler) {
    TaskRun run = new TaskRun(context, null, context.time.nowNanos());
    run.perform(task, lateNanos);
    Throwable failure = run.failure;
    if (failure != null && errorHandler != null) {
      errorHandler.handleError(Failures.unwrap(failure));
    } else if (failure != null) {
      FailureLog.error(run.subject(), "failed", Failures.unwrap(failure));
      Failures.<RuntimeException>rethrow(failure);
    }
  }

  /** Schedules an unnamed task at a fixed rate, or with a fixed delay. */
  public RepeatingFuture repeat(
      Runnable task, Timetable interval, @Nullable ErrorHandler errorHandler) {
    return start(
        new IntervalTask(context, wrap(task), errorHandler, interval), interval.isFixedDelay());
  }

  /** Schedules an unnamed task by a trigger. Returns null if that gives no first time. */
  public @Nullable RepeatingFuture repeat(
      Runnable task, Trigger trigger, @Nullable ErrorHandler errorHandler) {
    TriggerTask triggered = new TriggerTask(context, wrap(task), errorHandler, trigger);
    return triggered.endIfOver() ? null : start(triggered, false);
  }

  /** Adds a series to a job. Returns null if the timetable has no slot. */
  public @Nullable RepeatingFuture start(
      Job job,
      BeanInstance instance,
      Runnable task,
      Timetable timetable,
      @Nullable ErrorHandler errorHandler) {
    return timetable.first(context.time.clock().instant()) == null
        ? null
        : startSeries(job, instance, task, timetable, errorHandler);
  }

  RepeatingFuture startSeries(
      Job job,
      BeanInstance instance,
      Runnable task,
      Timetable timetable,
      @Nullable ErrorHandler errorHandler) {
    Series series =
        new Series(
            context, job, instance, wrap(task), timetable, errorHandler, /* willStart= */ true);
    try {
      return start(series, timetable.isFixedDelay());
    } catch (RuntimeException rejected) {
      series.store.closeSeries();
      throw rejected;
    }
  }

  /** Adds a series that never fires, so that a job which runs elsewhere can be read and changed. */
  void show(Job job, Timetable timetable) {
    job.add(
        new Series(
            context,
            job,
            new BeanInstance(SkipReason.DECLINED),
            () -> {},
            timetable,
            null,
            /* willStart= */ false));
  }

  boolean isClosing() {
    return context.closing;
  }

  private static Runnable wrap(Runnable task) {
    return AgentHook.wrap(requireNonNull(task, "task"));
  }

  private RepeatingFuture start(RepeatingFuture future, boolean hasFixedDelay) {
    future.start(hasFixedDelay);
    repeating.add(future);
    clockSteps.followFor(future);
    future
        .task()
        .whenDone(
            () -> {
              repeating.remove(future);
              future.ended();
            });
    return future;
  }

  /**
   * Lets only so many fixed delays run at once, or any number for null. The others wait on their
   * own threads, so this is only for a scheduler that makes a thread for each run.
   */
  public void limitFixedDelays(@Nullable Integer limit) {
    context.limitFixedDelays(limit);
    threadsChanged();
  }

  /** The scheduler may now have more threads than before. */
  public void threadsChanged() {
    context.familyThreads.grantFreeThreads();
  }

  /** Returns for how long the oldest task that is due has waited for a thread. */
  public long overdueNanos() {
    return context.overdueNanos();
  }

  /** Returns a future that is never due, for a schedule that is off. No counter sees it. */
  public TaskFuture<?> idleFuture() {
    return context.housekeeper.after(Timebase.NEVER, () -> {});
  }

  // Stopping and closing.

  /**
   * Holds back all tasks. A run that has passed its gates but has no thread gives its slot back.
   */
  public void pause() {
    context.engine.pause();
    openRuns().forEach(OpenRun::reconsider);
  }

  /** From now on, a job that is cancelled keeps its status and meters until {@link #close}. */
  public void beginClosing() {
    context.closing = true;
  }

  /** Ends everything that repeats, each as soon as no run holds it. */
  public void stopRepeats() {
    context.repeatsStopped = true;
    repeating.forEach(RepeatingFuture::cancelUnlessHeld);
    openRuns().forEach(OpenRun::reconsider);
  }

  /** Stops the work of some of the open runs, and lets no run that is waiting start. */
  public void halt(Predicate<OpenRun> which) {
    context.halted = true;
    for (OpenRun run : openRuns().stream().filter(which).toList()) {
      run.reconsider();
      if (run.isWorking()) {
        String description = run + run.where();
        run.stop(
            new CancellationException("The run was interrupted because its scheduler closed"),
            () -> {
              String line = "Scheduler '" + name() + "' closes now; interrupting " + description;
              if (run instanceof Run ofJob && ofJob.series.store.outlastsProcess()) {
                FailureLog.LOG.info(line); // Another node goes on with it, so nothing is lost.
              } else {
                FailureLog.LOG.warn(line);
              }
            });
      }
    }
  }

  /** Ends the housekeeper, and tells the listeners. */
  public void close() {
    context.housekeeper.close();
    context.listeners.closed();
  }

  /** Ends a runner that was replaced before it had a task. */
  public void discard() {
    context.housekeeper.abandon();
  }

  public String name() {
    return context.host.name();
  }

  public Clock clock() {
    return context.time.clock();
  }

  public Scheduler engine() {
    return context.engine;
  }

  public Listeners listeners() {
    return context.listeners;
  }

  /** Returns the futures of the engine's queue, as those who scheduled them know them. */
  public List<RunnableScheduledFuture<?>> pendingFutures() {
    Map<Object, RunnableScheduledFuture<?>> byTask = new HashMap<>();
    repeating.forEach(each -> byTask.put(each.task(), each));
    return context.engine.pendingTasks().stream()
        .<RunnableScheduledFuture<?>>map(task -> byTask.getOrDefault(task, task))
        .toList();
  }

  /** Returns the open runs, the oldest first. */
  public List<OpenRun> openRuns() {
    return context.listOpenRuns();
  }
}
