package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.autoconfigure.PunctualAutoConfiguration;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Instant;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * An application whose family {@code once} is once per cluster, and whose {@code durable} is
 * durable.
 */
final class Node implements AutoCloseable {
  final Jobs jobs;
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  @EnableScheduling
  @ImportAutoConfiguration({TaskSchedulingAutoConfiguration.class, PunctualAutoConfiguration.class})
  static class Starter {}

  /** Either may be null, for an application that has no such bean. */
  Node(DataSource source, LockProvider provider, boolean durable) {
    TestPropertyValues.of(
            "spring.application.name=shop",
            "punctual.store.initialize-schema=always",
            "punctual.defaults.lock-at-most-for=6s",
            "punctual.jobs.once.once-per-cluster=true",
            "punctual.jobs.capped.max-concurrent=3",
            "punctual.jobs.capped.durable=" + durable,
            "punctual.jobs.durable.durable=" + durable)
        .applyTo(context);
    context.register(Starter.class);
    if (source != null) {
      context.getBeanFactory().registerSingleton("dataSource", source);
    }
    if (provider != null) {
      context.registerBean(LockProvider.class, () -> provider);
    }

    context.refresh();
    jobs = context.getBean(Jobs.class);
  }

  /** Returns a manager that Punctual hears of, as it does of a bean. */
  PlatformTransactionManager transactionManager(DataSource source) {
    return (PlatformTransactionManager)
        context
            .getAutowireCapableBeanFactory()
            .initializeBean(new DataSourceTransactionManager(source), "transactionManager");
  }

  Instant wentBackAt() {
    return context.getBean(Cluster.class).wentBackAt();
  }

  StoredFamily stored(String family) {
    return context.getBean(JobCatalog.class).storedFamily(family);
  }

  void add(String family, String cron, Runnable task) {
    jobs.schedule(family, "only", JobSchedule.cron(cron), task);
  }

  /** Returns the messages with which start-up stops. */
  static String refusalOf(DataSource source, LockProvider provider) {
    Throwable refusal = catchThrowable(() -> new Node(source, provider, false).close());
    assertThat(refusal).as("start-up stops").isNotNull();
    return Stream.iterate(refusal, Objects::nonNull, Throwable::getCause)
        .map(Throwable::getMessage)
        .collect(Collectors.joining("\n"));
  }

  /** Starts twice, since a provider treats a row that it has not made in another way. */
  static void expectARun(DataSource source, LockProvider provider) {
    for (int start = 0; start < 2; start++) {
      try (Node node = new Node(source, provider, false)) {
        Runs runs = new Runs();
        node.add("once", "* * * * * *", runs);
        runs.awaitMore(1);
      }
    }
  }

  @Override
  public void close() {
    context.close();
  }
}
