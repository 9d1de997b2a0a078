package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * No statement reads a whole family of 100,000, although the server's statistics and each cached
 * plan are from the time when the table was empty. The server counts the rows that it reads.
 */
@Timeout(300)
class QueryPlanMatrix {
  private static final int WAITING = 100_000;

  @ParameterizedTest
  @ValueSource(strings = {"PostgreSQL", "MariaDB"})
  void runsPutsPollsAndScrapesReadOnlyAFewRows(String product, @TempDir Path data)
      throws Exception {
    boolean isMariaDb = product.equals("MariaDB");
    try (DatabaseServer database = isMariaDb ? new MariaDb(data) : new Postgres(data);
        HikariDataSource pool = Pools.hikari(database.url());
        Node node = new Node(pool, null, true)) {
      JdbcTemplate sql = database.sql();
      TransactionTemplate transaction = new TransactionTemplate(node.transactionManager(pool));
      Semaphore ran = new Semaphore(0);
      JobFamily family = node.jobs.family("capped", key -> ran.release());
      family.put("model", JobSchedule.at(Instant.now().plus(Duration.ofDays(3))));
      sql.execute(
          isMariaDb
              ? "alter table punctual_job_state stats_auto_recalc = 0"
              : "alter table punctual_job_state set (autovacuum_enabled = false)");
      sql.execute(isMariaDb ? "analyze table punctual_job_state" : "analyze");
      Consumer<String> use =
          prefix -> {
            for (int i = 0; i < 30; i++) {
              String key = prefix + i;
              transaction.executeWithoutResult(
                  status -> {
                    family.put(key, JobSchedule.cron("0 0 0 1 7 *"));
                    family.put(key, JobSchedule.at(Instant.now()));
                  });
              ran.acquireUninterruptibly();
              node.jobs.history("capped:" + key);
              node.stored("capped").troubles();
              node.jobs.orphans();
            }
          };
      use.accept("early");
      // PostgreSQL keeps the plan of the poll from its tenth use on.
      Thread.sleep(isMariaDb ? 0 : 22_000);

      fill(sql, isMariaDb);
      long before = rowsRead(sql, isMariaDb);

      use.accept("late");
      Thread.sleep(4_000);
      // A session of PostgreSQL reports its counts when it ends, if not sooner.
      pool.getHikariPoolMXBean().softEvictConnections();
      Thread.sleep(1_000);

      assertThat(rowsRead(sql, isMariaDb) - before).isBetween(100L, (long) WAITING / 2);
    }
  }

  private static void fill(JdbcTemplate sql, boolean isMariaDb) throws InterruptedException {
    String others =
        String.join(
            ", ",
            sql.queryForList(
                "select column_name from information_schema.columns where table_name = 'punctual_job_state' and column_name not in ('id', 'name')",
                String.class));
    sql.update(
        "insert into punctual_job_state (id, name, %1$s) select concat('k', seq), concat('capped:k', seq), %1$s from punctual_job_state, %2$s where name = 'capped:model'"
            .formatted(
                others,
                isMariaDb ? "seq_1_to_" + WAITING : "generate_series(1, " + WAITING + ") seq"));
    Thread.sleep(1_000);
  }

  private static long rowsRead(JdbcTemplate sql, boolean isMariaDb) {
    return sql.queryForObject(
            isMariaDb
                ? "select sum(variable_value) from information_schema.global_status where variable_name like 'handler_read%'"
                : "select (select sum(seq_tup_read) from pg_stat_user_tables) + (select sum(idx_tup_read) from pg_stat_user_indexes)",
            Double.class)
        .longValue();
  }
}
