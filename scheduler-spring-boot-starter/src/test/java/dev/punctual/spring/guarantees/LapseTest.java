package dev.punctual.spring.guarantees;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.spring.guarantees.Shapes.Pay;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.core.annotation.Order;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

/** Where a job is not exactly once, it says so or, if it has asked for that, fails loudly. */
class LapseTest {
  private static final String EXACTLY = "punctual.jobs.pay.exactly-once=true";
  private static final Instant START = Shop.FIRST_SLOT.minusSeconds(1_800);

  @RegisterExtension final Logs logs = new Logs();

  private final DataSource database = newDatabase();
  private final DataSource other = newDatabase();
  private final List<Shop> shops = new ArrayList<>();

  private static DataSource newDatabase() {
    DataSource made =
        new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
    new JdbcTemplate(made)
        .execute("create table charge (id varchar(36) primary key, tenant varchar(10))");
    return made;
  }

  private Shop shopAt(long hour, Class<?>... beans) {
    Shop shop = new Shop(database, START.plusSeconds(hour * 3_600)).with(beans);
    shops.add(shop);
    return shop;
  }

  private Shop shop(Class<?>... beans) {
    return shopAt(0, beans);
  }

  @AfterEach
  void closeShops() {
    shops.forEach(Shop::close);
  }

  private static List<String> chargesIn(DataSource source) {
    return new JdbcTemplate(source)
        .queryForList("select tenant from charge order by tenant", String.class);
  }

  private static Shop withSecondManager(Shop shop, DataSource source) {
    shop.context.registerBean(
        "second", PlatformTransactionManager.class, () -> new JdbcTransactionManager(source));
    return shop;
  }

  private static void expectRefusal(Shop shop, String... words) {
    assertThatThrownBy(shop::start)
        .isInstanceOf(SetUpException.class)
        .hasMessageContainingAll(words);
  }

  private List<String> warningsOfLapse() {
    return logs.warnings().stream().filter(line -> line.contains("at least once")).toList();
  }

  // What a job shows.

  @ParameterizedTest
  @CsvSource({
    "durable=false, EVERY_NODE, every node, not durable",
    "durable=true, AT_LEAST_ONCE, at least once, not @Transactional",
    "exactly-once=true, EXACTLY_ONCE, exactly once, commits together"
  })
  void theStatusAndTheStartUpReportHaveTheGuaranteeAndItsReason(
      String setting, Guarantee guarantee, String words, String reason) {
    JobStatus job = shop(Shapes.Thin.class).with("punctual.jobs.pay." + setting).start().job();

    assertThat(job.guarantee()).isEqualTo(guarantee);
    assertThat(job.guaranteeReason()).contains(reason);
    assertThat(logs.infos())
        .contains("The guarantee of pay is " + words + ". " + job.guaranteeReason());
    assertThat(warningsOfLapse()).isEmpty();
  }

  @Test
  void aJobThatIsOnlyOncePerClusterIsAtMostOnce() {
    Shop shop =
        shop(Shapes.Thin.class)
            .with("punctual.jobs.pay.durable=false", "punctual.jobs.pay.once-per-cluster=true");

    assertThat(shop.start().job().guarantee()).isEqualTo(Guarantee.AT_MOST_ONCE);
  }

  static Stream<Arguments> flawedTransactions() {
    return Stream.of(
        Arguments.of(Shapes.InjectsItself.class, "injects itself"),
        Arguments.of(Shapes.ReadOnly.class, "read-only"),
        Arguments.of(BeginsNone.class, "begins no transaction"),
        Arguments.of(OnSecondManager.class, "another database"));
  }

  @ParameterizedTest
  @MethodSource("flawedTransactions")
  void aTransactionThatCannotCarryTheSuccessGetsOneWarningWithItsCause(Class<?> job, String cause) {
    Shop shop = withSecondManager(shop(job), other).start();
    assertThat(shop.job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);

    assertThat(shop.passAnHour().passAnHour().outcomes())
        .containsExactly(Outcome.SUCCESS, Outcome.SUCCESS);
    assertThat(warningsOfLapse()).singleElement().asString().contains("Job pay", cause);
  }

