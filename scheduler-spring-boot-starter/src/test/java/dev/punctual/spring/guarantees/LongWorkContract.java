package dev.punctual.spring.guarantees;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/**
 * What becomes of checkpoints in the application's transactions, and of old history. The sample's
 * matrix runs this on each database too.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class LongWorkContract {
  private static final Instant START = Shop.FIRST_SLOT.minusSeconds(2);
  private static final int REQUIRED = TransactionDefinition.PROPAGATION_REQUIRED;
  private static final int REQUIRES_NEW = TransactionDefinition.PROPAGATION_REQUIRES_NEW;

  private final List<Shop> shops = new ArrayList<>();
  private final List<String> seen = new CopyOnWriteArrayList<>();

  /** Returns the test whose databases these are. */
  protected abstract GuaranteeContract databases();

  private Shop start(Consumer<Shop> setUp, Till.Fault fault, BiConsumer<Shop, JobRun> task) {
    Shop shop = new Shop(databases().database(), START).with("punctual.jobs.pay.durable=true");
    shops.add(shop);
    setUp.accept(shop);
    shop.start(fault);
    Future<?> job =
        shop.jobs()
            .schedule(
                "pay",
                JobSchedule.cron("0 0 * * * *"),
                () -> task.accept(shop, JobRun.current().orElseThrow()));
    assertThat(job).isNotDone();
    return shop;
  }

  private Shop start(BiConsumer<Shop, JobRun> task, String... settings) {
    return start(shop -> shop.with(settings), Till.Fault.NONE, task);
  }

  @AfterEach
  void closeShops() {
    shops.forEach(Shop::close);
    shops.clear();
    seen.clear();
  }

  private static void inTransaction(Shop shop, int propagation, Consumer<TransactionStatus> work) {
    TransactionTemplate template =
        new TransactionTemplate(shop.context.getBean(PlatformTransactionManager.class));
    template.setPropagationBehavior(propagation);
    template.executeWithoutResult(work);
  }

  /** Charges three customers, each in a transaction that begins with its checkpoint. */
  private static void chargeInChunks(Shop shop, JobRun run, int propagation) {
    for (int done = run.lastCheckpoint().map(Integer::parseInt).orElse(0); done < 3; done++) {
      String customer = Integer.toString(done + 1);
      inTransaction(
          shop,
          propagation,
          status -> {
            run.checkpoint(customer);
            Till.TENANT.set(customer);
            try {
              shop.context.getBean(Till.class).charge();
            } finally {
              Till.TENANT.remove();
            }
          });
    }
  }

  protected final void assertChunksAreDoneOnce(Consumer<Shop> setUp, Till.Fault fault) {
    Shop shop =
        start(setUp, fault, (node, run) -> chargeInChunks(node, run, REQUIRES_NEW)).passAnHour();
    if (shop.wire.isCut()) {
      new JdbcTemplate(databases().database())
          .update("update punctual_node set renewed_at = renewed_at - 3600000");
      shop =
          start(setUp, Till.Fault.NONE, (node, run) -> chargeInChunks(node, run, REQUIRES_NEW))
              .passAnHour();
    }
    assertThat(databases().charges()).containsExactly("1", "2", "3");
    assertThat(shop.outcomes()).startsWith(Outcome.SUCCESS);
    assertThat(
            new JdbcTemplate(databases().database())
                .queryForList("select * from punctual_checkpoint"))
        .isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void eachChunkIsDoneOnceWhereverItsTransactionFails(Till.Fault fault) {
    assertChunksAreDoneOnce(shop -> {}, fault);
    assertThat(shops.get(0).job().guarantee()).isEqualTo(Guarantee.AT_LEAST_ONCE);
  }

  @Test
  void eachChunkOfAJobThatIsExactlyOnceIsDoneOnce() {
    assertChunksAreDoneOnce(
        shop -> shop.with(GuaranteeContract.EXACTLY), Till.Fault.AFTER_THE_COMMIT);
    assertThat(shops.get(0).job().guarantee()).isEqualTo(Guarantee.EXACTLY_ONCE);
  }

  @Test
  void eachChunkInAnotherSchemaIsDoneOnce() {
    assertChunksAreDoneOnce(
        shop -> shop.storingIn(databases().database()).over(databases().tenantSchema()),
        Till.Fault.THE_ANSWER_TO_THE_COMMIT_IS_LOST);
  }

  @Test
  void aChunkThatIsRolledBackOnAnotherDatabaseIsNotSkipped() {
    assertChunksAreDoneOnce(
        shop -> shop.storingIn(databases().database()).over(databases().otherDatabase()),
        Till.Fault.BEFORE_THE_COMMIT);
  }

  @Test
  void aChunkOfALocalJobThatIsRolledBackIsNotSkipped() {
    assertChunksAreDoneOnce(
        shop -> shop.with("punctual.jobs.pay.durable=false"), Till.Fault.THE_COMMIT_FAILS);
  }

  @Test
  void aRunThatGoesOnAfterACommitWithNoAnswerFindsWhatWasStored() {
    start(
            shop -> {},
            Till.Fault.THE_ANSWER_TO_THE_COMMIT_IS_LOST,
            (shop, run) -> {
              assertThatThrownBy(() -> chargeInChunks(shop, run, REQUIRED))
                  .hasRootCauseMessage("Connection reset");
              chargeInChunks(shop, run, REQUIRED);
            })
        .passAnHour();
    assertThat(databases().charges()).containsExactly("1", "2", "3");
    assertThat(shops.get(0).outcomes()).containsExactly(Outcome.SUCCESS);
  }

  @Test
  void aCheckpointFollowsSavepointsAndCallbacks() {
    start(
            (shop, run) -> {
              seen.add(run.lastCheckpoint().orElse("none"));
              inTransaction(
                  shop,
                  REQUIRED,
                  status -> {
                    run.checkpoint("kept");
                    Object savepoint = status.createSavepoint();
                    run.checkpoint("undone");
                    seen.add(run.lastCheckpoint().orElseThrow());
                    status.rollbackToSavepoint(savepoint);
                  });
              seen.add(run.lastCheckpoint().orElseThrow());
              inTransaction(
                  shop,
                  REQUIRED,
                  status ->
                      TransactionSynchronizationManager.registerSynchronization(
                          new TransactionSynchronization() {
                            @Override
                            public void afterCommit() {
                              run.checkpoint("after the commit");
                            }
                          }));
              throw new IllegalStateException("It fails");
            })
        .passAnHour();
    assertThat(seen).startsWith("none", "undone", "kept", "after the commit");
  }

  @Test
  void aChunkOnAThreadOfTheJobsOwnCommitsNothingOnceItsRunIsTakenOver() {
    start(
            (shop, run) -> {
              if (run.attempt() == 1) {
                new JdbcTemplate(databases().database())
                    .update("update punctual_job_run set outcome = 'failure'");
                CompletableFuture.runAsync(() -> chargeInChunks(shop, run, REQUIRED))
                    .whenComplete((done, failure) -> seen.add(String.valueOf(failure)))
                    .join();
              }
            })
        .passAnHour();
    assertThat(seen).singleElement().asString().contains("another node has taken its run over");
    assertThat(databases().charges()).isEmpty();
  }

  @Test
  void aJobThatIsExactlyOnceCannotSetACheckpointThatWouldOutliveItsWork() {
    Shop node =
        start(
                (shop, run) -> {
                  seen.add(run.lastCheckpoint().orElse("none"));
                  inTransaction(
                      shop,
                      TransactionDefinition.PROPAGATION_NOT_SUPPORTED,
                      status -> run.checkpoint("ahead"));
                },
                GuaranteeContract.EXACTLY)
            .passAnHour();
    assertThat(seen).containsExactly("none", "none");
    assertThat(node.job().lastFailure().error().message())
        .contains("Set each checkpoint in the transaction that does its work");
  }

  @Test
  void runsAreKeptForTheirAgeBeyondTheLatestHundredAndNoLonger() {
    Shop shop =
        start(
            (node, run) -> Assert.state(run.slot().isAfter(Shop.FIRST_SLOT), "It fails"),
            "punctual.jobs.pay.keep-runs=5d",
            "punctual.jobs.pay.retries=0");
    shop.time.advance(Duration.ofHours(130));
    List<PastRun> kept = shop.jobs().history("pay", Instant.MIN, Instant.MAX);
    assertThat(kept).as("five days, both ends included, and the last failure").hasSize(122);
    assertThat(kept.get(121).slot()).isEqualTo(Shop.FIRST_SLOT);
    assertThat(shop.jobs().history("pay")).isEqualTo(kept.subList(0, 100));
    assertThat(shop.jobs().history("pay", kept.get(110).slot(), kept.get(108).slot()))
        .isEqualTo(kept.subList(108, 111));
  }
}
