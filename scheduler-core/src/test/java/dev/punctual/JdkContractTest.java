package dev.punctual;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The contract on the JDK's scheduler, and its side of each difference. */
class JdkContractTest extends ExecutorContract {
  @Override
  ScheduledExecutorService create(int threads, boolean runDelayed, boolean repeat) {
    ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(threads);
    executor.setExecuteExistingDelayedTasksAfterShutdownPolicy(runDelayed);
    executor.setContinueExistingPeriodicTasksAfterShutdownPolicy(repeat);
    return executor;
  }

  @Test
  void shutdownNowLeavesPendingFuturesIncomplete() {
    Future<?> future = scheduler.schedule(Fixture.NOTHING, 1, HOURS);
    scheduler.shutdownNow();
    assertThat(future).isNotDone();
  }

  @Test
  void aCancelledTaskStaysInTheQueue() {
    scheduler.schedule(Fixture.NOTHING, 1, HOURS).cancel(false);
    assertThat(((ScheduledThreadPoolExecutor) scheduler).getQueue()).hasSize(1);
  }

  @Test
  void aFixedRateThatIsBehindGoesBeforeWhatIsDue() {
    CountDownLatch gate = fixture.block(scheduler);
    AtomicInteger runs = new AtomicInteger();
    scheduler.scheduleAtFixedRate(runs::incrementAndGet, 0, 1, NANOSECONDS);
    Future<Integer> runsBefore = scheduler.schedule(runs::get, 10, MICROSECONDS);
    gate.countDown();
    assertThat(Fixture.resultOf(runsBefore)).isGreaterThanOrEqualTo(10_000);
  }
}
