package dev.punctual.spring.internal.cluster.database;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.PunctualDataSource;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Outage;
import dev.punctual.spring.testing.Probe;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.Assert;

/** What the application's data source does, Punctual's connections do too. */
class ConnectionsTest {
  private static final String DURABLE = "punctual.defaults.durable=true";

  private final String url = "jdbc:h2:mem:" + UUID.randomUUID();
  private final JdbcTemplate admin =
      new JdbcTemplate(new DriverManagerDataSource(url + ";DB_CLOSE_DELAY=-1", "sa", ""));
  private final VirtualTime time = Apps.midnight();
  private final HikariDataSource pool = new HikariDataSource();

  @BeforeEach
  void createUser() {
    admin.execute("create user shop password 'old' admin");
    pool.setJdbcUrl(url);
    pool.setUsername("shop");
    pool.setPassword("old");
    pool.setMaximumPoolSize(1);
  }

  @AfterEach
  void closePool() {
    pool.close();
  }

  private ApplicationContextRunner on(DataSource source, String... properties) {
    return Apps.on(time, properties)
        .withBean(Probe.CronJob.class)
        .withBean(DataSource.class, () -> new DelegatingDataSource(source));
  }

  private int runsOfOneMoreSlot(ApplicationContext context) {
    int before = context.getBean(Probe.class).runs();
    time.advance(Duration.ofSeconds(10));
    return context.getBean(Probe.class).runs() - before;
  }

  @SuppressWarnings("try")
  private void expectRunsWithAFreeAndAUsedUpPool(ApplicationContext context) throws SQLException {
    assertThat(runsOfOneMoreSlot(context)).isEqualTo(1);
    try (Connection last = pool.getConnection()) {
      assertThat(runsOfOneMoreSlot(context)).isEqualTo(1);
    }
  }

  private List<String> schemasWithJobs() {
    return admin.queryForList(
        "select table_schema from information_schema.tables where table_name = 'PUNCTUAL_JOB_STATE'",
        String.class);
  }

  @Test
  void aWrapperThatSetsTheSchemaIsFollowedEvenWhileThePoolIsUsedUp() {
    admin.execute("create schema tenant");
    DataSource wrapper =
        new DelegatingDataSource(pool) {
          @Override
          public Connection getConnection() throws SQLException {
            Connection connection = super.getConnection();
            connection.setSchema("TENANT");
            return connection;
          }
        };

    on(wrapper, DURABLE).run(this::expectRunsWithAFreeAndAUsedUpPool);

    assertThat(schemasWithJobs()).containsExactly("TENANT");
  }

  @Test
  void aRouterWhoseDefaultIsTheReplicaSendsEveryCallToThePrimary() {
    try (HikariDataSource replica = new HikariDataSource()) {
      replica.setJdbcUrl("jdbc:h2:mem:" + UUID.randomUUID());
      AbstractRoutingDataSource router =
          new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
              return TransactionSynchronizationManager.isActualTransactionActive()
                  && !TransactionSynchronizationManager.isCurrentTransactionReadOnly();
            }
          };
      router.setTargetDataSources(Map.of(true, pool));
      router.setDefaultTargetDataSource(replica);
      router.afterPropertiesSet();

      on(new LazyConnectionDataSourceProxy(router), DURABLE)
          .run(this::expectRunsWithAFreeAndAUsedUpPool);

