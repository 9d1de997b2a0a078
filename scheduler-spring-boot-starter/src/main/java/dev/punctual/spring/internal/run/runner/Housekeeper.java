package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.TimeSource;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.Uninterruptibly;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Keeps the time for timeouts and checks, on a thread that no job can block and no meter counts.
 * Whatever may reach the application's code, such as a trigger, an observation handler or a log
 * appender, runs aside.
 */
final class Housekeeper {
  private final Scheduler timers;

  private final Executor aside;

  Housekeeper(TimeSource time, Executor aside) {
    this.aside = aside;
    timers =
        Scheduler.builder()
            .timeSource(time)
            .threadFactory(daemons("punctual-housekeeper-"))
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  static ThreadFactory daemons(String prefix) {
    CustomizableThreadFactory daemons = new CustomizableThreadFactory(prefix);
    daemons.setDaemon(true);
    return daemons;
  }

  /** Runs a task later, and aside. What it throws is logged, so its future never fails. */
  TaskFuture<?> after(long delayNanos, Runnable task) {
    return timers.schedule(
        () -> runAside(() -> Futures.runLoggingFailure(task)), delayNanos, NANOSECONDS);
  }

  /** Runs a task aside, and never within this call. */
  @SuppressWarnings("FutureReturnValueIgnored") // Its future never fails.
  void runSoon(Runnable task) {
    after(0, task);
  }

  /** If no thread can be started, the task runs here, so that a timeout is never lost. */
  void runAside(Runnable task) {
    try {
      aside.execute(task);
    } catch (OutOfMemoryError noThread) {
      task.run();
    }
  }

  /** Repeats a quick check on the housekeeper's own thread. */
  @SuppressWarnings(
      "FutureReturnValueIgnored") // Its task logs what it throws, and so never ends it.
  void every(long intervalNanos, Runnable check) {
    timers.scheduleWithFixedDelay(
        () -> Futures.runLoggingFailure(check), intervalNanos, intervalNanos, NANOSECONDS);
  }

  void abandon() {
    timers.shutdownNow();
  }

  void close() {
    timers.shutdownNow();
    Uninterruptibly.awaitEndOf(timers);
  }
}
