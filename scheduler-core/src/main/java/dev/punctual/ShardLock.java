package dev.punctual;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for holds of well under a microsecond: one compare-and-set to take it and one ordered
 * store to release it. Not reentrant and not fair.
 *
 * <p>Waiters wake by themselves, so the owner has no queue to inspect and needs no fence, and
 * taking the lock never allocates: it works when the heap is full. A waiter spins once, for some
 * microseconds, and then parks for a growing time. Spinning at each wake-up would let a crowd of
 * waiters fill the cores, and keep an owner that has been descheduled from ever coming back.
 *
 * <p>A waiter that joins a crowd parks for as long as the crowd does at once. If each came back
 * after microseconds, dozens of threads would be runnable on two cores, and the JIT compiler would
 * get as little of them as any: one method then takes it most of a second.
 *
 * <p>A virtual thread that parks queues behind all others, so it spins for up to 10 ms. Once that
 * has failed for one, the others park early, since the owner may itself be waiting for a carrier.
 *
 * <p>Submitters can be any number, and a worker must not starve behind them. So a worker that has
 * to park asks them to stand back until it has had its turn.
 */
class ShardLock extends CacheLinePadding {
  private static final AtomicIntegerFieldUpdater<ShardLock> HELD =
      AtomicIntegerFieldUpdater.newUpdater(ShardLock.class, "held");

  /**
   * Looks are far apart, so that two busy threads take turns in long stretches. Passing the lock's
   * cache line between cores for each hold would cost several times the hold.
   */
  private static final long CHECK_INTERVAL_NANOS = 5_000;

  /** About how long a hold takes that misses the cache. */
  static final long ONE_HOLD_NANOS = 300;

  private static final int CHECKS = 4;

  /** While nobody is parked the owner is most likely running, and parking would cost more. */
  private static final int CHECKS_ALONE = 16;

  private static final long FIRST_PARK_NANOS = 20_000;

  private static final long VIRTUAL_SPIN_NANOS = 10_000_000;

  /** A park grows with the crowd, so that all its wake-ups together stay cheap. */
  private static final long PARK_PER_WAITER_NANOS = 500_000;

  private static final long LONGEST_PARK_NANOS = 100_000_000;
  private static final long WORKER_PARK_NANOS = 200_000;

  /**
   * Either store is correct. On AArch64, HotSpot makes a volatile one a single instruction but puts
   * a full barrier before a releasing one; on x86 it is the volatile one that gets the barrier.
   */
  private static final boolean VOLATILE_STORE_IS_CHEAPER =
      "aarch64".equals(System.getProperty("os.arch"));

  private volatile int held;

  private final AtomicInteger parked = new AtomicInteger();

  /** A hint, read and written with no order. Whoever sets it clears it again. */
  private boolean workerWaits;

  /** Whoever sets it clears it again, once it has the lock. */
  private volatile boolean longSpinFailed;

  ShardLock() {
    VirtualThreads.isCurrent(); // Links its handle, which needs memory.
  }

  final void lock() {
    if (workerWaits || !HELD.compareAndSet(this, 0, 1)) {
      lockContended();
    }
  }

  /** Takes the lock as a worker would, for a thread that a worker may be waiting for. */
  final void lockAhead() {
    if (!HELD.compareAndSet(this, 0, 1)) {
      waitAsWorker();
    }
  }

  /** Tells whether the calling thread is one of the pool's. It must not allocate or block. */
  boolean isOnPoolThread() {
    return false;
  }

  /** Returns how long a thread that finds the lock held waits before it checks again. */
  long firstCheckNanos() {
    return CHECK_INTERVAL_NANOS;
  }

  final void unlock() {
    if (VOLATILE_STORE_IS_CHEAPER) {
      held = 0;
    } else {
      HELD.lazySet(this, 0);
    }
  }

  private void lockContended() {
    if (isOnPoolThread()) {
      waitAsWorker();
    } else {
      waitAsSubmitter();
    }
  }

  private void waitAsSubmitter() {
    boolean spinsLong = !longSpinFailed && VirtualThreads.isCurrent();
    long startNanos = System.nanoTime();
    do {
      if (spinForLock(false)) {
        return;
      }
    } while (spinsLong && System.nanoTime() - startNanos < VIRTUAL_SPIN_NANOS);
    if (spinsLong) {
      longSpinFailed = true;
    }
    boolean interrupted = false;
    long parkNanos = Math.max(FIRST_PARK_NANOS, parkNanosAmong(parked.getAndIncrement()));
    do {
      interrupted |= park(parkNanos);
      parkNanos = Math.min(parkNanos * 2, parkNanosAmong(parked.get()));
    } while (!tryLock(false));
    parked.decrementAndGet();
    if (spinsLong) {
      longSpinFailed = false;
    }
    restore(interrupted);
  }

  private static long parkNanosAmong(int waiters) {
    return Math.min(waiters * PARK_PER_WAITER_NANOS, LONGEST_PARK_NANOS);
  }

  private void waitAsWorker() {
    boolean interrupted = false;
    long parkNanos = FIRST_PARK_NANOS;
    try {
      while (!spinForLock(true)) {
        workerWaits = true;
        interrupted |= park(parkNanos);
        parkNanos = Math.min(parkNanos * 2, WORKER_PARK_NANOS);
      }
    } finally {
      workerWaits = false;
    }
    restore(interrupted);
  }

  private boolean spinForLock(boolean asWorker) {
    int checks = parked.get() == 0 ? CHECKS_ALONE : CHECKS;
    for (int check = 0; check < checks; check++) {
      spin(check == 0 ? firstCheckNanos() : CHECK_INTERVAL_NANOS);
      if (tryLock(asWorker)) {
        return true;
      }
    }
    return false;
  }

  /** Waits in real time, and touches no shared memory meanwhile. */
  static void spin(long nanos) {
    long start = System.nanoTime();
    while (System.nanoTime() - start < nanos) {
      Thread.onSpinWait();
    }
  }

  private boolean tryLock(boolean asWorker) {
    return held == 0 && (asWorker || !workerWaits) && HELD.compareAndSet(this, 0, 1);
  }

  /** Returns whether the thread had been interrupted, which would keep it from parking. */
  private boolean park(long nanos) {
    boolean interrupted = Thread.interrupted();
    LockSupport.parkNanos(this, nanos);
    return interrupted;
  }

  private static void restore(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
