package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StorePool;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;

/**
 * Makes a real lock store behave as if it followed a test's virtual time. Each lock is taken for
 * long enough in real time, and is released from here when its virtual time is up.
 *
 * <p>The test's own thread advances the time, and may be in a transaction that a provider would
 * commit. So each call is made on another thread, for which the test's waits.
 */
final class VirtualProviderCalls implements ProviderCalls {
  private static final Duration SHORTEST_REAL_HOLD = Duration.ofSeconds(30);

  private final StoreCalls calls;
  private final StorePool threads = new StorePool();
  private final Set<VirtualLock> held = ConcurrentHashMap.newKeySet();

  VirtualProviderCalls(StoreCalls calls) {
    this.calls = calls;
  }

  @Override
  public Executor within(Executor context) {
    return call -> {
      try {
        CompletableFuture.runAsync(() -> context.execute(call), threads).join();
      } catch (CompletionException failure) {
        Failures.<RuntimeException>rethrow(Futures.causeOf(failure));
      }
    };
  }

  @Override
  public Optional<SimpleLock> lock(
      LockProvider provider, LockConfiguration request, Executor context) {
    Duration atMost = request.getLockAtMostFor();
    return provider
        .lock(
            new LockConfiguration(
                ClockProvider.now(), request.getName(), inRealTime(atMost), Duration.ZERO))
        .map(real -> new VirtualLock(real, atMost, request.getLockAtLeastFor(), context));
  }

  private static Duration inRealTime(Duration hold) {
    return Collections.max(List.of(hold, SHORTEST_REAL_HOLD));
  }

  /** Frees the locks, which would hold up the next test on the same store. */
  @Override
  public void close() {
    held.forEach(VirtualLock::expire);
    threads.close();
  }

  private final class VirtualLock implements SimpleLock {
    private final SimpleLock real;
    private final Executor context;
    private final long freeFromNanos;
    private final StoreCalls.Pending expiry;

    VirtualLock(SimpleLock real, Duration atMost, Duration atLeast, Executor context) {
      this.real = real;
      this.context = context;
      this.freeFromNanos = calls.nowNanos() + atLeast.toNanos();
      this.expiry = calls.after(atMost, this::expire);
      held.add(this);
    }

    @Override
    public void unlock() {
      long leftNanos = freeFromNanos - calls.nowNanos();
      if (leftNanos > 0) {
        calls.after(Duration.ofNanos(leftNanos), this::expire);
      } else if (held.contains(this)) {
        real.unlock();
        forget();
      }
    }

    @Override
    public Optional<SimpleLock> extend(Duration atMost, Duration atLeast) {
      Optional<SimpleLock> longer =
          held.contains(this) ? real.extend(inRealTime(atMost), Duration.ZERO) : Optional.empty();
      forget();
      return longer.map(next -> new VirtualLock(next, atMost, atLeast, context));
    }

    private void expire() {
      try {
        if (held.contains(this)) {
          within(context).execute(real::unlock);
          forget();
        }
      } catch (RuntimeException down) {
        calls.after(Duration.ofSeconds(1), this::expire);
      }
    }

    private void forget() {
      held.remove(this);
      expiry.cancel();
    }
  }
}
