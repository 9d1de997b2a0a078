package dev.punctual.spring.internal.cluster.common;

import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.TimeSource;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class StoreCallsTest {
  @RegisterExtension final Logs logs = new Logs();

  private final StoreCalls calls = new StoreCalls(TimeSource.system(), new StorePool());
  private final Semaphore never = new Semaphore(0);

  @AfterEach
  void letTheThreadsGo() {
    never.release(Integer.MAX_VALUE);
    calls.close();
  }

  @Test
  void aCallIsAnsweredAfterAnyNumberThatNeverReturn() throws Exception {
    // One after the other, since how many are made at once depends on when the last was given up.
    while (never.getQueueLength() < 100) {
      Future<?> hung = calls.call(Duration.ofMillis(2), this::hang);
      assertThatThrownBy(hung::get).hasCauseInstanceOf(TimeoutException.class);
    }
    assertThat(calls.call(Duration.ofHours(1), () -> "answered").get()).isEqualTo("answered");
  }

  @Test
  void closingEndsTheThreadOfACallThatStillWaits() throws Exception {
    Probe.Gated store = new Probe.Gated();
    calls.call(
        Duration.ofHours(1),
        () -> {
          store.record();
          return true;
        });
    Thread thread = resultOf(store.thread);

    calls.close();

    assertThat(thread.isAlive()).isFalse();
  }

  @Test
  void aCallDoesNotInheritTheTenantOfTheRequestThatMadeIt() throws Exception {
    ThreadLocal<String> tenant = new InheritableThreadLocal<>();
    FutureTask<String> request =
        new FutureTask<>(
            () -> {
              tenant.set("acme");
              return calls.call(Duration.ofHours(1), tenant::get).get();
            });
    new Thread(request).start();

    assertThat(resultOf(request)).isNull();
  }

  @Test
  void whatATimersTaskThrowsIsLogged() {
    calls.after(
        Duration.ZERO,
        () -> {
          throw new IllegalStateException("a bug");
        });
    Apps.eventually(() -> logs.errors().size() == 1);
  }

  private boolean hang() {
    never.acquireUninterruptibly();
    return true;
  }
}
