package dev.punctual.spring.testing;

import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;

/** A lock store in memory, whose answers a test can hold up. Its locks ignore the clock. */
public final class Store implements ExtensibleLockProvider {
  private static final SimpleLock TRIAL =
      new SimpleLock() {
        @Override
        public void unlock() {}

        @Override
        public Optional<SimpleLock> extend(Duration atMost, Duration atLeast) {
          return Optional.of(this);
        }
      };

  public final Set<String> held = ConcurrentHashMap.newKeySet();
  public final AtomicInteger granted = new AtomicInteger();
  public final AtomicInteger extended = new AtomicInteger();
  public final CountDownLatch asked = new CountDownLatch(1);
  public final CountDownLatch answer;

  private Store(int gates) {
    answer = new CountDownLatch(gates);
  }

  /** Tells whether a lock is the one that is tried at start-up, and no run's. */
  public static boolean isTrial(LockConfiguration request) {
    return request.getName().contains("lock_probe");
  }

  public static Store quick() {
    return new Store(0);
  }

  public static Store slow() {
    return new Store(1);
  }

  @Override
  public Optional<SimpleLock> lock(LockConfiguration request) {
    if (isTrial(request)) {
      return Optional.of(TRIAL);
    }
    asked.countDown();
    if (!Apps.waitFor(answer) || !held.add(request.getName())) {
      return Optional.empty();
    }
    granted.incrementAndGet();
    return Optional.of(lockOf(request.getName(), request.getLockAtLeastFor()));
  }

  /** A claim has two more parts to its name than a run lock. */
  public long runLocks() {
    return held.stream().filter(name -> name.split(":", -1).length == 3).count();
  }

  private SimpleLock lockOf(String name, Duration atLeast) {
    return new SimpleLock() {
      @Override
      public void unlock() {
        if (atLeast.isZero()) {
          held.remove(name);
        }
      }

      @Override
      public Optional<SimpleLock> extend(Duration newAtMost, Duration newAtLeast) {
        extended.incrementAndGet();
        return Optional.of(lockOf(name, newAtLeast));
      }
    };
  }
}
