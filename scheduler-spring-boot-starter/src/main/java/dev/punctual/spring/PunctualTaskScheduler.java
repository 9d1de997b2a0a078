package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.TaskFuture;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Listeners;
import dev.punctual.spring.internal.run.runner.Platform;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.discovery.TaskRegistration;
import dev.punctual.spring.internal.spring.scheduler.ExecutorView;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.spring.scheduler.OneShot;
import dev.punctual.spring.internal.spring.scheduler.RefusalCatcher;
import dev.punctual.spring.internal.spring.scheduler.Rejections;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.internal.spring.scheduler.Shutdown;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.SchedulingAwareRunnable;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.Assert;
import org.springframework.util.ErrorHandler;
import org.springframework.util.concurrent.FutureUtils;

/**
 * A {@link ThreadPoolTaskScheduler} whose tasks run on the Punctual engine. The starter declares
 * one as {@code taskScheduler}. Any other that is declared as a bean gets job settings and meters
 * too.
 *
 * <p>By default it keeps one thread, and grows to 16 while due tasks wait behind blocked ones. As a
 * bean beside a connection pool, it grows to no more than half of that pool's size. Setting only
 * the pool size makes the pool fixed.
 */
@SuppressWarnings("serial")
public class PunctualTaskScheduler extends ThreadPoolTaskScheduler {

  private final Listeners listeners = new Listeners();
  private final Managed managed = new Managed();
  private final Scheduler.Builder builder = Scheduler.builder();
  private final Shutdown.Settings shutdownSettings = new Shutdown.Settings();

  private String name = "punctual";
  private @Nullable ApplicationContext context;
  private @Nullable Schedulers schedulers;
  private Platform platform = Platform.REAL;
  private int queueCapacity = Integer.MAX_VALUE;
  private boolean handsOff;
  private int concurrencyLimit = Integer.MAX_VALUE;

  private volatile @Nullable Integer poolSize;
  private volatile @Nullable Integer maxPoolSize;
  private volatile int defaultMaxPoolSize = ManagedScheduler.DEFAULT_MAX_POOL_SIZE;
  private volatile @Nullable TaskDecorator taskDecorator;
  private volatile @Nullable ErrorHandler errorHandler;
  private volatile @Nullable Parts parts;

  /** What initialization makes. */
  private record Parts(JobCatalog.Target target, Shutdown shutdown) {
    Runner runner() {
      return target.runner();
    }
  }

  /** Creates a scheduler, to be initialized by its container or by {@link #initialize()}. */
  public PunctualTaskScheduler() {}

  /** Returns the bean's name, which is the {@code name} tag of its meters. */
  public String getName() {
    return name;
  }

  /**
   * Sets how many threads are kept. Unless a {@linkplain #setMaxPoolSize maximum} is set, it is
   * that too.
   */
  @Override
  public void setPoolSize(int poolSize) {
    Assert.isTrue(poolSize > 0, () -> "The pool size is " + poolSize + ", but must be at least 1");
    this.poolSize = poolSize;
    if (parts == null) {
      super.setPoolSize(poolSize); // Until there is a pool, getPoolSize() answers with this.
    }
    resize();
  }

  /** Sets how many threads there may be while due tasks wait behind blocked ones. */
  public void setMaxPoolSize(int maxPoolSize) {
    Assert.isTrue(
        maxPoolSize > 0,
        () -> "The maximum pool size is " + maxPoolSize + ", but must be at least 1");
    this.maxPoolSize = maxPoolSize;
    resize();
  }

  /** Returns how many threads there may be. */
  public int getMaxPoolSize() {
    Integer size = poolSize;
    int unlessSet = size == null ? defaultMaxPoolSize : size;
    return Math.max(corePoolSize(), requireNonNullElse(maxPoolSize, unlessSet));
  }

  /**
   * Sets how long an added thread stays when idle; a minute by default. Call before initialization.
   */
  public void setKeepAlive(Duration keepAlive) {
    builder().keepAlive(keepAlive);
  }

  /** Rejects new tasks while so many wait; unbounded by default. Call before initialization. */
  public void setQueueCapacity(int queueCapacity) {
    builder().queueCapacity(queueCapacity);
    this.queueCapacity = queueCapacity;
  }

