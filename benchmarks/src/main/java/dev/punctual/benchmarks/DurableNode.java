package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/** The starter, with every job durable and otherwise on its defaults. */
final class DurableNode implements OnDatabase.Node {
  private final Jobs jobs;
  private final JdbcTemplate sql;
  private final ConfigurableApplicationContext application;
  private final JobFamily recurring;
  private final JobFamily oneOffs;
  private final Map<String, Consumer<Instant>> byKey = new ConcurrentHashMap<>();
  private volatile Consumer<Instant> onOneOff = due -> {};

  DurableNode(DataSource pool, JdbcTemplate sql) {
    this.sql = sql;
    this.application = start(pool);
    this.jobs = application.getBean(Jobs.class);
    this.recurring = jobs.family("jobs", key -> requireNonNull(byKey.get(key)).accept(slot()));
    this.oneOffs = jobs.family("once", key -> onOneOff.accept(slot()));
  }

  private static Instant slot() {
    return JobRun.current().orElseThrow().slot();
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
          turn % 2 == 0 ? "local" : "durable",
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
  public void every(String name, Duration period, Consumer<Instant> listener) {
    byKey.put(name, listener);
    recurring.put(name, JobSchedule.fixedRate(period));
  }

  @Override
  public void daily(String name, Instant first, Runnable task) {
    String cron = DateTimeFormatter.ofPattern("s m H * * *").format(first.atZone(ZoneOffset.UTC));
    byKey.put(name, slot -> task.run());
    recurring.put(name, JobSchedule.cron(cron, ZoneOffset.UTC));
  }

  @Override
  public void once(String key, Instant time) {
    oneOffs.put(key, JobSchedule.at(time));
  }

  @Override
  public void onEachOneOff(Consumer<Instant> listener) {
    onOneOff = listener;
  }

  /** It copies the row of one member, under the ids that Punctual would give the others. */
  @Override
  public void fill(int count, Instant time) {
    once("filled-0", time);
    String others =
        String.join(
            ", ",
            sql.queryForList(
                "select column_name from information_schema.columns where table_schema = current_schema and table_name = 'punctual_job_state' and column_name not in ('id', 'name')",
                String.class));
    sql.update(
        """
        insert into punctual_job_state (id, name, %1$s)
        select left(id, -12) || left(md5('once:filled-' || n), 12), 'once:filled-' || n, %1$s
        from punctual_job_state, generate_series(1, ?) n where name = 'once:filled-0'
        """
            .formatted(others),
        count - 1);
  }

  @Override
  public TransactionTemplate transactions() {
    return application.getBean(TransactionTemplate.class);
  }

  void close() {
    application.close();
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
