package dev.punctual.billing;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.PunctualJob;
import java.time.Instant;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.support.TransactionTemplate;

/** Commits four chunks for each slot. Only its checkpoints keep one from being done twice. */
@ConditionalOnProperty("billing.export")
class Export {
  private final JdbcTemplate database;
  private final TransactionTemplate transaction;

  Export(JdbcTemplate database, TransactionTemplate transaction) {
    this.database = database;
    this.transaction = transaction;
  }

  @PunctualJob(name = "export", missedRuns = "catch-up")
  @Scheduled(cron = "* * * * * *")
  void export() throws InterruptedException {
    JobRun run = JobRun.current().orElseThrow();
    long slot = run.slot().getEpochSecond();
    int done = run.lastCheckpoint().map(Integer::parseInt).orElse(0);
    if (done > 0) {
      System.out.println("RESUMING " + slot);
    }
    for (int chunk = done + 1; chunk <= 4; chunk++) {
      int number = chunk;
      transaction.executeWithoutResult(
          status -> {
            database.update("insert into exported (slot, chunk) values (?, ?)", slot, number);
            run.checkpoint(Integer.toString(number));
          });
      if (chunk == 1) {
        System.out.println("EXPORTING " + slot);
        // Long enough to be hit by a fault, unless it has to catch up.
        Thread.sleep(run.slot().isAfter(Instant.now().minusSeconds(1)) ? 400 : 0);
      }
    }
  }
}
