package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Node.JOB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PunctualJob;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;
import org.springframework.util.function.SingletonSupplier;

/** Checkpoints and progress, as far as they need no transaction. */
class LongRunsTest {
  @RegisterExtension final Nodes nodes = new Nodes();
  @RegisterExtension final Logs logs = new Logs();

  private final List<String> found = new ArrayList<>();

  private static JobRun run() {
    return JobRun.current().orElseThrow();
  }

  /** Each run notes its checkpoint and sets its own number as the next, and the first few fail. */
  private Node startFailing(int runs, String... settings) {
    Node node = nodes.startAt(5, settings);
    node.job.action =
        number -> {
          found.add(run().lastCheckpoint().orElse("none"));
          run().checkpoint("run " + number);
          Assert.state(number > runs, "It fails");
        };
    return node;
  }

  @OfBothKinds
  void aRetryAndARepairGoOnFromTheCheckpointOfTheirOwnSlot(String kind) {
    Node node = startFailing(2, kind, "retries=1", "retry-delay=1s");
    node.to(21).jobs.run(JOB, Node.at(10));
    node.to(22).jobs.runAgain(JOB, Node.at(10));
    node.to(23);
    assertThat(node.job.attempts()).containsExactly("10#1", "10#2", "20#1", "10#1", "10#1");
    assertThat(found).containsExactly("none", "run 1", "none", "run 2", "none");
  }

  @OfBothKinds
  void runAgainStartsAfreshButNotIfItIsWithdrawn(String kind) {
    Node node = startFailing(2, kind);
    node.to(11).jobs.runAgain(JOB, Node.at(10));
    node.to(12).jobs.runAgain(JOB, Node.at(10));
    node.jobs.withdraw(JOB);
    node.jobs.run(JOB, Node.at(10));
    node.to(13);
    assertThat(found).containsExactly("none", "none", "run 2");
  }

  @OfBothKinds
  void anExtraRunAtTheTimeOfASlotHasACheckpointOfItsOwn(String kind) {
    Node node = startFailing(2, kind);
    node.to(10).jobs.runNow(JOB);
    node.to(11).jobs.run(JOB, Node.at(10));
    node.to(12);
    assertThat(found).containsExactly("none", "none", "run 1");
    if (kind.endsWith("true")) {
      assertThat(nodes.database.sql().queryForList("select * from punctual_checkpoint")).isEmpty();
    }
  }

  @Test
  void aMemberThatIsRemovedAndPutAgainHasNoCheckpoint() {
    Node node = nodes.startAt(5, "enabled=false", "punctual.jobs.export.durable=true");
    JobFamily exports =
        node.jobs.family(
            "export",
            key -> {
              found.add(run().lastCheckpoint().orElse("none"));
              run().checkpoint("half");
              throw new IllegalStateException("It fails");
            });
    exports.put("a", JobSchedule.at(Node.at(6)));
    node.to(7).jobs.run("export:a", Node.at(6));
    node.to(8);
    exports.remove("a");
    exports.put("a", JobSchedule.at(Node.at(6)));
    node.to(9);
    assertThat(found).containsExactly("none", "half", "none");
  }

  @ParameterizedTest
  @CsvSource({"true, 6", "false, 5"})
  void onlyALostAttemptThatHasNotMovedTheCheckpointCountsTowardTheLimit(
      boolean moves, int attempts) {
    List<Node> lost = new ArrayList<>();
    for (int started = 0; started < 6; started++) {
      Node node = nodes.startAt(5 + 100 * started, "durable=true", "cron=10 0 0 1 1 *");
      lost.add(node);
      node.job.action =
          number -> {
            found.add(run().lastCheckpoint().orElse("none"));
            run().checkpoint("on the way");
            run().checkpoint(moves ? "attempt " + run().attempt() : "the same");
            node.database.down = true;
          };
      nodes.expireLeases();
      node.to(50 + 100 * started);
    }
    for (Node node : lost) {
      node.job.action = number -> {};
    }
    assertThat(found).hasSize(attempts);
  }

