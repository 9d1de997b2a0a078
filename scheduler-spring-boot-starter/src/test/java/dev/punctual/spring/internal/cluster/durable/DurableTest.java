package dev.punctual.spring.internal.cluster.durable;

import static dev.punctual.spring.testing.Node.JOB;
import static dev.punctual.spring.testing.Node.at;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.observe.actuator.JobHealth;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.util.Assert;

/** Durable jobs on H2. Each node has its own virtual time, and the job's cron is every 10 s. */
class DurableTest {
  @RegisterExtension final Nodes nodes = new Nodes("durable=true");
  @RegisterExtension final Logs logs = new Logs();

  private static List<String> history(Node node) {
    return node.jobs.history(JOB).stream()
        .map(
            run ->
                Duration.between(at(0), run.slot()).toSeconds()
                    + "#"
                    + run.attempt()
                    + " "
                    + run.outcome())
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "enabled=true, 50#1 60#1, 3",
    "missed-runs=catch-up, 20#1 30#1 40#1 50#1 60#1, 0",
    "missed-runs=skip, 60#1, 4",
    "start-within=4s, 60#1, 4",
    "cron=0/10 * * * * *, 50#1 60#1, 3",
    "zone=Etc/UTC, 50#1 60#1, 3"
  })
  void slotsThatFellDueWhileNoNodeWasUpAreMadeUpAsThePolicySays(
      String setting, String attempts, int missed) {
    nodes.startAt(5).to(15).close();
    Node next = nodes.startAt(55, setting).to(60);
    assertThat(next.job.attempts()).containsExactly(attempts.split(" "));
    assertThat(Apps.skipped(next.context, "missed")).isEqualTo(missed);
  }

  @Test
  void aNewJobMakesUpNothingAndTwoNodesShareItsSlotsAndItsPast() {
    Node a = nodes.startAt(95);
    Node b = nodes.startAt(95);
    b.job.failsUpTo(1);
    for (long slot = 100; slot <= 130; slot += 10) {
      for (Node node : slot % 20 == 0 ? List.of(a, b) : List.of(b, a)) {
        node.to(slot);
      }
    }
    assertThat(a.job.attempts()).containsExactly("100#1", "120#1");
    assertThat(history(a))
        .containsExactly("130#1 SUCCESS", "120#1 SUCCESS", "110#1 FAILURE", "100#1 SUCCESS");

    JobStatus seen = nodes.startAt(131).status();
    assertThat(seen.lastSuccess()).isEqualTo(at(130));
    assertThat(seen.lastRun().start()).isEqualTo(at(130));
    assertThat(seen.nextRun()).isEqualTo(at(140));
    assertThat(seen.lastFailure().node()).endsWith(":" + ProcessHandle.current().pid());
    assertThat(seen.lastFailure().error().stackTrace()).contains("run 1 fails", "Probe");
  }

  @ParameterizedTest
  @CsvSource({"fixed-rate=60s, 60 120", "fixed-delay=60s, 67 127"})
  void thePhaseOfARateOrADelaySurvivesARestart(String schedule, String slots) {
    Node first = nodes.startAt(0, schedule);
    first.job.firstRunTakes(7);
    first.to(20).close();
    assertThat(nodes.startAt(33, schedule).to(130).job.attempts())
        .map(run -> run.replace("#1", ""))
        .containsExactly(slots.split(" "));
  }

  @Test
  void aPendingRetrySurvivesARestartAndARunOnRequest() {
    String[] settings = {"cron=0 0 * * * *", "retries=2", "retry-delay=1m"};
    Node first = nodes.startAt(3_590, settings);
    first.job.failsUpTo(9);
    first.to(3_610).jobs.runNow(JOB);
    first.to(3_620).close();
    Node next = nodes.startAt(3_630, settings);
    next.job.failsUpTo(9);
    assertThat(next.status().retryAt()).isBetween(at(3_660), at(3_675));
    assertThat(next.to(7_200).job.attempts()).containsExactly("3600#2", "3600#3", "7200#1");
  }

  @Test
  void aRunWhoseNodeIsGoneIsTakenOverAndItsLateEndIsNotRecorded() {
    Node frozen = nodes.startAt(5);
    Node other = nodes.startAt(5);
    frozen.job.action =
        run -> {
          frozen.database.down = true;
          other.to(15);
          assertThat(other.job.runs()).isZero();
          assertThat(other.status().state()).isEqualTo(JobStatus.State.RUNNING);
          assertThat(other.status().durable().runningOn()).isNotNull();
          nodes.expireLeases();
          other.to(49);
          frozen.database.down = false;
        };
    frozen.to(10);
    assertThat(frozen.status().counts().success()).isEqualTo(1);
    assertThat(history(other))
        .containsExactly(
            "40#1 SUCCESS", "30#1 SUCCESS", "20#1 SUCCESS", "10#2 SUCCESS", "10#1 FAILURE");
    assertThat(other.status().lastFailure().error().type()).isEqualTo("NodeLost");
  }

  @Test
  void aRunThatHasBeenTakenOverIsInterruptedOnceItsNodeLearnsOfThat() {
    Node frozen = nodes.startAt(3_590, "cron=0 0 * * * *");
    Node other = nodes.startAt(3_590, "cron=0 0 * * * *");
    frozen.job.action =
        run -> {
          nodes.expireLeases();
          other.to(3_700);
          frozen.to(3_602);
        };

    frozen.to(3_600);

    assertThat(frozen.status().counts().stopped()).isEqualTo(1);
    assertThat(history(other)).containsExactly("3600#2 SUCCESS", "3600#1 FAILURE");
  }

  @Test
  void aRunIsNotTakenOverUntilItsNodeHasHadTimeToNoticeTheEndOfAnOutage() {
    Node holder = nodes.startAt(3_590, "cron=0 0 * * * *");
    Node other = nodes.startAt(3_590, "cron=0 0 * * * *");
    holder.job.action =
        run -> {
          other.to(3_700).database.down = true;
          other.to(3_750).database.down = false;
          nodes.expireLeases();
          other.to(3_759);
        };
    holder.to(3_600);

    assertThat(history(other)).containsExactly("3600#1 SUCCESS");
  }

  @Test
  void aRunThatHasWaitedForAThreadWhileItsNodeWasCutOffDoesNotStartAfterAPause() {
    Node cutOff = nodes.startAt(3_590, "cron=0 0 * * * *", "exclusive-group=g").to(3_601);
    JdbcTemplate sql = nodes.database.sql();
    sql.update("update punctual_group set waiter = 'other-node other-job 9999999999999'");

    // This has the only thread while the run gets its turn, and is taken.
    Future<String> takenBy =
        cutOff
            .to(7_200)
            .context
            .getBean(PunctualTaskScheduler.class)
            .submit(
                () -> {
                  sql.update("update punctual_group set waiter = null");
                  String node = cutOff.to(7_201).status().durable().runningOn();
                  cutOff.database.down = true;
                  sql.update(
                      "update punctual_job_state set paused = true, revision = revision + 1");
                  cutOff.to(7_207);
                  return node;
                });
    cutOff.to(7_220);

    assertThat(takenBy).succeedsWithin(Duration.ZERO).isNotNull();
    assertThat(cutOff.job.attempts()).containsExactly("3600#1");
  }

  @Test
  void aRunThatHasBeenTakenButGetsNoThreadIsLeftToANodeThatHasOne() {
    Node busy = nodes.startAt(3_590, "cron=0 0 * * * *", "exclusive-group=g").to(3_601);
    JdbcTemplate sql = nodes.database.sql();
    sql.update("update punctual_group set waiter = 'other-node other-job 9999999999999'");

    // This has the only thread while the run gets its turn, and is taken.
    Future<List<String>> attemptsElsewhere =
        busy.to(7_200)
            .context
            .getBean(PunctualTaskScheduler.class)
            .submit(
                () -> {
                  sql.update("update punctual_group set waiter = null");
                  assertThat(busy.to(7_201).status().durable().runningOn()).isNotNull();
                  busy.to(7_207);
                  return nodes.startAt(7_207, "cron=0 0 * * * *").to(7_208).job.attempts();
                });
    busy.to(7_220);

    assertThat(attemptsElsewhere).succeedsWithin(Duration.ZERO).isEqualTo(List.of("7200#1"));
    assertThat(busy.job.attempts()).containsExactly("3600#1");
  }

  @Test
  void aMarkWhoseAnswerWasLostIsTakenAgainByItsOwnNodeAsTheSameAttempt() {
    Node node = nodes.startAt(3_590, "cron=0 0 * * * *").to(3_599);
    node.database.loseNextAnswer("commit");

    assertThat(history(node.to(3_610))).containsExactly("3600#1 SUCCESS");
  }

  @Test
  void aRunIsTakenOverThreeTimesAtMost() {
    List<Node> all =
        IntStream.range(0, 5).mapToObj(i -> nodes.startAt(3_590, "cron=0 0 * * * *")).toList();
    for (int i = 0; i < 4; i++) {
      Node heir = all.get(i + 1);
      all.get(i).job.action =
          run -> {
            nodes.expireLeases();
            heir.to(3_700 + 100L * all.indexOf(heir));
          };
    }
    all.get(0).to(3_600);
    assertThat(all)
        .flatMap(node -> node.job.attempts())
        .containsExactly("3600#1", "3600#2", "3600#3", "3600#4");
    assertThat(logs.errors()).singleElement().asString().contains("Giving up", "lost 4 times");
    assertThat(all.get(4).to(7_200).job.attempts()).containsExactly("7200#1");
  }

  @Test
  void aPauseHoldsOnEveryNodeAndThroughADeployAndItsResumeMakesUpNothing() {
    Node a = nodes.startAt(5, "missed-runs=catch-up");
    Node b = nodes.startAt(5, "missed-runs=catch-up");
    a.jobs.pause(JOB);
    a.close();
    assertThat(b.to(35).status().state()).isEqualTo(JobStatus.State.PAUSED);
    assertThat(Apps.skipped(b.context, "paused")).isEqualTo(3);
    b.close();
    Node c = nodes.startAt(40, "missed-runs=catch-up").to(55);
    c.jobs.runNow(JOB);
    c.to(65).jobs.resume(JOB);
    assertThat(b.job.runs()).isZero();
    assertThat(c.to(70).job.attempts()).containsExactly("55#1", "70#1");
    assertThat(Apps.skipped(c.context, "paused")).isEqualTo(3);
  }

  @Test
  void aRequestOutlastsTheNodeThatGotIt() {
    Node a = nodes.startAt(1);
    a.jobs.runNow(JOB);
    a.jobs.runNow(JOB);
    a.close();
    assertThat(nodes.startAt(5).to(9).job.identities)
        .containsExactly(new JobRun(JOB, at(1), 1, true));
  }

  @Test
  void aChangedScheduleHoldsForAllUntilItIsResetOrTheConfiguredOneChanges() {
    Node a = nodes.startAt(1);
    Node b = nodes.startAt(1);
    a.jobs.reschedule(JOB, JobSchedule.fixedRate(Duration.ofSeconds(25)));
    a.close();
    assertThat(b.to(55).job.attempts()).containsExactly("26#1", "51#1");
    assertThat(b.status())
        .matches(JobStatus::rescheduled)
        .returns("fixed-rate 25s", JobStatus::schedule);
    b.jobs.resetSchedule(JOB);
    assertThat(b.to(60).job.attempts()).endsWith("51#1", "60#1");
    assertThat(b.status().rescheduled()).isFalse();

    b.jobs.reschedule(JOB, JobSchedule.cron("0 0 3 * * *", ZoneId.of("Europe/Berlin")));
    b.close();
    try (Node restarted = nodes.startAt(70)) {
      assertThat(restarted.status().schedule()).isEqualTo("cron 0 0 3 * * * Europe/Berlin");
    }
    Node deployed = nodes.startAt(70, "cron=0 * * * * *");
    assertThat(deployed.to(120).job.attempts()).containsExactly("120#1");
    assertThat(deployed.status().rescheduled()).isFalse();
  }

  @Test
  void aScheduleChangesOnlyOnceNoNodeHasTheOldOneAndBothSidesWarnUntilThen() {
    Node old = nodes.startAt(1, "cron=0 0 * * * *");
    Node canary = nodes.startAt(2, "cron=0 30 * * * *");
    for (long second = 3_590; second < 3_700; second += 2) {
      old.to(second);
      canary.to(second);
    }
    assertThat(canary.status().schedule()).startsWith("cron 0 0");
    assertThat(history(canary)).containsExactly("3600#1 SUCCESS");
    assertThat(logs.warnings()).filteredOn(line -> line.contains("disagree")).hasSize(2);
    old.close();
    assertThat(history(canary.to(7_200))).containsExactly("5400#1 SUCCESS", "3600#1 SUCCESS");
  }

  @Test
  void aCanaryThatDiesChangesNothing() {
    Node old = nodes.startAt(1, "cron=0 0 * * * *");
    Node canary = nodes.startAt(2, "cron=0 30 * * * *").to(60);
    assertThat(canary.status().schedule()).startsWith("cron 0 0");
    canary.database.down = true;
    nodes.expireLeases();
    assertThat(old.to(7_200).job.attempts()).containsExactly("3600#1", "7200#1");
  }

  @Test
  void aJobThatWasSwitchedOffEverywhereWaitsForItsNextTime() {
    nodes.startAt(5).to(10).close();
    nodes.startAt(11, "enabled=false").to(100).close();
    Node on = nodes.startAt(105).to(110);
    assertThat(on.job.attempts()).containsExactly("110#1");
  }

  /** Boot registers a bean of this name, and says later when the application is ready. */
  @Component("springApplicationArguments")
  static class NeverReady {}

  @Test
  void aSlotThatIsOwedAtStartUpWaitsUntilTheApplicationIsReadyForAMinuteAtMost() {
    nodes.startAt(5, "cron=0 0 * * * *").close();
    Node next =
        nodes.startAt(3_700, "cron=0 0 * * * *", "context.beans=" + NeverReady.class.getName());
    assertThat(next.to(3_759).job.runs()).isZero();
    assertThat(next.to(3_760).job.attempts()).containsExactly("3600#1");
  }

  static class Delayed {
    @Scheduled(fixedRateString = "1m", initialDelayString = "6h")
    void run() {}
  }

  @Test
  void aLongInitialDelayIsNotTakenForAClockThatWasAhead() {
    Node node =
        nodes.startAt(
            0,
            "enabled=false",
            "punctual.defaults.durable=true",
            "context.beans=" + Delayed.class.getName());
    assertThat(node.to(21_600).jobs.history("Delayed.run"))
        .map(PastRun::slot)
        .containsExactly(at(21_600));
  }

  @Test
  void aCommandWhoseAnswerWasLostIsFollowedByItsOwnNode() {
    Node node = nodes.startAt(5, "cron=0 0 0 1 7 *").to(6);
    node.database.loseNextAnswer("commit");
    assertThatThrownBy(() -> node.jobs.runNow(JOB)).isInstanceOf(StoreUnavailableException.class);
    assertThat(node.to(20).job.attempts()).containsExactly("6#1");
  }

  @Test
  void theEndOfARunIsRecordedOnceItsRowCanBeReadAgain() {
    Node node = nodes.startAt(3_590, "cron=0 0 * * * *");
    JdbcTemplate sql = nodes.database.sql();
    node.job.action =
        run -> sql.update("update punctual_job_state set changed_schedule = 'unknown'");
    node.to(3_610);
    sql.update("update punctual_job_state set changed_schedule = null");
    assertThat(history(node.to(3_620))).containsExactly("3600#1 SUCCESS");
  }

  private static void inStep(long from, long to, Node... all) {
    for (long second = from; second <= to; second++) {
      for (Node node : all) {
        node.to(second);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aNodeThatDropsOrChangesAMemberNoLongerDefendsItsOldSchedule(boolean changes) {
    String[] settings = {
      "enabled=false", "punctual.defaults.durable=true", "punctual.defaults.lock-at-most-for=5s"
    };
    Node a = nodes.startAt(0, settings);
    Node b = nodes.startAt(0, settings);
    JobSchedule wanted = JobSchedule.fixedRate(Duration.ofHours(2));
    Future<?> old =
        a.jobs.schedule("sync", JobSchedule.fixedRate(Duration.ofSeconds(10)), Apps.NOTHING);
    b.jobs.schedule("sync", wanted, Apps.NOTHING);
    a.jobs.schedule("busy", JobSchedule.fixedRate(Duration.ofSeconds(1)), Apps.NOTHING);
    inStep(1, 30, a, b);
    assertThat(b.jobs.get("sync").schedule()).isEqualTo("fixed-rate 10s");
    old.cancel(false);
    if (changes) {
      a.jobs.schedule("sync", wanted, Apps.NOTHING);
    }
    inStep(31, 60, a, b);
    assertThat(b.jobs.get("sync").schedule()).isEqualTo("fixed-rate 2h");
  }

  @Test
  void aRunThatWasTakenWithNoAnswerIsGivenBackThoughItsJobHasBeenCancelled() {
    String[] settings = {"enabled=false", "punctual.defaults.durable=true"};
    Node a = nodes.startAt(3_590, settings);
    Node b = nodes.startAt(3_590, settings);
    Probe onB = new Probe();
    Future<?> onA = a.jobs.schedule("sync", JobSchedule.cron("0 0 * * * *"), Apps.NOTHING);
    b.jobs.schedule("sync", JobSchedule.cron("0 0 * * * *"), onB::record);
    a.to(3_599).database.loseNextAnswer("commit");
    a.to(3_600);
    onA.cancel(false);
    inStep(3_601, 3_620, a, b);
    assertThat(onB.attempts()).containsExactly("3600#1");
  }

  @Test
  void gapsOutlastARestart() {
    Node first = nodes.startAt(5);
    first.job.failsUpTo(2);
    List<Gap> gaps = first.to(35).status().gaps();
    first.close();
    assertThat(nodes.startAt(36).status().gaps()).isNotEmpty().isEqualTo(gaps);
  }

  @Test
  void aRowThatThisJvmCannotReadTroublesOnlyItsOwnJob() {
    nodes.startAt(5).close();
    nodes
        .database
        .sql()
        .update(
            "update punctual_job_state set changed_schedule = replace(configured_schedule, ' Z', ' Mars/Olympus')");
    Node node = nodes.startAt(6, "punctual.jobs.other.durable=true");
    Probe other = new Probe();
    node.jobs.schedule("other", JobSchedule.fixedRate(Duration.ofHours(1)), other::record);
    assertThat(node.to(30).status().storeError()).contains("Mars/Olympus");
    assertThat(node.job.runs()).isZero();
    assertThat(other.runs()).isEqualTo(1);
  }

  @Test
  void aNodeWarnsOfARowThatNoneOfItsJobsHas() {
    Node first = nodes.startAt(5, "punctual.jobs.former.durable=true");
    first.jobs.schedule("former", JobSchedule.fixedRate(Duration.ofHours(1)), Apps.NOTHING);
    first.to(6).close();
    nodes.startAt(7);
    assertThat(logs.warnings()).anyMatch(line -> line.contains("has none of them: [former]"));
  }

  @Test
  void aStoreThatIsDownMakesARunLateAndSaysSo() {
    Node node = nodes.startAt(3_590, "cron=0 0 * * * *").to(3_595);
    JobHealth health = node.health(null);
    Gauge down = node.context.getBean(MeterRegistry.class).get("punctual.store.down").gauge();
    node.database.down = true;
    node.to(3_900);

    assertThat(node.status().overdue()).isEqualTo(Duration.ofMinutes(5));
    assertThat(health.check().status()).isEqualTo("DOWN");
    assertThat(health.check().details().get("storeError"))
        .asString()
        .contains("Connection refused");
    assertThat(down.value()).isEqualTo(1);
    assertThatThrownBy(() -> node.jobs.pause(JOB))
        .isInstanceOf(StoreUnavailableException.class)
        .hasMessageContaining(JOB);
    assertThat(logs.errors()).hasSize(1);

    node.database.down = false;
    assertThat(node.to(3_905).job.attempts()).containsExactly("3600#1");
    assertThat(health.check().status()).isEqualTo("UP");
    assertThat(down.value()).isZero();
  }

  @Test
  void anEndThatCannotBeRecordedAtOnceIsRecordedLaterAndNotRepeated() {
    Node node = nodes.startAt(5, "missed-runs=catch-up");
    node.job.action = run -> node.database.down = run == 1;
    node.to(25).database.down = false;
    assertThat(history(node.to(29))).containsExactly("20#1 SUCCESS", "10#1 SUCCESS");
    assertThat(node.job.runs()).isEqualTo(2);
  }

  @Test
  void theHistoryKeepsAHundredRunsAndTheLastFailure() {
    Node node = nodes.startAt(5);
    node.job.action =
        run -> Assert.state(run > 2, "a\0b \uD83D\uDE00 '; drop table punctual_job_state; --");
    node.to(1_500).close();
    Node next = nodes.startAt(1_501);
    assertThat(history(next)).hasSize(100).allMatch(run -> run.endsWith("SUCCESS"));
    assertThat(next.status().lastFailure().error().message())
        .isEqualTo("a?b \uD83D\uDE00 '; drop table punctual_job_state; --");
    assertThat(
            nodes
                .database
                .sql()
                .queryForObject("select count(*) from punctual_job_run", Integer.class))
        .as("those, and one whose place the next run takes")
        .isEqualTo(102);
  }

  @Test
  void jitterAndRowsThatAreDeletedLoseNoFurtherSlot() {
    Node node = nodes.startAt(5, "jitter=1h").to(105);
    nodes.database.sql().update("delete from punctual_job_state");
    assertThat(node.to(205).job.runs()).isEqualTo(19);
    assertThat(node.jobs.history(JOB)).anyMatch(run -> run.start().isAfter(run.slot()));
  }

  @Test
  void membersOfAFamilyThatNoNodeHasAnyMoreLeaveNoRows() {
    Node node = nodes.startAt(0, "enabled=false", "punctual.defaults.durable=true");
    JobSchedule daily = JobSchedule.cron("0 0 3 * * *");
    node.jobs.schedule("sync", "stays", daily, Apps.NOTHING);
    Future<?> leaves = node.jobs.schedule("sync", "leaves", daily, Apps.NOTHING);
    node.jobs.schedule("other", daily, Apps.NOTHING);
    node.time.advance(Duration.ofDays(8));
    leaves.cancel(false);
    JdbcTemplate sql = nodes.database.sql();

    node.time.advance(Duration.ofDays(31));

    assertThat(sql.queryForList("select name from punctual_job_state", String.class))
        .containsExactlyInAnyOrder("sync", "sync:stays", "other");
    assertThat(sql.queryForList("select distinct job_id from punctual_job_run")).hasSize(2);
    assertThat(node.jobs.history("sync:stays")).hasSize(39);
  }

  @Test
  void aRateWithJitterLosesNoSlot() {
    Node node = nodes.startAt(0, "fixed-rate=60s", "jitter=50s").to(3_599);
    assertThat(node.job.runs()).isEqualTo(60);
  }

  @Test
  void settingTheScheduleThatIsInForceAgainKeepsWhatIsOwed() {
    JobSchedule minutely = JobSchedule.cron("0 * * * * *");
    Node first = nodes.startAt(5);
    first.jobs.reschedule(JOB, minutely);
    first.close();
    Node next = nodes.startAt(70);
    next.jobs.reschedule(JOB, minutely);
    assertThat(next.to(71).job.attempts()).containsExactly("60#1");
  }

  @Test
  void aNodeWithASlowClockAndANewScheduleRepeatsNoSlot() {
    nodes.startAt(55).to(60).close();
    assertThat(nodes.startAt(59, "cron=0 * * * * *").to(120).job.attempts())
        .containsExactly("120#1");
  }

  @Test
  void aRunThatIsLostDuringAPauseShowsAsLostAndWaitsForTheResume() {
    Node lost = nodes.startAt(5);
    Node other = nodes.startAt(5);
    lost.job.action =
        run -> {
          lost.to(11);
          other.to(11).jobs.pause(JOB);
          nodes.expireLeases();
          other.to(55);
        };
    lost.to(10);
    assertThat(history(other)).containsExactly("10#1 FAILURE");
    assertThat(other.status().state()).isEqualTo(JobStatus.State.PAUSED);
    other.jobs.resume(JOB);
    assertThat(other.to(60).job.attempts()).containsExactly("10#2", "60#1");
  }

  @Test
  void aRunThatHangsIsStuckOnEveryNodeAndHoldsUpNoLocalJobOfItsGroupThere() {
    Node holder = nodes.startAt(5, "exclusive-group=g");
    Node other = nodes.startAt(5, "exclusive-group=g", "punctual.jobs.local.exclusive-group=g");
    Probe local = new Probe();
    List<JobStatus> seen = new ArrayList<>();
    holder.job.action =
        run -> {
          holder.to(11);
          other
              .to(3_606)
              .jobs
              .schedule("local", JobSchedule.fixedRate(Duration.ofHours(1)), local::record);
          seen.add(other.to(3_610).status());
          holder.job.action = later -> {};
        };
    holder.to(10);
    assertThat(seen.get(0).state()).isEqualTo(JobStatus.State.STUCK);
    assertThat(seen.get(0).overdue()).isEqualTo(Duration.ofSeconds(3_590));
    assertThat(local.runs()).isEqualTo(1);
  }

  @Test
  void anOutageShowsEvenWhileTheRunWaitsForItsGroup() {
    Node node = nodes.startAt(5, "exclusive-group=g");
    node.database.down = true;
    assertThat(node.to(15).status().isCutOff()).isTrue();
    node.database.down = false;
    assertThat(node.to(19).status().isCutOff()).isFalse();
    assertThat(node.job.runs()).isEqualTo(1);
  }
}