  /**
   * Runs tasks on an executor in place of the pool, at most so many at once. Call before
   * initialization.
   */
  public void setHandOff(Executor executor, int concurrencyLimit) {
    builder().handOffTo(new RefusalCatcher(executor), concurrencyLimit);
    handsOff = true;
    this.concurrencyLimit = concurrencyLimit;
  }

  /** Returns the engine's counters, which cover the users' tasks only. */
  public SchedulerStats getStats() {
    return runner().engine().stats();
  }

  /** Returns how many threads of the pool have no task. With a hand-off there is no pool. */
  public int getIdleCount() {
    SchedulerStats stats = getStats();
    return handsOff ? 0 : (int) Math.max(0, stats.threads() - stats.running());
  }

  /** Returns how many tasks were cancelled before this scheduler began to close. */
  public long getCancelledByUsers() {
    return parts().shutdown().cancelledByUsers();
  }

  /** Returns how many tasks were cancelled since this scheduler began to close. */
  public long getCancelledByShutdown() {
    return parts().shutdown().cancelledByShutdown();
  }

  @Override
  public void setBeanName(String name) {
    super.setBeanName(name);
    this.name = name;
  }

  @Override
  public void setApplicationContext(ApplicationContext context) {
    super.setApplicationContext(context);
    this.context = context;
    this.schedulers = context.getBeanProvider(Schedulers.class).getIfAvailable();
    Binder.get(context.getEnvironment())
        .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
        .ifBound(timeout -> shutdownSettings.phaseTimeout = timeout);
    context
        .getBeanProvider(VirtualTime.class)
        .ifAvailable(
            virtual -> {
              platform = Platform.onVirtualTime(virtual);
              setClock(virtual.clock());
            });
  }

  @Override
  public void setTaskDecorator(TaskDecorator taskDecorator) {
    this.taskDecorator = taskDecorator;
  }

  @Override
  public void setErrorHandler(ErrorHandler errorHandler) {
    super.setErrorHandler(errorHandler);
    this.errorHandler = errorHandler;
    Parts made = parts;
    if (made != null) {
      parts = new Parts(new JobCatalog.Target(made.runner(), errorHandler), made.shutdown());
    }
  }

  @Override
  public void setWaitForTasksToCompleteOnShutdown(boolean wait) {
    shutdownSettings.waitForTasks = wait;
  }

  @Override
  public void setAcceptTasksAfterContextClose(boolean accept) {
    shutdownSettings.acceptAfterClose = accept;
  }

  @Override
  public void setAwaitTerminationSeconds(int seconds) {
    setAwaitTerminationMillis(seconds * 1000L);
  }

  @Override
  public void setAwaitTerminationMillis(long millis) {
    shutdownSettings.awaitMillis = millis;
  }

  @Override
  public void setExecuteExistingDelayedTasksAfterShutdownPolicy(boolean execute) {
    shutdownSettings.runDelayed = execute;
  }

  @Override
  public void setContinueExistingPeriodicTasksAfterShutdownPolicy(boolean keep) {
    shutdownSettings.keepRepeating = keep;
  }

