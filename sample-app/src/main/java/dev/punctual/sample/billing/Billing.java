package dev.punctual.sample.billing;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.PunctualJob;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.support.TransactionTemplate;

/** Charges every customer, and then sends the invoices. A real shop would do so once a night. */
@Component
class Billing {
  static final int CUSTOMERS = 100;
  private static final int CHUNK = 10;

  private final JdbcTemplate database;
  private final TransactionTemplate transaction;
  private final Duration bankDelay;

  Billing(
      JdbcTemplate database,
      TransactionTemplate transaction,
      @Value("${shop.bank-delay}") Duration bankDelay) {
    this.database = database;
    this.transaction = transaction;
    this.bankDelay = bankDelay;
  }

  /** Each chunk commits with its checkpoint, so a restart in the middle charges nobody twice. */
  @PunctualJob(name = "charge", durable = true, retries = 3, keepRuns = "400d")
  @Scheduled(cron = "0 * * * * *")
  void charge() throws InterruptedException {
    JobRun run = JobRun.current().orElseThrow();
    int done = run.lastCheckpoint().map(Integer::parseInt).orElse(0);
    for (; done < CUSTOMERS && !run.stopRequested(); done += CHUNK) {
      run.progress(done, CUSTOMERS);
      Thread.sleep(bankDelay.toMillis());
      chargeChunk(run, done + 1, done + CHUNK);
    }
  }

  private void chargeChunk(JobRun run, int first, int last) {
    transaction.executeWithoutResult(
        status -> {
          for (int customer = first; customer <= last; customer++) {
            database.update(
                "insert into charge values (?, ?)", run.slot().toEpochMilli(), customer);
          }
          run.checkpoint(Integer.toString(last));
        });
  }

  /** Is due half a minute after the charge, and waits for that to succeed if it has not by then. */
  @PunctualJob(name = "invoices", exactlyOnce = true, after = "charge")
  @Scheduled(cron = "30 * * * * *")
  void invoice() {
    Instant charged = JobRun.current().orElseThrow().slot().truncatedTo(ChronoUnit.MINUTES);
    database.update(
        "insert into invoice select * from charge where slot = ?", charged.toEpochMilli());
  }
}
