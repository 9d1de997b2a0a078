package dev.punctual.spring.internal.runner;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.TimeSource;
import java.util.concurrent.ThreadFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Keeps the time for timeouts and checks, on a thread that no job can block and no meter counts.
 */
final class Housekeeper {
  private final Scheduler timers;

  Housekeeper(TimeSource time) {
    timers =
        Scheduler.builder()
            .timeSource(time)
            .threadFactory(daemons())
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  static ThreadFactory daemons() {
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-housekeeper-");
    daemons.setDaemon(true);
    return daemons;
  }

  TaskFuture<?> after(long delayNanos, Runnable task) {
    return timers.schedule(task, delayNanos, NANOSECONDS);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It ends with the housekeeper.
  void every(long intervalNanos, Runnable check) {
    timers.scheduleWithFixedDelay(check, intervalNanos, intervalNanos, NANOSECONDS);
  }

  void abandon() {
    timers.shutdownNow();
  }

  void close() throws InterruptedException {
    boolean own = timers.inSchedulerThread();
    timers.shutdownNow();
    if (!own) {
      timers.awaitTermination(timers.isTerminated() ? 1_000 : 100, MILLISECONDS);
    }
  }
}