  @Override
  protected ScheduledExecutorService createExecutor(
      int ignoredPoolSize, ThreadFactory threadFactory, RejectedExecutionHandler handler) {
    AtomicReference<ExecutorView> view = new AtomicReference<>();
    builder
        .threads(corePoolSize())
        .maxThreads(getMaxPoolSize())
        .threadFactory(worker -> requireNonNull(view.get()).newThread(worker))
        .rejectionHandler(new Rejections(() -> requireNonNull(view.get())));
    // A @Bean method often calls initialize(), and the container then does so again.
    Parts earlier = parts;
    if (earlier != null && earlier.runner().engine().stats().accepted() == 0) {
      earlier.runner().discard();
    }
    Runner runner =
        new Runner(
            managed,
            platform,
            this::getClock,
            builder,
            listeners,
            "Raise " + managed.limitSetting());
    Shutdown shutdown = new Shutdown(runner, shutdownSettings, this::cancelRemainingTask);
    parts = new Parts(new JobCatalog.Target(runner, errorHandler), shutdown);
    ExecutorView created =
        new ExecutorView(managed, shutdownSettings, queueCapacity, threadFactory, handler);
    view.set(created);
    if (schedulers != null) {
      schedulers.add(managed);
    }
    return created;
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // A failure goes to the error handler.
  public void execute(Runnable task) {
    submit(task);
  }

  @Override
  public Future<?> submit(Runnable task) {
    return scheduleOnce(task, 0);
  }

  @Override
  public <T> Future<T> submit(Callable<T> task) {
    return accept(() -> OneShot.schedule(asTarget(), task, 0));
  }

  @Override
  public CompletableFuture<Void> submitCompletable(Runnable task) {
    return submitCompletable(Executors.<Void>callable(task, null));
  }

  /** As Spring's, except that the future is cancelled if closing cancels the task. */
  @Override
  public <T> CompletableFuture<T> submitCompletable(Callable<T> task) {
    AtomicReference<TaskFuture<?>> queued = new AtomicReference<>();
    CompletableFuture<T> result =
        FutureUtils.callAsync(task, body -> queued.set(scheduleOnce(body, 0)));
    requireNonNull(queued.get()).whenDone(() -> result.cancel(false));
    return result;
  }

  @Override
  public @Nullable ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
    TaskRegistration registration = TaskRegistration.take(task, trigger);
    if (registration == null) {
      checkUnbooked(task);
    }
    return accept(
        () ->
            registration != null && registration.isJobOn(trigger)
                ? registration.startCron(asTarget(), task)
                : runner().repeat(task, trigger, errorHandler));
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    TaskRegistration registration = TaskRegistration.take(task, null);
    long delayNanos = nanosUntil(startTime, registration);
    if (registration != null && registration.isJob()) {
      return accept(() -> registration.start(asTarget(), task, IntervalTimetable.once(delayNanos)));
    }
    if (registration == null && task instanceof SchedulingAwareRunnable) {
      checkUnbooked(task);
    }
    return scheduleOnce(task, delayNanos);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    return repeat(task, startTime, period, IntervalTimetable::rate);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    return repeat(task, null, period, IntervalTimetable::rate);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    return repeat(task, startTime, delay, IntervalTimetable::delay);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    return repeat(task, null, delay, IntervalTimetable::delay);
  }

  @Override
  public void start() {
    Parts made = parts;
    if (made != null && !made.shutdown().hasBegun()) {
      made.runner().engine().resume();
    }
  }

  @Override
  public void stop() {
    Parts made = parts;
    if (made != null && !made.shutdown().hasBegun()) {
      made.runner().pause();
    }
  }

  /** Pauses, and calls back when the open runs have ended. */
  @Override
  public void stop(Runnable callback) {
    stop();
    if (parts == null) {
      callback.run();
    } else {
      parts().shutdown().whenQuiet(callback);
    }
  }

