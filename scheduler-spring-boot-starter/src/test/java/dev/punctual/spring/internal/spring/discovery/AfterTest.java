package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Node.JOB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PunctualJob;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.scheduling.annotation.Scheduled;

/** A job that comes after another. The first has a slot every ten seconds. */
@SuppressWarnings("FutureReturnValueIgnored")
class AfterTest {
  @RegisterExtension final Nodes nodes = new Nodes();

  private final Probe invoices = new Probe();

  public static final class Mail {
    final Probe probe = new Probe();

    @PunctualJob(name = "mail", after = "cron-job.run")
    @Scheduled(cron = "*/10 * * * * *")
    void send() {
      probe.record();
    }
  }

  /** Settings with no dot are those of the job {@code invoices}. */
  private Node start(String kind, String cron, String... settings) {
    return startAt(5, kind, cron, settings);
  }

  private Node startAt(long second, String kind, String cron, String... settings) {
    Node node =
        nodes.startAt(
            second,
            Stream.concat(
                    Stream.of("after=" + JOB, "punctual.defaults." + kind), Stream.of(settings))
                .map(each -> each.startsWith("punctual.") ? each : "punctual.jobs.invoices." + each)
                .toArray(String[]::new));
    node.jobs.schedule("invoices", JobSchedule.cron(cron), invoices::record);
    return node;
  }

  private static Gap gap(long first, long last, long slots, Gap.Reason reason) {
    return new Gap(Node.at(first), Node.at(last), slots, reason);
  }

  @OfBothKinds
  void aSlotWaitsForTheOthersRunAndItsRetriesAndSaysSo(String kind) {
    Node node =
        start(
            kind,
            "*/10 * * * * *",
            "punctual.defaults.retries=1",
            "punctual.defaults.retry-delay=4s");
    node.job.failsUpTo(1);
    assertThat(node.to(13).jobs.get("invoices"))
        .returns("job " + JOB, JobStatus::waitingFor)
        .returns(Duration.ZERO, JobStatus::overdue);
    assertThat(invoices.runs()).isZero();
    node.to(16);
    assertThat(invoices.attempts()).containsExactly("10#1");
    assertThat(node.to(20).jobs.get("invoices").waitingFor()).isNull();
    assertThat(invoices.attempts()).containsExactly("10#1", "20#1");
  }

  @OfBothKinds
  void aSlotIsBlockedByAGapAndRunsByItselfOnceThatIsRepaired(String kind) {
    Node node = start(kind, "*/5 * * * * *");
    node.job.failsUpTo(2);
    assertThat(node.to(31).jobs.gaps("invoices"))
        .containsExactly(gap(10, 25, 4, Gap.Reason.BLOCKED));
    assertThat(invoices.attempts()).containsExactly("30#1");

    node.jobs.run("invoices", Node.at(10));
    node.jobs.run(JOB, Node.at(20));
    assertThat(node.to(32).jobs.gaps("invoices"))
        .containsExactly(gap(10, 15, 2, Gap.Reason.BLOCKED));
    node.jobs.backfill(JOB, Node.at(10), Node.at(30));
    assertThat(node.to(33).jobs.gaps("invoices")).isEmpty();
    assertThat(invoices.attempts()).containsExactly("30#1", "20#1", "25#1", "10#1", "15#1");
  }

  @OfBothKinds
  void onlyTheOthersLatestSlotCounts(String kind) {
    Node node = start(kind, "25 * * * * *");
    node.job.failsUpTo(1);
    assertThat(node.to(26).jobs.gaps("invoices")).isEmpty();
    assertThat(invoices.attempts()).containsExactly("25#1");
  }

  @OfBothKinds
  void aSlotFromBeforeTheOthersFirstWaitsForNothing(String kind) {
    start(kind, "7 * * * * *").to(7);
    assertThat(invoices.attempts()).containsExactly("7#1");
  }

