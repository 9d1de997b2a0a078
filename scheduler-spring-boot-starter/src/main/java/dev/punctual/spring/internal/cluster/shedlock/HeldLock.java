package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobRun;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import net.javacrumbs.shedlock.core.LockAssert;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.jspecify.annotations.Nullable;

/**
 * A lock that this node holds. No method waits for the store or fails, unless it says so.
 *
 * <p>ShedLock may know a holder only by its host name, so two processes on one host could renew or
 * release each other's locks. Hence a lock is left alone once its lease may have run out.
 */
final class HeldLock {
  private static final int RENEWALS_PER_LEASE = 3;
  private static final Duration RETRY = Duration.ofMillis(500);

  /**
   * What a lock is asked for with.
   *
   * @param owner names whose lock it is, in a sentence
   * @param context makes each call to the provider, on the calling thread
   */
  record Terms(String owner, String name, Duration atMost, Duration atLeast, Executor context) {}

  private final Locks locks;
  private final Terms terms;

  // Written by one call to the store at a time, unless one has been given up on.
  private volatile @Nullable SimpleLock lock;
  private volatile long renewedAtNanos;
  private volatile Duration lease;
  private volatile boolean wanted = true;
  private volatile boolean lost;

  /**
   * Whether the task decorator has not let the last call through. One that admits one thread at a
   * time blocks during the run, so later calls go around it.
   */
  private volatile boolean contextBlocks;

  // Guarded by the monitor.
  private CompletableFuture<Void> lastCall = CompletableFuture.completedFuture(null);
  private StoreCalls.@Nullable Pending renewal;

  private HeldLock(Locks locks, Terms terms) {
    this.locks = locks;
    this.terms = terms;
    this.lease = terms.atMost();
  }

  /** Waits for the store, and returns null if the lock is taken. */
  static @Nullable HeldLock take(Locks locks, Terms terms) {
    HeldLock held = new HeldLock(locks, terms);
    held.inContext(held::acquire);
    return held.lock == null ? null : held;
  }

  /** Tells whether no other node can have the lock. */
  boolean isHeld() {
    return lock != null
        && (locks.renewsByItself()
            || locks.calls.nowNanos() - renewedAtNanos < NANOSECONDS.convert(lease));
  }

  /**
   * Gives the lock a new lease from now, and returns whether it is held. This waits for the store.
   */
  boolean holdFor(Duration longer) {
    inContext(() -> extend(longer));
    return isHeld();
  }

  /** Renews the lease until the lock is released. If it has lapsed, it takes the lock again. */
  HeldLock keptAlive() {
    if (!locks.renewsByItself()) {
      renewAfter(terms.atMost().dividedBy(RENEWALS_PER_LEASE));
    }
    return this;
  }

  /** Makes {@code LockAssert} hold on the calling thread. This is its only public way in. */
  static JobRun.Scope makeLockAssertHold() {
    try {
      LockAssert.assertLocked();
      return () -> {};
    } catch (IllegalStateException notYet) {
      LockAssert.TestHelper.makeAllAssertsPass(true);
      return () -> LockAssert.TestHelper.makeAllAssertsPass(false);
    }
  }

  /** Unlocks, which leaves the lock held for its least time. If the store fails, it tries again. */
  CompletableFuture<Void> release() {
    return end(this::unlock, true);
  }

  /** Frees the lock now, in spite of its least time, where the provider can do that. */
  CompletableFuture<Void> giveBack() {
    return end(
        () -> {
          try {
            extend(terms.atMost());
          } catch (UnsupportedOperationException unsupported) {
            Locks.LOG.debug("A claim of " + terms.owner() + " stays until its time is up");
          }
          unlock();
        },
        true);
  }

  private CompletableFuture<Void> end(Runnable how, boolean first) {
    synchronized (this) {
      wanted = false;
      if (renewal != null) {
        renewal.cancel();
      }
    }
    return call(how)
        .handle(
            (done, failure) -> {
              if (failure == null || !isHeld()) {
                locks.unreleased.remove(terms.name(), this);
              } else {
                locks.unreleased.put(terms.name(), this);
                if (first) {
                  Locks.LOG.warn(
                      "A lock of "
                          + terms.owner()
                          + " could not be released; trying again until it expires: "
                          + StoreFailures.describe(failure));
                }
                locks.calls.after(RETRY, () -> Futures.logFailure(end(how, false)));
              }
              return null;
            });
  }

  private synchronized void renewAfter(Duration delay) {
    if (wanted) {
      renewal = locks.calls.after(delay, this::renew);
    }
  }

  /** Each pause counts from the start of the call, so one that hung is tried again at once. */
  private void renew() {
    long startNanos = locks.calls.nowNanos();
    Duration usual = terms.atMost().dividedBy(RENEWALS_PER_LEASE);
    Futures.whenDone(
        call(this::extendOrTakeAgain),
        (done, cause) -> {
          if (cause instanceof UnsupportedOperationException) {
            return; // The job has a lock-at-most-for of its own, or it would have been refused.
          }
          if (cause != null) {
            Locks.LOG.warn(
                "The lock of "
                    + terms.owner()
                    + " could not be renewed; trying again: "
                    + StoreFailures.describe(cause));
          }
          Duration pause = cause == null && isHeld() ? usual : usual.dividedBy(RENEWALS_PER_LEASE);
          renewAfter(pause.minusNanos(locks.calls.nowNanos() - startNanos));
        });
  }

  private void extendOrTakeAgain() {
    if (!wanted) {
      return;
    }
    extend(terms.atMost());
    if (!isHeld()) {
      acquire();
    }
    if (lock == null && !lost) {
      Locks.LOG.error(
          "The lock of " + terms.owner() + " was lost during a run; another node may now run too");
    }
    lost = lock == null;
    if (!wanted) {
      unlock(); // This call was given up on, and the release did not wait for it.
    }
  }

  private void acquire() {
    long askedAtNanos = locks.calls.nowNanos();
    lock = locks.take(terms.name(), terms.atMost(), terms.atLeast(), terms.context());
    renewedAtNanos = askedAtNanos;
    HeldLock earlier = lock == null ? null : locks.unreleased.remove(terms.name());
    if (earlier != null) {
      earlier.lock = null; // Its release went through after all, and another try would free this.
    }
  }

  private void extend(Duration atMost) {
    SimpleLock current = lock;
    if (current != null && isHeld()) {
      long askedAtNanos = locks.calls.nowNanos();
      lock = current.extend(atMost, Duration.ZERO).orElse(null);
      lease = atMost;
      renewedAtNanos = askedAtNanos;
    }
  }

  private void unlock() {
    SimpleLock current = lock;
    if (current != null && isHeld()) {
      current.unlock();
    }
    lock = null;
  }

  /** Makes a call once the one before it has ended or been given up on. */
  private CompletableFuture<?> call(Runnable body) {
    CompletableFuture<Void> ended = new CompletableFuture<>();
    CompletableFuture<Void> before;
    synchronized (this) {
      before = lastCall;
      lastCall = ended;
    }
    Duration timeout =
        StoreCalls.timeoutFor(Collections.max(List.of(terms.atMost(), Duration.ofSeconds(2))));
    return before
        .thenCompose(free -> locks.calls.callWithPriority(timeout, () -> inContext(body)))
        .whenComplete((done, failure) -> ended.complete(null));
  }

  private boolean inContext(Runnable call) {
    boolean bypass = contextBlocks;
    contextBlocks = true;
    return locks.within(
        bypass ? Runnable::run : terms.context(),
        () -> {
          contextBlocks = bypass;
          call.run();
        });
  }
}
