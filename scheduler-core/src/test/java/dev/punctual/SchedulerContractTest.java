package dev.punctual;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The contract on Punctual, and its side of each difference from the JDK. */
class SchedulerContractTest extends ExecutorContract {
  @Override
  ScheduledExecutorService create(int threads, boolean runDelayed, boolean repeat) {
    return Scheduler.builder()
        .threads(threads)
        .runDelayedAfterShutdown(runDelayed)
        .repeatAfterShutdown(repeat)
        .build();
  }

  @Test
  void shutdownNowCancelsPendingFutures() {
    Future<?> future = scheduler.schedule(Fixture.NOTHING, 1, HOURS);
    scheduler.shutdownNow();
    assertThat(future).isCancelled();
  }

  @Test
  void shutdownNowReleasesTheCallerOfInvokeAny() {
    fixture.block(scheduler);
    FutureTask<Object> caller = new FutureTask<>(() -> scheduler.invokeAny(List.of(() -> 1)));
    new Thread(caller).start();
    Fixture.eventually(() -> ((Scheduler) scheduler).stats().pending() == 1);
    scheduler.shutdownNow();
    assertThatThrownBy(caller::get).hasRootCauseInstanceOf(CancellationException.class);
  }

  @Test
  void aCancelledTaskLeavesTheQueueAtOnce() {
    scheduler.schedule(Fixture.NOTHING, 1, HOURS).cancel(false);
    assertThat(((Scheduler) scheduler).pendingTasks()).isEmpty();
  }

  @Test
  void aFixedRateThatIsBehindQueuesBehindWhatIsDue() {
    CountDownLatch gate = fixture.block(scheduler);
    AtomicInteger runs = new AtomicInteger();
    scheduler.scheduleAtFixedRate(runs::incrementAndGet, 0, 1, NANOSECONDS);
    ScheduledFuture<Integer> runsBefore = scheduler.schedule(runs::get, 10, MICROSECONDS);
    Fixture.spinUntil(() -> runsBefore.getDelay(NANOSECONDS) < 0);
    gate.countDown();
    assertThat(Fixture.resultOf(runsBefore)).isEqualTo(1);
  }

  @Test
  void failuresThatNoFutureWouldShowAreLogged() {
    scheduler.execute(ExecutorContract::explode);
    scheduler.scheduleAtFixedRate(ExecutorContract::explode, 0, 1, HOURS);
    scheduler.submit(ExecutorContract::explode);
    Fixture.resultOf(scheduler.submit(Fixture.NOTHING));
    assertThat(log.lines)
        .satisfiesExactly(
            line -> assertThat(line).contains("execute()", "boom"),
            line -> assertThat(line).contains("will not run again", "boom"));
  }
}
