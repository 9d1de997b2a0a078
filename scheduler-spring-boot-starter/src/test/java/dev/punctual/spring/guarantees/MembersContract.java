package dev.punctual.spring.guarantees;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.run.runner.JobSearch;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobListener;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/**
 * What a family's stored members do in the application's transactions, and how they are found. The
 * sample's matrix runs this on each database too.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class MembersContract {
  private static final Instant START = Shop.FIRST_SLOT.minusSeconds(3_600);
  private static final JobSchedule NOW = JobSchedule.at(START);
  private static final JobSchedule LATER = JobSchedule.at(Shop.FIRST_SLOT);

  private final List<String> runs = new CopyOnWriteArrayList<>();
  private final List<String> changes = new CopyOnWriteArrayList<>();
  private Shop shop;
  private JobFamily family;
  private Consumer<String> task;

  /** Returns the test whose databases these are. */
  protected abstract GuaranteeContract databases();

  protected Stream<Named<Consumer<Shop>>> setUps() {
    return Stream.of(
        Named.of("JDBC", shop -> {}),
        Named.of("a lazy proxy", shop -> shop.over(new LazyConnectionDataSourceProxy(shop.source))),
        Named.of(
            "connections that do not commit by themselves",
            shop -> shop.over(withoutAutoCommit(shop.source))),
        Named.of("a second pool for Punctual", shop -> shop.storingIn(databases().database())),
        Named.of(
            "another schema",
            shop -> shop.storingIn(databases().database()).over(databases().tenantSchema())));
  }

  protected static DataSource withoutAutoCommit(DataSource source) {
    return new DelegatingDataSource(source) {
      @Override
      public Connection getConnection() throws SQLException {
        Connection connection = super.getConnection();
        connection.setAutoCommit(false);
        return connection;
      }
    };
  }

  private void start(Consumer<Shop> setUp) {
    runs.clear();
    changes.clear();
    task = key -> Assert.state(!key.startsWith("bad"), "It fails");
    shop =
        new Shop(databases().database(), START)
            .with("punctual.jobs.remind.durable=true", "punctual.defaults.retries=0");
    shop.context.registerBean(
        JobListener.class,
        () ->
            new JobListener() {
              @Override
              public void changed(String job, String action, String user) {
                changes.add(action + " " + job);
              }
            });
    setUp.accept(shop);
    family =
        shop.start()
            .jobs()
            .family(
                "remind",
                key -> {
                  runs.add(key);
                  task.accept(key);
                });
  }

  @AfterEach
  void closeShop() {
    shop.close();
  }

  private TransactionTemplate transaction(int propagation) {
    TransactionTemplate template =
        new TransactionTemplate(shop.context.getBean(PlatformTransactionManager.class));
    template.setPropagationBehavior(propagation);
    return template;
  }

  private void commit(Runnable work) {
    transaction(TransactionDefinition.PROPAGATION_REQUIRED)
        .executeWithoutResult(status -> work.run());
  }

  private void rollBack(int propagation, Runnable work) {
    transaction(propagation)
        .executeWithoutResult(
            status -> {
              work.run();
              status.setRollbackOnly();
            });
  }

  private void rollBack(Runnable work) {
    rollBack(TransactionDefinition.PROPAGATION_REQUIRED, work);
  }

  private List<String> runsAfter(Duration time) {
    shop.time.advance(time);
    return runs;
  }

  @ParameterizedTest
  @MethodSource("setUps")
  void aPutAndARemoveCommitOrRollBackWithTheirTransaction(Consumer<Shop> setUp) {
    start(setUp);
    family.put("kept", LATER);
    family.put("cancelled", LATER);

    rollBack(
        () -> {
          family.put("undone", NOW);
          family.put("kept", NOW);
          family.remove("cancelled");
          assertThat(family.keys()).containsExactly("kept", "undone");
        });
    assertThat(runsAfter(Duration.ofSeconds(10))).isEmpty();
    assertThat(family.keys()).containsExactly("cancelled", "kept");

    commit(
        () -> {
          family.put("kept", LATER);
          family.put("new", NOW);
          family.remove("cancelled");
          family.remove("absent");
        });
    assertThat(runsAfter(Duration.ZERO)).as("with no wait for a poll").containsExactly("new");
    assertThat(runsAfter(Duration.ofHours(2))).containsExactly("new", "kept");
    assertThat(changes).doesNotContain("put remind:undone").contains("put remind:new");
  }

  @ParameterizedTest
  @MethodSource("setUps")
  void aPutAfterTheCommitIsCommittedByItself(Consumer<Shop> setUp) {
    start(setUp);

    commit(
        () ->
            TransactionSynchronizationManager.registerSynchronization(
                new TransactionSynchronization() {
                  @Override
                  public void afterCommit() {
                    family.put("after-commit", LATER);
                    assertThat(storedKeys()).contains("remind:after-commit");
                    // This joins the transaction that has committed.
                    commit(() -> family.put("joined", LATER));
                    assertThat(storedKeys()).contains("remind:joined");
                  }

                  @Override
                  public void afterCompletion(int status) {
                    family.put("in-a-listener", LATER);
                  }
                }));

    assertThat(family.keys()).containsExactly("after-commit", "in-a-listener", "joined");
  }

  /** Returns the names of the members, as another session sees them. */
  private List<String> storedKeys() {
    return CompletableFuture.supplyAsync(
            () ->
                new JdbcTemplate(databases().database())
                    .queryForList(
                        "select name from punctual_job_state where kind = 'stored'", String.class))
        .join();
  }

  @Test
  void aPutGoesWithTheInnermostTransactionThatWrites() {
    start(shop -> {});
    TransactionTemplate readOnly = transaction(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    readOnly.setReadOnly(true);

    rollBack(
        () -> {
          transaction(TransactionDefinition.PROPAGATION_REQUIRES_NEW)
              .executeWithoutResult(status -> family.put("inner", LATER));
          transaction(TransactionDefinition.PROPAGATION_NOT_SUPPORTED)
              .executeWithoutResult(status -> family.put("outside", LATER));
          readOnly.executeWithoutResult(status -> family.put("read-only", LATER));
          family.put("outer", LATER);
        });
    commit(
        () -> {
          family.put("before-savepoint", LATER);
          rollBack(TransactionDefinition.PROPAGATION_NESTED, () -> family.put("nested", LATER));
        });

    assertThat(family.keys()).containsExactly("before-savepoint", "inner", "outside", "read-only");
    shop.time.advance(Duration.ZERO);
    assertThat(changes).hasSize(4).doesNotContain("put remind:nested");
  }

  @Test
  void aMemberCanBeReadAndChangedInTheTransactionThatHasPutIt() {
    start(shop -> {});
    family.put("known", LATER);

    commit(
        () ->
            Stream.of("known", "new")
                .forEach(
                    key -> {
                      family.put(key, JobSchedule.cron("0 0 * * * *"));
                      shop.jobs().pause("remind:" + key);
                      shop.jobs().runNow("remind:" + key);
                      assertThat(shop.jobs().get("remind:" + key).paused()).isTrue();
                    }));

    assertThat(runsAfter(Duration.ofHours(2))).containsExactlyInAnyOrder("known", "new");
  }

  @Test
  void aMemberWhoseEndWaitsForAnOpenTransactionKeepsNoPlaceOfItsCap() {
    start(shop -> shop.with("punctual.jobs.remind.max-concurrent=1"));
    List<Runnable> commits = new ArrayList<>();
    task = key -> commits.add(key.equals("first") ? keepOpen(() -> family.remove(key)) : () -> {});
    family.put("first", NOW);
    family.put("second", JobSchedule.at(START.plusSeconds(1)));

    try {
      assertThat(runsAfter(Duration.ofSeconds(30))).containsExactly("first", "second");
      assertThat(stored().troubles().count(Trouble.STORE_DOWN)).isZero();
    } finally {
      commits.forEach(Runnable::run);
      shop.time.advance(Duration.ofSeconds(5));
    }
  }

  @Test
  void aTransactionOnAnotherDatabaseIsLeftAlone() {
    start(shop -> shop.storingIn(databases().database()).over(databases().otherDatabase()));

    rollBack(() -> family.put("first", LATER));
    commit(
        () -> {
          family.put("second", LATER);
          new JdbcTemplate(shop.source).update("insert into charge values ('1', 'one')");
        });

    assertThat(family.keys()).containsExactly("first", "second");
    assertThat(databases().charges()).containsExactly("one");
  }

  @Test
  void aTransactionThatStaysOpenHoldsUpNoOtherMember() {
    start(shop -> {});
    JobSchedule minutely = JobSchedule.cron("0 * * * * *");
    Stream.of("moved", "reborn", "other").forEach(key -> family.put(key, minutely));
    runsAfter(Duration.ofSeconds(61)).clear();
    family.remove("reborn");
    Runnable commit =
        keepOpen(
            () -> {
              family.put("new", LATER);
              family.put("moved", JobSchedule.cron("0 0 0 * * *"));
              family.put("reborn", LATER);
              family.remove("absent");
            });

    try {
      IntStream.range(0, 20).forEach(key -> family.put("k" + key, NOW));
      assertThat(runsAfter(Duration.ofSeconds(60))).hasSize(21).contains("other");
    } finally {
      commit.run();
    }
  }

  /** Does some work in a transaction on another thread, and returns what commits that. */
  private Runnable keepOpen(Runnable work) {
    CompletableFuture<Boolean> done = new CompletableFuture<>();
    CompletableFuture<Boolean> mayCommit = new CompletableFuture<>();
    CompletableFuture<?> committed =
        CompletableFuture.runAsync(
            () ->
                commit(
                    () -> {
                      work.run();
                      done.complete(true);
                      mayCommit.join();
                    }),
            body -> new Thread(body).start());
    CompletableFuture.anyOf(done, committed).join();
    return () -> {
      mayCommit.complete(true);
      committed.join();
    };
  }

  @Test
  void aOneOffThatIsExactlyOncePutsItsNextTimeWithItsWork() {
    start(
        shop ->
            shop.with("punctual.jobs.remind.exactly-once=true", "punctual.jobs.remind.retries=1"));
    task =
        key -> {
          if (runs.size() < 3) {
            family.put(key, LATER);
            family.put(
                "attempt-" + runs.size(), JobSchedule.at(Shop.FIRST_SLOT.plusSeconds(86_400)));
          }
          Assert.state(runs.size() > 1, "The first attempt fails");
        };
    family.put("order", NOW);

    assertThat(runsAfter(Duration.ofHours(2))).containsExactly("order", "order", "order");
    assertThat(family.keys()).containsExactly("attempt-2");
  }

  private List<String> page(String text, JobSearch.State state, int offset, int limit) {
    return stored().page(new JobSearch(text, state), offset, limit).members().stream()
        .map(job -> job.name().substring("remind:".length()))
        .toList();
  }

  private StoredFamily stored() {
    return shop.context.getBean(JobCatalog.class).storedFamily("remind");
  }

  @Test
  void membersAreCountedAndListedWithTheTroubledOnesFirst() {
    start(shop -> shop.with("punctual.jobs.remind.missed-runs=catch-up"));
    JobSchedule minutely = JobSchedule.cron("0 * * * * *");
    family.put("bad-once", NOW);
    family.put("bad-always", minutely);
    family.put("done", NOW);
    family.put("paused", minutely);
    Stream.of("B_1", "a-1", "c.1").forEach(key -> family.put(key, LATER));
    shop.jobs().pause("remind:paused");
    shop.jobs().pause("remind:c.1");
    shop.time.advance(Duration.ofSeconds(130));

    JobTotals totals = stored().totals();
    assertThat(
            List.of(
                totals.jobs,
                totals.paused,
                totals.withGaps,
                totals.failedForGood,
                totals.mostFailuresInARow,
                totals.slotsToRepair))
        .containsExactly(6L, 2L, 3L, 2L, 2L, 4L);
    assertThat(Stream.of(Trouble.FAILING, Trouble.GAPS, Trouble.LATE).map(totals::count))
        .containsExactly(2L, 2L, 0L);
    assertThat(page("", null, 0, 10))
        .containsExactly("bad-always", "bad-once", "paused", "a-1", "B_1", "c.1");
    assertThat(page("", null, 2, 2)).containsExactly("paused", "a-1");
    assertThat(page("", null, 99, 4)).as("the last page").containsExactly("B_1", "c.1");
    assertThat(page("b_", null, 0, 10)).containsExactly("B_1");
    assertThat(page("%", null, 0, 10)).isEmpty();
    assertThat(page("", JobSearch.State.PAUSED, 0, 10)).containsExactly("paused", "c.1");
    assertThat(page("once", JobSearch.State.GAPS, 0, 10)).containsExactly("bad-once");
    assertThat(page("", JobSearch.State.TROUBLE, 0, 10)).hasSize(3);

    shop.context.getBean(PunctualTaskScheduler.class).stop();
    shop.time.advance(Duration.ofHours(1));
    assertThat(page("", JobSearch.State.TROUBLE, 0, 10))
        .contains("a-1", "B_1")
        .doesNotContain("c.1");
    assertThat(stored().troubles().longestOverdue).isEqualTo(Duration.ofSeconds(3_550));
  }

  @Test
  void theRowsOfFormerMembersGoAfterAWeekAndThoseOfAForgottenFamilyAtOnce() {
    start(shop -> {});
    JdbcTemplate sql = new JdbcTemplate(databases().database());
    family.put("done", NOW);
    family.put("bad", NOW);
    family.put("removed", LATER);
    family.remove("removed");
    shop.time.advance(Duration.ofSeconds(1));
    assertThat(shop.jobs().history("remind:done")).hasSize(1);
    assertThat(shop.jobs().get("remind:done").state()).isEqualTo(JobStatus.State.FINISHED);

    shop.time.advance(Duration.ofDays(8));
    assertThat(sql.queryForList("select name from punctual_job_state", String.class))
        .containsExactlyInAnyOrder("remind", "remind:bad");
    shop.close();

    shop = new Shop(databases().database(), START).with("punctual.defaults.durable=true").start();
    shop.jobs().forget("remind");
    assertThat(sql.queryForList("select * from punctual_job_state")).isEmpty();
    assertThat(sql.queryForList("select * from punctual_job_run")).isEmpty();
  }
}
