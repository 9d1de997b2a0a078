package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;

/** Short waits that must also happen on a thread that has been interrupted, as at a close. */
public final class Uninterruptibly {
  private Uninterruptibly() {}

  /** A wait that an interrupt cuts short. */
  public interface Wait {
    void upTo(long timeoutNanos) throws InterruptedException;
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