  @Override
  public boolean isRunning() {
    Parts made = parts;
    return made != null
        && (!made.runner().engine().isTerminated() || !made.runner().openRuns().isEmpty())
        && (!made.runner().engine().isPaused() || made.shutdown().hasBegun());
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext() == context && parts != null) {
      parts().shutdown().drain();
    }
  }

  @Override
  public void initiateShutdown() {
    if (parts != null) {
      parts().shutdown().refuseNewTasks();
    }
  }

  /** As Spring's: it interrupts the runs, unless it was told to wait for tasks to complete. */
  @Override
  public void shutdown() {
    if (parts != null && shutdownSettings.waitForTasks) {
      parts().shutdown().letTasksComplete();
      leaveContext();
    } else {
      destroy();
    }
  }

  @Override
  public void destroy() {
    if (parts != null) {
      parts().shutdown().finish();
    }
    leaveContext();
  }

  private void leaveContext() {
    if (schedulers != null) {
      schedulers.remove(managed);
    }
  }

  private Runner runner() {
    return parts().runner();
  }

  private JobCatalog.Target asTarget() {
    return parts().target();
  }

  private int corePoolSize() {
    return requireNonNullElse(poolSize, 1);
  }

  private Parts parts() {
    Parts made = parts;
    if (made == null) {
      throw new IllegalStateException(
          "The scheduler has not been initialized; declare it as a bean, or call initialize()");
    }
    return made;
  }

  private ScheduledFuture<?> repeat(
      Runnable task,
      @Nullable Instant startTime,
      Duration period,
      BiFunction<Long, Long, Timetable> kind) {
    TaskRegistration registration = TaskRegistration.take(task, period);
    long firstDelayNanos = startTime == null ? 0 : nanosUntil(startTime, registration);
    Timetable timetable = kind.apply(firstDelayNanos, NANOSECONDS.convert(period));
    if (registration == null) {
      checkUnbooked(task);
    }
    return accept(
        () ->
            registration != null && registration.isJob()
                ? registration.start(asTarget(), task, timetable)
                : runner().repeat(task, timetable, errorHandler));
  }

  private TaskFuture<?> scheduleOnce(Runnable task, long delayNanos) {
    return accept(() -> OneShot.schedule(asTarget(), task, delayNanos));
  }

  private void checkUnbooked(Runnable task) {
    if (schedulers != null) {
      schedulers.guard().checkUnbooked(task);
    }
  }

  /** Translates a rejection into Spring's exception. */
  private <T extends @Nullable Object> T accept(Supplier<T> scheduling) {
    try {
      return scheduling.get();
    } catch (RejectedExecutionException cause) {
      boolean full =
          name.equals(Schedulers.DEFAULT_NAME)
              && queueCapacity != Integer.MAX_VALUE
              && !runner().engine().isShutdown();
      throw new TaskRejectedException(
          "Scheduler '"
              + name
              + "' rejected a task: "
              + cause.getMessage()
              + (full ? " (punctual.pool.queue-capacity)" : ""),
          cause);
    }
  }

  private long nanosUntil(Instant time, @Nullable TaskRegistration registration) {
    return registration != null
        ? registration.initialDelayNanos()
        : Timebase.nanosBetween(getClock().instant(), time);
  }

  private Scheduler.Builder builder() {
    Assert.state(parts == null, "This setting cannot change once the scheduler is initialized");
    return builder;
  }

  private synchronized void resize() {
    if (parts != null) {
      runner().engine().resize(corePoolSize(), getMaxPoolSize());
      runner().threadsChanged();
    }
  }

  /** Keeps what the rest of the starter needs out of this class's own methods, which are API. */
  private final class Managed implements ManagedScheduler {
    @Override
    public JobCatalog.Target target() {
      return asTarget();
    }

    @Override
    public Shutdown shutdown() {
      return parts().shutdown();
    }

    @Override
    public Listeners listeners() {
      return listeners;
    }

    @Override
    public ThreadPoolTaskScheduler bean() {
      return PunctualTaskScheduler.this;
    }

    @Override
    public int corePoolSize() {
      return PunctualTaskScheduler.this.corePoolSize();
    }

    @Override
    public int maxPoolSize() {
      return getMaxPoolSize();
    }

    @Override
    public void setMaxPoolSize(int size) {
      PunctualTaskScheduler.this.setMaxPoolSize(size);
    }

    @Override
    public int maxThreads() {
      return handsOff ? concurrencyLimit : getMaxPoolSize();
    }

    @Override
    public boolean handsOff() {
      return handsOff;
    }

    @Override
    public boolean hasOwnLimit() {
      return handsOff
          ? concurrencyLimit != Integer.MAX_VALUE
          : poolSize != null || maxPoolSize != null;
    }

    @Override
    public void setDefaultLimit(@Nullable Integer threads) {
      if (handsOff) {
        runner().limitFixedDelays(hasOwnLimit() ? null : threads);
      } else {
        defaultMaxPoolSize = requireNonNullElse(threads, DEFAULT_MAX_POOL_SIZE);
        resize();
      }
    }

    @Override
    public String limitSetting() {
      if (!name.equals(Schedulers.DEFAULT_NAME)) {
        return "the bean's " + (handsOff ? "concurrency limit" : "maxPoolSize");
      }
      return handsOff
          ? "spring.task.scheduling.simple.concurrency-limit"
          : "punctual.pool.max-size";
    }

    @Override
    public int idleThreads() {
      return getIdleCount();
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public @Nullable TaskDecorator decorator() {
      return taskDecorator;
    }

    @Override
    public boolean announcesClockSteps(Runnable listener) {
      if (platform.time() instanceof VirtualTime virtual && getClock().equals(virtual.clock())) {
        virtual.whenWallClockIsSet(listener);
        return true;
      }
      return false;
    }

    @Override
    public @Nullable Throwable refusal() {
      return handsOff ? RefusalCatcher.refusal() : null;
    }
  }
}
