package dev.punctual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

class ShardLockTest {
  @Test
  void anInterruptedWaiterParksAndKeepsItsInterrupt() {
    ShardLock lock = new ShardLock();
    FutureTask<Boolean> stillInterrupted =
        new FutureTask<>(
            () -> {
              Thread.currentThread().interrupt();
              lock.lock();
              return Thread.interrupted();
            });
    Thread waiter = new Thread(stillInterrupted);
    lock.lock();
    waiter.start();
    Fixture.spinUntil(
        () -> waiter.getState() == Thread.State.TIMED_WAITING && !waiter.isInterrupted());
    assertThat(stillInterrupted).isNotDone();
    lock.unlock();
    assertThat(Fixture.resultOf(stillInterrupted)).isTrue();
  }

  /** If each spun for its 10 ms, the last would not get to the lock for most of a minute. */
  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void virtualThreadsDoNotEachSpinForAnOwnerThatIsAway() throws Exception {
    ShardLock lock = new ShardLock();
    ExecutorService virtual =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    int waiters = 5_000 * Runtime.getRuntime().availableProcessors();
    AtomicInteger arrived = new AtomicInteger();
    lock.lock();
    try {
      for (int i = 0; i < waiters; i++) {
        virtual.execute(
            () -> {
              arrived.incrementAndGet();
              lock.lock();
              lock.unlock();
            });
      }
      Fixture.eventually(() -> arrived.get() == waiters);
    } finally {
      lock.unlock();
      virtual.shutdown();
    }
    Fixture.eventually(virtual::isTerminated);
  }

  @Test
  void aWorkerThatHasToWaitGoesAheadOfWhoeverComesAfterIt() {
    Set<Thread> workers = ConcurrentHashMap.newKeySet();
    ShardLock lock =
        new ShardLock() {
          @Override
          boolean isOnPoolThread() {
            return workers.contains(Thread.currentThread());
          }
        };
    AtomicBoolean workerHadIt = new AtomicBoolean();
    Thread worker =
        new Thread(
            () -> {
              lock.lock();
              workerHadIt.set(true);
              lock.unlock();
            });
    workers.add(worker);
    lock.lock();
    worker.start();
    Fixture.spinUntil(() -> worker.getState() == Thread.State.TIMED_WAITING);
    lock.unlock();
    lock.lock();
    assertThat(workerHadIt).isTrue();
  }
}
