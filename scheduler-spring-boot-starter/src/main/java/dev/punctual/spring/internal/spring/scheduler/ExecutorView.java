package dev.punctual.spring.internal.spring.scheduler;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.InheritingThreads;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/**
 * The engine in the shape that Spring's getters and Boot's {@code executor.*} meters insist on. The
 * superclass is never given a task, and so never starts a thread.
 */
public final class ExecutorView extends ScheduledThreadPoolExecutor {
  /** As with the JDK's executor, the error handler does not see these tasks. */
  private static final ErrorHandler PROPAGATE = Failures::<RuntimeException>rethrow;

  private final ManagedScheduler scheduler;
  private final Shutdown shutdown;
  private final Shutdown.Settings shutdownSettings;
  private final Runner runner;
  private final JobCatalog.Target target;
  private final Scheduler engine;
  private final QueueView queue;
  private final AtomicInteger largestPoolSize = new AtomicInteger();
  private final ThreadFactory threads =
      new InheritingThreads(body -> getThreadFactory().newThread(body));

  public ExecutorView(
      ManagedScheduler scheduler,
      Shutdown.Settings shutdownSettings,
      int queueCapacity,
      ThreadFactory threadFactory,
      RejectedExecutionHandler handler) {
    super(0, threadFactory, handler);
    this.scheduler = scheduler;
    this.shutdownSettings = shutdownSettings;
    this.shutdown = scheduler.shutdown();
    this.runner = scheduler.target().runner();
    this.target = new JobCatalog.Target(runner, PROPAGATE);
    this.engine = runner.engine();
    this.queue = new QueueView(runner, queueCapacity);
  }

  // The superclass sends execute, submit and invoke* through these two methods.

  @Override
  public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
    return OneShot.schedule(target, task, unit.toNanos(delay));
  }

  @Override
  public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
    return OneShot.schedule(target, task, unit.toNanos(delay));
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(
      Runnable task, long initialDelay, long period, TimeUnit unit) {
    return repeat(task, IntervalTimetable.rate(unit.toNanos(initialDelay), unit.toNanos(period)));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, long initialDelay, long delay, TimeUnit unit) {
    return repeat(task, IntervalTimetable.delay(unit.toNanos(initialDelay), unit.toNanos(delay)));
  }

  @Override
  public void shutdown() {
    shutdown.refuseNewTasks();
  }

  @Override
  public List<Runnable> shutdownNow() {
    return shutdown.abort();
  }

  @Override
  public boolean isShutdown() {
    return engine.isShutdown();
  }

  @Override
  public boolean isTerminating() {
    return isShutdown() && !isTerminated();
  }

  @Override
  public boolean isTerminated() {
    return engine.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return engine.awaitTermination(timeout, unit);
  }

  @Override
  public BlockingQueue<Runnable> getQueue() {
    return queue;
  }

  @Override
  public boolean remove(Runnable task) {
    return queue.remove(task);
  }

  @Override
  public int getPoolSize() {
    return engine.stats().threads();
  }

  @Override
  public int getLargestPoolSize() {
    return largestPoolSize.accumulateAndGet(getPoolSize(), Math::max);
  }

  /** Makes a thread for the engine, with the factory that is set now. */
  public @Nullable Thread newThread(Runnable worker) {
    largestPoolSize.accumulateAndGet(getPoolSize() + 1, Math::max);
    return threads.newThread(worker);
  }

  @Override
  public int getActiveCount() {
    return (int) engine.stats().running();
  }

  @Override
  public long getTaskCount() {
    SchedulerStats stats = engine.stats();
    return stats.runs() + stats.pending();
  }

  @Override
  public long getCompletedTaskCount() {
    SchedulerStats stats = engine.stats();
    return stats.runs() - stats.running();
  }

  @Override
  public int getCorePoolSize() {
    return scheduler.corePoolSize();
  }

  @Override
  public void setCorePoolSize(int size) {
    scheduler.bean().setPoolSize(size);
  }

  @Override
  public int getMaximumPoolSize() {
    return scheduler.maxPoolSize();
  }

  @Override
  public void setMaximumPoolSize(int size) {
    scheduler.setMaxPoolSize(size);
  }

  @Override
  public boolean prestartCoreThread() {
    return engine.prestartThreads() > 0;
  }

  @Override
  public int prestartAllCoreThreads() {
    return engine.prestartThreads();
  }

  @Override
  public boolean getRemoveOnCancelPolicy() {
    return true;
  }

  @Override
  public boolean getExecuteExistingDelayedTasksAfterShutdownPolicy() {
    return shutdownSettings.runDelayed;
  }

  @Override
  public void setExecuteExistingDelayedTasksAfterShutdownPolicy(boolean execute) {
    shutdownSettings.runDelayed = execute;
  }

  @Override
  public boolean getContinueExistingPeriodicTasksAfterShutdownPolicy() {
    return shutdownSettings.keepRepeating;
  }

  @Override
  public void setContinueExistingPeriodicTasksAfterShutdownPolicy(boolean keep) {
    shutdownSettings.keepRepeating = keep;
  }

  @Override
  public String toString() {
    return engine.toString();
  }

  private ScheduledFuture<?> repeat(Runnable task, Timetable timetable) {
    return runner.repeat(task, timetable, PROPAGATE);
  }
}
