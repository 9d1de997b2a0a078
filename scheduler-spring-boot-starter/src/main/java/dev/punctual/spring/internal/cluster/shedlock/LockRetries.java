package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.support.Backoff;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** When one run of a job that is once per cluster asks for a lock again, and when it gives up. */
final class LockRetries {
  private static final Backoff PAUSES = new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(30));

  private final JobLocks locks;
  private final Duration lease;
  private final Clock clock;

  // Guarded by the monitor, since a try that was given up on may come back at any time.
  private Instant lastChance;
  private int tries;
  private boolean failed;
  private Instant doubtEnds = Instant.MIN;

  /**
   * Starts the count.
   *
   * @param claim null for a run that no other node knows of, which asks for one lease
   */
  LockRetries(JobLocks locks, Duration lease, Clock clock, @Nullable Claim claim) {
    this.locks = locks;
    this.lease = lease;
    this.clock = clock;
    this.lastChance = claim != null ? claim.lastChance() : clock.instant().plus(lease);
  }

  synchronized boolean hasFailed() {
    return failed;
  }

  /**
   * Tells whether a call that failed may still hold a lock. A store that was away may apply such a
   * call when it comes back, so the doubt lasts for one lease from its next answer.
   */
  synchronized boolean isInDoubt() {
    return clock.instant().isBefore(doubtEnds);
  }

  /** The store has answered, whatever it said. */
  synchronized void answered() {
    if (doubtEnds.equals(Instant.MAX)) {
      doubtEnds = clock.instant().plus(lease);
      tries = 0;
    }
  }

  /** Lets the run go on asking every second or two, however long the lock stays taken. */
  synchronized void keepAsking() {
    tries = Math.min(tries, 1);
    lastChance = clock.instant().plus(PAUSES.after(2)).plus(lease);
  }

  /** Returns how long to wait after a try that brought no lock, or null to give up. */
  synchronized @Nullable Duration pauseAfter(@Nullable Throwable failure) {
    Duration pause = PAUSES.after(++tries);
    if (locks.isUnfit() || !clock.instant().plus(pause).isBefore(lastChance)) {
      return null;
    }
    if (failure != null) {
      if (!failed) {
        Locks.LOG.warn(
            "The lock store of job "
                + locks.job.shown()
                + " failed; asking again until "
                + lastChance
                + ": "
                + StoreFailures.describe(failure));
      }
      failed = true;
      doubtEnds = Instant.MAX;
    }
    return pause;
  }
}
