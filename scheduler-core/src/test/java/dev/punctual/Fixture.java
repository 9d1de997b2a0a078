package dev.punctual;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Makes schedulers and gates for one test, and checks afterwards that the schedulers terminate. */
final class Fixture implements AfterEachCallback {
  static final Runnable NOTHING = () -> {};
  static final long PATIENCE_SECONDS = 20;

  private final List<ScheduledExecutorService> schedulers = new ArrayList<>();
  private final List<CountDownLatch> gates = new ArrayList<>();

  static VirtualTime virtualTime() {
    return new VirtualTime(ZonedDateTime.parse("2030-01-01T00:00:00Z"));
  }

  static void waitFor(CountDownLatch latch) {
    try {
      assertThat(latch.await(PATIENCE_SECONDS, SECONDS)).as("latch opened in time").isTrue();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  static <V> V resultOf(Future<V> future) {
    try {
      return future.get(PATIENCE_SECONDS, SECONDS);
    } catch (InterruptedException | ExecutionException | TimeoutException e) {
      throw new AssertionError("The task did not succeed", e);
    }
  }

  static void eventually(Callable<Boolean> condition) {
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(1))
        .atMost(Duration.ofSeconds(PATIENCE_SECONDS))
        .dontCatchUncaughtExceptions()
        .until(condition);
  }

  /** Spins for a random moment, so that repeated races meet at different points. */
  static void jitter() {
    for (int i = ThreadLocalRandom.current().nextInt(400); i > 0; i--) {
      Thread.onSpinWait();
    }
  }

  /** Runs the actions on a thread each, released together, and rethrows what they throw. */
  static void race(Runnable... actions) {
    AtomicInteger arrived = new AtomicInteger();
    List<FutureTask<?>> racers = new ArrayList<>();
    for (Runnable action : actions) {
      FutureTask<?> racer =
          new FutureTask<>(
              () -> {
                arrived.incrementAndGet();
                spinUntil(() -> arrived.get() == actions.length);
                jitter();
                action.run();
              },
              null);
      racers.add(racer);
      new Thread(racer).start();
    }
    racers.forEach(Fixture::resultOf);
  }

  @SuppressWarnings("ThreadPriorityCheck")
  static void spinUntil(BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("The condition never held");
      }
      Thread.yield();
    }
  }

  /** Returns what a collection leaves, without what other threads have allocated since. */
  static long usedHeap() {
    System.gc();
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }

  Scheduler build(Scheduler.Builder builder) {
    return manage(builder.build());
  }

  <S extends ScheduledExecutorService> S manage(S scheduler) {
    schedulers.add(scheduler);
    return scheduler;
  }

  CountDownLatch gate() {
    CountDownLatch gate = new CountDownLatch(1);
    gates.add(gate);
    return gate;
  }

  /** Occupies one thread until the returned gate is opened. */
  CountDownLatch block(Executor scheduler) {
    CountDownLatch started = new CountDownLatch(1);
    CountDownLatch gate = gate();
    scheduler.execute(
        () -> {
          started.countDown();
          try {
            gate.await(); // With no limit, so that no test passes because its gate gave up.
          } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
          }
        });
    waitFor(started);
    return gate;
  }

  @Override
  public void afterEach(ExtensionContext context) throws InterruptedException {
    gates.forEach(CountDownLatch::countDown);
    schedulers.forEach(ExecutorService::shutdownNow);
    for (ExecutorService scheduler : schedulers) {
      assertThat(scheduler.awaitTermination(PATIENCE_SECONDS, SECONDS)).as("terminated").isTrue();
    }
  }
}
