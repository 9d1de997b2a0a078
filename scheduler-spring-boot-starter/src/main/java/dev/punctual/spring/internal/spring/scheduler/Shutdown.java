package dev.punctual.spring.internal.spring.scheduler;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.TaskFuture;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.run.runner.OpenRun;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.support.Uninterruptibly;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * How a scheduler ends. It only moves forward, and each step may be repeated or left out.
 *
 * <pre>
 * OPEN
 *  | drain      the context starts to close: series end, and one-shot tasks go on
 * DRAINING
 *  | awaitRuns  the scheduler's phase stops: open runs and due tasks get the grace period
 * WAITING ----- the grace period ends: what is still at work is interrupted ----&gt; GAVE_UP
 *  | finish     the bean is destroyed: pending tasks are cancelled, and threads end    |
 * CLOSED &lt;---------------------------------------------------------------------------+
 * </pre>
 */
public final class Shutdown {
  private static final Log LOG = LogFactory.getLog("dev.punctual.spring.PunctualTaskScheduler");
  private static final long POLL_MILLIS = 10;

  /** How long an interrupted run has to clean up. */
  private static final long AFTER_INTERRUPT_NANOS = SECONDS.toNanos(2);

  private enum Phase {
    OPEN,
    DRAINING,
    WAITING,
    GAVE_UP,
    CLOSED
  }

  /** The settings of Spring's scheduler, which has no getters for them. */
  public static final class Settings {
    public volatile boolean waitForTasks;
    public volatile boolean acceptAfterClose;
    public volatile long awaitMillis;
    public volatile boolean runDelayed = true;
    public volatile boolean keepRepeating;
    public volatile Duration phaseTimeout = Duration.ofSeconds(30);

    /** Tells whether one-shot tasks are accepted until the scheduler is destroyed. */
    private boolean acceptsLate() {
      return waitForTasks || acceptAfterClose;
    }

    /** Tells whether there is a period in which tasks that fall due are still waited for. */
    private boolean hasAwaitPeriod() {
      return waitForTasks && awaitMillis > 0;
    }

    /** A run gets at least as long as Spring's scheduler would give it. */
    private long graceNanos(boolean withContext) {
      long awaitNanos = MILLISECONDS.toNanos(awaitMillis);
      if (hasAwaitPeriod()) {
        return awaitNanos;
      }
      return withContext || waitForTasks
          ? Math.max(awaitNanos, NANOSECONDS.convert(phaseTimeout))
          : 0;
    }
  }

  private final Runner runner;
  private final Scheduler engine;
  private final Settings settings;

  /** Lets Spring cancel any future of its own that it has put around a task. */
  private final Consumer<Runnable> whenDropped;

  /** Held while waiting, so that a second step waits for the first. It guards the deadline. */
  private final ReentrantLock waiting = new ReentrantLock();

  private long graceEndNanoTime;

  // Set under the monitor, as the phase leaves OPEN.
  private volatile Phase phase = Phase.OPEN;
  private volatile long graceNanos;
  private volatile long cancelledBefore = Long.MAX_VALUE;
  private volatile Thread closer = Thread.currentThread();

  private final AtomicLong dropped = new AtomicLong();

  /** The threads of {@link #whenQuiet}, which must not outlive the application. */
  private final List<Thread> waiters = new CopyOnWriteArrayList<>();

  public Shutdown(Runner runner, Settings settings, Consumer<Runnable> whenDropped) {
    this.whenDropped = whenDropped;
    this.runner = runner;
    this.engine = runner.engine();
    this.settings = settings;
  }

  public boolean hasBegun() {
    return phase != Phase.OPEN;
  }

  /** Returns how many tasks were cancelled before closing began; the rest are put down to it. */
  public long cancelledByUsers() {
    return Math.min(engine.stats().cancelled(), cancelledBefore);
  }

  public long cancelledByShutdown() {
    return Math.max(0, engine.stats().cancelled() - cancelledBefore);
  }

