package dev.punctual.spring.cluster;

import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.runner.Failures;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.settings.JobSettings;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Asks for one lock of a job that is once per cluster, again and again while the store fails. */
abstract class AskingForLock extends Asking implements Gate.Pass {
  private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  final JobLocks locks;
  final JobSettings settings;

  final Clock clock;

  /** Null for a retry or a run on request, which no other node knows of. */
  final @Nullable Claim claim;

  private volatile Instant lastChance;
  private final AtomicInteger tries = new AtomicInteger();

  // Written by one try after the other.
  private volatile Duration nextPause = FIRST_PAUSE;
  private volatile boolean failed;
  private volatile Instant doubtEnds = Instant.MIN;

  AskingForLock(
      Gate.Applicant run, JobLocks locks, JobSettings settings, Locks store, Executor context) {
    super(run, store, settings.lease(), context);
    this.locks = locks;
    this.settings = settings;
    this.clock = run.time().clock();
    boolean first = !run.run().onRequest() && run.run().attempt() == 1;
    this.claim = first ? locks.claimOf(run, run.due(), settings.lockAtLeastFor()) : null;
    this.lastChance = claim != null ? claim.lastChance() : clock.instant().plus(settings.lease());
  }

  /** Returns null if the lock is taken. */
  abstract Gate.@Nullable Verdict take();

  /** Tells whether a lock that is taken may be this node's own, from a call that failed. */
  abstract boolean isWorthWaitingFor();

  /** Tells whether the run goes on asking for a lock that is taken, however long that lasts. */
  boolean waitsWithoutLimit() {
    return false;
  }

  /** The run is about to be counted as another node's. */
  void refused() {}

  final boolean hasFailed() {
    return failed;
  }

  /**
   * Tells whether a call that failed may still hold the lock. A store that was away may apply such
   * a call when it comes back, so the doubt lasts for one lease from its next answer.
   */
  final boolean isInDoubt() {
    return clock.instant().isBefore(doubtEnds);
  }

  @Override
  final Optional<Gate.Verdict> tryOnce() {
    // An earlier try that still hangs may be the one that has the lock.
    boolean overtakes = tries.incrementAndGet() > 1 && isInDoubt();
    try {
      boolean wasInDoubt = isInDoubt();
      Gate.Verdict verdict = take();
      if (doubtEnds.equals(Instant.MAX)) {
        doubtEnds = clock.instant().plus(settings.lease());
        nextPause = FIRST_PAUSE;
      }
      if (verdict != null || overtakes || isWorthWaitingFor() || wasInDoubt != isInDoubt()) {
        return Optional.ofNullable(verdict);
      }
      refused();
      return Optional.of(new Gate.Refusal(SkipReason.LOCKED));
    } finally {
      tries.decrementAndGet();
    }
  }

  @Override
  final @Nullable Duration pauseAfter(@Nullable Throwable failure) {
    Instant now = clock.instant();
    Duration pause = nextPause;
    nextPause = Collections.min(List.of(pause.multipliedBy(2), LONGEST_PAUSE));
    if (failure == null && waitsWithoutLimit()) {
      lastChance = now.plus(pause).plus(settings.lease());
    }
    if (locks.isUnfit() || !now.plus(pause).isBefore(lastChance)) {
      if (failure == null) {
        refused();
      }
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
                + Failures.rootOf(failure));
      }
      failed = true;
      doubtEnds = Instant.MAX;
    }
    return pause;
  }
}
