package dev.punctual.billing;

import dev.punctual.spring.jobs.JobRun;
import java.sql.Connection;
import java.time.Instant;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.Transactional;

/**
 * An application with two durable jobs of every second, one of them transactional, for the checks
 * that crash and upgrade it.
 */
@EnableAutoConfiguration
@EnableScheduling
@Import({Tenants.class, Orders.class, Export.class})
public class Billing {
  private final JdbcTemplate database;

  Billing(JdbcTemplate database) {
    this.database = database;
  }

  public static void main(String[] arguments) throws Exception {
    DataSource pool =
        new SpringApplicationBuilder(Billing.class)
            .web(WebApplicationType.NONE)
            .properties(
                "spring.config.name=none",
                "spring.datasource.username=shop",
                "spring.datasource.hikari.maximum-pool-size=2",
                "punctual.store.initialize-schema=always",
                // With its pool it would get one thread, and a job that waits for the pool would
                // keep that.
                "punctual.pool.max-size=6",
                "punctual.defaults.durable=true",
                "punctual.defaults.lock-at-most-for=5s",
                "punctual.jobs.billing.charge.missed-runs=catch-up",
                "punctual.jobs.billing.book.missed-runs=catch-up",
                "punctual.jobs.billing.book.retries=20",
                "punctual.jobs.billing.book.retry-delay=100ms")
            .run()
            .getBean(DataSource.class);
    System.out.println("READY");
    // Each byte of input makes it use up its pool, for longer than a lease.
    while (System.in.read() >= 0) {
      try (Connection first = pool.getConnection();
          Connection last = pool.getConnection()) {
        System.out.println("EXHAUSTED by " + List.of(first, last).size() + " connections");
        Thread.sleep(8_000);
      }
    }
  }

  @Scheduled(cron = "* * * * * *")
  void charge() throws InterruptedException {
    JobRun run = JobRun.current().orElseThrow();
    work("BEGAN", run);
  }

  /** Nothing but Punctual keeps a slot from being booked twice. */
  @Transactional
  @Scheduled(cron = "* * * * * *")
  void book() throws InterruptedException {
    JobRun run = JobRun.current().orElseThrow();
    database.update("insert into booking (slot) values (?)", run.slot().getEpochSecond());
    work("BOOKING", run);
  }

  private static void work(String what, JobRun run) throws InterruptedException {
    System.out.println(what + " " + run.slot().getEpochSecond());
    // Long enough to be hit by a fault, unless it has to catch up.
    Thread.sleep(run.slot().isAfter(Instant.now().minusSeconds(1)) ? 400 : 0);
  }

  @Scheduled(fixedDelay = 3_600_000)
  void fail() {
    throw new IllegalStateException("\0 東京 \uD83D\uDE00");
  }
}
