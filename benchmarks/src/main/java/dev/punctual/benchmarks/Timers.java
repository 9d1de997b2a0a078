package dev.punctual.benchmarks;

import java.util.concurrent.CountDownLatch;

/**
 * A timer under test, reduced to what they all have. Each JVM loads one, so the calls are inlined.
 */
interface Timers extends AutoCloseable {
  Runnable NOTHING = () -> {};

  Object schedule(Runnable task, long delayNanos);

  void cancel(Object handle);

  /** Gives a timeout a later deadline, and returns its handle. */
  default Object pushBack(Object handle, long delayNanos) {
    cancel(handle);
    return schedule(NOTHING, delayNanos);
  }

  default void execute(Runnable task) {
    schedule(task, 0);
  }

  /**
   * Returns once the timer has dealt with everything that it was given, for those that queue it.
   */
  default void catchUp() throws InterruptedException {
    CountDownLatch reached = new CountDownLatch(1);
    schedule(reached::countDown, 1);
    reached.await();
  }

  @Override
  void close();
}
