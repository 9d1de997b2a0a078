package dev.punctual.spring.internal.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.cluster.shedlock.ClusterTest;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import io.micrometer.core.instrument.MeterRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * What a clustered or durable job needs before it can start, and what it says if that is missing.
 */
class StoreSetUpTest {
  private static final String DURABLE = "punctual.jobs.cron-job.run.durable=true";

  @RegisterExtension final Nodes nodes = new Nodes();

  private ApplicationContextRunner onDatabase(String... properties) {
    return Apps.scheduling(properties)
        .withBean(Probe.CronJob.class)
        .withBean(DataSource.class, () -> nodes.database);
  }

  @ParameterizedTest
  @CsvSource({
    "durable=true, punctual_version, schema-2-h2.sql",
    "once-per-cluster=true, shedlock, shedlock-h2.sql"
  })
  void aMissingTableStopsStartUpAndNamesItsScript(String setting, String table, String script) {
    onDatabase("punctual.defaults." + setting, "PUNCTUAL.STORE.INITIALIZE_SCHEMA=Never")
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains(
                        "table " + table,
                        "dev/punctual/store/" + script,
                        "initialize-schema=always"));
  }

  @Test
  void aMissingDataSourceOrANewerSchemaStopsStartUp() {
    Apps.scheduling(DURABLE)
        .withBean(LockProvider.class, Store::quick)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("cron-job.run.durable", "spring.datasource.url"));
    onDatabase(DURABLE).run(context -> assertThat(context).hasNotFailed());
    nodes.database.sql().update("insert into punctual_version values (3)");
    onDatabase(DURABLE)
        .run(
            context ->
                assertThat(Apps.failureOf(context)).contains("at version 3", "only version 2"));
  }

  @Test
  void anApplicationWithNoClusteredJobGetsNoTableAndNoConnection() {
    onDatabase().run(context -> assertThat(context).hasNotFailed());
    assertThat(nodes.database.connections).hasValue(0);
  }

  static class AtStartUp extends Probe {
    @Scheduled(initialDelay = 0)
    void run() {
      record();
    }
  }

  @Test
  void aDefaultLeavesAStartUpJobOncePerClusterAndRefusesOneWithTwoSchedules() {
    String all = "punctual.defaults.durable=true";
    onDatabase(all)
        .withBean(AtStartUp.class)
        .run(
            context ->
                assertThat(context.getBean(Jobs.class).list())
                    .map(job -> job.durable() != null)
                    .containsExactly(false, true));
    onDatabase(all)
        .withBean(ClusterTest.TwoOffices.class)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("TwoOffices.run has 2 @Scheduled", "durable=false"));
  }

  @ParameterizedTest
  @CsvSource({
    "once-per-cluster=false, always runs once per cluster",
    "lock-at-most-for=2s, at least 5000ms"
  })
  void settingsThatCannotHoldAreRefused(String setting, String message) {
    onDatabase(DURABLE, "punctual.jobs.cron-job.run." + setting)
        .run(context -> assertThat(Apps.failureOf(context)).contains(message));
  }

  @ParameterizedTest
  @CsvSource({
    "jobs.cron-job.run.once-per-cluster",
    "defaults.once-per-cluster",
    "jobs.cron-job.run.durable",
    "defaults.durable"
  })
  void theSettingThatARefusalAdvisesLetsTheApplicationGoBackToSpring(String setting) {
    ApplicationContextRunner app =
        onDatabase("punctual.enabled=false", "punctual." + setting + "=true");
    app.run(
        refused -> {
          String property =
              Apps.failureOf(refused)
                  .replaceAll("(?s).*or set punctual.jobs.CronJob.run.(\\S+).*", "$1");
          app.withPropertyValues("punctual.jobs.cron-job.run." + property)
              .run(context -> assertThat(context).hasNotFailed());
        });
  }

  @Test
  void jobsThatUseUpTheApplicationsPoolHoldUpNoLock() throws Exception {
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setDataSource(nodes.database);
      pool.setMaximumPoolSize(1);
      try (Connection last = pool.getConnection()) {
        Apps.scheduling("punctual.defaults.durable=true")
            .withBean(Probe.FastJob.class)
            .withBean(DataSource.class, () -> new DelegatingDataSource(pool))
            .run(context -> Apps.eventually(() -> context.getBean(Probe.class).runs() > 3));
        assertThat(last.isValid(1)).isTrue();
      }
    }
  }

  /** The dumps must never change. Later releases migrate them, and pass this same test. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void whatEachVersionStoredOpensWhole(int version) {
    nodes.database.sql().execute("runscript from 'classpath:/stored/version-" + version + ".sql'");
    Node node =
        nodes.startAt(
            7_260,
            "spring.application.name=shop",
            "cron=0 0 * * * *",
            "punctual.defaults.durable=true",
            "punctual.defaults.retries=3",
            "punctual.defaults.retry-delay=5m");
    Map<String, Probe> members = new HashMap<>();
    for (String key : List.of("paused", "changed", "requested", "lost")) {
      members.put(key, new Probe());
      node.jobs.schedule(
          "sync", key, JobSchedule.fixedRate(Duration.ofHours(1)), members.get(key)::record);
    }

    node.to(7_280); // The node that had a run gets some seconds to show that it is still there.
    assertThat(node.jobs.history(Node.JOB))
        .extracting(PastRun::slot, PastRun::outcome)
        .containsExactly(
            tuple(Node.at(7_200), Outcome.FAILURE), tuple(Node.at(3_600), Outcome.SUCCESS));
    assertThat(node.status().lastSuccess()).isEqualTo(Node.at(3_600));
    assertThat(node.status().lastFailure().error().stackTrace())
        .contains("IllegalStateException: Zahlung für 東京");
    assertThat(node.jobs.get("sync:paused").paused()).isTrue();
    assertThat(node.jobs.get("sync:changed").schedule())
        .isEqualTo("cron 0 15 3 * * * Europe/Berlin");
    node.to(9_000);
    assertThat(node.job.attempts()).containsExactly("7200#2");
    assertThat(members.get("paused").attempts()).isEmpty();
    assertThat(members.get("changed").attempts()).containsExactly("8100#1");
    assertThat(members.get("requested").attempts()).containsExactly("7210#1");
    assertThat(members.get("lost").attempts()).containsExactly("7210#2");
    if (version > 1) {
      node.jobs.schedule("failed", JobSchedule.fixedRate(Duration.ofHours(1)), Apps.NOTHING);
      assertThat(node.jobs.gaps("failed"))
          .containsExactly(new Gap(Node.at(7_210), Node.at(7_210), 1, Gap.Reason.FAILED));
    }
  }

  /** The dumps are from 01:00:05, when each hourly member has had one slot. */
  @ParameterizedTest
  @ValueSource(strings = {"version-2-members", "version-3"})
  void theMembersThatEachVersionStoredOpenWhole(String dump) {
    nodes.database.sql().execute("runscript from 'classpath:/stored/" + dump + ".sql'");
    Node node =
        nodes.startAt(
            3_610,
            "spring.application.name=shop",
            "enabled=false",
            "punctual.defaults.durable=true",
            "punctual.jobs.retry.retries=1");
    List<String> runs = new ArrayList<>();
    for (String family : List.of("sync", "retry", "held")) {
      node.jobs.family(
          family,
          key -> {
            JobRun run = JobRun.current().orElseThrow();
            runs.add(
                run.job()
                    + " "
                    + Duration.between(Node.at(0), run.slot()).toSeconds()
                    + "#"
                    + run.attempt());
          });
    }

    assertThat(node.to(3_611).jobs.get("sync:failed"))
        .returns(true, JobStatus::failedForGood)
        .returns("It fails", job -> job.lastFailure().error().message());
    assertThat(
            node.context
                .getBean(MeterRegistry.class)
                .get("punctual.failed")
                .tag("job.name", "sync")
                .gauge()
                .value())
        .isOne();
    assertThat(node.jobs.history("sync:plain")).hasSize(1);
    node.to(7_201);

    assertThat(runs.remove("sync:waiting 6000#1")).isEqualTo(dump.equals("version-3"));
    assertThat(runs)
        .containsExactlyInAnyOrder(
            "sync:requested 3605#1",
            "sync:changed 5400#1",
            "retry:failed 3600#2",
            "sync:plain 7200#1",
            "sync:failed 7200#1",
            "sync:requested 7200#1",
            "retry:failed 7200#1");
    assertThat(List.of("sync:paused", "held:plain"))
        .map(node.jobs::gaps)
        .containsOnly(List.of(new Gap(Node.at(3_600), Node.at(7_200), 2, Gap.Reason.PAUSED)));
  }

  @Test
  void aJobThatWasMovedFromVersionOneAndThenForgottenDoesNotComeBack() {
    nodes.database.sql().execute("runscript from 'classpath:/stored/version-1.sql'");
    nodes.database.sql().update("update punctual_job set name = 'Gone.run' where family is null");
    String[] settings = {"spring.application.name=shop", "punctual.jobs.other.durable=true"};
    try (Node node = nodes.startAt(7_260, settings)) {
      assertThat(node.jobs.orphans()).containsExactly("Gone.run");
      node.jobs.forget("Gone.run");
    }

    assertThat(nodes.startAt(7_300, settings).jobs.orphans()).isEmpty();
  }

  @Test
  void theMoveFromVersionOneWaitsForAnotherNodeThatHasItsRows() throws Exception {
    nodes
        .database
        .sql()
        .execute("runscript from 'classpath:/stored/version-1.sql'; set default_lock_timeout 20");
    try (Connection other = nodes.database.getConnection()) {
      other.setAutoCommit(false);
      other.createStatement().execute("select id from punctual_job for update");
      AtomicInteger tries = new AtomicInteger();
      DataSource lettingGoAtTheSecondTry =
          new DelegatingDataSource(nodes.database) {
            @Override
            public Connection getConnection() throws SQLException {
              boolean isMoving =
                  StackWalker.getInstance()
                      .walk(
                          frames ->
                              frames.anyMatch(
                                  frame -> frame.getMethodName().equals("moveInTransaction")));
              if (isMoving && tries.incrementAndGet() == 2) {
                other.rollback();
              }
              return super.getConnection();
            }
          };

      Apps.scheduling(DURABLE, "spring.application.name=shop", "punctual.worker=false")
          .withBean(Probe.CronJob.class)
          .withBean(DataSource.class, () -> lettingGoAtTheSecondTry)
          .run(context -> assertThat(context.getBean(Jobs.class).history(Node.JOB)).hasSize(2));
    }
  }

  @Test
  void aJobOfVersionOneThatCannotBeReadStopsStartUpAndStaysAsItWas() {
    JdbcTemplate sql = nodes.database.sql();
    sql.execute("runscript from 'classpath:/stored/version-1.sql'");
    sql.update("update punctual_job set configured_schedule = 'nonsense' where name = 'sync:lost'");

    onDatabase(DURABLE, "spring.application.name=shop")
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("Job sync:lost cannot be moved", "punctual_job"));
    assertThat(sql.queryForList("select id from punctual_job where run_node like 'moved%'"))
        .isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cron-job", "cron-job.runs", "con-job.run"})
  void aDurableSettingThatNearlyNamesAJobStopsStartUp(String name) {
    onDatabase("punctual.jobs." + name + ".durable=true")
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains(name + ".durable matches no job", "punctual.jobs.CronJob.run"));
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void bootShowsTheRemedyByItself(CapturedOutput output) {
    assertThatThrownBy(
        () ->
            Apps.full(Apps.Scheduling.class)
                .web(WebApplicationType.NONE)
                .run(
                    "--punctual.defaults.durable=true",
                    "--punctual.store.initialize-schema=never"));
    assertThat(output.getAll())
        .containsPattern(
            "(?s)APPLICATION FAILED TO START.*Description:\\s+The table punctual_version is missing");
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void theSettingsOfAFamilyThatARunnerAddsGetNoWarning(CapturedOutput output) {
    Apps.full(AddsAMember.class)
        .web(WebApplicationType.NONE)
        .run("--punctual.jobs.sync.retries=1", "--punctual.jobs.other.retries=1")
        .close();
    assertThat(Apps.linesWith(output, "matches no job"))
        .singleElement()
        .asString()
        .contains("punctual.jobs.other");
  }

  static class AddsAMember {
    @Bean
    ApplicationRunner members(Jobs jobs) {
      return arguments ->
          jobs.schedule("sync", "a", JobSchedule.cron("0 0 4 * * *"), Apps.NOTHING).isDone();
    }
  }

  @Test
  void theScriptsCanBeRunOnTablesThatAreThere() {
    onDatabase(DURABLE).run(context -> assertThat(context).hasNotFailed());
    nodes.database.sql().execute("runscript from 'classpath:/dev/punctual/store/schema-2-h2.sql'");
    assertThat(
            nodes
                .database
                .sql()
                .queryForList("select version from punctual_version", Integer.class))
        .containsExactly(2);
  }
}
