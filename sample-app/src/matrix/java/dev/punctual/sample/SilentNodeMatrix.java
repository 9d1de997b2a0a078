package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.jobs.JobRun;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.transaction.support.TransactionTemplate;

/** A node that falls silent just before a COMMIT keeps no row locked for ever. */
@Timeout(300)
class SilentNodeMatrix {
  private static final String YEARLY = "0 0 0 1 7 *";

  private final CountDownLatch silent = new CountDownLatch(1);
  private final CountDownLatch mayCommit = new CountDownLatch(1);

  @TempDir Path data;

  private DatabaseServer start(String product) throws Exception {
    return product.equals("MariaDB") ? new MariaDb(data) : new Postgres(data);
  }

  /** Holds back the first COMMIT that is made while a condition holds. */
  private DataSource fallingSilent(DataSource pool, BooleanSupplier when) {
    return new DelegatingDataSource(pool) {
      @Override
      public Connection getConnection() throws SQLException {
        Connection connection = super.getConnection();
        InvocationHandler handler =
            (proxy, method, arguments) -> {
              if (method.getName().equals("commit")
                  && silent.getCount() > 0
                  && when.getAsBoolean()) {
                silent.countDown();
                while (mayCommit.getCount() > 0) {
                  LockSupport.parkNanos(1_000_000); // No interrupt reaches a node that is frozen.
                  Thread.interrupted();
                }
              }
              return AopUtils.invokeJoinpointUsingReflection(connection, method, arguments);
            };
        return (Connection)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Connection.class}, handler);
      }
    };
  }

  private void awaitFree(DatabaseServer database, String table, int rows)
      throws InterruptedException {
    try {
      silent.await();
      String free = "select 1 from " + table + " for update skip locked";
      assertThat(database.sql().queryForList(free))
          .as("while the node is silent")
          .hasSizeLessThan(rows);
      Jvm.patiently().until(() -> database.sql().queryForList(free).size() == rows);
    } finally {
      mayCommit.countDown();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "PostgreSQL, show idle_in_transaction_session_timeout",
    "MariaDB, select @@session.wait_timeout"
  })
  void theServerEndsAJobsTransactionThatHasPassedItsCheck(String product, String setting)
      throws Exception {
    AtomicBoolean fallsSilent = new AtomicBoolean();
    try (DatabaseServer database = start(product);
        HikariDataSource pool = Pools.hikari(database.url())) {
      DataSource source =
          fallingSilent(pool, () -> fallsSilent.get() && JobRun.current().isPresent());
      try (Node node = new Node(source, null, true)) {
        TransactionTemplate transaction = new TransactionTemplate(node.transactionManager(source));
        String usual = database.sql().queryForObject(setting, String.class);
        List<String> afterCommit = new CopyOnWriteArrayList<>();
        node.add(
            "durable",
            YEARLY,
            () -> {
              transaction.executeWithoutResult(status -> {});
              afterCommit.add(new JdbcTemplate(pool).queryForObject(setting, String.class));
            });
        node.jobs.runNow("durable:only");
        Jvm.patiently().until(() -> node.jobs.history("durable:only").size() == 1);
        assertThat(afterCommit)
            .as("what the next user of the connection finds")
            .containsExactly(usual);

        fallsSilent.set(true);
        node.jobs.runNow("durable:only");

        awaitFree(database, "punctual_job_run", 2);
      }
    }
  }

  @Test
  void mariaDbEndsATransactionOfPunctualsOwn() throws Exception {
    AtomicBoolean fallsSilent = new AtomicBoolean();
    try (DatabaseServer database = start("MariaDB");
        HikariDataSource pool = Pools.hikari(database.url());
        Node node = new Node(fallingSilent(pool, fallsSilent::get), null, true)) {
      node.add("durable", YEARLY, () -> {});
      node.jobs.pause("durable:only");
      fallsSilent.set(true);

      CompletableFuture<?> resumed =
          CompletableFuture.runAsync(() -> node.jobs.resume("durable:only"));

      awaitFree(database, "punctual_job_state", 2);
      assertThat(resumed).isCompletedExceptionally();
    }
  }
}
