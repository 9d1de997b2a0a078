package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.internal.cluster.durable.TablesContract;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import net.javacrumbs.shedlock.provider.redis.spring.RedisLockProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;

/**
 * Clustered jobs on a sample of the databases, drivers, pools and lock providers that people have.
 * The build runs it once for each version of ShedLock. {@code -Dmysql.url=} adds a MySQL server of
 * your own, whose user {@code shop} has no password.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(300)
class DatabaseMatrix {
  private static final String MYSQL_URL = System.getProperty("mysql.url");

  private Path folder;
  private Postgres postgres;
  private MariaDb mariaDb;

  @BeforeAll
  void startServers(@TempDir Path ofPostgres, @TempDir Path ofOthers) throws Exception {
    folder = ofOthers;
    postgres = new Postgres(ofPostgres);
    mariaDb = new MariaDb(ofOthers);
  }

  @AfterAll
  void stopServers() throws Exception {
    postgres.close();
    mariaDb.close();
  }

  @Nested
  class TablesOnPostgresql extends TablesOn {
    TablesOnPostgresql() {
      super("postgresql");
    }
  }

  @Nested
  class TablesOnMariaDb extends TablesOn {
    TablesOnMariaDb() {
      super("mariadb");
    }
  }

  @Nested
  class TablesOnMysql extends TablesOn {
    TablesOnMysql() {
      super("mysql");
    }
  }

  abstract class TablesOn extends TablesContract {
    private final String driver;

    TablesOn(String driver) {
      this.driver = driver;
    }

    @Override
    protected DataSource emptyDatabase() {
      return sql(DatabaseMatrix.this.emptyDatabase(driver)).getDataSource();
    }
  }

  /** Returns the address of a database that has no tables. */
  private String emptyDatabase(String driver) {
    Assumptions.assumeTrue(MYSQL_URL != null || !driver.equals("mysql"), "There is no MySQL");
    String url =
        switch (driver) {
          case "postgresql" -> postgres.url();
          case "mariadb" -> mariaDb.url();
          case "connector-j" -> mariaDb.url().replace("jdbc:mariadb", "jdbc:mysql");
          case "mysql" -> MYSQL_URL;
          case "sqlite" -> "jdbc:sqlite:" + folder.resolve(UUID.randomUUID() + ".db");
          default ->
              "jdbc:h2:mem:"
                  + UUID.randomUUID()
                  + ";DB_CLOSE_DELAY=-1;MODE="
                  + driver.substring("h2-".length());
        };
    for (String table :
        List.of(
            "punctual_run",
            "punctual_job",
            "punctual_schema",
            "punctual_job_run",
            "punctual_job_state",
            "punctual_node",
            "punctual_group",
            "punctual_version",
            "punctual_checkpoint",
            "punctual_job_change",
            "shedlock")) {
      sql(url).execute("drop table if exists " + table);
    }
    return url;
  }

  private static JdbcTemplate sql(String url) {
    return new JdbcTemplate(new DriverManagerDataSource(url, "shop", ""));
  }

  private static void createLockTable(String url, String dialect) {
    new ResourceDatabasePopulator(
            new ClassPathResource("dev/punctual/store/shedlock-" + dialect + ".sql"))
        .execute(sql(url).getDataSource());
  }

  private static LockProvider ownProvider(DataSource source, boolean onDatabaseTime) {
    var builder =
        JdbcTemplateLockProvider.Configuration.builder().withJdbcTemplate(new JdbcTemplate(source));
    return new JdbcTemplateLockProvider((onDatabaseTime ? builder.usingDbTime() : builder).build());
  }

  @ParameterizedTest
  @CsvSource({
    "postgresql, hikari, true, plain, punctual",
    "postgresql, hikari, false, wrapper, punctual",
    "postgresql, tomcat, false, router, punctual",
    "postgresql, tomcat, true, wrapper, punctual",
    "postgresql, hikari, false, plain, own",
    "mariadb, hikari, false, router, punctual",
    "mariadb, tomcat, false, plain, punctual",
    "mariadb, tomcat, true, plain, own",
    "connector-j, hikari, true, plain, punctual",
    "connector-j, tomcat, false, wrapper, punctual",
    "connector-j, hikari, false, plain, own",
    "mysql, hikari, true, plain, punctual",
    "mysql, tomcat, false, router, punctual",
    "h2-Oracle, tomcat, false, router, punctual",
    "h2-MSSQLServer, hikari, true, wrapper, punctual",
    "sqlite, hikari, true, plain, punctual",
    "sqlite, tomcat, false, plain, punctual"
  })
  @SuppressWarnings("try")
  void twoNodesMakeEachRunOnceEvenWithTheirPoolsUsedUp(
      String driver, String kind, boolean autoCommit, String front, String provider)
      throws Exception {
    String url = emptyDatabase(driver);
    boolean own = provider.equals("own");
    boolean durable = !driver.equals("sqlite");
    if (own) {
      createLockTable(url, driver.equals("postgresql") ? driver : "mysql");
    }
    Runs runs = new Runs();
    try (Pools first = new Pools(kind, url, autoCommit);
        Pools second = new Pools(kind, url, autoCommit);
        Node a =
            new Node(first.behind(front), own ? ownProvider(first.source, true) : null, durable);
        Node b =
            new Node(
                second.behind(front), own ? ownProvider(second.source, true) : null, durable)) {
      for (Node node : List.of(a, b)) {
        node.add("once", "* * * * * *", runs);
        if (durable) {
          node.add("durable", "* * * * * *", runs);
        }
      }
      runs.awaitMore(2);
      // A provider of one's own takes its connections from the pool, and so waits with it.
      try (AutoCloseable one = own ? null : first.useUp();
          AutoCloseable other = own ? null : second.useUp()) {
        runs.awaitMore(3);
      }
      assertThat(runs.all).doesNotHaveDuplicates();
      if (durable) {
        assertThat(a.jobs.history("durable:only"))
            .hasSizeGreaterThan(2)
            .allMatch(run -> run.outcome() == Outcome.SUCCESS);
      }
      if (front.equals("wrapper") && driver.equals("postgresql")) {
        assertThat(
                sql(url)
                    .queryForList(
                        "select table_schema from information_schema.tables where table_name in ('shedlock', 'punctual_job_state')",
                        String.class))
            .containsExactly("tenant", "tenant");
      }
    } finally {
      postgres.sql().execute("drop schema if exists tenant cascade");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgresql", "mariadb"})
  void aSerializablePoolLosesNoRun(String driver) throws Exception {
    Runs runs = new Runs();
    try (HikariDataSource pool = Pools.hikari(emptyDatabase(driver))) {
      pool.setMaximumPoolSize(10);
      pool.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
      try (Node node = new Node(pool, null, false)) {
        for (int key = 0; key < 40; key++) {
          node.jobs.schedule("once", "t" + key, JobSchedule.cron("*/2 * * * * *"), runs);
        }
        Jvm.patiently().until(() -> runs.all.size() >= 200);
        assertThat(node.jobs.list())
            .allMatch(job -> job.skippedByReason().get(SkipReason.LOCKED) == 0 && !job.isCutOff());
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "postgresql, READ_COMMITTED",
    "postgresql, SERIALIZABLE",
    "mariadb, REPEATABLE_READ",
    "connector-j, SERIALIZABLE",
    "mysql, REPEATABLE_READ",
    "h2-Regular, READ_COMMITTED",
    "h2-Regular, REPEATABLE_READ"
  })
  void threeNodesKeepAFamilysCapAndRunEachOneOffOnce(String driver, String isolation)
      throws Exception {
    String url = emptyDatabase(driver);
    AtomicInteger inProgress = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    List<String> keys = new CopyOnWriteArrayList<>();
    List<AutoCloseable> open = new ArrayList<>();
    try {
      for (String name : List.of("a", "b", "c")) {
        HikariDataSource pool = Pools.hikari(url);
        open.add(0, pool);
        pool.setMaximumPoolSize(10);
        pool.setTransactionIsolation("TRANSACTION_" + isolation);
        Node node = new Node(pool, null, true);
        open.add(0, node);
        // Each node has members of its own, so that all of them compete for the places.
        for (int number = 0; number < 30; number++) {
          String key = name + number;
          node.jobs.schedule(
              "capped",
              key,
              JobSchedule.at(Instant.EPOCH),
              () -> {
                most.accumulateAndGet(inProgress.incrementAndGet(), Math::max);
                LockSupport.parkNanos(40_000_000);
                inProgress.decrementAndGet();
                keys.add(key);
              });
        }
      }
      Jvm.patiently().until(() -> keys.size() >= 90);
      assertThat(keys).doesNotHaveDuplicates();
      assertThat(most.get()).isBetween(2, 3);
    } finally {
      for (AutoCloseable each : open) {
        each.close();
      }
    }
  }

  @Test
  void jobsRecoverWithTheApplicationFromAFailoverThatLeftItsSessionsReadOnly() throws Exception {
    Runs runs = new Runs();
    try (HikariDataSource pool = Pools.hikari(emptyDatabase("postgresql"));
        Node node = new Node(pool, null, true)) {
      node.add("durable", "* * * * * *", runs);
      runs.awaitMore(1);
      try {
        postgres.sql().execute("alter role shop set default_transaction_read_only = on");
        postgres
            .sql()
            .execute(
                "select pg_terminate_backend(pid) from pg_stat_activity where usename = 'shop' and pid <> pg_backend_pid()");
        Jvm.patiently()
            .until(
                () ->
                    String.valueOf(node.jobs.get("durable:only").storeError())
                        .contains("read-only"));
      } finally {
        // With both connections in hand, the pool cannot be opening one that escapes the eviction.
        try (Connection first = pool.getConnection();
            Connection second = pool.getConnection()) {
          postgres
              .sql()
              .execute(
                  "begin read write; alter role shop reset default_transaction_read_only; commit");
          pool.evictConnection(first);
          pool.evictConnection(second);
        }
      }
      runs.awaitMore(2);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "mariadb, timestamp, whole seconds, false",
    "connector-j, timestamp, whole seconds, true",
    "mysql, timestamp, whole seconds, false",
    "mariadb, timestamp(3), summer time, true",
    "connector-j, timestamp(3), summer time, false"
  })
  void aLockTableThatWouldLoseRunsIsRefusedWithAStatementThatMendsIt(
      String driver, String type, String cause, boolean own) throws Exception {
    String url = emptyDatabase(driver);
    sql(url)
        .execute(
            "create table shedlock (name varchar(64) primary key, lock_until %s not null, locked_at %<s not null, locked_by varchar(255) not null)"
                .formatted(type));
    try (HikariDataSource pool = Pools.hikari(url)) {
      pool.setConnectionInitSql("set time_zone = 'SYSTEM'");
      String advice = Node.refusalOf(pool, own ? ownProvider(pool, true) : null);
      assertThat(advice).contains(cause);
      sql(url).execute(advice.replaceAll("(?s).*Run: (alter table [^\n]*).*", "$1"));
      Node.expectARun(pool, own ? ownProvider(pool, true) : null);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"mariadb", "connector-j"})
  void timestampsWithMillisecondsDoInAZoneWithNoSummerTime(String driver) throws Exception {
    String url = emptyDatabase(driver);
    sql(url)
        .execute(
            "create table shedlock (name varchar(64) primary key, lock_until timestamp(3) not null, locked_at timestamp(3) not null, locked_by varchar(255) not null)");
    try (HikariDataSource pool = Pools.hikari(url)) {
      pool.setConnectionInitSql("set time_zone = '+09:00'");
      Node.expectARun(pool, null);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgresql", "connector-j", "sqlite"})
  void aProviderWithNoTableIsRefusedAndWhatItAdvisesWorks(String driver) throws Exception {
    try (HikariDataSource pool = Pools.hikari(emptyDatabase(driver))) {
      assertThat(Node.refusalOf(pool, ownProvider(pool, false)))
          .containsIgnoringCase("remove your LockProvider bean");
      Node.expectARun(pool, null);
    }
  }

  /** ShedLock 7 fails there on each row that exists, and 6 only logs that. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void onSqliteAProviderOfOnesOwnRunsOrIsRefusedWithAdviceThatWorks(boolean onDatabaseTime)
      throws Exception {
    String url = emptyDatabase("sqlite");
    createLockTable(url, "sqlite");
    try (HikariDataSource pool = Pools.hikari(url)) {
      Throwable refusal =
          catchThrowable(() -> Node.expectARun(pool, ownProvider(pool, onDatabaseTime)));
      if (refusal != null) {
        assertThat(refusal).hasStackTraceContaining("emove your LockProvider bean");
        Node.expectARun(pool, null);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"postgresql, hikari", "postgresql, tomcat", "connector-j, hikari"})
  void aReadOnlyPoolIsRefused(String driver, String kind) throws Exception {
    String url = emptyDatabase(driver);
    try (Pools pool = new Pools(kind, url, true)) {
      pool.makeReadOnly();
      assertThat(Node.refusalOf(pool.source, null)).contains("is read-only", "@PunctualDataSource");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDatabaseThatIsDownAtStartUpIsNamedAndWaitedFor(boolean own) throws Exception {
    String url = emptyDatabase("postgresql");
    createLockTable(url, "postgresql");
    postgres.stop();
    Runs runs = new Runs();
    try (HikariDataSource pool = Pools.hikari(url);
        Node node = new Node(pool, own ? ownProvider(pool, true) : null, false)) {
      node.add("once", "* * * * * *", runs);
      Jvm.patiently().until(() -> node.jobs.get("once:only").isCutOff());
      assertThat(node.jobs.get("once:only").storeError()).contains("Connection refused");
      postgres.start();
      runs.awaitMore(1);
    }
  }

  /** Redis is frozen, so that it applies the call that was given up on once it goes on. */
  @Test
  void aSlotInAnOutageOfRedisStillRunsOnce() throws Exception {
    int port = DatabaseServer.freePort();
    Process redis =
        new ProcessBuilder(
                "redis-server", "--bind", "127.0.0.1", "--port", String.valueOf(port), "--save", "")
            .directory(folder.toFile())
            .redirectOutput(folder.resolve("redis.log").toFile())
            .start();
    LettuceConnectionFactory connections = new LettuceConnectionFactory("127.0.0.1", port);
    connections.afterPropertiesSet();
    Jvm.patiently().ignoreExceptions().until(() -> connections.getConnection().ping() != null);
    Runs runs = new Runs();
    try (Node a = new Node(null, new RedisLockProvider(connections), false);
        Node b = new Node(null, new RedisLockProvider(connections), false)) {
      ZonedDateTime slot = ZonedDateTime.now(ZoneId.systemDefault()).plusSeconds(3);
      String daily = "%d %d %d * * *".formatted(slot.getSecond(), slot.getMinute(), slot.getHour());
      Jvm.signal(redis, "STOP");
      a.add("once", daily, runs);
      b.add("once", daily, runs);
      Jvm.patiently()
          .until(() -> a.jobs.get("once:only").isCutOff() && b.jobs.get("once:only").isCutOff());
      Jvm.signal(redis, "CONT");
      Jvm.patiently()
          .until(
              () ->
                  Stream.of(a, b)
                      .allMatch(
                          node -> node.jobs.get("once:only").state() == JobStatus.State.SCHEDULED));
      assertThat(runs.all).hasSize(1);
    } finally {
      connections.destroy();
      redis.destroyForcibly().waitFor();
    }
  }
}
