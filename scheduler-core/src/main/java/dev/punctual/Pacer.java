package dev.punctual;

/**
 * Wakes one worker at its deadline, and not some 50 microseconds after.
 *
 * <p>Linux delays a timed wake-up by its timer slack so as to batch it with others, and the thread
 * then takes a while to get a core. The pacer learns that delay, parks so much less, and spins for
 * what remains when it wakes too soon. Spinning draws on a budget of 2% of the elapsed time, so
 * dense deadlines are never served by a busy loop.
 *
 * <p>To wake less often saves CPU, and makes each task later. Tasks that repeat would cost that CPU
 * for as long as the process lives, so they are served in batches as soon as they are dense. Tasks
 * that run once are batched only in a burst.
 */
final class Pacer {
  private static final long LONGEST_LEAD_NANOS = 200_000;

  // Three steps up for each one down settle where a quarter of the wake-ups are late.
  private static final long STEP_UP_NANOS = 1_500;
  private static final long STEP_DOWN_NANOS = 500;

  private static final int ELAPSED_PER_SPIN = 50;

  /** From so many tasks at one wake-up, waking costs more than they do. */
  static final int DENSE = 4;

  private static final int BURST = 32;
  private static final long BATCH_NANOS = 100_000;
  private static final int LINGER_CHECKS = 3;
  private static final long LINGER_CHECK_NANOS = 10_000;

  private final Engine engine;
  private long leadNanos = 50_000;
  private long spinBudgetNanos;
  private long budgetedAtNanos;

  Pacer(Engine engine) {
    this.engine = engine;
  }

  /**
   * Waits a moment for more of a burst of tasks, and returns whether it came. To sleep each time
   * that the worker overtakes their submitter would cost that a system call for every few of them.
   */
  boolean linger(long nowNanos, long runs) {
    if (runs < BURST || engine.nextDueNanos() - nowNanos < LONGEST_LEAD_NANOS) {
      return false;
    }
    for (int check = 0; check < LINGER_CHECKS; check++) {
      ShardLock.spin(LINGER_CHECK_NANOS);
      if (engine.nextDueNanos() <= engine.nowNanos()) {
        return true;
      }
    }
    return false;
  }

  /**
   * Waits towards a deadline, and may return before it.
   *
   * @param runs how many tasks the worker found due when it was last awake
   * @param repeating whether the last of those was one that repeats
   */
  void await(Alarm alarm, long nowNanos, long dueNanos, long runs, boolean repeating) {
    long earnedNanos = (nowNanos - budgetedAtNanos) / ELAPSED_PER_SPIN;
    spinBudgetNanos = Math.min(LONGEST_LEAD_NANOS, spinBudgetNanos + earnedNanos);
    budgetedAtNanos = nowNanos;

    long remainingNanos = dueNanos - nowNanos;
    if (runs >= (repeating ? DENSE : BURST) && remainingNanos < BATCH_NANOS) {
      engine.time.parkNanos(BATCH_NANOS);
    } else if (remainingNanos > leadNanos) {
      engine.time.parkNanos(remainingNanos - leadNanos);
      learn(engine.nowNanos() - dueNanos);
    } else if (remainingNanos <= spinBudgetNanos) {
      spinBudgetNanos -= remainingNanos;
      while (engine.nowNanos() < dueNanos && !alarm.hasRung()) {
        Thread.onSpinWait();
      }
    } else {
      // Deadlines are too dense to spin for, and spinning for a lucky few would only cost CPU.
      spinBudgetNanos = 0;
      engine.time.parkNanos(remainingNanos);
    }
  }

  private void learn(long latenessNanos) {
    if (latenessNanos > 0) {
      leadNanos = Math.min(LONGEST_LEAD_NANOS, leadNanos + STEP_UP_NANOS);
    } else if (latenessNanos >= -leadNanos) { // Any earlier, and it was an unpark that woke us.
      leadNanos = Math.max(0, leadNanos - STEP_DOWN_NANOS);
    }
  }
}
