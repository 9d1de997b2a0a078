package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static dev.punctual.Fixture.eventually;
import static dev.punctual.Fixture.resultOf;
import static dev.punctual.Fixture.waitFor;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PoolTest {
  private static final InheritableThreadLocal<String> INHERITABLE = new InheritableThreadLocal<>();

  @RegisterExtension final Fixture fixture = new Fixture();
  @RegisterExtension final LogCapture log = new LogCapture();
  private final ManualTime time = new ManualTime();

  /** Lets the grower take one look, and waits until the parked threads have settled. */
  private void tick(Duration duration, int parkedThreads) {
    int parks = time.parks.get();
    time.advance(duration);
    eventually(() -> time.parks.get() >= parks + parkedThreads);
  }

  @Test
  void threadsGrowBehindBlockedTasksUpToTheLimitAndThenRetire() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().maxThreads(3).keepAlive(Duration.ofMillis(20)));
    List<CountDownLatch> gates = Stream.generate(() -> fixture.block(scheduler)).limit(3).toList();
    Future<?> waiting = scheduler.submit(NOTHING);
    eventually(() -> scheduler.stats().overdueNanos() > MILLISECONDS.toNanos(200));
    assertThat(scheduler.stats().threads()).isEqualTo(3);

    gates.forEach(CountDownLatch::countDown);
    resultOf(waiting);
    eventually(() -> scheduler.stats().threads() == 1);
  }

  @Test
  void surplusThreadsRetireWhileOneIsKeptBusy() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().maxThreads(2).keepAlive(Duration.ofMillis(100)));
    List.of(fixture.block(scheduler), fixture.block(scheduler)).forEach(CountDownLatch::countDown);
    scheduler.scheduleWithFixedDelay(NOTHING, 0, 5, MILLISECONDS);
    eventually(() -> scheduler.stats().threads() == 1);
  }

  @Test
  void aStreamOfQuickTasksStaysOnOneThreadAndLetsTheOthersRetire() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().maxThreads(2).keepAlive(Duration.ofMillis(50)));
    List.of(fixture.block(scheduler), fixture.block(scheduler)).forEach(CountDownLatch::countDown);
    // From one start, so that a pause of this thread leaves no gap in the stream.
    long start = System.nanoTime() + MILLISECONDS.toNanos(20);
    for (long offset = 0; offset < 10_000_000; offset += 5_000) {
      scheduler.scheduleAtFixedRate(
          NOTHING, start + offset - System.nanoTime(), 10_000_000, NANOSECONDS);
    }
    eventually(() -> scheduler.stats().threads() == 1);
  }

  @Test
  void threadsThatWereAddedForSlowTasksSleepThroughLongFloodsOfQuickOnesAndRetire() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().maxThreads(4).keepAlive(Duration.ofMillis(200)));
    Stream.generate(() -> fixture.block(scheduler))
        .limit(4)
        .toList()
        .forEach(CountDownLatch::countDown);
    Runnable quick = () -> ShardLock.spin(10_000);
    long start = System.nanoTime() + MILLISECONDS.toNanos(20);
    for (long offset = 0; offset < 10_000_000; offset += 5_000) {
      scheduler.scheduleAtFixedRate(
          quick, start + offset - System.nanoTime(), 60_000_000, NANOSECONDS);
    }
    eventually(() -> scheduler.stats().threads() == 1);
  }

  @Test
  void aThreadThatSleptThroughAFloodIsWokenWhenATaskBlocks() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2));
    List.of(fixture.block(scheduler), fixture.block(scheduler)).forEach(CountDownLatch::countDown);
    for (int round = 0; round < 5; round++) {
      CompletableFuture<Boolean> behind = new CompletableFuture<>();
      IntStream.range(0, 2_000)
          .forEach(i -> scheduler.schedule(() -> ShardLock.spin(10_000), 5, MILLISECONDS));
      Future<Boolean> blocked = scheduler.schedule(() -> behind.get(), 10, MILLISECONDS);
      scheduler.schedule(() -> behind.complete(true), 11, MILLISECONDS);
      assertThat(resultOf(blocked)).isTrue();
    }
  }

  @Test
  void aThreadThatSleptThroughQuickTasksIsWokenWhenOneBlocks() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2));
    List.of(fixture.block(scheduler), fixture.block(scheduler)).forEach(CountDownLatch::countDown);
    for (int round = 0; round < 20; round++) {
      CompletableFuture<Boolean> behind = new CompletableFuture<>();
      IntStream.range(0, 100).forEach(i -> scheduler.schedule(NOTHING, 5, MILLISECONDS));
      Future<Boolean> blocked = scheduler.schedule(() -> behind.get(), 10, MILLISECONDS);
      scheduler.schedule(() -> behind.complete(true), 11, MILLISECONDS);
      assertThat(resultOf(blocked)).isTrue();
    }
  }

  @Test
  void aBacklogOfSlowTasksAddsThreadsAlthoughItMakesProgress() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(4).timeSource(time));
    Semaphore steps = new Semaphore(0);
    IntStream.range(0, 30).forEach(i -> scheduler.execute(steps::acquireUninterruptibly));
    try {
      for (int ended = 0; ended < 25 && scheduler.stats().threads() < 4; ended++) {
        eventually(
            () ->
                steps.getQueueLength() == scheduler.stats().threads()
                    && steps.availablePermits() == 0);
        time.awaitParked(1);
        tick(Duration.ofMillis(10), 1);
        steps.release();
      }
      assertThat(scheduler.stats().threads()).isEqualTo(4);
    } finally {
      steps.release(30);
    }
  }

  @Test
  void aQuickTaskBehindEightBlockedOnesWaitsUnderTenMilliseconds() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(16).timeSource(time));
    Semaphore gate = new Semaphore(0);
    IntStream.range(0, 8).forEach(i -> scheduler.execute(gate::acquireUninterruptibly));
    Future<?> quick = scheduler.submit(NOTHING);
    try {
      for (int micros = 0; micros < 10_000 && scheduler.stats().threads() < 9; micros += 250) {
        eventually(() -> gate.getQueueLength() == scheduler.stats().threads());
        time.awaitParked(1);
        tick(Duration.ofNanos(250_000), 1);
      }
      assertThat(scheduler.stats().threads()).isEqualTo(9);
      resultOf(quick);
    } finally {
      gate.release(8);
    }
  }

  /** Keeps its thread runnable, as a task does whose thread merely has no core. */
  private static Runnable spinningFor(Semaphore permit) {
    return () -> Fixture.spinUntil(permit::tryAcquire);
  }

  /** Each round is a thousand tiny runs, and then one that lasts so long. Returns the threads. */
  private int threadsAfterRounds(int... lastRunMillis) {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2).timeSource(time));
    Semaphore steps = new Semaphore(0);
    int tasks = lastRunMillis.length * 1_000 + 10;
    IntStream.range(0, tasks).forEach(i -> scheduler.execute(spinningFor(steps)));
    for (int round = 0; round < lastRunMillis.length; round++) {
      long runs = (round + 1) * 1_000L + 1;
      steps.release(1_000);
      eventually(() -> scheduler.stats().runs() >= runs);
      for (int millis = 0; millis < lastRunMillis[round]; millis += 3) {
        time.awaitParked(1);
        tick(Duration.ofMillis(3), 1);
      }
    }
    steps.release(tasks);
    return scheduler.stats().threads();
  }

  @Test
  void aFloodOfTinyTasksAddsNoThreadEvenIfTheirsStallsForAMoment() {
    assertThat(threadsAfterRounds(3, 21, 3, 3, 3, 3, 3, 3, 3, 21, 3)).isEqualTo(1);
  }

  @Test
  void tinyTasksDoNotHideSlowOnesThatTakeMostOfTheTime() {
    assertThat(threadsAfterRounds(21, 21, 21, 21, 21)).isEqualTo(2);
  }

  @Test
  void aCancelledTimerDoesNotKeepTheGrowerAwakeBehindALongRun() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2).timeSource(time));
    fixture.block(scheduler);
    scheduler.schedule(NOTHING, 1, MILLISECONDS).cancel(false);
    for (int look = 0; look < 5; look++) {
      time.awaitParked(1);
      tick(Duration.ofMillis(10), 1);
    }
    assertThat(time.lastParkNanos).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void aPauseOfTheWholeProcessAddsNoThreadButALastingRunDoes() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(4).timeSource(time));
    Semaphore gate = new Semaphore(0);
    scheduler.execute(spinningFor(gate));
    scheduler.execute(NOTHING);
    eventually(() -> scheduler.stats().running() == 1);
    time.awaitParked(1);
    try {
      tick(Duration.ofSeconds(30), 1);
      assertThat(scheduler.stats().threads()).isEqualTo(1);
      for (int look = 0; look < 10 && scheduler.stats().threads() == 1; look++) {
        tick(Duration.ofMillis(10), 1);
      }
      assertThat(scheduler.stats().threads()).isEqualTo(2);

      // What the grower has seen must not count towards the next time.
      eventually(() -> scheduler.stats().succeeded() == 1);
      scheduler.execute(spinningFor(gate));
      eventually(() -> scheduler.stats().running() == 2);
      time.awaitParked(1);
      tick(Duration.ofMillis(10), 1);
      scheduler.execute(NOTHING);
      time.awaitParked(1);
      tick(Duration.ofSeconds(30), 1);
      assertThat(scheduler.stats().threads()).isEqualTo(2);
    } finally {
      gate.release(2);
    }
  }

  @Test
  void withNoThreadKeptOneSleepsUntilTheTaskAndThenEnds() {
    Scheduler scheduler = fixture.build(Scheduler.builder().threads(0).timeSource(time));
    Future<Thread> future = scheduler.schedule(Thread::currentThread, 3, SECONDS);
    time.awaitParked(1);
    time.advance(Duration.ofSeconds(3));
    Thread worker = resultOf(future);
    time.awaitParked(1);
    assertThat(time.parks).hasValueLessThan(6);

    time.advance(Duration.ofMinutes(1));
    eventually(() -> !worker.isAlive());
    assertThat(resultOf(scheduler.submit(Thread::currentThread))).isNotSameAs(worker);
  }

  @Test
  @Tag("slow")
  void waitingOnTheRealClockUsesNextToNoCpu() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().threads(0).keepAlive(Duration.ofNanos(1)));
    Callable<Long> cpuNanos = ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime;
    assertThat(resultOf(scheduler.schedule(cpuNanos, 3, SECONDS)))
        .isLessThan(MILLISECONDS.toNanos(300));
  }

  @Test
  void theLastWorkerStaysForAFarTaskAndThenLeavesWithTheGrower() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().threads(0).maxThreads(2).timeSource(time));
    Future<?> far = scheduler.schedule(NOTHING, 1, HOURS);
    time.awaitParked(2);
    tick(Duration.ofMinutes(2), 2);
    assertThat(scheduler.stats().threads()).isEqualTo(1);

    far.cancel(false);
    time.advance(Duration.ofMinutes(2));
    eventually(() -> scheduler.engine.pool.threads().stream().noneMatch(Thread::isAlive));
    resultOf(scheduler.submit(NOTHING));
    assertThat(scheduler.engine.pool.threads()).hasSize(2);
  }

  @Test
  void aSubmitWakesAGrowerThatSleepsWithNoLimit() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2).timeSource(time));
    fixture.block(scheduler);
    time.awaitParked(1);
    tick(Duration.ofSeconds(1), 1);
    eventually(() -> time.lastParkNanos == Long.MAX_VALUE);
    scheduler.schedule(NOTHING, 1, SECONDS);
    eventually(() -> time.lastParkNanos == MILLISECONDS.toNanos(1_003));
  }

  @Test
  void aWorkerSleepsExactlyUntilTheDeadline() {
    Scheduler scheduler = fixture.build(Scheduler.builder().timeSource(time));
    time.advance(Duration.ofMinutes(5));
    scheduler.schedule(NOTHING, 1, HOURS);
    time.awaitParked(1);
    assertThat(time.lastParkNanos).isEqualTo(HOURS.toNanos(1));
  }

  @Test
  void shrinkingThePoolWakesThreadsThatSleepWithNoLimit() {
    Scheduler scheduler = fixture.build(Scheduler.builder().threads(3).timeSource(time));
    scheduler.prestartThreads();
    time.awaitParked(3);
    scheduler.resize(1, 1);
    eventually(() -> scheduler.stats().threads() == 1);
  }

  @Test
  void steadySchedulingAndCancellingWakesNobody() {
    Scheduler scheduler = fixture.build(Scheduler.builder().maxThreads(2).timeSource(time));
    scheduler.schedule(NOTHING, 1, MINUTES).cancel(false);
    time.awaitParked(2);
    int unparks = time.unparks.get();
    for (int i = 0; i < 10_000; i++) {
      scheduler.schedule(NOTHING, 60_000 + i, MILLISECONDS).cancel(false);
    }
    assertThat(time.unparks).hasValue(unparks);
  }

  @Test
  void oneThreadRunsTheTasksOfAllShardsInTheOrderOfTheirDeadlines() {
    Scheduler scheduler = fixture.build(Scheduler.builder().shards(4).timeSource(time));
    List<Long> order = new ArrayList<>();
    Queue<TaskFuture<?>> futures = new ConcurrentLinkedQueue<>();
    Runnable submitter =
        () ->
            ThreadLocalRandom.current()
                .longs(3_000, 1, SECONDS.toNanos(20))
                .forEach(
                    delay ->
                        futures.add(
                            scheduler.schedule(() -> order.add(delay), delay, NANOSECONDS)));
    Fixture.race(submitter, submitter, submitter, submitter);
    assertThat(futures.stream().sorted().map(future -> future.getDelay(NANOSECONDS)).toList())
        .isSorted();
    time.advance(Duration.ofSeconds(20));
    eventually(() -> scheduler.stats().succeeded() == 12_000);
    assertThat(order).hasSize(12_000).isSorted();
  }

  @Test
  void equalDeadlinesCompareInTheOrderOfSubmission() {
    Scheduler scheduler = fixture.build(Scheduler.builder().timeSource(time));
    TaskFuture<?> first = scheduler.schedule(NOTHING, 1, HOURS);
    TaskFuture<?> second = scheduler.schedule(NOTHING, 1, HOURS);
    assertThat(first.compareTo(second)).isNegative();
    assertThat(second.compareTo(first)).isPositive();
  }

  @Test
  void threadsCanBePrestartedAndThePoolResized() {
    Scheduler scheduler = fixture.build(Scheduler.builder().threads(2));
    assertThat(scheduler.stats().threads()).isZero();
    assertThat(scheduler.prestartThreads()).isEqualTo(2);
    assertThat(scheduler.prestartThreads()).isZero();

    List<CountDownLatch> gates = List.of(fixture.block(scheduler), fixture.block(scheduler));
    Future<?> waiting = scheduler.submit(NOTHING);
    scheduler.resize(3, 3);
    resultOf(waiting);
    gates.forEach(CountDownLatch::countDown);
    scheduler.resize(1, 1);
    eventually(() -> scheduler.stats().threads() == 1);

    fixture.block(scheduler);
    waiting = scheduler.submit(NOTHING);
    scheduler.resize(1, 2);
    resultOf(waiting);
  }

  @Test
  void codeCanAskWhetherItIsOnTheSchedulersThread() {
    Scheduler scheduler = fixture.build(Scheduler.builder());
    Scheduler other = fixture.build(Scheduler.builder());
    assertThat(resultOf(scheduler.submit(scheduler::inSchedulerThread))).isTrue();
    assertThat(resultOf(other.submit(scheduler::inSchedulerThread))).isFalse();
  }

  @Test
  void workersKeepNothingOfTheFirstSubmitter() throws Exception {
    Scheduler scheduler = fixture.build(Scheduler.builder());
    ClassLoader foreign = new URLClassLoader(new URL[0]);
    Callable<String> inherited =
        () -> {
          Thread worker = Thread.currentThread();
          return INHERITABLE.get()
              + " "
              + (worker.getContextClassLoader() == foreign)
              + " "
              + worker.isDaemon();
        };
    FutureTask<Future<String>> submit =
        new FutureTask<>(
            () -> {
              INHERITABLE.set("secret");
              return scheduler.submit(inherited);
            });
    Thread submitter = new Thread(submit);
    submitter.setContextClassLoader(foreign);
    submitter.setDaemon(true);
    submitter.start();
    assertThat(resultOf(submit.get())).isEqualTo("null false false");
  }

  @Test
  void aFloodOfExecutesLeavesATimerItsTurn() {
    Scheduler scheduler = fixture.build(Scheduler.builder());
    Future<?> timer = scheduler.schedule(NOTHING, 20, MILLISECONDS);
    Runnable flood =
        new Runnable() {
          @Override
          public void run() {
            if (!timer.isDone()) {
              scheduler.execute(this);
            }
          }
        };
    IntStream.range(0, 1_000).forEach(i -> scheduler.execute(flood));
    resultOf(timer);
  }

  @Test
  void closeWaitsForDelayedTasksAndLeavesNoThread() {
    Scheduler scheduler = Scheduler.builder().maxThreads(2).build();
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Future<?> future = scheduler.schedule(NOTHING, 20, MILLISECONDS);
    scheduler.pause();
    scheduler.close();
    assertThat(future).isDone().isNotCancelled();
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> thread.getName().startsWith("punctual-"))
        .isSubsetOf(before);
  }

  @Test
  void anInterruptedCloseCancelsWhatIsPending() {
    Scheduler scheduler = fixture.build(Scheduler.builder());
    Future<?> future = scheduler.schedule(NOTHING, 1, HOURS);
    Thread.currentThread().interrupt();
    scheduler.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(future).isCancelled();
  }

  @Test
  void aTaskCanCloseItsOwnScheduler() {
    Scheduler scheduler = fixture.build(Scheduler.builder());
    CountDownLatch closed = new CountDownLatch(1);
    scheduler.submit(scheduler::close).whenDone(closed::countDown);
    waitFor(closed);
    eventually(scheduler::isTerminated);
  }

  @Test
  void badSettingsAreRefusedByName() {
    assertThatThrownBy(() -> Scheduler.builder().threads(-1))
        .hasMessage("threads is -1, but must be at least 0");
    assertThatThrownBy(() -> Scheduler.builder().threads(4).maxThreads(2).build())
        .hasMessage("maxThreads is 2, but must be at least 4");
    assertThatThrownBy(() -> Scheduler.builder().queueCapacity(0))
        .hasMessageContaining("queueCapacity is 0");
    assertThatThrownBy(() -> Scheduler.builder().keepAlive(Duration.ZERO))
        .hasMessageContaining("keepAlive is PT0S");
    assertThatThrownBy(() -> fixture.build(Scheduler.builder()).resize(0, 0))
        .hasMessageContaining("maxThreads is 0");
  }
}
