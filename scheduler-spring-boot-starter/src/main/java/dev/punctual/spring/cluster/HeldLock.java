package dev.punctual.spring.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.jspecify.annotations.Nullable;

/**
 * A lock that this node holds. No method throws.
 *
 * <p>ShedLock knows a holder only by its host name, so two processes on one host could renew or
 * release each other's locks. Hence a lock is left alone once its lease may have run out.
 */
final class HeldLock {
  private static final int RENEWALS_PER_LEASE = 3;
  private static final long RETRY_NANOS = MILLISECONDS.toNanos(500);

  private final String job;
  private final Duration lease;
  private final long leaseNanos;
  private final Scheduler keeper;

  /** Guards the two fields below, and is held across calls to the store. */
  private final ReentrantLock guard = new ReentrantLock();

  private @Nullable SimpleLock lock;
  private long renewedAtNanos;
  private volatile @Nullable Future<?> renewals;
  private volatile boolean wanted = true;

  HeldLock(String job, SimpleLock lock, Duration lease, long askedAtNanos, Scheduler keeper) {
    this.job = job;
    this.lock = lock;
    this.lease = lease;
    this.leaseNanos = NANOSECONDS.convert(lease);
    this.renewedAtNanos = askedAtNanos;
    this.keeper = keeper;
  }

  /** Renews the lease until the lock is released. */
  void keepAlive() {
    renewals =
        keeper.scheduleRepeating(
            () -> {}, leaseNanos / RENEWALS_PER_LEASE, NANOSECONDS, ended -> renew());
  }

  void stopRenewing() {
    wanted = false;
    Future<?> renewing = renewals;
    if (renewing != null) {
      renewing.cancel(false);
    }
  }

  /** Unlocks, which leaves the lock held for its least time. If the store fails, it tries again. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void release() {
    stopRenewing();
    RuntimeException failure = tryUnlock();
    if (failure != null) {
      ShedLockCluster.LOG.warn(
          "A lock of job "
              + job
              + " could not be released; trying again until it expires: "
              + failure);
      keeper.scheduleRepeating(
          () -> {}, RETRY_NANOS, NANOSECONDS, ended -> tryUnlock() == null ? -1 : RETRY_NANOS);
    }
  }

  /** Frees the lock now, in spite of its least time, where the provider can do that. */
  void giveBack() {
    guard.lock();
    try {
      if (lock != null && !hasExpired()) {
        lock = lock.extend(lease, Duration.ZERO).orElse(null);
      }
    } catch (RuntimeException failure) {
      ShedLockCluster.LOG.debug("The claim of job " + job + " stays until its time is up", failure);
    } finally {
      guard.unlock();
    }
    release();
  }

  /** Returns the time until the next attempt, or -1 if there is to be none. */
  private long renew() {
    guard.lock();
    try {
      if (lock == null || !wanted) {
        return -1;
      }
      long askedAtNanos = System.nanoTime();
      lock = hasExpired() ? null : lock.extend(lease, Duration.ZERO).orElse(null);
      if (lock == null) {
        ShedLockCluster.LOG.error(
            "Job " + job + " has lost its lock while running; another node may now run it too");
        return -1;
      }
      renewedAtNanos = askedAtNanos;
      return leaseNanos / RENEWALS_PER_LEASE;
    } catch (UnsupportedOperationException unsupported) {
      ShedLockCluster.LOG.warn(
          "The LockProvider cannot extend the lock of job "
              + job
              + ". Unless it does so itself, set punctual.jobs."
              + job
              + ".lock-at-most-for above the longest run");
      return -1;
    } catch (RuntimeException failure) {
      ShedLockCluster.LOG.warn(
          "The lock of job " + job + " could not be renewed; trying again: " + failure);
      return leaseNanos / RENEWALS_PER_LEASE / RENEWALS_PER_LEASE;
    } finally {
      guard.unlock();
    }
  }

  private @Nullable RuntimeException tryUnlock() {
    guard.lock();
    try {
      if (lock != null && !hasExpired()) {
        lock.unlock();
      }
      lock = null;
      return null;
    } catch (RuntimeException failure) {
      return failure;
    } finally {
      guard.unlock();
    }
  }

  private boolean hasExpired() {
    return System.nanoTime() - renewedAtNanos >= leaseNanos;
  }
}
