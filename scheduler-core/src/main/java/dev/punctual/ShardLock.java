package dev.punctual;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for holds of well under a microsecond: one compare-and-set to take it and one ordered
 * store to release it. Not reentrant and not fair.
 *
 * <p>A waiter spins briefly and then parks for a growing time, so a descheduled owner costs no CPU.
 * Since waiters wake by themselves, the owner has no queue to inspect and needs no fence, and
 * taking the lock never allocates: it works when the heap is full.
 */
class ShardLock extends CacheLinePadding {
  private static final AtomicIntegerFieldUpdater<ShardLock> HELD =
      AtomicIntegerFieldUpdater.newUpdater(ShardLock.class, "held");
  private static final int SPINS = 2048;
  private static final long FIRST_PARK_NANOS = 10_000;
  private static final long LONGEST_PARK_NANOS = 1_000_000;

  /**
   * Either store is correct. On AArch64, HotSpot makes a volatile one a single instruction but puts
   * a full barrier before a releasing one; on x86 it is the volatile one that gets the barrier.
   */
  private static final boolean VOLATILE_STORE_IS_CHEAPER =
      "aarch64".equals(System.getProperty("os.arch"));

  private volatile int held;

  final void lock() {
    if (!HELD.compareAndSet(this, 0, 1)) {
      lockContended();
    }
  }

  final void unlock() {
    if (VOLATILE_STORE_IS_CHEAPER) {
      held = 0;
    } else {
      HELD.lazySet(this, 0);
    }
  }

  private void lockContended() {
    boolean interrupted = false;
    long parkNanos = FIRST_PARK_NANOS;
    while (!spinForLock()) {
      interrupted |= Thread.interrupted();
      LockSupport.parkNanos(this, parkNanos);
      parkNanos = Math.min(parkNanos * 2, LONGEST_PARK_NANOS);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean spinForLock() {
    for (int i = 0; i < SPINS; i++) {
      if (held == 0 && HELD.compareAndSet(this, 0, 1)) {
        return true;
      }
      Thread.onSpinWait();
    }
    return false;
  }
}

/** Keeps the fields of a subclass off the cache lines of the object that precedes it in memory. */
abstract class CacheLinePadding {
  /** Fills the gap after the header, which the JVM would give to a field of the subclass. */
  int gap;

  long pad0, pad1, pad2, pad3, pad4, pad5, pad6, pad7;
  long pad8, pad9, pad10, pad11, pad12, pad13, pad14;
}
