package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/** The starter, with every job durable and otherwise on its defaults. */
final class DurableNode implements OnDatabase.Node {
  private final Jobs jobs;
  private final JdbcTemplate sql;
  private final ApplicationContext application;

  DurableNode(DataSource pool, JdbcTemplate sql) {
    this.sql = sql;
    this.application = start(pool);
    this.jobs = application.getBean(Jobs.class);
  }

  static ConfigurableApplicationContext start(DataSource pool, String... arguments) {
    return new SpringApplicationBuilder(SpringTimers.Application.class)
        .initializers(
            (GenericApplicationContext context) ->
                context.registerBean(DataSource.class, () -> pool))
        .properties(
            "punctual.defaults.durable=true",
            "punctual.store.initialize-schema=always",
            "punctual.jobs.local.once-per-cluster=false",
            "punctual.pool.max-size=16",
            "spring.main.banner-mode=off")
        .run(arguments);
  }

  /**
   * Returns the time for one insert and its commit, in a local job and in a durable one. They take
   * turns, and the median counts.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  double[] microsPerSmallTransaction() {
    sql.execute("create table small (value integer)");
    JdbcTemplate inJob = application.getBean(JdbcTemplate.class);
    TransactionTemplate transaction = application.getBean(TransactionTemplate.class);
    double[][] micros = new double[2][7];
    for (int turn = 0; turn < 14; turn++) {
      CompletableFuture<Double> taken = new CompletableFuture<>();
      jobs.schedule(
          turn % 2 == 0 ? "local" : "jobs",
          "small-" + turn,
          JobSchedule.fixedRate(Duration.ofHours(1)),
          () -> {
            long startNanos = System.nanoTime();
            for (int i = 0; i < 1_000; i++) {
              transaction.executeWithoutResult(
                  status -> inJob.update("insert into small values (1)"));
            }
            taken.complete((System.nanoTime() - startNanos) / 1e6);
          });
      micros[turn % 2][turn / 2] = taken.join();
    }
    return new double[] {Probes.quantile(micros[0], 0.5), Probes.quantile(micros[1], 0.5)};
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
