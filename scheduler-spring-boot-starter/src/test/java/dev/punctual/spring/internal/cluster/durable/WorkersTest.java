package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.punctual.VirtualTime;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.transactions.ManagerListenerInstaller;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Outage;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Nodes that do not run a job, beside one that does. */
class WorkersTest {
  private static final String YEARLY = "cron=0 0 0 1 7 *";

  @RegisterExtension final Nodes nodes = new Nodes("durable=true");

  @RegisterExtension final Logs logs = new Logs();

  @Test
  void theVariablesOfAServiceNamedPunctualWorkerAreIgnoredButATypoIsNot() {
    Function<String, PropertyReader> reading =
        variable -> {
          StandardEnvironment environment = new StandardEnvironment();
          environment
              .getPropertySources()
              .replace(
                  "systemEnvironment",
                  new SystemEnvironmentPropertySource(
                      "systemEnvironment", Map.of(variable, "false")));
          return new PropertyReader(environment);
        };
    assertThat(reading.apply("PUNCTUAL_WORKER").jobs().isWorker()).isFalse();
    assertThat(reading.apply("PUNCTUAL_WORKER_SERVICE_HOST").jobs().isWorker()).isTrue();
    assertThatThrownBy(() -> reading.apply("PUNCTUAL_WORKERS").jobs())
        .hasMessageContaining("The nearest is punctual.worker");
  }

