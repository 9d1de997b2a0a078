package dev.punctual.spring.internal.run.transactions;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.waitFor;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.core.annotation.Order;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** A run that is cut short commits no half of a transaction. */
class TransactionsTest {
  private final DriverManagerDataSource source =
      new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
  private final JdbcTemplate database = new JdbcTemplate(source);
  private final CountDownLatch debited = new CountDownLatch(1);

  @EnableAsync(proxyTargetClass = true)
  @EnableTransactionManagement(proxyTargetClass = true)
  static class Transactions {}

  public static class Transfer {
    @Autowired JdbcTemplate database;
    @Autowired PlatformTransactionManager manager;
    @Autowired CountDownLatch debited;

    void transfer() throws InterruptedException {
      database.update("insert into entries values ('debit')");
      try {
        debited.countDown();
        new CountDownLatch(1).await();
      } finally {
        TransactionTemplate own = new TransactionTemplate(manager);
        own.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
        own.executeWithoutResult(status -> database.update("insert into entries values ('audit')"));
      }
      database.update("insert into entries values ('credit')");
    }
  }

  public static class Plain extends Transfer {
    @Transactional
    @Scheduled(fixedRate = 3_600_000)
    public void run() throws InterruptedException {
      transfer();
    }
  }

  public static class Handed extends Transfer {
    @Async
    @Transactional
    @Scheduled(fixedRate = 3_600_000)
    public void run() throws InterruptedException {
      transfer();
    }
  }

  private ApplicationContextRunner app(Class<?> job, String property) {
    database.execute("create table entries(kind varchar(10))");
    return Apps.scheduling(property)
        .withUserConfiguration(Transactions.class, job)
        .withBean(JdbcTemplate.class, () -> database)
        .withBean(CountDownLatch.class, () -> debited)
        .withBean(PlatformTransactionManager.class, () -> new DataSourceTransactionManager(source));
  }

  private List<String> entries() {
    return database.queryForList("select kind from entries", String.class);
  }

  @ParameterizedTest
  @ValueSource(classes = {Plain.class, Handed.class})
  void aTransactionThatIsOpenAtTheTimeoutIsRolledBackAndOneBegunLaterCommits(Class<?> job) {
    app(job, "punctual.defaults.timeout=2s")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              eventually(() -> jobs.list().get(0).lastRun() != null);
              assertThat(jobs.list().get(0).counts().timeout()).isEqualTo(1);
              assertThat(entries()).containsExactly("audit");
            });
  }

  @ParameterizedTest
  @ValueSource(classes = {Plain.class, Handed.class})
  void aTransactionThatIsOpenAtTheEndOfTheGracePeriodIsRolledBack(Class<?> job) {
    app(job, "spring.lifecycle.timeout-per-shutdown-phase=50ms").run(context -> waitFor(debited));
    eventually(() -> !entries().isEmpty());
    assertThat(entries()).containsExactly("audit");
  }

  /** Does what {@code Retryable} does, which only Spring 7 has. */
  @Aspect
  @Order(0)
  public static class Retrying {
    @Around("execution(* debit())")
    public Object again(ProceedingJoinPoint call) throws Throwable {
      try {
        return call.proceed();
      } catch (Exception failure) {
        return call.proceed();
      }
    }
  }

  @EnableAspectJAutoProxy(proxyTargetClass = true)
  static class Aspects {}

  public static class Account {
    @Autowired JdbcTemplate database;
    private final AtomicInteger tries = new AtomicInteger();

    @Transactional
    public void debit() throws InterruptedException {
      database.update("insert into entries values ('debit')");
      new CountDownLatch(tries.incrementAndGet() == 1 ? 1 : 0).await();
    }
  }

  public static class RetriedMethod {
    @Autowired JdbcTemplate database;
    private final AtomicInteger tries = new AtomicInteger();

    @Scheduled(fixedRate = 3_600_000)
    public void debit() throws InterruptedException {
      new CountDownLatch(tries.incrementAndGet() == 1 ? 1 : 0).await();
      database.update("insert into entries values ('debit')");
    }
  }

  public static class RetriedService {
    @Autowired Account account;

    @Scheduled(fixedRate = 3_600_000)
    public void run() throws InterruptedException {
      account.debit();
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {RetriedMethod.class, RetriedService.class})
  void anAspectThatRetriesDoesNotStartTheWorkOfAStoppedRunAgain(Class<?> job) {
    app(job, "punctual.defaults.timeout=1s")
        .withUserConfiguration(Aspects.class, Retrying.class, Account.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              eventually(() -> jobs.list().get(0).lastRun() != null);

              assertThat(jobs.list().get(0).counts().timeout()).isEqualTo(1);
              assertThat(entries()).isEmpty();
            });
  }

  @ParameterizedTest
  @ValueSource(classes = {Plain.class, Handed.class})
  void theTransactionOfAJobThatIsCancelledWithAnInterruptIsRolledBack(Class<?> job) {
    app(job, "")
        .run(
            context -> {
              waitFor(debited);
              MeterRegistry meters = context.getBean(MeterRegistry.class);
              Timer stopped =
                  meters
                      .get("punctual.runs")
                      .tags("job.name", job.getSimpleName() + ".run", "outcome", "stopped")
                      .timer();
              context
                  .getBean(ScheduledTaskHolder.class)
                  .getScheduledTasks()
                  .forEach(task -> task.cancel(true));
              eventually(() -> stopped.count() == 1);
              assertThat(entries()).containsExactly("audit");
            });
  }

  @Test
  void aTransactionThatIsOpenAtShutdownNowIsRolledBack() {
    app(Plain.class, "")
        .run(
            context -> {
              waitFor(debited);
              context.getBean(PunctualTaskScheduler.class).getScheduledExecutor().shutdownNow();
            });
    assertThat(entries()).containsExactly("audit");
  }
}
