package dev.punctual.spring.runner;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.spring.timetable.Timebase;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Keeps the time for timeouts and checks, on a thread that no job can block and no meter counts.
 */
final class Housekeeper {
  private final Timebase time;
  private final Scheduler timers;
  private final CustomizableThreadFactory daemons =
      new CustomizableThreadFactory("punctual-housekeeper-");

  Housekeeper(Timebase time) {
    this.time = time;
    daemons.setDaemon(true);
    timers =
        Scheduler.builder()
            .timeSource(time.source())
            .threadFactory(daemons)
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  TaskFuture<?> after(long delayNanos, Runnable task) {
    return timers.schedule(task, delayNanos, NANOSECONDS);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It ends with the housekeeper.
  void every(long intervalNanos, Runnable check) {
    timers.scheduleWithFixedDelay(check, intervalNanos, intervalNanos, NANOSECONDS);
  }

  /** Runs the application's code, such as what a cancelled subscription does, out of the way. */
  void runAside(Runnable task) {
    if (time.isVirtual()) {
      task.run();
    } else {
      daemons.newThread(task).start();
    }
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