  @Test
  void aNodeThatIsNoWorkerRunsOnlyLocalJobsAndWritesNoSchedule() {
    Node web =
        nodes.startAt(
            5,
            "punctual.worker=false",
            "cron=0 0 0 1 7 *",
            "punctual.jobs.locked.once-per-cluster=true");
    Probe others = new Probe();
    web.jobs.schedule("local", JobSchedule.cron("0 * * * * *"), others::record);
    web.jobs.schedule("locked", JobSchedule.cron("0 * * * * *"), others::record);
    web.to(65);
    assertThat(nodes.database.sql().queryForList("select * from punctual_job_state")).isEmpty();
    nodes.startAt(65).to(75).close();
    web.to(200).jobs.runNow(Node.JOB);
    assertThat(web.to(4_000).status())
        .returns("cron */10 * * * * * Z", JobStatus::schedule)
        .returns(false, JobStatus::runsHere);
    assertThat(web.status().overdue()).as("with no worker up").isPositive();
    assertThat(web.job.runs()).isZero();
    assertThat(others.identities).map(JobRun::job).containsOnly("local");
    assertThatIllegalStateException()
        .isThrownBy(() -> web.jobs.runNow("locked"))
        .withMessageContaining("punctual.worker is false");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"punctual.worker=false", "punctual.defaults.enabled=false", "enabled=false"})
  void aNodeThatDoesNotRunAJobShowsTheClustersState(String setting) {
    Node worker = nodes.start(null, YEARLY);
    Node web = nodes.start(null, YEARLY, setting);
    worker.job.failsUpTo(1);
    worker.jobs.runNow(Node.JOB);
    Apps.eventually(() -> web.status().failing() && web.status().lastFailure() != null);
    assertThat(web.jobs.history(Node.JOB)).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"start-within=5s", "missed-runs=skip"})
  void withNoWorkerUpAJobStaysLateHoweverItsSlotsAreGivenUp(String setting) {
    nodes.startAt(5, "cron=0 0 * * * *").close();
    Node web = nodes.startAt(3_700, "cron=0 0 * * * *", "punctual.worker=false", setting);
    assertThat(web.to(3_800).status().overdue()).hasSeconds(200);
  }

  @Test
  void aRunIsStoppedFromAnotherNodeAndItsGroupKnowsWhoHoldsIt() throws Exception {
    String group = "punctual.defaults.exclusive-group=ledger";
    Node worker = nodes.start(null, YEARLY, "retries=3", group);
    Node other =
        nodes.start(null, YEARLY, group, "enabled=false", "punctual.defaults.durable=true");
    Node web = nodes.start(null, YEARLY, "punctual.worker=false");
    worker.job.action = run -> Apps.waitFor(new CountDownLatch(1));
    worker.jobs.runNow(Node.JOB);
    Apps.resultOf(worker.job.thread);
    Probe billing = new Probe();
    other.jobs.schedule("billing", JobSchedule.fixedRate(Duration.ofHours(1)), billing::record);
    Job waiting = other.context.getBean(JobCatalog.class).find("billing");
    Apps.eventually(
        () ->
            waiting.openRuns().stream()
                .anyMatch(
                    run ->
                        String.valueOf(run.snapshot(false).waitingFor())
                            .contains("behind job CronJob.run on node")));
    web.jobs.stop(Node.JOB);
    Apps.resultOf(billing.thread);
    assertThat(web.jobs.history(Node.JOB)).map(PastRun::outcome).containsExactly(Outcome.STOPPED);
    assertThat(worker.status().retryAt()).isNull();
    assertThat(worker.job.runs()).isOne();
  }

  @Test
  void aRunThatHasSeenItsNodeCloseIsRolledBackAndHandedOverWithNoError() throws Exception {
    Node closing = nodes.start(null, YEARLY);
    Object manager =
        new ManagerListenerInstaller()
            .postProcessAfterInitialization(
                new JdbcTransactionManager(closing.database), "manager");
    nodes.database.sql().execute("create table export (hour_number integer)");
    closing.job.action =
        run ->
            new TransactionTemplate((JdbcTransactionManager) manager)
                .executeWithoutResult(
                    status -> {
                      new JdbcTemplate(closing.database).update("insert into export values (1)");
                      JobRun own = JobRun.current().orElseThrow();
                      Apps.eventually(own::stopRequested);
                    });
    closing.jobs.runNow(Node.JOB);
    Apps.resultOf(closing.job.thread);
    closing.close();
    Node heir = nodes.start(null, YEARLY);
    Apps.eventually(() -> heir.jobs.history(Node.JOB).size() == 2);
    assertThat(heir.jobs.history(Node.JOB))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS, Outcome.STOPPED);
    assertThat(nodes.database.sql().queryForList("select * from export")).isEmpty();
    assertThat(logs.errors()).isEmpty();
  }

  @Test
  void theHealthOfANodeThatIsNoWorkerIsNotThatOfTheWorkers() {
    nodes.startAt(5).close();
    Node web = nodes.startAt(100, "punctual.worker=false");
    assertThat(web.status().overdue()).isPositive();
    assertThat(web.health(Duration.ofSeconds(1)).check().status()).isEqualTo("UP");
  }

  @Test
  void aRunThatIsStoppedBetweenItsTakingAndItsThreadNeverStarts() {
    Node node = nodes.start(null, "cron=0 0 0 29 2 *", "zone=UTC", "punctual.pool.max-size=1");
    PunctualTaskScheduler scheduler = node.context.getBean(PunctualTaskScheduler.class);
    CompletableFuture<Void> blocking = new CompletableFuture<>();
    CompletableFuture<Void> released = new CompletableFuture<>();
    Runnable holdTheOnlyThread =
        () -> {
          blocking.complete(null);
          released.join();
        };
    // The run is open, and so needs no thread to be taken, from before the change that takes it.
    node.database.onNextChange(
        new Runnable() {
          @Override
          public void run() {
            if (node.status().state() == JobStatus.State.RUNNING) {
              scheduler.execute(holdTheOnlyThread);
              blocking.join();
            } else {
              node.database.onNextChange(this);
            }
          }
        });
    node.jobs.run(Node.JOB, Instant.parse("2020-02-29T00:00:00Z"));
    await().until(() -> node.status().durable().runningOn() != null);
    node.jobs.stop(Node.JOB);
    released.complete(null);
    await().until(() -> !node.jobs.gaps(Node.JOB).isEmpty());
    assertThat(node.job.runs()).isZero();
    assertThat(node.jobs.gaps(Node.JOB)).map(Gap::reason).containsExactly(Gap.Reason.STOPPED);
  }

  @Test
  void aFailureIsNoVerdictOnceAnotherNodeHasHadASlot() {
    VirtualTime time = Apps.midnight();
    Node first = nodes.start(time, "durable=false", "once-per-cluster=true");
    first.job.failsUpTo(1);
    assertThat(first.to(15).status())
        .returns(true, JobStatus::failing)
        .returns(true, JobStatus::failedForGood);
    nodes.startAt(15, "durable=false", "once-per-cluster=true").to(21);
    assertThat(first.to(21).status())
        .returns(false, JobStatus::failing)
        .returns(false, JobStatus::failedForGood)
        .returns(true, JobStatus::oncePerCluster);
  }

  @Test
  void aJobThatIsSwitchedOffWhileItsDatabaseIsDownOwesNothingForThatTime() {
    nodes.startAt(5, "missed-runs=catch-up").to(15).close();
    VirtualTime time = new VirtualTime(Node.at(16).atZone(ZoneOffset.UTC));
    Outage database = nodes.database.another();
    database.down = true;
    Apps.on(
            time,
            "punctual.jobs.cron-job.run.durable=true",
            "punctual.jobs.cron-job.run.enabled=false")
        .withBean(Probe.CronJob.class)
        .withBean(DataSource.class, () -> database)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(5));
              database.down = false;
              time.advance(Duration.ofMinutes(5));
            });

    assertThat(nodes.startAt(605, "missed-runs=catch-up").to(615).job.attempts())
        .containsExactly("610#1");
    assertThat(logs.warnings())
        .filteredOn(line -> line.contains("is disabled here"))
        .singleElement()
        .asString()
        .contains("Connection refused");
  }
}
