package dev.punctual.sample.billing;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Clock;
import java.time.Duration;
import java.util.UUID;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/**
 * Takes pretend orders, and reminds each customer to pay. The family's settings are in the YAML.
 */
@Component
class Orders {
  private static final Duration TIME_TO_PAY = Duration.ofSeconds(45);

  private final JdbcTemplate database;
  private final Clock clock;
  private final JobFamily reminders;

  Orders(JdbcTemplate database, Clock clock, Jobs jobs) {
    this.database = database;
    this.clock = clock;
    this.reminders =
        jobs.family(
            "remind",
            order -> database.update("update shop_order set reminded = true where id = ?", order));
  }

  /** The reminder commits with the order, or not at all. */
  @Scheduled(fixedRate = 5_000)
  @Transactional
  public void place() {
    String order = UUID.randomUUID().toString();
    database.update("insert into shop_order values (?, false)", order);
    reminders.put(order, JobSchedule.at(clock.instant().plus(TIME_TO_PAY)));
  }
}
