package dev.punctual.spring.dropin;

import static dev.punctual.spring.testing.Apps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.testing.Apps;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** Jobs that are due together leave the application some of its connections. */
class ConnectionPoolTest {
  private static final int JOBS = 12;

  /** Holds each run in its first transaction until the test lets all go on to their second. */
  static class Midnight {
    final CountDownLatch secondTransactions = new CountDownLatch(1);
    final AtomicInteger begun = new AtomicInteger();
    final AtomicInteger done = new AtomicInteger();
    private final TransactionTemplate audit;

    Midnight(PlatformTransactionManager transactions) {
      audit = new TransactionTemplate(transactions);
      audit.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    }

    void work() {
      begun.incrementAndGet();
      Apps.waitFor(secondTransactions);
      audit.executeWithoutResult(status -> done.incrementAndGet());
    }
  }

  static class Report {
    @Autowired private Midnight midnight;

    @Transactional
    @Scheduled(fixedDelay = 3_600_000)
    public void run() {
      midnight.work();
    }
  }

  @OnBoth
  void twelveJobsThatEachNeedTwoConnectionsAllFinishOnAPoolOfTen(boolean punctual)
      throws Exception {
    runTwelveJobs(punctual, false);
  }

  @OnBoth
  @EnabledForJreRange(min = JRE.JAVA_21)
  void twelveFixedDelaysOnVirtualThreadsAllFinishOnAPoolOfTen(boolean punctual) throws Exception {
    runTwelveJobs(punctual, true);
  }

  private static void runTwelveJobs(boolean punctual, boolean virtual) throws Exception {
    ApplicationContextInitializer<GenericApplicationContext> reports =
        context ->
            IntStream.range(0, JOBS).forEach(i -> context.registerBean("report" + i, Report.class));
    try (var context =
        Apps.full(Apps.Scheduling.class, Midnight.class)
            .web(WebApplicationType.NONE)
            .initializers(reports)
            .run(
                "--punctual.enabled=" + punctual,
                "--spring.threads.virtual.enabled=" + virtual,
                "--spring.datasource.hikari.connection-timeout=5000")) {
      Midnight midnight = context.getBean(Midnight.class);
      HikariDataSource pool = context.getBean(HikariDataSource.class);
      try {
        eventually(() -> midnight.begun.get() >= (punctual ? 5 : 1));
        await()
            .during(Duration.ofMillis(100))
            .pollInterval(Duration.ofMillis(10))
            .atMost(Duration.ofSeconds(5))
            .untilAsserted(
                () ->
                    assertThat(pool.getHikariPoolMXBean().getActiveConnections())
                        .isLessThanOrEqualTo(5));
      } finally {
        midnight.secondTransactions.countDown();
      }
      eventually(() -> midnight.done.get() == JOBS);
    }
  }
}