  /** The context has started to close. */
  public void drain() {
    begin(true);
  }

  /** Does what {@code shutdown()} does to the JDK's executor, with its two policies. */
  public void refuseNewTasks() {
    begin(true);
    engine.shutdown();
    dropDelayedIfUnwanted();
  }

  /** Lets the engine run dry by itself, and waits for that as long as the settings say. */
  public void letTasksComplete() {
    refuseNewTasks();
    pollWhile(
        stats -> isAtWork(stats) || (isMoving(stats) && stats.pending() > 0),
        MILLISECONDS.toNanos(settings.awaitMillis));
  }

  /** Waits for the open runs and the due tasks. Afterwards beans may be destroyed. */
  void awaitRuns() {
    if (!settings.acceptsLate()) {
      refuseNewTasks();
    }
    awaitOrInterrupt(stats -> stats.overdueNanos() > 0);
    if (!settings.acceptsLate() && !settings.keepRepeating) {
      runner.pause();
      awaitOrInterrupt(stats -> false);
    }
  }

  /** Calls back when no run is open, without holding up the beans that stop beside this one. */
  public void whenQuiet(Runnable callback) {
    if (!hasBegun() && !hasBusyThread(engine.stats())) {
      callback.run();
      return;
    }
    Runnable waiter =
        () -> {
          if (hasBegun()) {
            awaitRuns();
          } else {
            pollWhile(stats -> hasBusyThread(stats) && engine.isPaused(), Long.MAX_VALUE);
          }
          callback.run();
        };
    Thread thread = new Thread(waiter, "punctual-stopping");
    thread.setDaemon(true);
    thread.start();
    waiters.removeIf(earlier -> !earlier.isAlive());
    waiters.add(thread);
  }

  /** The bean is destroyed. With no step before this, runs are interrupted unless told to wait. */
  public void finish() {
    begin(false);
    engine.shutdown();
    boolean repeats = settings.keepRepeating && settings.hasAwaitPeriod();
    if (!repeats) {
      runner.stopRepeats();
    }
    long horizonNanos = settings.hasAwaitPeriod() ? graceLeftNanos() : 0;
    drop(
        task ->
            task.isPeriodic()
                ? repeats && task.getDelay(NANOSECONDS) > horizonNanos
                : task.getDelay(NANOSECONDS) > (settings.runDelayed ? horizonNanos : 0));
    awaitOrInterrupt(stats -> stats.pending() > 0);
    runner.stopRepeats();
    drop(task -> true);
    if (ownRuns() == 0) {
      engine.shutdownNow();
      awaitThreads();
    }
    phase = Phase.CLOSED;
    runner.close();
    Uninterruptibly.awaitEndOf(waiters);
    long count = dropped.getAndSet(0);
    if (count > 0) {
      LOG.info(
          "Scheduler '"
              + runner.name()
              + "' dropped "
              + count
              + (count == 1 ? " pending task" : " pending tasks")
              + " at close. To wait for those that are due soon, set spring.task.scheduling.shutdown.await-termination and await-termination-period");
    }
  }

  /** Does what {@code shutdownNow()} does to the JDK's executor, and stops detached work too. */
  List<Runnable> abort() {
    begin(false);
    // A run must know that it was stopped before the engine's interrupt reaches it.
    haltOtherRuns();
    List<Runnable> neverStarted = engine.shutdownNow();
    runner.stopRepeats();
    return neverStarted;
  }

  private void begin(boolean withContext) {
    synchronized (this) {
      if (hasBegun()) {
        return;
      }
      cancelledBefore = engine.stats().cancelled();
      graceNanos = settings.graceNanos(withContext);
      closer = Thread.currentThread();
      phase = Phase.DRAINING;
    }
    runner.beginClosing();
    if (!settings.keepRepeating) {
      runner.stopRepeats();
    }
    if (settings.acceptsLate()) {
      engine.resume();
    } else {
      dropDelayedIfUnwanted();
    }
  }

