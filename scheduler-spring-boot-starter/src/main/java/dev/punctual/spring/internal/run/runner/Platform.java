package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.TimeSource;
import dev.punctual.spring.internal.support.Timebase;
import java.util.concurrent.Executor;

/**
 * The time and the threads that a scheduler is given.
 *
 * @param aside runs the application's code out of the way, such as what a cancelled subscription
 *     does
 * @param watchIntervalNanos the time between two checks of the watchdog
 */
public record Platform(TimeSource time, Executor aside, long watchIntervalNanos) {
  /** The system's clock, and a thread for each task that is run aside. */
  public static final Platform REAL =
      new Platform(
          TimeSource.system(),
          task -> Housekeeper.daemons("punctual-aside-").newThread(task).start(),
          MILLISECONDS.toNanos(250));

  /**
   * Everything happens on the thread that advances the time. No task waits for a thread, so none is
   * watched.
   */
  public static Platform onVirtualTime(TimeSource time) {
    return new Platform(time, Runnable::run, Timebase.NEVER);
  }
}
