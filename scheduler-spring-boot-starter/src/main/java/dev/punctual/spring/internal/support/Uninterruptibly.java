package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import java.time.Duration;

/** Short waits that must also happen on a thread that has been interrupted, as at a close. */
public final class Uninterruptibly {
  private Uninterruptibly() {}

  /** A wait that an interrupt cuts short. */
  public interface Wait {
    void upTo(long timeoutNanos) throws InterruptedException;
  }

  /**
   * Gives a scheduler that has been shut down a second to end, unless this is one of its threads.
   */
  public static void awaitEndOf(Scheduler scheduler) {
    if (!scheduler.inSchedulerThread()) {
      await(Duration.ofSeconds(1), nanos -> scheduler.awaitTermination(nanos, NANOSECONDS));
    }
  }

  /** Gives some threads a second in all to end. The current thread is not waited for. */
  public static void awaitEndOf(Iterable<Thread> threads) {
    await(
        Duration.ofSeconds(1),
        timeoutNanos -> {
          long endNanos = System.nanoTime() + timeoutNanos;
          for (Thread thread : threads) {
            if (!thread.equals(Thread.currentThread())) {
              NANOSECONDS.timedJoin(thread, endNanos - System.nanoTime());
            }
          }
        });
  }

  /** Waits out any interrupt, and leaves it set for the caller. */
  public static void await(Duration timeout, Wait wait) {
    long timeoutNanos = NANOSECONDS.convert(timeout);
    long startNanos = System.nanoTime();
    boolean interrupted = false;
    while (true) {
      try {
        wait.upTo(timeoutNanos - (System.nanoTime() - startNanos));
        break;
      } catch (InterruptedException later) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