  @Test
  void aRunThatHasEndedAndBadValuesAreRefusedAsInAUnitTest() {
    JobRun ended = nodes.startAt(5).to(10).job.identities.get(0);
    assertThatIllegalStateException()
        .isThrownBy(() -> ended.checkpoint("late"))
        .withMessageContaining("has ended");

    JobRun made = new JobRun("job", Instant.EPOCH, 1, false);
    made.checkpoint("half");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> made.checkpoint("x".repeat(4_001)))
        .withMessageContaining("4001 characters");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> made.checkpoint("a\0b"))
        .withMessageContaining("character zero");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> made.progress(-1, 2))
        .withMessageContaining("-1 of 2");
    assertThat(made.lastCheckpoint()).contains("half");
  }

  @OfBothKinds
  void aRunIsStuckOnlyOnceItsProgressStandsStill(String kind) {
    Node node = nodes.startAt(5, kind);
    // On virtual time, a node that has nothing to do polls seldom. So it starts during the run.
    Supplier<Node> other =
        SingletonSupplier.of(
            () ->
                kind.endsWith("true")
                    ? nodes.start(node.time, kind, "punctual.worker=false")
                    : node);
    List<JobStatus> moving = new ArrayList<>();
    List<JobStatus> still = new ArrayList<>();
    node.job.action =
        number -> {
          for (int item = 1; number == 1 && item <= 40; item++) {
            run().progress(Math.min(item, 25), 100);
            node.time.advance(Duration.ofSeconds(2));
            (item <= 25 ? moving : still).addAll(List.of(node.status(), other.get().status()));
          }
        };
    node.to(10);
    for (int i = 0; i < moving.size(); i++) {
      assertThat(moving.get(i))
          .returns(JobStatus.State.RUNNING, JobStatus::state)
          .returns(new JobStatus.Progress(i / 2 + 1, 100), JobStatus::progress);
    }
    assertThat(moving).hasSize(50);
    assertThat(still.subList(28, 30)).map(JobStatus::state).containsOnly(JobStatus.State.STUCK);
    assertThat(other.get().to(95).status().progress()).isNull();
  }

  @Test
  void aDeployDuringADurableRunIsNoWarningAndTheNextNodeGoesOn() throws Exception {
    String[] settings = {
      "durable=true", "cron=0 0 0 1 7 *", "spring.lifecycle.timeout-per-shutdown-phase=50ms"
    };
    Node closing = nodes.start(null, settings);
    CountDownLatch halfDone = new CountDownLatch(1);
    closing.job.action =
        number -> {
          run().checkpoint("half");
          halfDone.countDown();
          Apps.waitFor(new CountDownLatch(1));
        };
    closing.jobs.runNow(JOB);
    assertThat(Apps.waitFor(halfDone)).isTrue();
    closing.close();
    assertThat(logs.warnings()).isEmpty();
    assertThat(logs.infos()).anyMatch(line -> line.contains("It will be taken over, as attempt 2"));

    Node heir = nodes.startAt(5, settings);
    heir.job.action = number -> found.add(run().lastCheckpoint().orElse("none"));
    heir.to(6);
    assertThat(found).startsWith("half");
  }

  public static final class TwoSchedules {
    final List<String> found = new ArrayList<>();

    @PunctualJob(name = "export")
    @Scheduled(cron = "0 0 3 * * *")
    @Scheduled(cron = "10 * * * * *")
    void export() {
      found.add(run().lastCheckpoint().orElse("none"));
      run().checkpoint("run " + found.size());
      throw new IllegalStateException("It fails");
    }
  }

  @Test
  void aRepairThatFailsKeepsTheCheckpointOfAnyOfAJobsSchedules() {
    Node node = nodes.startAt(5, "context.beans=" + TwoSchedules.class.getName());

    node.to(11).jobs.run("export", Node.at(10));
    node.to(12).jobs.run("export", Node.at(10));

    assertThat(node.to(13).context.getBean(TwoSchedules.class).found)
        .containsExactly("none", "run 1", "run 2");
  }

  @Test
  void aCheckpointThatIsLostAfterTheCommitOnAnotherDatabaseStopsTheRun() {
    Node node = nodes.startAt(5, "durable=true");
    TransactionTemplate elsewhere =
        new TransactionTemplate(
            new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:")));
    List<Throwable> thrown = new ArrayList<>();
    node.job.action =
        number -> {
          elsewhere.executeWithoutResult(
              transaction -> {
                run().checkpoint("half");
                node.database.down = true;
              });
          node.database.down = false;
          thrown.add(catchThrowable(() -> run().lastCheckpoint()));
        };

    node.to(10);

    assertThat(thrown.get(0)).hasMessageContaining("\"half\"");
  }
}