  @OfBothKinds
  void aChainIsBlockedAndFreedFromItsFirstJobOn(String kind) {
    Node node = start(kind, "*/10 * * * * *", "punctual.jobs.archive.after=invoices");
    Probe archive = new Probe();
    archive.action = run -> assertThat(invoices.attempts()).hasSize(run);
    node.jobs.schedule("archive", JobSchedule.cron("*/10 * * * * *"), archive::record);
    node.jobs.pause(JOB);
    node.to(15).jobs.resume(JOB);
    assertThat(node.jobs.gaps("archive")).containsExactly(gap(10, 10, 1, Gap.Reason.BLOCKED));
    node.to(21).jobs.run(JOB, Node.at(10));
    assertThat(node.to(22).jobs.gaps("archive")).isEmpty();
    assertThat(archive.attempts()).containsExactly("20#1", "10#1");
  }

  @OfBothKinds
  void aPauseHoldsBackASlotThatIsNoLongerBlocked(String kind) {
    Node node = start(kind, "10 * * * * *");
    node.job.failsUpTo(1);
    node.to(11).jobs.pause("invoices");
    node.jobs.run(JOB, Node.at(10));
    node.to(30);
    assertThat(invoices.runs()).isZero();
    node.jobs.resume("invoices");
    node.to(31);
    assertThat(invoices.attempts()).containsExactly("10#1");
  }

  @OfBothKinds
  void aDismissalFreesNothingButRunAgainAndAnExtraRunDoNotWait(String kind) {
    Node node = start(kind, "10 * * * * *");
    node.job.failsUpTo(1);
    node.to(11).jobs.dismissGaps(JOB);
    node.to(25).jobs.runNow("invoices");
    node.to(26).jobs.runAgain("invoices", Node.at(10));
    assertThat(node.to(27).jobs.gaps("invoices")).isEmpty();
    assertThat(invoices.attempts()).containsExactly("25#1", "10#1");
  }

  @OfBothKinds
  void aSlotIsMissedIfItWaitsOrIsBlockedPastItsStartLimit(String kind) {
    Node node =
        start(
            kind,
            "10,20 * * * * *",
            "start-within=2s",
            "punctual.jobs.cron-job.run.retries=1",
            "punctual.defaults.retry-delay=5s");
    node.job.failsUpTo(1);
    node.to(19).jobs.pause(JOB);
    node.to(25).jobs.run(JOB, Node.at(20));
    assertThat(node.to(29).jobs.gaps("invoices"))
        .containsExactly(gap(20, 20, 1, Gap.Reason.BLOCKED), gap(10, 10, 1, Gap.Reason.MISSED));
    assertThat(invoices.runs()).isZero();
  }

  @OfBothKinds
  void aJobIsNotStarvedByOneThatIsAlwaysRunning(String kind) {
    Node node = start(kind, "*/10 * * * * *", "punctual.defaults.missed-runs=run-once");
    node.job.action = run -> node.time.advance(Duration.ofSeconds(run < 4 ? 11 : 0));
    node.to(60);
    assertThat(invoices.attempts()).startsWith("10#1", "20#1");
  }

  @Test
  void aSlotThatWasOwedThroughACrashRunsOnANodeThatOnlyFollowsTheFirstJob() {
    String[] settings = {"punctual.defaults.durable=true", "context.beans=" + Mail.class.getName()};
    Node first = nodes.startAt(5, "durable=true");
    Node second =
        nodes.startAt(
            5,
            Stream.concat(Stream.of(settings), Stream.of("enabled=false")).toArray(String[]::new));
    Probe mail = second.context.getBean(Mail.class).probe;
    assertThat(second.to(12).jobs.get("mail").waitingFor())
        .isEqualTo("job " + JOB + ", which is disabled here");
    first.to(11).close();
    second.to(16);
    assertThat(mail.attempts()).containsExactly("10#1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "punctual.jobs.mail.after=cron-job.ran | there is no such job; the nearest is CronJob.run",
        "punctual.jobs.cron-job.run.after=mail | that closes a cycle",
        "punctual.jobs.mail.after=Mail | mail after mail",
        "punctual.jobs.cron-job.run.durable=true | only CronJob.run is durable",
        "punctual.jobs.mail.once-per-cluster=true | Make both durable",
        "punctual.defaults.after=mail | punctual.defaults.after"
      })
  void anOrderThatCannotBeKeptStopsStartUp(String setting, String message) {
    assertThatThrownBy(() -> nodes.startAt(5, setting, "context.beans=" + Mail.class.getName()))
        .hasStackTraceContaining(message);
  }

