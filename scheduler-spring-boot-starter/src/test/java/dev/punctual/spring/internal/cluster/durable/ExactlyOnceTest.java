package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.IntConsumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A transactional job's work and its success commit together. The job is hourly, and each node has
 * its own virtual time.
 */
class ExactlyOnceTest {
  private static final String CHARGE = "Billing.charge";

  @RegisterExtension
  final Nodes nodes =
      new Nodes(
          "enabled=false",
          "punctual.defaults.durable=true",
          "punctual.defaults.retries=1",
          "punctual.defaults.retry-delay=1s");

  @EnableTransactionManagement
  static class Transactions {
    @Bean
    DataSourceTransactionManager transactionManager(DataSource source) {
      return new DataSourceTransactionManager(source);
    }
  }

  public static class Billing {
    private final JdbcTemplate sql;
    private Callable<?> afterWork = () -> null;

    public Billing(DataSource source) {
      sql = new JdbcTemplate(source);
    }

    public void afterWork(Callable<?> action) {
      afterWork = action;
    }

    @Scheduled(cron = "0 0 * * * *")
    @Transactional
    public void charge() throws Exception {
      sql.update("insert into charge values (?)", JobRun.current().orElseThrow().attempt());
      afterWork.call();
    }
  }

  @BeforeEach
  void createTable() {
    nodes.database.sql().execute("create table charge (attempt int)");
  }

  private Node start(Function<Node, Callable<?>> afterWork) {
    Node node =
        nodes.startAt(
            3_590, "context.beans=" + Transactions.class.getName() + "," + Billing.class.getName());
    node.context.getBean(Billing.class).afterWork(afterWork.apply(node));
    return node;
  }

  private Node start() {
    return start(node -> () -> null);
  }

  private List<Integer> charges() {
    return nodes.database.sql().queryForList("select attempt from charge", Integer.class);
  }

  private static void after(IntConsumer action) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void afterCompletion(int status) {
            action.accept(status);
          }
        });
  }

  @Test
  void aNodeThatWakesAfterATakeoverCommitsNothingThoughItHasNotHeardOfThat() {
    Node other = start();
    start(
            frozen ->
                () -> {
                  nodes.expireLeases();
                  return other.to(3_700);
                })
        .to(3_600);
    assertThat(charges()).containsExactly(2);
  }

  @Test
  void aNodeThatDiesJustAfterItsCommitIsNotFollowedByAnotherAttempt() {
    Node other = start();
    start(
            dying ->
                () -> {
                  after(status -> dying.database.down = true);
                  return null;
                })
        .to(3_600);
    nodes.expireLeases();
    assertThat(other.to(3_700).jobs.history(CHARGE))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS);
    assertThat(other.jobs.get(CHARGE).durable().runningOn()).isNull();
    assertThat(charges()).containsExactly(1);
  }

  @Test
  void aCommitWhoseAnswerIsLostIsASuccessAndIsNotRetried() {
    Node node =
        start(
            self ->
                () -> {
                  self.database.loseNextAnswer("commit");
                  return null;
                });
    assertThat(node.to(3_700).jobs.history(CHARGE))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS);
    assertThat(charges()).containsExactly(1);
  }

  @Test
  void aCheckedExceptionRollsBackWhatTheRetryDoesAgain() {
    start(
            node ->
                () -> {
                  if (JobRun.current().orElseThrow().attempt() == 1) {
                    throw new IOException("The bank is closed");
                  }
                  return null;
                })
        .to(3_700);
    assertThat(charges()).containsExactly(2);
  }
}
