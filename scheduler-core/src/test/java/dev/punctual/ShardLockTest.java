package dev.punctual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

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