  @Test
  void aJobThatIsAddedLaterIsRefusedAndLeavesNothingBehind() {
    Node node = nodes.startAt(5, "punctual.jobs.invoices.after=sync");
    assertThatThrownBy(() -> node.jobs.family("invoices", key -> {}))
        .hasMessageContaining("Only a single job can come after another");
    node.jobs.family("sync", key -> {});
    assertThatThrownBy(
            () -> node.jobs.schedule("invoices", JobSchedule.cron("* * * * * *"), invoices::record))
        .hasMessageContaining("that is a family");
    assertThat(node.jobs.list()).map(JobStatus::name).containsExactly(JOB);
  }

  @Test
  void aSlotWaitsWhileTheOtherJobIsCancelled() {
    Node node = nodes.startAt(5, "punctual.jobs.invoices.after=charge");
    Future<?> charge =
        node.jobs.schedule("charge", JobSchedule.cron("*/10 * * * * *"), Apps.NOTHING);
    node.jobs.schedule("invoices", JobSchedule.cron("*/10 * * * * *"), invoices::record);
    charge.cancel(false);
    assertThat(node.to(12).jobs.get("invoices").waitingFor())
        .isEqualTo("job charge, which is not scheduled here");
    assertThat(node.jobs.get("invoices").overdue()).isEqualTo(Duration.ofSeconds(2));
    assertThat(invoices.runs()).isZero();
  }

  @Test
  void aGapInAJobThatIsAlwaysRunningStarvesNoLaterSlot() {
    Node node = start("durable=true", "*/10 * * * * *", "punctual.defaults.missed-runs=run-once");
    node.job.action = run -> node.time.advance(Duration.ofSeconds(run < 5 ? 16 : 0));

    node.to(100);

    assertThat(node.job.attempts()).startsWith("10#1", "20#1", "40#1", "50#1");
    assertThat(invoices.attempts()).startsWith("10#1", "20#1", "40#1");
  }

  @OfBothKinds
  void aBackfillFromBeforeTheJobsWereNewIsBlockedOnlyWhereTheFirstHasFailed(String kind) {
    Node node = start(kind, "0 * * * * *", "punctual.jobs.cron-job.run.cron=0 * * * * *");
    node.job.failsUpTo(1);

    node.jobs.backfill(JOB, Node.at(-120), Node.at(0));
    node.to(6).jobs.backfill("invoices", Node.at(-120), Node.at(0));

    assertThat(node.to(12).jobs.gaps("invoices"))
        .containsExactly(gap(-120, -120, 1, Gap.Reason.BLOCKED));
    assertThat(invoices.runs()).isEqualTo(2);
  }

  @Test
  void aSlotThatIsAskedForOnAnotherNodeWaitsForWhatWasJustAskedOfTheFirstJob() {
    String[] settings = {"punctual.jobs.cron-job.run.cron=0 * * * * *"};
    Node one = start("durable=true", "0 * * * * *", settings).to(6);
    Node other = start("durable=true", "0 * * * * *", settings).to(6);
    List<Integer> runsOfFirst = new ArrayList<>();
    invoices.action = run -> runsOfFirst.add(other.job.runs());

    one.jobs.run(JOB, Node.at(0));
    other.jobs.run("invoices", Node.at(0));
    other.to(12);

    assertThat(runsOfFirst).containsExactly(1);
  }

