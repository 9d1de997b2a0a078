package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.TaskFuture;
import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.IntervalTimetable.Kind;
import dev.punctual.spring.Timetables.ByInterval;
import dev.punctual.spring.Timetables.ByTrigger;
import dev.punctual.spring.Timetables.Request;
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
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.TaskRejectedException;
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
 * <p>By default it keeps one thread, and grows to 16 while due tasks wait behind blocked ones.
 * Setting only the pool size makes the pool fixed.
 */
@SuppressWarnings("serial")
public class PunctualTaskScheduler extends ThreadPoolTaskScheduler {
  private static final int DEFAULT_MAX_POOL_SIZE = 16;

  private final Observers observers = new Observers();
  private final Scheduler.Builder builder = Scheduler.builder();
  private final ShutdownSettings shutdownSettings = new ShutdownSettings();

  private String name = "punctual";
  private @Nullable ApplicationContext context;
  private @Nullable JobRegistry jobs;
  private TimeSource time = TimeSource.system();
  private int queueCapacity = Integer.MAX_VALUE;
  private boolean handsOff;

  private volatile @Nullable Integer poolSize;
  private volatile @Nullable Integer maxPoolSize;
  private volatile @Nullable TaskDecorator taskDecorator;
  private volatile @Nullable ErrorHandler errorHandler;
  private volatile @Nullable Backend backend;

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
    int unlessSet = size == null ? DEFAULT_MAX_POOL_SIZE : size;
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
    builder().handOffTo(executor, concurrencyLimit);
    handsOff = true;
  }

  /** Returns the engine's counters, which cover the users' tasks only. */
  public SchedulerStats getStats() {
    return backend().engine.stats();
  }

  /** Returns how many threads of the pool have no task. With a hand-off there is no pool. */
  public int getIdleCount() {
    SchedulerStats stats = getStats();
    return handsOff ? 0 : (int) Math.max(0, stats.threads() - stats.running());
  }

  /** Returns how many tasks were cancelled before this scheduler began to close. */
  public long getCancelledByUsers() {
    return backend().closing.cancelledByUsers();
  }

  /** Returns how many tasks were cancelled since this scheduler began to close. */
  public long getCancelledByShutdown() {
    return backend().closing.cancelledByShutdown();
  }

  /** Reports this scheduler's jobs and runs to an observer, until it is shut down. */
  public void addObserver(JobObserver observer) {
    observers.add(observer);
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
    this.jobs = context.getBeanProvider(JobRegistry.class).getIfAvailable();
    shutdownSettings.readPhaseTimeout(context.getEnvironment());
    context
        .getBeanProvider(VirtualTime.class)
        .ifAvailable(
            virtual -> {
              time = virtual;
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

  /** Makes threads that inherit nothing from whichever thread happened to submit first. */
  @Override
  @SuppressWarnings("ThreadPriorityCheck")
  public Thread createThread(Runnable body) {
    Thread thread =
        new Thread(getThreadGroup(), body, nextThreadName(), 0, /* inheritThreadLocals= */ false);
    thread.setPriority(getThreadPriority());
    thread.setDaemon(isDaemon());
    thread.setContextClassLoader(
        context == null ? getClass().getClassLoader() : context.getClassLoader());
    return thread;
  }

  @Override
  protected ScheduledExecutorService createExecutor(
      int ignoredPoolSize, ThreadFactory threadFactory, RejectedExecutionHandler handler) {
    builder.threads(corePoolSize()).maxThreads(getMaxPoolSize()).threadFactory(threadFactory);
    if (handler.getClass() != ThreadPoolExecutor.AbortPolicy.class) {
      builder.rejectionHandler(
          (task, reason) -> handler.rejectedExecution(task, getScheduledThreadPoolExecutor()));
    }
    // A @Bean method often calls initialize(), and the container then does so again.
    Backend earlier = backend;
    if (earlier != null && earlier.engine.stats().accepted() == 0) {
      earlier.housekeeper.shutdownNow();
    }
    Backend created = new Backend(this, observers, time, builder);
    backend = created;
    created.startWatchdog(remedyForLateness());
    if (jobs != null) {
      jobs.schedulers.add(this);
    }
    return new ExecutorView(this, shutdownSettings, queueCapacity, threadFactory, handler);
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
    Backend parts = backend();
    try {
      return parts.engine.submit(parts.runs.track(task, 0, errorHandler));
    } catch (RejectedExecutionException rejected) {
      throw rejection(rejected);
    }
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
    return schedule(task, new ByTrigger(requireNonNull(trigger, "trigger")));
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    return schedule(task, Kind.ONCE, nanosUntil(startTime), Timetable.NEVER);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    return schedule(task, Kind.RATE, nanosUntil(startTime), NANOSECONDS.convert(period));
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    return schedule(task, Kind.RATE, 0, NANOSECONDS.convert(period));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    return schedule(task, Kind.DELAY, nanosUntil(startTime), NANOSECONDS.convert(delay));
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    return schedule(task, Kind.DELAY, 0, NANOSECONDS.convert(delay));
  }

  @Override
  public void start() {
    Backend parts = backend;
    if (parts != null && !parts.closing.hasBegun()) {
      parts.engine.resume();
    }
  }

  @Override
  public void stop() {
    Backend parts = backend;
    if (parts != null && !parts.closing.hasBegun()) {
      parts.engine.pause();
    }
  }

  /** Pauses, and calls back when the runs in progress have ended. */
  @Override
  public void stop(Runnable callback) {
    stop();
    Backend parts = backend;
    if (parts == null) {
      callback.run();
    } else {
      parts.closing.whenQuiet(callback);
    }
  }

  @Override
  public boolean isRunning() {
    Backend parts = backend;
    return parts != null
        && !parts.engine.isTerminated()
        && (!parts.engine.isPaused() || parts.closing.hasBegun());
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext() == context && backend != null) {
      backend().closing.begin(shutdownSettings.policy(true));
    }
  }

  @Override
  public void initiateShutdown() {
    if (backend != null) {
      backend().closing.begin(shutdownSettings.policy(true));
      backend().engine.shutdown();
    }
  }

  @Override
  public void shutdown() {
    if (backend != null) {
      backend().closing.finish(shutdownSettings.policy(false));
    }
    if (jobs != null) {
      jobs.schedulers.remove(this);
    }
  }

  void stopRepeats() {
    backend().closing.stopRepeats(shutdownSettings.policy(true));
  }

  Backend backend() {
    Backend parts = backend;
    if (parts == null) {
      throw new IllegalStateException(
          "The scheduler has not been initialized; declare it as a bean, or call initialize()");
    }
    return parts;
  }

  int corePoolSize() {
    return requireNonNullElse(poolSize, 1);
  }

  @Nullable TaskDecorator taskDecorator() {
    return taskDecorator;
  }

  @Nullable ErrorHandler errorHandler() {
    return errorHandler;
  }

  private ScheduledFuture<?> schedule(
      Runnable task, Kind kind, long firstDelayNanos, long periodNanos) {
    return requireNonNull(schedule(task, new ByInterval(kind, firstDelayNanos, periodNanos)));
  }

  private @Nullable ScheduledFuture<?> schedule(Runnable task, Request request) {
    Backend parts = backend();
    try {
      ScheduledFuture<?> job = jobs == null ? null : jobs.scheduleIfJob(this, task, request);
      if (job != null) {
        return job;
      }
      if (!(request instanceof ByInterval once && once.kind() == Kind.ONCE)) {
        return parts.repeatUnnamed(task, request, errorHandler);
      }
    } catch (RejectedExecutionException rejected) {
      throw rejection(rejected);
    }
    return scheduleOnce(task, ((ByInterval) request).firstDelayNanos());
  }

  private TaskFuture<?> scheduleOnce(Runnable task, long delayNanos) {
    Backend parts = backend();
    try {
      return parts.engine.schedule(
          parts.runs.track(task, delayNanos, errorHandler), delayNanos, NANOSECONDS);
    } catch (RejectedExecutionException rejected) {
      throw rejection(rejected);
    }
  }

  private TaskRejectedException rejection(RejectedExecutionException cause) {
    boolean full =
        name.equals(Schedulers.DEFAULT_NAME)
            && queueCapacity != Integer.MAX_VALUE
            && !backend().engine.isShutdown();
    return new TaskRejectedException(
        "Scheduler '"
            + name
            + "' rejected a task: "
            + cause.getMessage()
            + (full ? " (punctual.pool.queue-capacity)" : ""),
        cause);
  }

  private long nanosUntil(Instant time) {
    return NANOSECONDS.convert(Duration.between(getClock().instant(), time));
  }

  private String remedyForLateness() {
    if (!name.equals(Schedulers.DEFAULT_NAME)) {
      return "Raise the bean's " + (handsOff ? "concurrency limit" : "maxPoolSize");
    }
    return "Raise "
        + (handsOff ? "spring.task.scheduling.simple.concurrency-limit" : "punctual.pool.max-size");
  }

  private Scheduler.Builder builder() {
    Assert.state(backend == null, "This setting cannot change once the scheduler is initialized");
    return builder;
  }

  private synchronized void resize() {
    Backend parts = backend;
    if (parts != null) {
      parts.engine.resize(corePoolSize(), getMaxPoolSize());
    }
  }
}
