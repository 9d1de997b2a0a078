package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.task.Task;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** db-scheduler, polling every second in one of its two ways. */
final class DbSchedulerNode implements OnDatabase.Node {
  private record Recurring(Duration period, Consumer<Instant> listener) {}

  private final Map<String, Recurring> byName = new ConcurrentHashMap<>();
  private final JdbcTemplate sql;
  private final Task<Void> task;
  private final Task<Void> oneOff;
  private final TransactionTemplate transactions;
  private final Scheduler scheduler;
  private volatile Consumer<Instant> onOneOff = due -> {};

  DbSchedulerNode(DataSource pool, JdbcTemplate sql, boolean locksAsItFetches) {
    this.sql = sql;
    sql.execute(
        """
        create table scheduled_tasks (
          task_name text not null, task_instance text not null, task_data bytea,
          execution_time timestamptz not null, picked boolean not null, picked_by text,
          last_success timestamptz, last_failure timestamptz, consecutive_failures int,
          last_heartbeat timestamptz, version bigint not null, primary key (task_name, task_instance));
        create index on scheduled_tasks (execution_time);
        create index on scheduled_tasks (last_heartbeat)
        """);
    task =
        Tasks.custom("jobs", Void.class)
            .execute(
                (instance, context) -> {
                  Recurring job = requireNonNull(byName.get(instance.getId()));
                  Instant slot = context.getExecution().executionTime;
                  job.listener().accept(slot);
                  return (complete, operations) ->
                      operations.reschedule(complete, slot.plus(job.period()));
                });
    oneOff =
        Tasks.oneTime("once")
            .execute((instance, context) -> onOneOff.accept(context.getExecution().executionTime));
    transactions = new TransactionTemplate(new JdbcTransactionManager(pool));
    // Its own starter wraps the pool in this way, so that it joins the application's transactions.
    var builder =
        Scheduler.create(new TransactionAwareDataSourceProxy(pool), task, oneOff)
            .threads(16)
            .pollingInterval(Duration.ofSeconds(1))
            .enableImmediateExecution();
    scheduler = (locksAsItFetches ? builder.pollUsingLockAndFetch(1.0, 4.0) : builder).build();
    scheduler.start();
  }

  @Override
  public void every(String name, Duration period, Consumer<Instant> listener) {
    add(name, Instant.now(), new Recurring(period, listener));
  }

  @Override
  public void daily(String name, Instant first, Runnable body) {
    add(name, first, new Recurring(Duration.ofDays(1), slot -> body.run()));
  }

  private void add(String name, Instant first, Recurring job) {
    byName.put(name, job);
    scheduler.scheduleIfNotExists(task.instance(name), first);
  }

  @Override
  public void once(String key, Instant time) {
    scheduler.scheduleIfNotExists(oneOff.instance(key), time);
  }

  @Override
  public void onEachOneOff(Consumer<Instant> listener) {
    onOneOff = listener;
  }

  @Override
  public void fill(int count, Instant time) {
    sql.update(
        "insert into scheduled_tasks (task_name, task_instance, execution_time, picked, version) select 'once', 'filled-' || n, ?, false, 1 from generate_series(1, ?) n",
        Timestamp.from(time),
        count);
  }

  @Override
  public TransactionTemplate transactions() {
    return transactions;
  }

  @Override
  public long countDueAfter(Instant instant) {
    return requireNonNull(
        sql.queryForObject(
            "select count(*) from scheduled_tasks where execution_time > ?",
            Long.class,
            Timestamp.from(instant)));
  }
}