  @Test
  void whatARunHasShownHoldsOnEveryNodeUntilALaterProcessRunsWithoutIt() {
    Shop worker = shop(Shapes.WithTransaction.class, Shapes.TenantAspect.class).start();
    assertThat(worker.job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
    worker.passAnHour().passAnHour().close();
    assertThat(warningsOfLapse()).singleElement().asString().contains("several times");

    Shop web = shopAt(2, Shapes.WithTransaction.class).with("punctual.worker=false").start();
    assertThat(web.job().guaranteeReason()).contains("several times");
    Shop mended = shopAt(2, Shapes.WithTransaction.class).start();
    assertThat(mended.job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);
    assertThat(mended.passAnHour().job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
  }

  /** Charges a second tenant in the first run alone. */
  @Aspect
  @Order(0)
  public static class SecondTenantOnce {
    private boolean done;

    @Around("execution(* pay())")
    public void each(ProceedingJoinPoint call) throws Throwable {
      call.proceed();
      if (!done) {
        done = true;
        Till.TENANT.set("two");
        try {
          call.proceed();
        } finally {
          Till.TENANT.remove();
        }
      }
    }
  }

  @Test
  void aRunWithOneCallDoesNotMakeUpForOneWithSeveralInTheSameProcess() {
    Shop shop =
        shop(Shapes.WithTransaction.class, SecondTenantOnce.class)
            .start()
            .passAnHour()
            .passAnHour();

    assertThat(chargesIn(database)).containsExactly("one", "one", "two");
    assertThat(shop.job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);
  }

  private Shop failingForSecondTenant(Runnable failure, Shop shop) {
    AtomicBoolean struck = new AtomicBoolean();
    shop.insert =
        tenant -> {
          if (tenant.equals("two") && !struck.getAndSet(true)) {
            failure.run();
            throw new IllegalStateException("The second tenant fails");
          }
          new JdbcTemplate(shop.source)
              .update("insert into charge values (?, ?)", UUID.randomUUID().toString(), tenant);
        };
    return shop;
  }

  @Test
  void theSuccessOfAFirstTenantDoesNotHideTheFailureOfALaterOne() {
    Shop shop =
        failingForSecondTenant(
            Apps.NOTHING, shop(Shapes.WithTransaction.class, Shapes.TenantAspect.class));

    assertThat(shop.start().passAnHour().outcomes())
        .containsExactly(Outcome.SUCCESS, Outcome.FAILURE);
    assertThat(chargesIn(database)).contains("two");
  }

  @Test
  void theSuccessOfAFirstTenantDoesNotStandIfTheNodeDiesAtALaterOne() {
    Shop dying = shop(Shapes.WithTransaction.class, Shapes.TenantAspect.class);
    failingForSecondTenant(dying.wire::cut, dying).start().until(dying.wire::isCut);
    new JdbcTemplate(database).update("update punctual_node set renewed_at = renewed_at - 3600000");

    Shop heir = shopAt(1, Shapes.WithTransaction.class, Shapes.TenantAspect.class).start();
    heir.until(() -> heir.job().lastSuccess() != null);

    assertThat(chargesIn(database)).contains("two");
  }

  @Test
  void aTransactionThatADecoratorBeginsCannotBeSeenAndTheJobSaysSo() {
    Shop shop = inTransactionOfDecorator(shop(Shapes.WithTransaction.class)).start().passAnHour();

    assertThat(shop.job().guaranteeReason()).contains("no writing transaction");
  }

  private static Shop inTransactionOfDecorator(Shop shop) {
    shop.context.registerBean(
        ThreadPoolTaskSchedulerCustomizer.class,
        () ->
            scheduler ->
                scheduler.setTaskDecorator(
                    task ->
                        () ->
                            new TransactionTemplate(
                                    shop.context.getBean(PlatformTransactionManager.class))
                                .executeWithoutResult(status -> task.run())));
    return shop;
  }

  @Aspect
  @Order(0)
  public static class CatchesForEachTenant {
    private final List<Throwable> caught = new ArrayList<>();

    @Around("execution(* pay())")
    public void each(ProceedingJoinPoint call) {
      Shapes.forEachTenant(() -> caught.add(catchThrowable(call::proceed)));
    }
  }

  @ParameterizedTest
  @ValueSource(classes = {Shapes.WithTransaction.class, Shapes.Thin.class})
  void aFirstTenantsFailureThatTheLoopCatchesIsNotTakenForARetry(Class<?> job) {
    Shop shop =
        shop(job, CatchesForEachTenant.class).start(Till.Fault.BEFORE_THE_COMMIT).passAnHour();

    assertThat(shop.outcomes()).containsExactly(Outcome.SUCCESS, Outcome.FAILURE);
    assertThat(chargesIn(database)).containsAll(Shapes.TENANTS);
  }

  /** With no order, it comes inside the transaction. */
  @Aspect
  public static class RetriesInside {
    @Around("execution(* pay())")
    public void twice(ProceedingJoinPoint call) throws Throwable {
      if (catchThrowable(call::proceed) != null) {
        call.proceed();
      }
    }
  }

  @Test
  void aRetryInsideTheTransactionCommits() {
    Shop shop =
        shop(Shapes.WithTransaction.class, RetriesInside.class).start(Till.Fault.BEFORE_THE_COMMIT);

    assertThat(shop.passAnHour().outcomes()).containsExactly(Outcome.SUCCESS);
  }

  @Test
  void behindARouterAJobIsAtLeastOnceUntilARunHasShownMore() {
    Shop shop =
        shop(Shapes.WithTransaction.class, Shapes.RoutingAspect.class)
            .over(Shapes.router(database, database))
            .start();

    assertThat(shop.job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);
    assertThat(shop.passAnHour().job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
  }

  @Test
  void aDataSourceThatThrowsOutsideARunDoesNotStopStartUp() {
    DataSource needsTenant =
        new DelegatingDataSource(database) {
          @Override
          public Connection getConnection() throws SQLException {
            if (JobRun.current().isEmpty()) {
              throw new NoSuchElementException("There is no tenant");
            }
            return super.getConnection();
          }
        };
    Shop shop = shop(Shapes.WithTransaction.class).storingIn(database).over(needsTenant).start();

    assertThat(shop.passAnHour().job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
  }

  // A job that has asked for exactly once.

  public static class BeginsNone extends Shapes.WithTransaction {
    @Override
    @Pay
    @Transactional(propagation = Propagation.SUPPORTS)
    public void pay() {
      super.pay();
    }
  }

  public static class OnSecondManager extends Shapes.WithTransaction {
    @Override
    @Pay
    @Transactional("second")
    public void pay() {
      super.pay();
    }
  }

  public static class Reactive {
    @Pay
    public Mono<Void> pay() {
      return Mono.empty();
    }
  }

  public static class ReturnsFuture {
    @Pay
    public Future<Void> pay() {
      return new CompletableFuture<>();
    }
  }

  public static class FinalMethod extends Shapes.Service {
    @Pay
    public final void pay() {}
  }

  /** Nothing makes a proxy of it, as in AspectJ mode. */
  public static class AsyncUnseen {
    @Async
    @Pay
    public void pay() {}
  }

  static Stream<Arguments> uncoverableMethods() {
    return Stream.of(
        Arguments.of(Reactive.class, "reactive"),
        Arguments.of(ReturnsFuture.class, "returns a future"),
        Arguments.of(FinalMethod.class, "final"),
        Arguments.of(Shapes.ReadOnly.class, "read-only"),
        Arguments.of(BeginsNone.class, "begins no transaction"),
        Arguments.of(OnSecondManager.class, "another database"));
  }

  @ParameterizedTest
  @MethodSource("uncoverableMethods")
  void aMethodThatCannotBeCoveredStopsStartUp(Class<?> job, String cause) {
    expectRefusal(
        withSecondManager(shop(job), other).with(EXACTLY),
        job.getName() + ".pay",
        cause,
        "make the job durable");
  }

  @Test
  void anAsyncMethodThatNoProxyHandsOverStopsStartUp() {
    Apps.scheduling(EXACTLY)
        .withBean(DataSource.class, () -> database)
        .withBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(database))
        .withBean(AsyncUnseen.class)
        .run(
            context ->
                assertThat(Apps.failureOf(context)).contains("cannot be exactly-once", "@Async"));
  }

  @ParameterizedTest
  @ValueSource(classes = {Shapes.Thin.class, Shapes.Family.class})
  void withNoManagerOnTheStoresDatabaseStartUpStops(Class<?> job) {
    expectRefusal(
        shop(job).with(EXACTLY).storingIn(database).over(other),
        "Job pay",
        "None of the transaction managers [transactionManager] is on the database");
  }

  @Test
  void ofSeveralManagersTheOneOnTheStoresDatabaseIsTaken() {
    Shop shop =
        withSecondManager(shop(Shapes.WithoutTransaction.class), database)
            .with(EXACTLY)
            .storingIn(database)
            .over(other);
    shop.insert =
        tenant ->
            new JdbcTemplate(database)
                .update("insert into charge values (?, ?)", UUID.randomUUID().toString(), tenant);

    shop.start(Till.Fault.AFTER_THE_COMMIT).passAnHour();

    assertThat(chargesIn(database)).hasSize(1);
  }

  @Test
  void withSeveralManagersOnTheStoresDatabaseASettingPicksOne() {
    expectRefusal(
        withSecondManager(shop(Shapes.Thin.class), database).with(EXACTLY),
        "[second, transactionManager]",
        "punctual.jobs.pay.transaction-manager");
    expectRefusal(
        shop(Shapes.Thin.class).with(EXACTLY, "punctual.jobs.pay.transaction-manager=none"),
        "\"none\"",
        "[transactionManager]");

    withSecondManager(shop(Shapes.Thin.class), database)
        .with(EXACTLY, "punctual.jobs.pay.transaction-manager=transactionManager")
        .start(Till.Fault.AFTER_THE_COMMIT)
        .passAnHour();

    assertThat(chargesIn(database)).hasSize(1);
  }

  private void expectNothingCommitted(Shop shop, String cause) {
    assertThat(shop.start().passAnHour().outcomes()).containsOnly(Outcome.FAILURE);
    assertThat(shop.job().lastFailure().error().message())
        .contains("could not be exactly once", cause);
    assertThat(chargesIn(database)).isEmpty();
    assertThat(chargesIn(other)).isEmpty();
  }

  @Test
  void aRunThatIsRoutedToAnotherDatabaseFailsBeforeItCommits() {
    expectNothingCommitted(
        shop(Shapes.Thin.class, Shapes.RoutingAspect.class)
            .with(EXACTLY)
            .over(Shapes.router(database, other)),
        "another database");
  }

  @Test
  void aRunWhoseServiceUsesAnotherManagerFailsBeforeItCommits() {
    expectNothingCommitted(
        withSecondManager(shop(Shapes.Thin.class), database)
            .with(EXACTLY)
            .storingIn(database)
            .over(other),
        "two managers");
  }

  @Test
  void aMethodThatCatchesTheRefusalOfAnotherManagerStillCommitsNothing() {
    Shop shop = withSecondManager(shop(Shapes.WithoutTransaction.class), other).with(EXACTLY);
    shop.insert =
        tenant -> {
          new JdbcTemplate(shop.source).update("insert into charge values ('1', ?)", tenant);
          assertThatThrownBy(
                  () ->
                      new TransactionTemplate(
                              shop.context.getBean("second", PlatformTransactionManager.class))
                          .executeWithoutResult(status -> {}))
              .hasMessageContaining("two managers");
        };

    assertThat(shop.start().passAnHour().outcomes()).containsOnly(Outcome.FAILURE);
    assertThat(chargesIn(database)).isEmpty();
  }

  @Test
  void aRunInTheTransactionOfADecoratorFailsBeforeItsMethodIsCalled() {
    expectNothingCommitted(
        inTransactionOfDecorator(shop(Shapes.Thin.class)).with(EXACTLY), "task decorator");
  }

  @Test
  void onceItsMethodHasBeenCalledSeveralTimesAJobThatIsExactlyOnceCommitsNothingMore() {
    Shop shop =
        shop(Shapes.Thin.class, Shapes.TenantAspect.class).with(EXACTLY).start().passAnHour();
    assertThat(chargesIn(database)).isEqualTo(Shapes.TENANTS);
    assertThat(shop.job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);
    assertThat(logs.errors())
        .singleElement()
        .asString()
        .contains("only at least once", "Use a family");

    assertThat(shop.passAnHour().job().failedForGood()).isTrue();
    assertThat(chargesIn(database)).isEqualTo(Shapes.TENANTS);
  }

  // Rollbacks.

  public static class RollsBack extends Shapes.WithTransaction {
    @Override
    @Pay
    @Transactional
    public void pay() {
      super.pay();
      TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
    }
  }

  public static class RollsBackWithoutAnnotation extends Shapes.WithoutTransaction {
    @Override
    @Pay
    public void pay() {
      super.pay();
      TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"durable=false", "durable=true", "exactly-once=true"})
  void aRunThatIsRolledBackWithNoExceptionIsAFailure(String kind) {
    Class<?> job = kind.startsWith("exactly") ? RollsBackWithoutAnnotation.class : RollsBack.class;
    Shop shop = shop(job).with("punctual.jobs.pay." + kind).start().passAnHour();

    assertThat(shop.outcomes()).containsExactly(Outcome.FAILURE, Outcome.FAILURE);
    assertThat(shop.job().lastFailure().error().message()).contains("rolled back");
    assertThat(shop.job().gaps()).map(Gap::reason).containsExactly(Gap.Reason.FAILED);
  }

  public static class KeepsItsWork extends Shapes.WithTransaction {
    @Override
    @Pay
    @Transactional(noRollbackFor = IllegalArgumentException.class)
    public void pay() {
      super.pay();
      throw new IllegalArgumentException("The card is declined");
    }
  }

  @Test
  void noRollbackForIsObeyedInTheLastAttemptAlone() {
    Shop shop = shop(KeepsItsWork.class).start().passAnHour();

    assertThat(shop.outcomes()).containsExactly(Outcome.FAILURE, Outcome.FAILURE);
    assertThat(shop.job().lastFailure().error().message()).isEqualTo("The card is declined");
    assertThat(chargesIn(database)).hasSize(1);
  }

  @Test
  void workThatWasKeptDespiteAFailureIsNotRepeatedWhenItsNodeDies() {
    Shop dying = shop(KeepsItsWork.class).with("punctual.defaults.retries=0");
    dying.start(Till.Fault.THE_NODE_DIES_AFTER_THE_COMMIT).until(dying.wire::isCut);
    new JdbcTemplate(database).update("update punctual_node set renewed_at = renewed_at - 3600000");

    Shop heir = shopAt(1, KeepsItsWork.class).with("punctual.defaults.retries=0").start();
    heir.until(() -> heir.job().failedForGood());

    assertThat(chargesIn(database)).hasSize(1);
  }

  public static class ThrowsChecked {
    @Autowired Till till;

    @Transactional
    @Pay
    public void pay() throws IOException {
      till.charge();
      throw new IOException("The bank is closed");
    }
  }

  @Test
  void aCheckedExceptionRollsBackTheLastAttemptToo() {
    assertThat(shop(ThrowsChecked.class).start().passAnHour().job().failedForGood()).isTrue();
    assertThat(chargesIn(database)).isEmpty();
  }

  @Test
  void aStopThatComesAfterALocalJobsCommitDoesNotUndoItsSuccess() {
    Shop shop =
        shop(Shapes.WithTransaction.class)
            .with("punctual.jobs.pay.durable=false", "punctual.jobs.pay.timeout=1m");
    shop.insert =
        tenant ->
            TransactionSynchronizationManager.registerSynchronization(
                new TransactionSynchronization() {
                  @Override
                  public void afterCommit() {
                    shop.time.advance(Duration.ofMinutes(2));
                  }
                });

    assertThat(shop.start().passAnHour().outcomes()).containsExactly(Outcome.SUCCESS);
  }

  // The database at start-up.

  @ParameterizedTest
  @CsvSource({"delete, punctual_job_run", "insert, punctual_job_state", "update, punctual_node"})
  void aMissingPrivilegeStopsStartUpWithItsGrant(String privilege, String table) {
    shop(Shapes.Thin.class).start().close();
    JdbcTemplate admin = new JdbcTemplate(database);
    admin.execute("create user clerk password ''");
    for (String each :
        List.of("version", "node", "job_state", "job_run", "group", "checkpoint", "job_change")) {
      admin.execute("grant select, insert, update, delete on punctual_" + each + " to clerk");
    }
    admin.execute("revoke " + privilege + " on " + table + " from clerk");
    DataSource clerk =
        new DriverManagerDataSource(
            ((DriverManagerDataSource) database).getUrl().replaceAll(";.*", ""), "clerk", "");
    String grant = "grant " + privilege + " on " + table + " to CLERK;";

    expectRefusal(shop(Shapes.Thin.class).over(clerk), "Run: " + grant);

    admin.execute(grant);
    assertThat(shop(Shapes.Thin.class).over(clerk).start().jobs().list()).hasSize(1);
  }

  @Test
  void theTablesOfTheReleaseBeforeAreRefusedWithTheScriptThatTheyNeed() {
    new ResourceDatabasePopulator(new ClassPathResource("dev/punctual/store/schema-2-h2.sql"))
        .execute(database);

    expectRefusal(
        shop(Shapes.Thin.class).with("punctual.store.initialize-schema=never"), "schema-3-h2.sql");
  }

  @Test
  void aRouterWithNoDefaultTargetIsRefusedWithRemediesThatWork() {
    expectRefusal(
        shop(Shapes.Thin.class).over(Shapes.router(null, database)),
        "setDefaultTargetDataSource",
        "@PunctualDataSource");

    shop(Shapes.Thin.class).over(Shapes.router(database, database)).start().passAnHour().close();
    shopAt(1, Shapes.Thin.class, Shapes.RoutingAspect.class)
        .over(Shapes.router(null, database))
        .storingIn(database)
        .start()
        .passAnHour();
    assertThat(chargesIn(database)).hasSize(2);
  }
}
