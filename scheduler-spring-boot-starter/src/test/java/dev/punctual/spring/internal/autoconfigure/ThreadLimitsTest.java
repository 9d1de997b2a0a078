package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Outage;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider;
import org.springframework.boot.jdbc.metadata.HikariDataSourcePoolMetadata;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cloud.context.scope.refresh.RefreshScope;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.scheduling.TaskScheduler;

class ThreadLimitsTest {
  @RegisterExtension final Logs logs = new Logs();

  private static ApplicationContextRunner withMetadata(String... properties) {
    return Apps.scheduling(properties)
        .withBean(
            DataSourcePoolMetadataProvider.class,
            () ->
                source ->
                    source instanceof HikariDataSource pool
                        ? new HikariDataSourcePoolMetadata(pool)
                        : null);
  }

  private static HikariDataSource poolOf(int size) {
    HikariDataSource pool = new HikariDataSource();
    pool.setMaximumPoolSize(size);
    return pool;
  }

  private static int limitIn(ApplicationContext context) {
    return context.getBean(PunctualTaskScheduler.class).getMaxPoolSize();
  }

  private List<String> reports() {
    return logs.infos().stream()
        .filter(line -> line.startsWith("Scheduler 'taskScheduler' uses"))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "3, 1", "10, 5", "31, 15", "100, 16"})
  void theDefaultIsHalfOfTheConnectionsFromOneToSixteen(int connections, int threads) {
    withMetadata()
        .withBean("orders", DataSource.class, () -> poolOf(connections))
        .run(context -> assertThat(limitIn(context)).isEqualTo(threads));
    assertThat(reports())
        .singleElement()
        .asString()
        .contains(
            "up to " + threads + " thread",
            "'orders' has " + connections + " connection",
            "punctual.pool.max-size");
  }

  @ParameterizedTest
  @ValueSource(strings = {"punctual.pool.max-size=12", "spring.task.scheduling.pool.size=12"})
  void aSizeThatTheUserSetsHolds(String property) {
    withMetadata(property)
        .withBean(DataSource.class, () -> poolOf(10))
        .run(context -> assertThat(limitIn(context)).isEqualTo(12));
    assertThat(reports())
        .singleElement()
        .asString()
        .contains("up to 12 threads, as the application has set");
  }

  @Test
  void theSmallestOfSeveralPoolsDecides() {
    withMetadata()
        .withBean("orders", DataSource.class, () -> poolOf(20))
        .withBean("archive", DataSource.class, () -> poolOf(6))
        .withBean("unpooled", DataSource.class, Outage::new)
        .run(context -> assertThat(limitIn(context)).isEqualTo(3));
  }

  @Test
  void aPoolInTheParentContextCounts() {
    new ApplicationContextRunner()
        .withBean(DataSource.class, () -> poolOf(6))
        .run(
            parent ->
                withMetadata()
                    .withParent(parent.getSourceApplicationContext())
                    .run(context -> assertThat(limitIn(context)).isEqualTo(3)));
  }

  @Test
  void anApplicationWithoutJdbcGetsSixteenThreads() {
    Apps.scheduling()
        .withClassLoader(
            new FilteredClassLoader(
                "org.springframework.integration",
                "org.springframework.jdbc",
                "org.springframework.boot.jdbc"))
        .run(context -> assertThat(limitIn(context)).isEqualTo(16));
    assertThat(reports())
        .singleElement()
        .asString()
        .contains("up to 16 threads, which is the default");
  }

  @Test
  void aLazyDataSourceStaysLazyAndCountsAsTenConnectionsUntilItIsMade() {
    withMetadata()
        .withBean(
            "orders",
            DataSource.class,
            () -> poolOf(24),
            definition -> definition.setLazyInit(true))
        .run(
            context -> {
              assertThat(context.getBeanFactory().containsSingleton("orders")).isFalse();
              assertThat(limitIn(context)).isEqualTo(5);
              context.getBean("orders");
              assertThat(limitIn(context)).isEqualTo(12);
              assertThat(reports()).hasSize(2).last().asString().contains("up to 12 threads");
            });
  }

  static class Refreshable {
    @Bean
    @Scope(value = "refresh", proxyMode = ScopedProxyMode.INTERFACES)
    DataSource orders() {
      return poolOf(6);
    }
  }

  @Test
  void aDataSourceBehindAScopedProxyIsNotMadeToLearnItsSize() {
    withMetadata()
        .withBean(
            RefreshScope.class,
            () -> {
              RefreshScope scope = new RefreshScope();
              scope.setEager(false);
              return scope;
            })
        .withUserConfiguration(Refreshable.class)
        .run(
            context -> {
              assertThat(limitIn(context)).isEqualTo(5);
              context.getBean(DataSource.class).getLoginTimeout();
              assertThat(limitIn(context)).isEqualTo(3);
            });
  }

  static class NeedsTheScheduler {
    int limitDuringStartUp;

    @Bean
    DataSource rotatingPasswords(PunctualTaskScheduler scheduler) {
      limitDuringStartUp = scheduler.getMaxPoolSize();
      return poolOf(4);
    }
  }

  @Test
  void aDataSourceMayDependOnTheSchedulerWhichIsLimitedFromItsFirstTask() {
    withMetadata()
        .withBean(NeedsTheScheduler.class)
        .run(
            context -> {
              assertThat(context.getBean(NeedsTheScheduler.class).limitDuringStartUp).isEqualTo(5);
              assertThat(limitIn(context)).isEqualTo(2);
            });
  }

  @Test
  void aSchedulerThatTheApplicationDeclaresWithNoSizeIsLimitedToo() {
    withMetadata()
        .withBean(DataSource.class, () -> poolOf(8))
        .withBean("taskScheduler", PunctualTaskScheduler.class)
        .run(context -> assertThat(limitIn(context)).isEqualTo(4));
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void onVirtualThreadsOnlyFixedDelaysShareTheLimit() {
    withMetadata("spring.threads.virtual.enabled=true")
        .withBean(DataSource.class, () -> poolOf(2))
        .run(
            context -> {
              TaskScheduler scheduler = context.getBean(TaskScheduler.class);
              Probe.Gated delays = new Probe.Gated();
              Probe.Gated rates = new Probe.Gated();
              for (int i = 0; i < 3; i++) {
                scheduler.scheduleWithFixedDelay(delays::record, Duration.ofHours(1));
                scheduler.scheduleAtFixedRate(rates::record, Duration.ofHours(1));
              }
              try {
                eventually(() -> rates.runs() == 3 && delays.runs() > 0);
                assertThat(delays.runs()).isEqualTo(1);
              } finally {
                rates.gate.countDown();
                delays.gate.countDown();
              }
              eventually(() -> delays.runs() == 3);
            });
    assertThat(reports())
        .singleElement()
        .asString()
        .contains("fixed delay", "spring.task.scheduling.simple.concurrency-limit");
  }
}
