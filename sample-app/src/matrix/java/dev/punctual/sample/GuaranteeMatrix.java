package dev.punctual.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.guarantees.GuaranteeContract;
import dev.punctual.spring.guarantees.LongWorkContract;
import dev.punctual.spring.guarantees.MembersContract;
import dev.punctual.spring.guarantees.Shapes;
import dev.punctual.spring.guarantees.Shop;
import dev.punctual.spring.guarantees.Till;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import jakarta.persistence.EntityManager;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.AutowireCapableBeanFactory;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.aspectj.AnnotationTransactionAspect;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.function.SingletonSupplier;

/** The contract of the guarantees on real databases, with Hibernate, a proxy, JTA and AspectJ. */
@Timeout(300)
class GuaranteeMatrix {

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class OnAServer extends GuaranteeContract {
    private final List<DatabaseServer> servers = new ArrayList<>();
    private final Map<String, HikariDataSource> pools = new HashMap<>();
    private final Supplier<Class<?>> woven =
        SingletonSupplier.of(() -> RealParts.woven(InAspectJMode.class));

    Path folder;
    String url;
    String tenantUrl;
    String otherUrl;
    JdbcTemplate admin;

    /** A user with no privileges, as a grant names it. */
    String clerk;

    abstract void startServers() throws Exception;

    <T extends DatabaseServer> T closedLater(T server) {
      servers.add(server);
      return server;
    }

    @BeforeAll
    void start(@TempDir Path temporary) throws Exception {
      folder = temporary;
      startServers();
    }

    @AfterAll
    void stop() throws Exception {
      pools.values().forEach(HikariDataSource::close);
      for (DatabaseServer server : servers) {
        server.close();
      }
    }

    static DataSource as(String user, String url) {
      return new DriverManagerDataSource(url, user, "");
    }

    private DataSource pool(String address) {
      return pools.computeIfAbsent(
          address,
          any -> {
            HikariDataSource pool = new HikariDataSource();
            pool.setJdbcUrl(address);
            pool.setUsername("shop");
            pool.setMinimumIdle(0);
            return pool;
          });
    }

    @Override
    protected DataSource database() {
      return pool(url);
    }

    @Override
    protected DataSource tenantSchema() {
      return pool(tenantUrl);
    }

    @Override
    protected DataSource otherDatabase() {
      return pool(otherUrl);
    }

    @Override
    protected Stream<Shape> shapes() {
      Class<?> transactional = Shapes.WithTransaction.class;
      Class<?> thin = Shapes.Thin.class;
      return Stream.concat(
          super.shapes(),
          Stream.of(
              Shape.once("Hibernate", shop -> RealParts.hibernate(shop.with(transactional))),
              Shape.atLeastOnce(
                  "Hibernate behind a thin method", shop -> RealParts.hibernate(shop.with(thin))),
              Shape.once(
                  "Hibernate behind a thin method, exactly-once",
                  shop -> RealParts.hibernate(shop.with(thin).with(EXACTLY))),
              Shape.once(
                  "datasource-proxy", shop -> RealParts.datasourceProxy(shop.with(transactional))),
              Shape.atLeastOnce(
                  "JTA", shop -> RealParts.jta(shop.with(transactional), url, folder)),
              Shape.atLeastOnce("AspectJ mode", this::inAspectJMode),
              Shape.once("AspectJ mode, exactly-once", shop -> inAspectJMode(shop.with(EXACTLY)))));
    }

    @Nested
    class LongWork extends LongWorkContract {
      @Override
      protected GuaranteeContract databases() {
        return OnAServer.this;
      }

      @Test
      void aCheckpointCommitsWithWhatHibernateWritesAtItsFlush() {
        assertChunksAreDoneOnce(RealParts::hibernate, Till.Fault.THE_ANSWER_TO_THE_COMMIT_IS_LOST);
      }
    }

    @Nested
    class StoredMembers extends MembersContract {
      @Override
      protected GuaranteeContract databases() {
        return OnAServer.this;
      }

      @Override
      protected Stream<Named<Consumer<Shop>>> setUps() {
        return Stream.concat(
            super.setUps(),
            Stream.of(
                Named.of("Hibernate", RealParts::hibernate),
                Named.of(
                    "Hibernate, with no auto-commit",
                    shop -> RealParts.hibernate(shop.over(withoutAutoCommit(shop.source))))));
      }
    }

    /** The bean is one that Spring's proxies leave alone, and the woven aspect gets the manager. */
    private void inAspectJMode(Shop shop) {
      shop.context.registerBean(
          woven.get().getName() + AutowireCapableBeanFactory.ORIGINAL_INSTANCE_SUFFIX, woven.get());
      shop.context.registerBean(
          SmartInitializingSingleton.class,
          () ->
              () ->
                  AnnotationTransactionAspect.aspectOf()
                      .setTransactionManager(
                          shop.context.getBean(PlatformTransactionManager.class)));
    }

    private Shop shop(Class<?>... beans) {
      return new Shop(database(), Shop.FIRST_SLOT.minusSeconds(2)).with(beans);
    }

    @Test
    void underJtaAJobThatIsExactlyOnceStopsStartUp() {
      try (Shop shop = shop(Shapes.Thin.class).with(EXACTLY)) {
        RealParts.jta(shop, url, folder);
        assertThatThrownBy(shop::start).hasMessageContainingAll("cannot be exactly-once", "JTA");
      }
    }

    private void openAccount() {
      JdbcTemplate sql = new JdbcTemplate(database());
      sql.execute(
          "create table if not exists account (id int primary key, balance int, changer varchar(20))");
      sql.execute("delete from account");
      sql.execute("insert into account (id, balance) values (1, 100)");
    }

    private Map<String, Object> account() {
      return new JdbcTemplate(database()).queryForMap("select * from account");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aTimeoutWhileTheFlushWaitsForARowRollsTheRunBack(boolean durable) throws SQLException {
      openAccount();
      try (Shop shop = new Shop(database(), null).with(Shapes.WithTransaction.class);
          Connection rival = database().getConnection();
          Statement lock = rival.createStatement()) {
        EntityManager entities = RealParts.hibernate(shop, Optional::empty);
        AtomicReference<JobRun> latest = new AtomicReference<>();
        shop.insert =
            tenant -> {
              entities.find(RealParts.Account.class, 1).balance--;
              latest.set(JobRun.current().orElseThrow());
            };
        rival.setAutoCommit(false);
        lock.execute("select * from account for update");
        shop.with(
            "punctual.jobs.pay.durable=" + durable,
            "punctual.jobs.pay.timeout=5s",
            "punctual.jobs.pay.cron=0 0 0 29 2 *");
        shop.start().jobs().runNow("pay");

        shop.until(() -> latest.get() != null && latest.get().stopRequested());
        rival.rollback();

        assertThat(shop.until(() -> shop.job().lastSuccess() != null).outcomes())
            .containsExactly(Outcome.SUCCESS, Outcome.TIMEOUT);
      }
      assertThat(account()).containsEntry("balance", 99);
    }

    @ParameterizedTest
    @ValueSource(strings = {"punctual.jobs.pay.durable=true", EXACTLY})
    void anAuditorMayBeginATransactionOfItsOwnDuringTheFlush(String kind) {
      openAccount();
      try (Shop shop =
          shop(kind.equals(EXACTLY) ? Shapes.Thin.class : Shapes.WithTransaction.class)
              .with(kind)) {
        EntityManager entities =
            RealParts.hibernate(
                shop,
                () -> {
                  TransactionTemplate own =
                      new TransactionTemplate(
                          shop.context.getBean(PlatformTransactionManager.class));
                  own.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
                  own.executeWithoutResult(
                      status ->
                          new JdbcTemplate(shop.source)
                              .update("insert into charge values ('1', 'audit')"));
                  return Optional.of("the job");
                });
        shop.insert = tenant -> entities.find(RealParts.Account.class, 1).balance--;

        assertThat(shop.start().until(() -> shop.job().lastRun() != null).outcomes())
            .containsExactly(Outcome.SUCCESS);
        assertThat(shop.job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
      }
      assertThat(account()).containsEntry("balance", 99).containsEntry("changer", "the job");
      assertThat(charges()).containsExactly("audit");
    }

    @Test
    void whatAJobLeavesUnflushedInManualModeIsNotWritten() {
      openAccount();
      try (Shop shop = shop(Shapes.WithTransaction.class)) {
        EntityManager entities = RealParts.hibernate(shop, Optional::empty);
        shop.insert =
            tenant -> {
              entities.unwrap(Session.class).setHibernateFlushMode(FlushMode.MANUAL);
              entities.find(RealParts.Account.class, 1).balance--;
            };
        shop.start().until(() -> shop.job().lastSuccess() != null);
      }
      assertThat(account()).containsEntry("balance", 100);
    }

    @ParameterizedTest
    @ValueSource(strings = {"insert", "update", "delete"})
    void aUserWhoLacksAPrivilegeIsToldTheGrantThatMendsIt(String privilege) {
      for (String table :
          List.of("version", "node", "job_state", "job_run", "group", "checkpoint", "job_change")) {
        admin.execute("grant select, insert, update, delete on punctual_" + table + " to " + clerk);
      }
      admin.execute("revoke " + privilege + " on punctual_job_run from " + clerk);
      try (Shop refused = shop(Shapes.Thin.class).over(as("clerk", url));
          Shop granted = shop(Shapes.Thin.class).over(as("clerk", url))) {
        String message = catchThrowable(refused::start).getMessage();
        assertThat(message).contains("Run: grant " + privilege + " on punctual_job_run to ");

        admin.execute(message.substring(message.indexOf("grant "), message.indexOf(';')));

        assertThat(granted.start().jobs().list()).hasSize(1);
      }
    }

    @Test
    void aLoginThatIsRotatedKeepsTheJobExactlyOnce() {
      for (String table :
          List.of("charge", "punctual_node", "punctual_job_state", "punctual_job_run")) {
        admin.execute("grant select, insert, update, delete on " + table + " to " + clerk);
      }
      DriverManagerDataSource rotating = new DriverManagerDataSource(url, "shop", "");
      try (Shop shop =
          shop(Shapes.WithTransaction.class).over(rotating).start(Till.Fault.AFTER_THE_COMMIT)) {
        rotating.setUsername("clerk");

        assertThat(shop.passAnHour().job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
      }
      assertThat(charges()).hasSize(1);
    }
  }

  /** Two jobs that have nothing to do with each other, and whose transactions overlap. */
  public static class Unrelated {
    @Autowired Till till;
    private final CyclicBarrier both = new CyclicBarrier(2);

    @Transactional(isolation = Isolation.SERIALIZABLE)
    @Scheduled(cron = "0 0 0 29 2 *")
    public void first() throws Exception {
      till.charge();
      both.await();
    }

    @Transactional(isolation = Isolation.SERIALIZABLE)
    @Scheduled(cron = "0 0 0 29 2 *")
    public void second() throws Exception {
      till.charge();
      both.await();
    }
  }

  /** Hides an error, after which PostgreSQL answers a commit with a rollback. */
  public static class HidesAnError {
    @Autowired DataSource source;

    @Transactional
    @Shapes.Pay
    public void pay() {
      assertThatThrownBy(() -> new JdbcTemplate(source).execute("select 1 / 0"));
    }
  }

  @Nested
  class OnPostgres extends OnAServer {
    @Override
    void startServers() throws Exception {
      url = closedLater(new Postgres(folder)).url();
      admin = new JdbcTemplate(as("shop", url));
      admin.execute("create schema tenant");
      admin.execute("create database other");
      admin.execute("create user clerk");
      tenantUrl = url + "?currentSchema=tenant";
      otherUrl = url.replaceFirst("postgres$", "other");
      clerk = "clerk";
    }

    @Test
    void unrelatedSerializableJobsDoNotFailEachOther() {
      try (Shop shop =
          new Shop(database(), null)
              .with(Unrelated.class)
              .with("punctual.defaults.durable=true", "punctual.defaults.retries=0")
              .start()) {
        for (int round = 1; round <= 20; round++) {
          int runs = round;
          admin.execute("analyze");
          shop.jobs().list().forEach(job -> shop.jobs().runNow(job.name()));
          shop.until(
              () ->
                  shop.jobs().list().stream()
                      .allMatch(job -> job.counts().success() + job.counts().failure() == runs));
        }
        assertThat(shop.jobs().list()).map(JobStatus::lastFailure).containsOnlyNulls();
      }
      assertThat(charges()).hasSize(40);
    }

    @Test
    void aTransactionThatAnErrorHasAbortedIsNoSuccess() {
      try (Shop shop =
          new Shop(database(), Shop.FIRST_SLOT.minusSeconds(2)).with(HidesAnError.class).start()) {
        assertThat(shop.until(() -> shop.job().failedForGood()).outcomes())
            .containsOnly(Outcome.FAILURE);
      }
    }

    @Test
    void anotherInstallationsTablesAreLeftAsTheyAre() {
      new Database(this::otherDatabase, SchemaMode.ALWAYS).tablesOf("");
      JdbcTemplate other = new JdbcTemplate(otherDatabase());
      try (Shop shop =
          new Shop(database(), Shop.FIRST_SLOT.minusSeconds(2))
              .with(Shapes.WithTransaction.class)) {
        shop.storingIn(database())
            .over(otherDatabase())
            .start()
            .until(() -> shop.job().lastSuccess() != null);

        assertThat(charges()).hasSize(1);
        assertThat(other.queryForList("select * from punctual_job_run")).isEmpty();
      } finally {
        other.execute(
            "drop table punctual_version, punctual_node, punctual_job_state, punctual_job_run, punctual_group, punctual_checkpoint, punctual_job_change");
      }
    }
  }

  @Nested
  class OnMariaDb extends OnAServer {
    @Override
    void startServers() throws Exception {
      url = closedLater(new MariaDb(Files.createDirectory(folder.resolve("one")))).url();
      otherUrl = closedLater(new MariaDb(Files.createDirectory(folder.resolve("other")))).url();
      admin = new JdbcTemplate(as("admin", url));
      admin.execute("create database tenant");
      admin.execute("grant all on tenant.* to shop@'127.0.0.1'");
      admin.execute("create user clerk@'127.0.0.1'");
      tenantUrl = url.replace("/shop", "/tenant");
      clerk = "clerk@'127.0.0.1'";
    }
  }
}
