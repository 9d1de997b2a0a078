package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Outage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/** A Spring Batch job that is interrupted records that, and so can be restarted. */
@DisabledIfSystemProperty(named = "boot3", matches = ".*")
class SpringBatchTest {
  private final Outage database = new Outage();
  private final DataSourceTransactionManager transactions =
      new DataSourceTransactionManager(database);
  private final AtomicBoolean firstLaunch = new AtomicBoolean(true);
  private final CountDownLatch atTheInterrupt = new CountDownLatch(1);

  static class Nightly {
    final CountDownLatch ended = new CountDownLatch(1);
    private final BatchImport batch;

    Nightly(BatchImport batch) {
      this.batch = batch;
    }

    @Scheduled(fixedDelay = 3_600_000)
    void run() throws Exception {
      try {
        batch.launch();
      } finally {
        ended.countDown();
      }
    }
  }

  @OnBoth
  void aJobThatIsInterruptedInItsStepCanBeRestarted(boolean punctual) throws Exception {
    interruptAndRestart(
        punctual,
        new BatchImport(
            database,
            transactions,
            () -> {
              if (firstLaunch.getAndSet(false)) {
                atTheInterrupt.countDown();
                new CountDownLatch(1).await();
              }
              return null;
            }));
  }

  @OnBoth
  void aJobThatIsInterruptedWhileItsRepositoryRecordsProgressCanBeRestarted(boolean punctual)
      throws Exception {
    AtomicInteger updates = new AtomicInteger();
    transactions.addListener(
        new TransactionExecutionListener() {
          @Override
          public void afterBegin(TransactionExecution transaction, Throwable failure) {
            // The first update has marked the job as started.
            if (transaction.getTransactionName().endsWith(".update")
                && updates.incrementAndGet() == 2) {
              atTheInterrupt.countDown();
              Apps.waitFor(new CountDownLatch(1));
              Thread.currentThread().interrupt();
            }
          }
        });
    interruptAndRestart(punctual, new BatchImport(database, transactions, () -> null));
  }

  private void interruptAndRestart(boolean punctual, BatchImport batch) {
    app(punctual)
        .withBean(PlatformTransactionManager.class, () -> transactions)
        .withBean(Nightly.class, () -> new Nightly(batch))
        .run(
            context -> {
              Apps.waitFor(atTheInterrupt);
              context
                  .getBean(ScheduledTaskHolder.class)
                  .getScheduledTasks()
                  .forEach(ScheduledTask::cancel);
              Apps.waitFor(context.getBean(Nightly.class).ended);
              assertThat(batch.storedStatus()).isIn("STOPPED", "FAILED");

              batch.launch();
              assertThat(batch.storedStatus()).isEqualTo("COMPLETED");
            });
  }
}
