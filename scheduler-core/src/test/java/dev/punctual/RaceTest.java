package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static dev.punctual.Fixture.eventually;
import static dev.punctual.Fixture.jitter;
import static dev.punctual.Fixture.race;
import static dev.punctual.Fixture.resultOf;
import static dev.punctual.Fixture.spinUntil;
import static dev.punctual.Fixture.waitFor;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * One test for each race of the design. Where a hook can force the interleaving it does; the others
 * repeat the race with random offsets. On {@link ManualTime} a lost wake-up is never healed.
 */
class RaceTest {
  private static final int ROUNDS = Integer.getInteger("rounds", 20_000);
  private static final int POOL_ROUNDS = ROUNDS / 64;

  @RegisterExtension final Fixture fixture = new Fixture();
  @RegisterExtension final LogCapture log = new LogCapture();
  private final ManualTime time = new ManualTime();

  private Scheduler frozen(int threads) {
    return fixture.build(Scheduler.builder().threads(threads).timeSource(time));
  }

  /** Each reading of the clock on a worker's way to sleep is a point at which to slip a task in. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void anEarlierSubmitBetweenTheLeadersScanAndItsPark(int reading) {
    Scheduler scheduler = frozen(1);
    scheduler.schedule(NOTHING, 1, HOURS);
    CountDownLatch ran = new CountDownLatch(1);
    AtomicInteger readings = new AtomicInteger();
    time.awaitParked(1);
    scheduler.execute(
        () -> {
          Thread worker = Thread.currentThread();
          LockSupport.parkNanos(1); // Uses up the permit of the wake-up that brought us here.
          time.afterReading =
              () -> {
                if (Thread.currentThread() == worker && readings.incrementAndGet() == reading) {
                  scheduler.execute(ran::countDown);
                }
              };
        });
    waitFor(ran);
  }

  @Test
  void raisingNextDueOverAnInsert() {
    Scheduler scheduler = frozen(1);
    for (int i = 0; i < ROUNDS; i++) {
      scheduler.execute(NOTHING);
      jitter();
      spinUntil(scheduler.submit(NOTHING)::isDone);
    }
  }

  @Test
  void anUnparkSentToALeaderThatJustLeft() {
    Scheduler scheduler = frozen(2);
    scheduler.prestartThreads();
    CountDownLatch blocking = new CountDownLatch(1);
    CountDownLatch gate = fixture.gate();
    TaskFuture<?> blocker =
        scheduler.schedule(
            () -> {
              blocking.countDown();
              waitFor(gate);
            },
            1,
            HOURS);
    time.awaitParked(2);
    // The wake-up for the blocker is held up until its addressee has left with that task.
    time.beforeUnpark =
        leader -> {
          time.beforeUnpark = thread -> {};
          scheduler.execute(NOTHING);
          LockSupport.unpark(leader);
          waitFor(blocking);
        };
    blocker.reschedule(0, SECONDS);
    eventually(() -> scheduler.stats().succeeded() == 1);
    assertThat((Future<?>) blocker).isNotDone();
  }

  @Test
  void userCodeEatingAParkPermitOrLeavingTheInterruptFlagSet() {
    Scheduler scheduler = frozen(1);
    for (int i = 0; i < ROUNDS / 10; i++) {
      scheduler.execute(() -> LockSupport.parkNanos(1));
      jitter();
      scheduler.execute(() -> Thread.currentThread().interrupt());
      assertThat(resultOf(scheduler.submit(Thread::interrupted))).isFalse();
    }
    resultOf(scheduler.submit(Thread::currentThread)).interrupt();
    time.awaitParked(1);
  }

  @Test
  void cancelAgainstPick() {
    Scheduler scheduler = frozen(1);
    AtomicInteger ran = new AtomicInteger();
    int prevented = 0;
    for (int i = 0; i < ROUNDS; i++) {
      TaskFuture<?> future = scheduler.submit(ran::incrementAndGet);
      jitter();
      prevented += future.cancelIfPending() ? 1 : 0;
    }
    resultOf(scheduler.submit(NOTHING));
    assertThat(ran.get() + prevented).isEqualTo(ROUNDS);
    assertThat(scheduler.stats().cancelled()).isEqualTo(prevented);
  }

  @Test
  void aStalledSubmitterArrivingBehindTheCursor() {
    Scheduler scheduler = fixture.build(Scheduler.builder().shards(1).timeSource(time));
    Future<?> cursorMover = scheduler.schedule(NOTHING, 1, DAYS);
    Thread submitter = Thread.currentThread();
    time.afterReading =
        () -> {
          if (Thread.currentThread() == submitter) {
            time.afterReading = NOTHING;
            time.advance(Duration.ofDays(1));
            resultOf(cursorMover);
          }
        };
    resultOf(scheduler.schedule(NOTHING, 1, MINUTES));
    assertThat(cursorMover).isDone();
  }

  @Test
  void rearmAgainstCancel() {
    Scheduler scheduler = fixture.build(Scheduler.builder().queueCapacity(1));
    for (int i = 0; i < ROUNDS / 4; i++) {
      AtomicInteger runs = new AtomicInteger();
      Future<?> future = scheduler.scheduleAtFixedRate(runs::incrementAndGet, 0, 1, NANOSECONDS);
      spinUntil(() -> runs.get() > 0);
      assertThat(future.cancel(false)).isTrue();
      int runsAtCancel = runs.get();
      spinUntil(() -> scheduler.stats().running() == 0);
      assertThat(scheduler.stats().pending()).isZero();
      assertThat(runs).hasValueLessThanOrEqualTo(runsAtCancel + 1);
    }
  }

  @Test
  void rearmAgainstShutdown() throws Exception {
    for (int i = 0; i < POOL_ROUNDS; i++) {
      Scheduler scheduler = fixture.build(Scheduler.builder());
      Future<?> future = scheduler.scheduleAtFixedRate(NOTHING, 0, 1, NANOSECONDS);
      spinUntil(() -> scheduler.stats().runs() > 0);
      scheduler.shutdown();
      assertThat(scheduler.awaitTermination(10, SECONDS)).isTrue();
      assertThat(future).isCancelled();
    }
  }

  @Test
  void triggerRearmAgainstCancel() {
    Scheduler scheduler = frozen(1);
    CountDownLatch asked = new CountDownLatch(1);
    CountDownLatch gate = fixture.gate();
    LongUnaryOperator slowTrigger =
        ended -> {
          asked.countDown();
          waitFor(gate);
          return 0;
        };
    Future<?> future = scheduler.scheduleRepeating(NOTHING, 0, SECONDS, slowTrigger);
    waitFor(asked);
    assertThat(future.cancel(false)).isTrue();
    gate.countDown();
    eventually(() -> scheduler.stats().running() == 0);
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0));
  }

  @Test
  void cancelWithInterruptReachingTheNextTask() {
    CountDownLatch interrupting = new CountDownLatch(1);
    AtomicBoolean delivered = new AtomicBoolean();
    ThreadFactory slowToInterrupt =
        body ->
            new Thread(body) {
              @Override
              public void interrupt() {
                interrupting.countDown();
                LockSupport.parkNanos(MILLISECONDS.toNanos(100));
                super.interrupt();
                delivered.set(true);
              }
            };
    Scheduler scheduler = fixture.build(Scheduler.builder().threadFactory(slowToInterrupt));
    Future<?> endsAsItIsCancelled = scheduler.submit(() -> waitFor(interrupting));
    Future<Boolean> next =
        scheduler.submit(
            () -> {
              spinUntil(delivered::get);
              return Thread.interrupted();
            });
    eventually(() -> scheduler.stats().running() == 1);
    endsAsItIsCancelled.cancel(true);
    assertThat(resultOf(next)).isFalse();
  }

  @Test
  void getAgainstCompletion() throws Exception {
    Scheduler scheduler = frozen(1);
    for (int i = 0; i < ROUNDS; i++) {
      int expected = i;
      Future<Integer> future = scheduler.submit(() -> expected);
      jitter();
      assertThat(future.get()).isEqualTo(expected);
    }
  }

  @Test
  void submitAgainstShutdown() throws Exception {
    for (int i = 0; i < POOL_ROUNDS * 3; i++) {
      List<Thread> threads = new CopyOnWriteArrayList<>();
      ThreadFactory recording =
          body -> {
            threads.add(0, new Thread(body));
            return threads.get(0);
          };
      Scheduler scheduler =
          Scheduler.builder()
              .threadFactory(recording)
              .rejectionHandler((task, reason) -> task.cancel(false))
              .build();
      AtomicReference<Future<?>> future = new AtomicReference<>();
      race(
          () -> future.set(scheduler.submit(NOTHING)),
          i % 2 == 0 ? scheduler::shutdown : scheduler::shutdownNow);
      assertThat(scheduler.awaitTermination(10, SECONDS)).isTrue();
      assertThat(future.get()).isDone();
      assertThat(threads).noneMatch(Thread::isAlive);
    }
  }

  @Test
  void cancellingTheLastFarTaskAfterShutdown() throws Exception {
    for (int i = 0; i < POOL_ROUNDS; i++) {
      Scheduler scheduler = Scheduler.builder().build();
      Future<?> far = scheduler.schedule(NOTHING, 365, DAYS);
      race(scheduler::shutdown, () -> far.cancel(false));
      assertThat(scheduler.awaitTermination(10, SECONDS)).isTrue();
    }
  }

  @Test
  void shutdownNowAgainstAWorkerClearingItsFlag() throws Exception {
    for (int i = 0; i < POOL_ROUNDS; i++) {
      Scheduler scheduler = Scheduler.builder().build();
      CountDownLatch gate = fixture.gate();
      TaskFuture<?> before = scheduler.submit(Fixture::jitter);
      scheduler.execute(() -> waitFor(gate));
      spinUntil(before::isDone);
      scheduler.shutdownNow();
      assertThat(scheduler.awaitTermination(10, SECONDS)).isTrue();
    }
  }

  @Test
  void theLastWorkerRetiringAsWorkArrives() {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().threads(0).keepAlive(Duration.ofNanos(1)));
    for (int i = 0; i < ROUNDS / 4; i++) {
      spinUntil(scheduler.submit(NOTHING)::isDone);
      jitter();
    }
  }

  private static ThreadFactory failingAt(int attempt, boolean byThrowing) {
    AtomicInteger attempts = new AtomicInteger();
    return body -> {
      if (attempts.incrementAndGet() != attempt) {
        return new Thread(body);
      }
      if (byThrowing) {
        throw new OutOfMemoryError("unable to create native thread");
      }
      return null;
    };
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aThreadFactoryThatFailsForTheFirstThread(boolean byThrowing) {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().queueCapacity(1).threadFactory(failingAt(1, byThrowing)));
    assertThatThrownBy(() -> scheduler.submit(NOTHING))
        .isInstanceOf(RejectedExecutionException.class)
        .hasMessageContaining("could not start");
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0));
    resultOf(scheduler.submit(NOTHING));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aThreadFactoryThatFailsForALaterThread(boolean byThrowing) {
    Scheduler scheduler =
        fixture.build(Scheduler.builder().threads(2).threadFactory(failingAt(2, byThrowing)));
    fixture.block(scheduler);
    resultOf(scheduler.submit(NOTHING));
    assertThat(log.lines).singleElement().asString().contains("Could not add a thread");
  }

  @Test
  void aSubmitDuringAStartThatFails() {
    CountDownLatch starting = new CountDownLatch(1);
    AtomicReference<Scheduler> scheduler = new AtomicReference<>();
    ThreadFactory failsOnceBothAreQueued =
        body ->
            new Thread(body) {
              @Override
              public synchronized void start() {
                if (starting.getCount() > 0) {
                  starting.countDown();
                  spinUntil(() -> scheduler.get().pendingTasks().size() == 2);
                  LockSupport.parkNanos(MILLISECONDS.toNanos(50));
                  throw new OutOfMemoryError("unable to create native thread");
                }
                super.start();
              }
            };
    scheduler.set(
        fixture.build(
            Scheduler.builder()
                .threadFactory(failsOnceBothAreQueued)
                .rejectionHandler((task, reason) -> task.cancel(false))));
    race(
        () -> scheduler.get().submit(NOTHING),
        () -> {
          waitFor(starting);
          resultOf(scheduler.get().submit(NOTHING));
        });
  }

  @Test
  void pauseAgainstPick() {
    Scheduler scheduler = fixture.build(Scheduler.builder().threads(2));
    scheduler.scheduleAtFixedRate(NOTHING, 0, 1, NANOSECONDS);
    scheduler.scheduleAtFixedRate(NOTHING, 0, 1, NANOSECONDS);
    for (int i = 0; i < POOL_ROUNDS; i++) {
      scheduler.pause();
      long runs = scheduler.stats().runs();
      spinUntil(() -> scheduler.stats().running() == 0);
      assertThat(scheduler.stats().runs()).isEqualTo(runs);
      scheduler.resume();
      spinUntil(() -> scheduler.stats().runs() > runs);
    }
  }
}