      assertThat(schemasWithJobs()).containsExactly("PUBLIC");
    }
  }

  /** As a bean of a refresh scope does, it stands for a new pool once the password has changed. */
  @Test
  void aPoolThatIsReplacedIsFollowed() {
    try (HikariDataSource first = new HikariDataSource()) {
      pool.copyStateTo(first);
      DelegatingDataSource scoped = new DelegatingDataSource(first);
      on(scoped, DURABLE)
          .run(
              context -> {
                assertThat(runsOfOneMoreSlot(context)).isEqualTo(1);
                rotatePassword();
                first.close();
                pool.setPassword("new");
                scoped.setTargetDataSource(pool);
                expectRunsWithAFreeAndAUsedUpPool(context);
              });
    }
  }

  @Test
  void aPasswordThatChangesInThePoolIsFollowed() {
    on(pool, DURABLE)
        .run(
            context -> {
              rotatePassword();
              pool.getHikariConfigMXBean().setPassword("new");
              pool.getHikariPoolMXBean().softEvictConnections();
              expectRunsWithAFreeAndAUsedUpPool(context);
            });
  }

  private void rotatePassword() {
    admin.execute("alter user shop set password 'new'");
    admin.execute(
        "select abort_session(session_id) from information_schema.sessions where user_name = 'SHOP'");
  }

  static class Marked {
    @Bean(defaultCandidate = false)
    @PunctualDataSource
    DataSource forJobs() {
      return new Outage();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {DURABLE, "punctual.defaults.once-per-cluster=true"})
  void aReadOnlyPoolIsNotWrittenToAndTheDataSourceThatItsRefusalAsksForWorks(String setting) {
    pool.setReadOnly(true);
    on(pool, setting)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("is read-only", "@PunctualDataSource"));

    on(pool, setting)
        .withUserConfiguration(Marked.class)
        .run(context -> assertThat(runsOfOneMoreSlot(context)).isEqualTo(1));

    assertThat(admin.queryForList("show tables")).isEmpty();
  }

  @Test
  void aConnectionGoesBackAsItCame() throws SQLException {
    SingleConnectionDataSource only = new SingleConnectionDataSource(url, "shop", "old", true);
    only.setAutoCommit(false);
    only.getConnection().setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);

    on(only, DURABLE).run(context -> assertThat(runsOfOneMoreSlot(context)).isEqualTo(1));

    assertThat(admin.queryForList("select * from punctual_job_run")).hasSize(1);
    assertThat(only.getConnection().getAutoCommit()).isFalse();
    assertThat(only.getConnection().getTransactionIsolation())
        .isEqualTo(Connection.TRANSACTION_SERIALIZABLE);
    only.destroy();
  }

  @Test
  void theLoginTimeoutOfTheJvmStaysAsThePoolHasSetIt() throws SQLException {
    pool.getConnection().close();
    int seconds = DriverManager.getLoginTimeout();

    on(pool, DURABLE).run(this::expectRunsWithAFreeAndAUsedUpPool);

    assertThat(DriverManager.getLoginTimeout()).isEqualTo(seconds);
  }

  @Test
  void aStoppedContextAsksForNoConnectionUntilItStartsAgain() {
    Outage database = new Outage();
    on(database, DURABLE)
        .run(
            context -> {
              runsOfOneMoreSlot(context);
              context.stop();
              time.advance(Duration.ofMinutes(1)); // The claim of that run ends.
              int before = database.connections.get();
              time.advance(Duration.ofDays(1));
              assertThat(database.connections).hasValue(before);
              context.start();
              assertThat(runsOfOneMoreSlot(context)).isPositive();
            });
  }

  /** JPA's transaction manager lends its connection to JDBC in this way. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theTransactionOfATestOnVirtualTimeIsNeverTouched(boolean ownProvider) {
    Outage database = new Outage();
    database
        .sql()
        .execute(
            "create table orders (id int); runscript from 'classpath:/dev/punctual/store/shedlock-h2.sql'");
    ApplicationContextRunner app =
        Apps.on(time, DURABLE)
            .withBean(Probe.CronJob.class)
            .withBean(DataSource.class, () -> database);
    (ownProvider
            ? app.withBean(LockProvider.class, () -> new JdbcTemplateLockProvider(database))
            : app)
        .run(
            context -> {
              try (Connection ofTest = database.getConnection()) {
                ofTest.setAutoCommit(false);
                TransactionSynchronizationManager.bindResource(
                    database, new ConnectionHolder(ofTest));
                new JdbcTemplate(database).update("insert into orders values (1)");
                assertThat(runsOfOneMoreSlot(context)).isEqualTo(1);
                ofTest.rollback();
              } finally {
                TransactionSynchronizationManager.unbindResource(database);
              }
            });

    assertThat(database.sql().queryForList("select * from orders")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "REGULAR",
        "STRICT",
        "LEGACY",
        "DB2",
        "Derby",
        "HSQLDB",
        "MariaDB",
        "MSSQLServer",
        "MySQL",
        "Oracle",
        "PostgreSQL"
      })
  void aDurableJobWorksInEachModeOfH2(String mode) {
    on(
            new DriverManagerDataSource(url + "-mode;DB_CLOSE_DELAY=-1;MODE=" + mode),
            DURABLE,
            "spring.application.name=shop")
        .run(
            context -> {
              context.getBean(Probe.class).action = run -> Assert.state(run > 1, "");
              Jobs jobs = context.getBean(Jobs.class);
              time.advance(Duration.ofSeconds(20));
              jobs.pause(Node.JOB);
              time.advance(Duration.ofSeconds(20));
              assertThat(jobs.history(Node.JOB))
                  .map(run -> run.error() == null ? "none" : run.error().message())
                  .containsExactly("none", "");
            });
  }
}
