package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

/** Random numbers in a nanosecond or two, so that they add next to nothing to what is measured. */
final class Dice {
  private static final long TWO_MINUTES_NANOS = MINUTES.toNanos(2);
  private static final int HALF_A_MINUTE_IN_16_NANOS = (int) (SECONDS.toNanos(30) / 16);

  private long state;

  Dice(long seed) {
    state = seed;
  }

  int below(int bound) {
    state = state * 6364136223846793005L + 1442695040888963407L;
    return (int) (((state >>> 32) * bound) >>> 32);
  }

  /** Returns a delay of 2 to 2.5 minutes. */
  long timeoutNanos() {
    return TWO_MINUTES_NANOS + below(HALF_A_MINUTE_IN_16_NANOS) * 16L;
  }
}