  private void awaitOrInterrupt(Predicate<SchedulerStats> hasWorkQueued) {
    waiting.lock();
    try {
      Predicate<SchedulerStats> busy =
          stats -> isAtWork(stats) || (isMoving(stats) && hasWorkQueued.test(stats));
      long leftNanos = graceLeftNanos();
      if (phase != Phase.WAITING || !busy.test(engine.stats())) {
        return;
      }
      if (leftNanos > 0) {
        List<OpenRun> runs = otherRuns();
        LOG.info(
            "Scheduler '"
                + runner.name()
                + "' waits up to "
                + Durations.describe(leftNanos)
                + " for "
                + (runs.isEmpty() ? "its queued tasks" : runs));
      }
      if (!pollWhile(busy, leftNanos)) {
        giveUp();
      }
    } finally {
      waiting.unlock();
    }
  }

  /** An engine that is paused, or has no thread as in a test, would never run what is queued. */
  private boolean isMoving(SchedulerStats stats) {
    return stats.threads() > 0 && !engine.isPaused();
  }

  private void giveUp() {
    phase = Phase.GAVE_UP;
    haltOtherRuns();
    runner.stopRepeats();
    if (!pollWhile(this::isAtWork, AFTER_INTERRUPT_NANOS)) {
      LOG.warn("Closing goes on without waiting any longer for " + otherRuns());
    }
  }

  private void haltOtherRuns() {
    runner.pause();
    runner.halt(run -> !isOwn(run));
  }

  /** The grace period starts with the first wait, after the phases that stop before this one. */
  private long graceLeftNanos() {
    waiting.lock();
    try {
      if (phase == Phase.DRAINING) {
        phase = Phase.WAITING;
        graceEndNanoTime = System.nanoTime() + graceNanos;
      }
      return Math.max(0, graceEndNanoTime - System.nanoTime());
    } finally {
      waiting.unlock();
    }
  }

  /** A task that the engine has picked is about to open a run. */
  private boolean isAtWork(SchedulerStats stats) {
    return stats.running() > ownRuns() || !otherRuns().isEmpty();
  }

  /** A plain stop also pauses other executors, so a run that waits in one would never end. */
  private boolean hasBusyThread(SchedulerStats stats) {
    return stats.running() > 0 || runner.openRuns().stream().anyMatch(OpenRun::hasThread);
  }

  /** A job that closes its own context must not be waited for. */
  private boolean isOwn(OpenRun run) {
    return hasBegun() && run.isOn(closer);
  }

  private List<OpenRun> otherRuns() {
    return runner.openRuns().stream().filter(run -> !isOwn(run)).toList();
  }

  private long ownRuns() {
    return runner.openRuns().stream().filter(this::isOwn).count();
  }

  /** Returns whether the condition ended in time. */
  private boolean pollWhile(Predicate<SchedulerStats> condition, long timeoutNanos) {
    long start = System.nanoTime();
    try {
      while (condition.test(engine.stats())) {
        if (System.nanoTime() - start >= timeoutNanos) {
          return false;
        }
        Thread.sleep(POLL_MILLIS);
      }
      return true;
    } catch (InterruptedException impatient) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private void dropDelayedIfUnwanted() {
    if (!settings.runDelayed) {
      drop(task -> !task.isPeriodic() && task.getDelay(NANOSECONDS) > 0);
    }
  }

  private void drop(Predicate<TaskFuture<?>> unwanted) {
    for (TaskFuture<?> task : engine.pendingTasks()) {
      if (unwanted.test(task) && task.cancelIfPending() && !task.isPeriodic()) {
        dropped.incrementAndGet();
        whenDropped.accept(task);
      }
    }
  }

  private void awaitThreads() {
    Uninterruptibly.await(
        Duration.ofMillis(engine.isTerminated() ? 1_000 : 100),
        nanos -> engine.awaitTermination(nanos, NANOSECONDS));
  }
}
