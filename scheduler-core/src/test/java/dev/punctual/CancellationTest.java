package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static dev.punctual.Fixture.eventually;
import static dev.punctual.Fixture.resultOf;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class CancellationTest {
  @RegisterExtension final Fixture fixture = new Fixture();
  @RegisterExtension final LogCapture log = new LogCapture();
  private final AtomicInteger cancellations = new AtomicInteger();
  private final Scheduler.Builder counting =
      Scheduler.builder()
          .listener(
              new SchedulerListener() {
                @Override
                public void cancelled(TaskFuture<?> task) {
                  cancellations.incrementAndGet();
                }
              });

  @Test
  @Tag("slow")
  void aMillionCancelledTasksLeaveNothingBehind() {
    Scheduler scheduler = fixture.build(counting.decorator(body -> new FutureTask<>(body, null)));
    long before = Fixture.usedHeap();
    ArrayList<Future<?>> futures = new ArrayList<>();
    for (int i = 0; i < 1_000_000; i++) {
      futures.add(scheduler.schedule(NOTHING, 1, HOURS));
    }
    futures.forEach(future -> future.cancel(false));
    futures.clear();
    futures.trimToSize();

    assertThat(scheduler.stats().pending()).isZero();
    assertThat(cancellations).hasValue(1_000_000);
    assertThat(Fixture.usedHeap() - before).isLessThan(2_000_000);
  }

  @Test
  void bodiesAreCollectableWhileTheirFuturesAreHeld() {
    Scheduler scheduler = fixture.build(counting.decorator(body -> new FutureTask<>(body, null)));
    AtomicLong captured = new AtomicLong();
    WeakReference<Object> reference = new WeakReference<>(captured);
    List<Future<?>> futures =
        List.of(
            scheduler.schedule(captured::get, 1, HOURS),
            scheduler.scheduleAtFixedRate(captured::incrementAndGet, 1, 1, HOURS),
            scheduler.scheduleRepeating(captured::incrementAndGet, 1, HOURS, captured::addAndGet));
    captured = null;
    futures.forEach(future -> future.cancel(false));
    System.gc();
    assertThat(reference.get()).isNull();
    assertThat(futures).allMatch(Future::isCancelled);
  }

  @Test
  @Tag("slow")
  void eachSurvivorOfOneSharedDeadlineRunsOnce() {
    ManualTime time = new ManualTime();
    Scheduler scheduler = fixture.build(Scheduler.builder().threads(2).timeSource(time));
    AtomicIntegerArray owedRuns = new AtomicIntegerArray(100_000);
    Runnable[] submitters = new Runnable[8];
    Arrays.setAll(
        submitters,
        first ->
            () -> {
              Map<Integer, Future<?>> futures = new HashMap<>();
              for (int i = first; i < owedRuns.length(); i += 8) {
                int id = i;
                futures.put(id, scheduler.schedule(() -> owedRuns.decrementAndGet(id), 1, MINUTES));
              }
              Random random = new Random(first);
              futures.forEach(
                  (id, future) ->
                      owedRuns.set(id, random.nextBoolean() && future.cancel(false) ? 0 : 1));
            });
    Fixture.race(submitters);
    long survivors = scheduler.stats().pending();
    time.advance(Duration.ofMinutes(1));
    eventually(() -> scheduler.stats().succeeded() == survivors);

    assertThat(survivors).isBetween(45_000L, 55_000L);
    assertThat(IntStream.range(0, owedRuns.length()).map(owedRuns::get)).containsOnly(0);
  }

  @Test
  void tenDueTasksCancelledTwiceCountTenTimes() {
    Scheduler scheduler = fixture.build(counting);
    fixture.block(scheduler);
    for (int i = 0; i < 10; i++) {
      Future<?> future = scheduler.submit(NOTHING);
      future.cancel(false);
      future.cancel(true);
    }
    assertThat(scheduler.stats().pending()).isZero();
    assertThat(scheduler.stats().overdueNanos()).isZero();
    assertThat(scheduler.stats().cancelled()).isEqualTo(10);
    assertThat(cancellations).hasValue(10);
  }

  @Test
  void aStartedTaskIsNoLongerPendingButCanStillBeCancelled() {
    Scheduler scheduler = fixture.build(counting);
    CountDownLatch gate = fixture.gate();
    TaskFuture<?> future = scheduler.submit(() -> Fixture.waitFor(gate));
    eventually(() -> scheduler.stats().running() == 1);
    assertThat(future.cancelIfPending()).isFalse();
    assertThat(future.reschedule(1, HOURS)).isFalse();
    assertThat((Future<?>) future).isNotDone().hasToString("TaskFuture[running]");

    assertThat(future.cancel(false)).isTrue();
    gate.countDown();
    eventually(() -> scheduler.stats().running() == 0);
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0));
    assertThat(cancellations).hasValue(1);
  }

  @Test
  void callbacksRunOnceAndInOrderOnEveryKindOfEnd() {
    VirtualTime time = Fixture.virtualTime();
    Scheduler scheduler = fixture.build(counting.timeSource(time));
    List<String> calls = new ArrayList<>();
    TaskFuture<?> succeeds = scheduler.submit(NOTHING);
    TaskFuture<?> fails = scheduler.submit(ExecutorContract::explode);
    TaskFuture<?> cancelled = scheduler.submit(NOTHING);
    for (TaskFuture<?> future : List.of(succeeds, fails, cancelled)) {
      future.whenDone(() -> calls.add("first"));
      future.whenDone(ExecutorContract::explode);
      future.whenDone(() -> calls.add(future.toString()));
    }
    cancelled.cancel(false);
    time.advance(Duration.ZERO);
    succeeds.whenDone(() -> calls.add("late"));

    assertThat(calls)
        .containsExactly(
            "first",
            "TaskFuture[cancelled]",
            "first",
            "TaskFuture[succeeded]",
            "first",
            "TaskFuture[failed]",
            "late");
    assertThat(log.lines).hasSize(3);
  }

  @Test
  void runningAFutureByHandDoesNothingOnceItIsDone() {
    Scheduler scheduler = fixture.build(counting);
    TaskFuture<Runnable> future =
        scheduler.schedule(() -> (Runnable) ExecutorContract::explode, 1, HOURS);
    future.run();
    future.run();
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(1, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0));
  }

  @Test
  void aTaskMovedForwardWakesTheWorker() {
    Scheduler scheduler = fixture.build(counting);
    TaskFuture<String> future = scheduler.schedule(() -> "ran", 1, HOURS);
    resultOf(scheduler.schedule(NOTHING, 5, MILLISECONDS));
    eventually(() -> scheduler.stats().running() == 0);
    assertThat(future.reschedule(1, MILLISECONDS)).isTrue();
    assertThat(resultOf(future)).isEqualTo("ran");
  }

  @Test
  void pushingATimeoutBackAllocatesNothingAndItFiresAtItsLastTime() {
    VirtualTime time = Fixture.virtualTime();
    Scheduler scheduler = fixture.build(Scheduler.builder().timeSource(time));
    TaskFuture<?>[] timeouts = new TaskFuture<?>[10_000];
    Arrays.setAll(timeouts, i -> scheduler.schedule(NOTHING, 1, MINUTES));
    timeouts[0].reschedule(2, MINUTES);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int minutes = 2; minutes <= 10; minutes++) {
      for (TaskFuture<?> timeout : timeouts) {
        timeout.reschedule(minutes, MINUTES);
      }
    }
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(timeouts.length);
    time.advance(Duration.ofMinutes(10).minusNanos(1));
    assertThat(scheduler.stats().runs()).isZero();
    time.advance(Duration.ofNanos(1));
    assertThat(scheduler.stats().runs()).isEqualTo(timeouts.length);
  }
}
