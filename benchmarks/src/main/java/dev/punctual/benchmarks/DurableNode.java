package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** The starter, with every job durable and otherwise on its defaults. */
final class DurableNode implements OnDatabase.Node {
  private final Jobs jobs;
  private final JdbcTemplate sql;

  DurableNode(DataSource pool, JdbcTemplate sql) {
    this.sql = sql;
    this.jobs =
        new SpringApplicationBuilder(SpringTimers.Application.class)
            .initializers(
                (GenericApplicationContext context) ->
                    context.registerBean(DataSource.class, () -> pool))
            .run(
                "--punctual.defaults.durable=true",
                "--punctual.store.initialize-schema=always",
                "--spring.main.banner-mode=off")
            .getBean(Jobs.class);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  public void every(String name, Duration period, Consumer<Instant> listener) {
    jobs.schedule(
        "jobs",
        name,
        JobSchedule.fixedRate(period),
        () -> listener.accept(JobRun.current().orElseThrow().slot()));
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  public void daily(String name, Instant first, Runnable task) {
    String cron = DateTimeFormatter.ofPattern("s m H * * *").format(first.atZone(ZoneOffset.UTC));
    jobs.schedule("jobs", name, JobSchedule.cron(cron, ZoneOffset.UTC), task);
  }

  @Override
  public long countDueAfter(Instant instant) {
    return requireNonNull(
        sql.queryForObject(
            "select count(*) from punctual_job_state where next_slot > ?",
            Long.class,
            instant.toEpochMilli()));
  }
}
