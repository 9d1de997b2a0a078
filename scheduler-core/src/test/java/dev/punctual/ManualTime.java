package dev.punctual;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** A frozen clock for real worker threads, with hooks at the points where they call it. */
final class ManualTime implements TimeSource {
  final AtomicInteger parks = new AtomicInteger();
  final AtomicInteger unparks = new AtomicInteger();
  volatile long lastParkNanos;
  volatile Runnable afterReading = () -> {};
  volatile Consumer<Thread> beforeUnpark = thread -> {};

  private final AtomicLong now = new AtomicLong(Long.MAX_VALUE - 1_000); // Wraps, as nanoTime may.
  private final Set<Thread> readers = ConcurrentHashMap.newKeySet();
  private final Set<Thread> parked = ConcurrentHashMap.newKeySet();

  /** Wakes every thread that has read the clock, as it may be about to park on the old reading. */
  void advance(Duration duration) {
    now.addAndGet(duration.toNanos());
    readers.forEach(LockSupport::unpark);
  }

  void awaitParked(int threads) {
    Fixture.eventually(
        () -> parked.stream().filter(t -> t.getState() == Thread.State.WAITING).count() == threads);
  }

  @Override
  public long nanoTime() {
    readers.add(Thread.currentThread());
    long reading = now.get();
    afterReading.run();
    return reading;
  }

  @Override
  public void parkNanos(long nanos) {
    lastParkNanos = nanos;
    parks.incrementAndGet();
    parked.add(Thread.currentThread());
    LockSupport.park();
    parked.remove(Thread.currentThread());
  }

  @Override
  public void unpark(Thread thread) {
    unparks.incrementAndGet();
    beforeUnpark.accept(thread);
    LockSupport.unpark(thread);
  }
}
