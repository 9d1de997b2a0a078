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

  /** Gives a thread a second to end, unless it is this one. */
  public static void awaitEndOf(Thread thread) {
    if (!thread.equals(Thread.currentThread())) {
      await(Duration.ofSeconds(1), nanos -> NANOSECONDS.timedJoin(thread, nanos));
    }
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
