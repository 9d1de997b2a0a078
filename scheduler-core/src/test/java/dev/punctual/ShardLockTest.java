package dev.punctual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.FutureTask;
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
}
