package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.eventually;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Outage;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.event.ContextClosedEvent;

/** A servlet container looks for threads that an application has left, as soon as it has closed. */
class RedeployTest {
  @ParameterizedTest
  @CsvSource({"durable, false", "durable, true", "once-per-cluster, false"})
  void noThreadOutlivesTheCloseOfAnApplicationWithAClusteredJob(
      String setting, boolean closerIsInterrupted) {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    try (Node node = new Node(new Outage(), null, setting + "=true", "fixed-rate=1h")) {
      eventually(() -> node.status().lastRun() != null);
      assertThat(threadsOfPunctualBut(before)).anyMatch(name -> name.startsWith("punctual-store-"));
      if (closerIsInterrupted) {
        // Spring does not begin to close on a thread that is interrupted already.
        node.context.addApplicationListener(
            event -> {
              if (event instanceof ContextClosedEvent) {
                Thread.currentThread().interrupt();
              }
            });
      }
    }
    assertThat(Thread.interrupted()).isEqualTo(closerIsInterrupted);
    assertThat(threadsOfPunctualBut(before)).isEmpty();
  }

  @Test
  void theThreadThatReportsAStopHasEndedWhenTheSchedulerIsDestroyed() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    PunctualTaskScheduler scheduler = new PunctualTaskScheduler();
    scheduler.initialize();
    scheduler.initiateShutdown();
    scheduler.stop(() -> LockSupport.parkNanos(MILLISECONDS.toNanos(100)));
    scheduler.destroy();
    assertThat(threadsOfPunctualBut(before)).isEmpty();
  }

  private static List<String> threadsOfPunctualBut(Set<Thread> before) {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> !before.contains(thread))
        .map(Thread::getName)
        .filter(name -> name.startsWith("punctual-") || name.startsWith("scheduling-"))
        .toList();
  }
}
