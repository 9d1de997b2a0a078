package dev.punctual.spring.internal.support;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class InheritingThreadsTest {
  @Test
  void aFailureToCopyAThreadLocalCostsOneThreadAndNotAllLaterOnes() throws Exception {
    AtomicBoolean fails = new AtomicBoolean();
    ThreadLocal<String> tenant =
        new InheritableThreadLocal<>() {
          @Override
          protected String childValue(String parents) {
            if (fails.getAndSet(false)) {
              throw new OutOfMemoryError("no room for a copy");
            }
            return parents;
          }
        };
    tenant.set("acme");
    ThreadFactory threads;
    try {
      threads = new InheritingThreads(Thread::new);
    } finally {
      tenant.remove();
    }
    fails.set(true);
    FutureTask<Thread> second =
        new FutureTask<>(
            () -> {
              assertThatThrownBy(() -> threads.newThread(NOTHING))
                  .hasRootCauseMessage("no room for a copy");
              return threads.newThread(NOTHING);
            });
    new Thread(second).start();

    assertThat(resultOf(second).getState()).isEqualTo(Thread.State.NEW);
  }
}
