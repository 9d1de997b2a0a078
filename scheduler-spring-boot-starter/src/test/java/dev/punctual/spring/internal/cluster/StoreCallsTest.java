package dev.punctual.spring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.TimeSource;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class StoreCallsTest {
  private final StoreCalls calls = new StoreCalls(TimeSource.system(), StoreCalls.newThreads());
  private final Semaphore never = new Semaphore(0);

  @AfterEach
  void letTheThreadsGo() throws InterruptedException {
    never.release(Integer.MAX_VALUE);
    calls.close();
  }

  @Test
  void aCallIsAnsweredAfterAnyNumberThatNeverReturn() throws Exception {
    // One after the other, since how many are made at once depends on when the last was given up.
    while (never.getQueueLength() < 100) {
      Future<?> hung = calls.inOrder(Duration.ofMillis(2), this::hang);
      assertThatThrownBy(hung::get).hasCauseInstanceOf(TimeoutException.class);
    }
    assertThat(calls.inOrder(Duration.ofHours(1), () -> "answered").get()).isEqualTo("answered");
  }

  private boolean hang() {
    never.acquireUninterruptibly();
    return true;
  }
}
