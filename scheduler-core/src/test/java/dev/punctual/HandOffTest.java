package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static dev.punctual.Fixture.eventually;
import static dev.punctual.Fixture.resultOf;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class HandOffTest {
  private static final Executor THREAD_PER_RUN = run -> new Thread(run, "elsewhere").start();

  @RegisterExtension final Fixture fixture = new Fixture();
  @RegisterExtension final LogCapture log = new LogCapture();

  private Scheduler handingOffTo(Executor executor, int limit) {
    return fixture.build(Scheduler.builder().threads(4).handOffTo(executor, limit));
  }

  @Test
  void noRunWaitsForAnotherAndOneThreadWatchesTheClock() {
    Scheduler scheduler = handingOffTo(THREAD_PER_RUN, Integer.MAX_VALUE);
    IntStream.range(0, 20).forEach(i -> fixture.block(scheduler));
    assertThat(scheduler.stats().running()).isEqualTo(20);
    assertThat(resultOf(scheduler.submit(() -> Thread.currentThread().getName())))
        .isEqualTo("elsewhere");
    assertThat(scheduler.stats().threads()).isEqualTo(1);
  }

  @Test
  void aRepeatingTaskIsQueuedAgainOnlyWhenItsRunHasEnded() throws Exception {
    BlockingQueue<Runnable> handed = new LinkedBlockingQueue<>();
    Scheduler scheduler = handingOffTo(handed::add, Integer.MAX_VALUE);
    AtomicInteger runs = new AtomicInteger();
    Future<?> future = scheduler.scheduleAtFixedRate(runs::incrementAndGet, 0, 1, NANOSECONDS);
    Runnable first = handed.take();
    assertThat(scheduler.stats().pending()).isZero();
    first.run();
    first.run();

    Runnable second = handed.take();
    future.cancel(true);
    second.run();
    assertThat(runs).hasValue(1);
    assertThat(scheduler.stats().running()).isZero();
  }

  @Test
  void aTaskOnAnotherThreadCanCloseItsOwnScheduler() {
    Scheduler handingOff = handingOffTo(THREAD_PER_RUN, 1);
    resultOf(handingOff.submit(handingOff::close));

    Scheduler runByHand = fixture.build(Scheduler.builder());
    runByHand.schedule(runByHand::close, 1, HOURS).run();
    assertThat(runByHand.isTerminated()).isTrue();
  }

  @Test
  void pastTheLimitTasksWaitInTheQueue() {
    Scheduler scheduler = handingOffTo(THREAD_PER_RUN, 2);
    fixture.block(scheduler);
    CountDownLatch gate = fixture.block(scheduler);
    Future<?> waiting = scheduler.submit(NOTHING);
    eventually(() -> scheduler.stats().overdueNanos() > MILLISECONDS.toNanos(30));
    assertThat(scheduler.stats().pending()).isEqualTo(1);
    gate.countDown();
    resultOf(waiting);
  }

  @Test
  void aCancelledRunLeavesNoInterruptAndNoReferenceBehind() throws Exception {
    BlockingQueue<Runnable> handed = new LinkedBlockingQueue<>();
    Scheduler scheduler = handingOffTo(handed::add, 1);
    CompletableFuture<Future<?>> self = new CompletableFuture<>();
    self.complete(scheduler.submit(() -> self.join().cancel(true)));
    handed.take().run();
    assertThat(self.join()).isCancelled();
    assertThat(Thread.interrupted()).isFalse();
    assertThat(scheduler.engine.dependsOnCurrentThread()).isFalse();
  }

  @Test
  void atTheLimitTheWorkerSleeps() {
    ManualTime time = new ManualTime();
    Scheduler scheduler =
        fixture.build(Scheduler.builder().timeSource(time).handOffTo(THREAD_PER_RUN, 1));
    fixture.block(scheduler);
    scheduler.execute(NOTHING);
    int parks = time.parks.get();
    time.advance(Duration.ofSeconds(1));
    eventually(
        () -> {
          time.advance(Duration.ZERO);
          return time.parks.get() > parks + 1;
        });
  }

  @Test
  void anExecutorThatRefusesFailsTheTaskAndFreesItsPlace() {
    ExecutorService closed = Executors.newSingleThreadExecutor();
    closed.shutdown();
    Scheduler scheduler = handingOffTo(closed, 1);
    for (int i = 0; i < 2; i++) {
      assertThatThrownBy(scheduler.submit(NOTHING)::get)
          .hasCauseInstanceOf(RejectedExecutionException.class);
    }
  }

  @Test
  void terminationWaitsForRunsAndShutdownNowInterruptsThem() throws Exception {
    Scheduler scheduler = handingOffTo(THREAD_PER_RUN, Integer.MAX_VALUE);
    fixture.block(scheduler);
    scheduler.shutdown();
    assertThat(scheduler.awaitTermination(20, MILLISECONDS)).isFalse();
    scheduler.shutdownNow();
    assertThat(scheduler.awaitTermination(10, SECONDS)).isTrue();
  }
}
