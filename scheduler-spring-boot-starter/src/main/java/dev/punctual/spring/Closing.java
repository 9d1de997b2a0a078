package dev.punctual.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.TaskFuture;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * How a scheduler ends: nothing new starts, runs in progress get a grace period, and only those
 * that outlast it are interrupted.
 *
 * <p>A context takes it through {@link #stopRepeats}, {@link #begin}, {@link #awaitRuns} and {@link
 * #finish}, with its beans destroyed before the last. Each step may be repeated or left out.
 */
final class Closing {
  private static final long POLL_MILLIS = 10;

  /** How long an interrupted run has to clean up. */
  private static final long AFTER_INTERRUPT_NANOS = SECONDS.toNanos(2);

  private static final long NOT_SET = -1;

  /**
   * Spring's shutdown settings, as they stand when closing starts.
   *
   * @param graceNanos how long runs may go on
   * @param acceptsLate whether one-shot tasks are accepted and run until the scheduler is destroyed
   * @param runsDelayed whether those that fall due in the grace period are waited for
   * @param keepsRepeating whether repeating tasks go on for as long as one-shot tasks do
   */
  record Policy(
      long graceNanos, boolean acceptsLate, boolean runsDelayed, boolean keepsRepeating) {}

  private final Backend backend;
  private final ReentrantLock awaiting = new ReentrantLock();
  private volatile @Nullable Policy policy;
  private volatile @Nullable Thread closer;
  private volatile long cancelledBefore = Long.MAX_VALUE;
  private volatile long deadlineNanos = NOT_SET;

  /** Whether the grace period has ended. Written under {@link #awaiting}. */
  private volatile boolean gaveUp;

  Closing(Backend backend) {
    this.backend = backend;
  }

  boolean hasBegun() {
    return policy != null;
  }

  boolean stopsRepeats() {
    Policy current = policy;
    return current != null && !current.keepsRepeating();
  }

  /** Returns how many tasks were cancelled before closing began; the rest are put down to it. */
  long cancelledByUsers() {
    return Math.min(backend.engine.stats().cancelled(), cancelledBefore);
  }

  long cancelledByShutdown() {
    return Math.max(0, backend.engine.stats().cancelled() - cancelledBefore);
  }

  synchronized void stopRepeats(Policy chosen) {
    if (policy != null) {
      return;
    }
    cancelledBefore = backend.engine.stats().cancelled();
    closer = Thread.currentThread();
    policy = chosen;
    if (stopsRepeats()) {
      cancelPending(TaskFuture::isPeriodic);
    }
  }

  void begin(Policy chosen) {
    stopRepeats(chosen);
    if (requireNonNull(policy).acceptsLate()) {
      if (!gaveUp) {
        backend.engine.resume();
      }
    } else {
      backend.engine.pause();
      backend.engine.shutdown();
      long due = cancelPending(task -> !task.isPeriodic() && task.getDelay(NANOSECONDS) <= 0);
      cancelPending(task -> true);
      if (due > 0) {
        Backend.LOG.info(
            "Scheduler '"
                + backend.name
                + "' cancelled "
                + due
                + " due tasks at close; to run such tasks, set spring.task.scheduling.shutdown.await-termination=true");
      }
    }
  }

  /** Waits for the runs in progress, and for due tasks if they are still being run. */
  void awaitRuns() {
    awaitOrInterrupt(stats -> stats.overdueNanos() > 0);
  }

  /**
   * Calls back when no run is in progress, without holding up the beans that stop beside this one.
   */
  void whenQuiet(Runnable callback) {
    if (!hasBegun() && backend.engine.stats().running() == 0) {
      callback.run();
      return;
    }
    Runnable waiter =
        () -> {
          if (hasBegun()) {
            awaitRuns();
          } else {
            pollWhile(stats -> stats.running() > 0 && backend.engine.isPaused(), Long.MAX_VALUE);
          }
          callback.run();
        };
    Thread thread = new Thread(waiter, "punctual-stopping");
    thread.setDaemon(true);
    thread.start();
  }

  void finish(Policy chosen) {
    begin(chosen);
    backend.engine.shutdown();
    long horizonNanos = requireNonNull(policy).runsDelayed() ? remainingNanos() : 0;
    cancelPending(task -> task.getDelay(NANOSECONDS) > horizonNanos);
    awaitOrInterrupt(stats -> stats.pending() > 0);
    if (ownRuns() == 0) {
      backend.engine.shutdownNow();
      awaitThreads(backend.engine);
    } else {
      cancelPending(task -> true);
    }
    backend.housekeeper.shutdownNow();
    awaitThreads(backend.housekeeper);
    backend.observers.closed();
  }

  private void awaitOrInterrupt(Predicate<SchedulerStats> hasWorkQueued) {
    awaiting.lock();
    try {
      // Virtual time stands still, so nothing that is queued would ever run.
      Predicate<SchedulerStats> busy =
          stats ->
              stats.running() > ownRuns() || (!backend.isVirtual() && hasWorkQueued.test(stats));
      long remainingNanos = remainingNanos();
      if (gaveUp || !busy.test(backend.engine.stats())) {
        return;
      }
      if (remainingNanos > 0) {
        List<Run> runs = otherRuns();
        Backend.LOG.info(
            "Scheduler '"
                + backend.name
                + "' waits up to "
                + Durations.describe(remainingNanos)
                + " for "
                + (runs.isEmpty() ? "its queued tasks" : runs));
      }
      if (!pollWhile(busy, remainingNanos)) {
        gaveUp = true;
        interruptRuns();
      }
    } finally {
      awaiting.unlock();
    }
  }

  private void interruptRuns() {
    backend.engine.pause();
    for (Run run : otherRuns()) {
      Backend.LOG.warn(
          "The grace period of scheduler '"
              + backend.name
              + "' has ended; interrupting "
              + run
              + run.where());
      run.interrupt(false);
    }
    if (!pollWhile(stats -> stats.running() > ownRuns(), AFTER_INTERRUPT_NANOS)) {
      Backend.LOG.warn(
          "Closing goes on without waiting for what ignored the interrupt: " + otherRuns());
    }
  }

  /** Returns whether the condition ended in time. */
  private boolean pollWhile(Predicate<SchedulerStats> condition, long timeoutNanos) {
    long start = System.nanoTime();
    try {
      while (condition.test(backend.engine.stats())) {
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

  /** The grace period starts with the first wait, after the phases that stop before this one. */
  private synchronized long remainingNanos() {
    if (deadlineNanos == NOT_SET) {
      deadlineNanos = Timetable.sum(backend.nowNanos(), requireNonNull(policy).graceNanos());
    }
    return Math.max(0, deadlineNanos - backend.nowNanos());
  }

  private List<Run> otherRuns() {
    return backend.runs.inProgress().stream().filter(run -> run.thread != closer).toList();
  }

  /** A job that closes its own context must not be waited for. */
  private long ownRuns() {
    return backend.runs.inProgress().stream().filter(run -> run.thread == closer).count();
  }

  private long cancelPending(Predicate<TaskFuture<?>> unwanted) {
    long cancelled = 0;
    for (TaskFuture<?> task : backend.engine.pendingTasks()) {
      if (unwanted.test(task) && task.cancelIfPending()) {
        cancelled++;
      }
    }
    return cancelled;
  }

  private static void awaitThreads(Scheduler scheduler) {
    try {
      scheduler.awaitTermination(scheduler.isTerminated() ? 1_000 : 100, MILLISECONDS);
    } catch (InterruptedException impatient) {
      Thread.currentThread().interrupt();
    }
  }
}