  @OfBothKinds
  void aPauseHoldsBackTheRetryOfASlotThatWasBlocked(String kind) {
    Node node = start(kind, "10 * * * * *", "retries=1", "retry-delay=5s");
    node.job.failsUpTo(1);
    invoices.failsUpTo(1);
    node.to(11).jobs.run(JOB, Node.at(10));

    node.to(12).jobs.pause("invoices");
    node.to(30);
    assertThat(invoices.attempts()).containsExactly("10#1");

    node.jobs.resume("invoices");
    node.to(31);
    assertThat(invoices.attempts()).containsExactly("10#1", "10#2");
  }

  @Test
  void aSlotThatWaitsIsNotSkippedForADeploy() {
    String[] settings = {
      "missed-runs=skip",
      "punctual.jobs.cron-job.run.cron=10 0 * * * *",
      "punctual.jobs.cron-job.run.retries=1",
      "punctual.jobs.cron-job.run.retry-delay=5m"
    };
    Node old = start("durable=true", "10 0 * * * *", settings);
    old.job.failsUpTo(1);
    old.to(11).close();

    startAt(20, "durable=true", "10 0 * * * *", settings).to(400);

    assertThat(invoices.attempts()).containsExactly("10#1");
  }

  @Test
  void neitherCancellingTheFirstJobInItsRunNorSchedulingItAnewFreesASlot() {
    Node node = nodes.startAt(5, "punctual.jobs.invoices.after=charge");
    JobSchedule schedule = JobSchedule.cron("10 * * * * *");
    List<Future<?>> charge = new ArrayList<>();

    charge.add(
        node.jobs.schedule(
            "charge",
            schedule,
            () -> {
              if (JobRun.current().orElseThrow().slot().equals(Node.at(70))) {
                charge.get(0).cancel(false);
                node.to(72);
              }
              throw new IllegalStateException("It fails");
            }));

    node.jobs.schedule("invoices", schedule, invoices::record);

    node.to(75);
    assertThat(invoices.runs()).isZero();

    node.jobs.schedule("charge", schedule, Apps.NOTHING);
    assertThat(node.to(80).jobs.gaps("invoices"))
        .containsExactly(gap(10, 10, 1, Gap.Reason.BLOCKED));
  }

  public static class Locked {
    @PunctualJob(name = "locked")
    @Scheduled(cron = "*/10 * * * * *")
    @SchedulerLock(name = "locked")
    public void run() {}
  }

  @Test
  void noJobComesAfterALocalOneThatAnotherNodeMayHaveLocked() {
    assertThatThrownBy(
            () -> nodes.startAt(5, "after=locked", "context.beans=" + Locked.class.getName()))
        .hasStackTraceContaining("Make both durable");
  }

  @OfBothKinds
  void aPastSlotThatWaitsIsBlockedWhenTheFirstJobsRunIsStopped(String kind) {
    Node node = start(kind, "0 * * * * *", "punctual.jobs.cron-job.run.cron=0 * * * * *");
    node.job.action = run -> node.to(9).jobs.stop(JOB);

    node.jobs.run(JOB, Node.at(0));
    node.jobs.run("invoices", Node.at(0));

    assertThat(node.to(15).jobs.gaps("invoices")).containsExactly(gap(0, 0, 1, Gap.Reason.BLOCKED));
  }

  @OfBothKinds
  void theBlockedSlotsOfAFixedDelayKeepTheirOwnTimes(String kind) {
    Node node =
        start(
            kind,
            "0 0 0 1 7 *",
            "punctual.jobs.cron-job.run.cron=10 0 * * * *",
            "punctual.jobs.mail.after=" + JOB);
    node.job.failsUpTo(1);

    node.to(11).jobs.schedule("mail", JobSchedule.fixedDelay(Duration.ofSeconds(10)), Apps.NOTHING);

    assertThat(node.to(35).jobs.gaps("mail")).map(Gap::slots).containsExactly(1L, 1L, 1L);
  }
}
