package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/**
 * A node loses its lease in the midst of a transaction at each level of isolation, and goes on once
 * another has made the run.
 */
@Timeout(300)
@Execution(ExecutionMode.CONCURRENT)
class ExactlyOnceMatrix {
  private static final List<String> JOBS = List.of("committed", "repeatable", "serializable");

  @Entity(name = "charge")
  static class Charge {
    @Id String id;

    Charge() {}

    Charge(String id) {
      this.id = id;
    }
  }

  @EnableTransactionManagement
  static class Transactions {}

  static class Billing {
    private final Runnable work;

    Billing(Runnable work) {
      this.work = work;
    }

    @Transactional(isolation = Isolation.READ_COMMITTED)
    @Scheduled(cron = "0 0 0 29 2 *")
    void committed() {
      work.run();
    }

    @Transactional(isolation = Isolation.REPEATABLE_READ)
    @Scheduled(cron = "0 0 0 29 2 *")
    void repeatable() {
      work.run();
    }

    @Transactional(isolation = Isolation.SERIALIZABLE)
    @Scheduled(cron = "0 0 0 29 2 *")
    void serializable() {
      work.run();
    }
  }

  private static AnnotationConfigApplicationContext start(
      DataSource source, boolean jpa, Runnable afterWork) {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    TestPropertyValues.of(
            "spring.application.name=shop",
            "punctual.store.initialize-schema=always",
            "punctual.defaults.durable=true",
            "punctual.defaults.lock-at-most-for=5s",
            "punctual.defaults.retries=3",
            "punctual.defaults.retry-delay=100ms")
        .applyTo(context);
    context.register(Node.Starter.class, Transactions.class);
    context.getBeanFactory().registerSingleton("dataSource", source);
    Consumer<String> insert;
    if (jpa) {
      LocalContainerEntityManagerFactoryBean factory = new LocalContainerEntityManagerFactoryBean();
      factory.setDataSource(source);
      factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
      factory.setManagedTypes(PersistenceManagedTypes.of(Charge.class.getName()));
      factory.afterPropertiesSet();
      EntityManager entities =
          SharedEntityManagerCreator.createSharedEntityManager(factory.getObject());
      context.registerBean(
          JpaTransactionManager.class, () -> new JpaTransactionManager(factory.getObject()));
      insert = id -> entities.persist(new Charge(id));
    } else {
      context.registerBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(source));
      insert = id -> new JdbcTemplate(source).update("insert into charge (id) values (?)", id);
    }
    context.registerBean(
        Billing.class,
        () ->
            new Billing(
                () -> {
                  JobRun run = JobRun.current().orElseThrow();
                  insert.accept(run.job() + " " + run.attempt());
                  afterWork.run();
                }));
    context.refresh();
    return context;
  }

  @ParameterizedTest
  @CsvSource({"postgresql, true", "postgresql, false", "mariadb, true", "mariadb, false"})
  void onlyTheNodeThatTookTheRunOverCommits(String product, boolean jpa, @TempDir Path folder)
      throws Exception {
    try (DatabaseServer server =
        product.equals("mariadb") ? new MariaDb(folder) : new Postgres(folder)) {
      server.sql().execute("create table charge (id varchar(100) primary key)");
      DataSource direct = server.sql().getDataSource();
      AtomicBoolean cutOff = new AtomicBoolean();
      DataSource failing =
          new DelegatingDataSource(direct) {
            @Override
            public Connection getConnection() throws SQLException {
              if (cutOff.get()) {
                throw new SQLException("Connection refused", "08001");
              }
              return super.getConnection();
            }
          };
      AtomicInteger waiting = new AtomicInteger();
      CompletableFuture<Void> awake = new CompletableFuture<>();
      try (var frozen =
          start(
              failing,
              jpa,
              () -> {
                waiting.incrementAndGet();
                awake.join();
              })) {
        Jobs onFrozen = frozen.getBean(Jobs.class);
        JOBS.forEach(job -> onFrozen.runNow("Billing." + job));
        Jvm.patiently().until(() -> waiting.get() == JOBS.size());
        cutOff.set(true);
        try (var heir = start(direct, jpa, () -> {})) {
          Jvm.patiently()
              .until(
                  () ->
                      heir.getBean(Jobs.class).list().stream()
                          .allMatch(job -> job.lastSuccess() != null));
        } finally {
          awake.complete(null);
        }
        Jvm.patiently()
            .until(() -> onFrozen.list().stream().allMatch(job -> job.counts().failure() == 1));
        cutOff.set(false);
      }
      assertThat(server.sql().queryForList("select id from charge order by id", String.class))
          .noneMatch(id -> id.endsWith(" 1"))
          .map(id -> id.replaceAll("Billing.| .*", ""))
          .isEqualTo(JOBS);
    }
  }
}
