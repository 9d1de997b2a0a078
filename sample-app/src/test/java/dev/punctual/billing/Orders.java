package dev.punctual.billing;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.PunctualJob;
import java.time.Instant;
import java.util.UUID;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Takes orders, and sends a reminder for each through a one-off that is put in the order's
 * transaction. Every third order is rolled back.
 */
@ConditionalOnProperty("billing.orders")
class Orders {
  private final JdbcTemplate database;
  private final TransactionTemplate transaction;
  private final JobFamily reminders;
  private int taken;

  Orders(JdbcTemplate database, TransactionTemplate transaction, Jobs jobs) {
    this.database = database;
    this.transaction = transaction;
    this.reminders =
        jobs.family(
            "remind",
            order -> database.update("insert into reminder (order_id) values (?)", order));
  }

  @PunctualJob(name = "orders")
  @Scheduled(fixedDelay = 300)
  void take() {
    String order = UUID.randomUUID().toString();
    transaction.executeWithoutResult(
        status -> {
          database.update("insert into purchase (id) values (?)", order);
          reminders.put(order, JobSchedule.at(Instant.now().plusSeconds(taken % 7)));
          if (++taken % 3 == 0) {
            status.setRollbackOnly();
          }
        });
  }
}
