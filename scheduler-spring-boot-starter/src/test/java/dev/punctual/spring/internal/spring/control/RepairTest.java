package dev.punctual.spring.internal.spring.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.FileNotFoundException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.MDC;
import org.springframework.util.Assert;

/**
 * Running past slots, stopping and dismissing. The job is hourly, and times are hours since
 * midnight.
 */
class RepairTest {
  @RegisterExtension final Nodes nodes = new Nodes("cron=0 0 * * * *");
  @RegisterExtension final Logs logs = new Logs();

  private static Instant hour(long hour) {
    return Node.at(hour * 3_600);
  }

  private static Gap gap(long first, long last, Gap.Reason reason) {
    return new Gap(hour(first), hour(last), last - first + 1, reason);
  }

  private static Node past(Node node, long hour) {
    return node.to(hour * 3_600 + 600);
  }

  private static List<String> hoursOf(Node node) {
    return node.job.identities.stream()
        .map(run -> Duration.between(hour(0), run.slot()).toHours() + "#" + run.attempt())
        .toList();
  }

  @OfBothKinds
  void aSuccessTakesItsSlotOutOfItsGap(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(3);
    past(node, 3).jobs.run(Node.JOB, hour(2));
    node.to(4 * 3_600 - 1);
    assertThat(node.job.identities).last().isEqualTo(new JobRun(Node.JOB, hour(2), 1, false));
    assertThat(node.jobs.gaps(Node.JOB))
        .containsExactly(gap(3, 3, Gap.Reason.FAILED), gap(1, 1, Gap.Reason.FAILED));
    assertThat(node.status().failedForGood()).isTrue();
    assertThat(past(node, 4).status().failedForGood()).isFalse();
  }

  @OfBothKinds
  void aBackfillGoesInOrderWithItsRetriesAndLetsEachRegularSlotAhead(String kind) {
    Node node = nodes.startAt(5, kind, "retries=1", "missed-runs=skip");
    node.jobs.pause(Node.JOB);
    past(node, 4).jobs.resume(Node.JOB);
    List<JobStatus.Backfill> progress = new ArrayList<>();
    node.job.action =
        run -> {
          progress.add(node.status().backfill());
          node.time.advance(Duration.ofMinutes(20));
          Assert.state(run != 2, "It fails once");
        };
    node.jobs.backfill(Node.JOB, hour(1), hour(4));
    node.to(6 * 3_600 - 1);
    assertThat(hoursOf(node)).containsExactly("1#1", "2#1", "2#2", "5#1", "3#1", "4#1");
    assertThat(progress).map(JobStatus.Backfill::ended).containsExactly(0, 1, 1, 2, 2, 3);
    assertThat(progress).map(JobStatus.Backfill::slots).containsOnly(4);
    assertThat(node.status())
        .returns(null, JobStatus::backfill)
        .returns(List.of(), JobStatus::gaps);
    assertThat(logs.infos())
        .anyMatch(line -> line.contains("is resumed. While paused, it has skipped 4 slots"));
  }

  @OfBothKinds
  void aRerunThatFailsLeavesAGapOnlyWhereTheSlotHasNoSuccess(String kind) {
    Node node = past(nodes.startAt(3_605, kind), 2);
    node.jobs.pause(Node.JOB);
    node.job.failsUpTo(99);
    past(node, 3).jobs.backfill(Node.JOB, hour(1), hour(3));
    node.jobs.runAgain(Node.JOB, hour(2));
    node.to(4 * 3_600 - 1);
    assertThat(hoursOf(node)).containsExactly("2#1", "1#1", "2#1", "3#1");
    assertThat(node.jobs.gaps(Node.JOB))
        .containsExactly(gap(3, 3, Gap.Reason.FAILED), gap(1, 1, Gap.Reason.FAILED));
  }

  @OfBothKinds
  void theGapOfAFormerScheduleIsRunByItsOwnSlots(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(3);
    past(node, 3).jobs.reschedule(Node.JOB, JobSchedule.cron("0 30 * * * *"));
    node.jobs.backfill(Node.JOB, hour(1), hour(3));
    node.to(3 * 3_600 + 700);
    assertThat(node.job.attempts()).endsWith("10800#1", "3600#1", "7200#1", "10800#1");
    assertThat(node.jobs.gaps(Node.JOB)).isEmpty();
  }

  @OfBothKinds
  void theGapOfAFixedDelayCanBeRunWhole(String kind) {
    Node node = nodes.startAt(5, kind, "cron=", "fixed-delay=1m");
    node.job.action =
        run -> {
          node.time.advance(Duration.ofMillis(101L * run * run));
          Assert.state(run > 7, "It fails");
        };
    Gap gap = node.to(500).jobs.gaps(Node.JOB).get(0);
    assertThat(gap.slots()).isEqualTo(7);
    node.jobs.pause(Node.JOB);
    int before = node.job.runs();
    node.jobs.backfill(Node.JOB, gap.first(), gap.last());
    assertThat(node.to(900).jobs.gaps(Node.JOB))
        .noneMatch(left -> left.reason() == Gap.Reason.FAILED);
    assertThat(node.job.runs()).isEqualTo(before + 7);
  }

  @OfBothKinds
  void whatCannotBeRunIsRefusedWithItsCause(String kind) {
    Node node = past(nodes.startAt(5, kind), 1);
    Jobs jobs = node.jobs;
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.run(Node.JOB, hour(2)))
        .withMessageContaining("in the future");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.run(Node.JOB, Node.at(60)))
        .withMessageContainingAll("is no slot", hour(1).toString());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.backfill(Node.JOB, hour(1), hour(0)))
        .withMessageContaining("backwards");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.backfill(Node.JOB, hour(0), hour(2)))
        .withMessageContaining("in the future");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.backfill(Node.JOB, hour(-1_000), hour(0)))
        .withMessageContaining("over 1,000");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.backfill(Node.JOB, Node.at(1), Node.at(2)))
        .withMessageContaining("no slot from");
    assertThat(node.status().backfill()).isNull();
    jobs.backfill(Node.JOB, hour(-999), hour(0));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> jobs.run(Node.JOB, hour(1)))
        .withMessageContaining("would wait");
    jobs.withdraw(Node.JOB);
    assertThat(past(node, 2).job.runs()).isEqualTo(2);
  }

  @OfBothKinds
  void aStopEndsTheRunWithNoRetryAndWithdrawsWhatWaits(String kind) {
    Node node = nodes.startAt(5, kind, "retries=3");
    List<Object> seen = new ArrayList<>();
    node.job.action =
        run -> {
          if (run == 1) {
            node.jobs.runNow(Node.JOB);
            node.jobs.run(Node.JOB, hour(0));
            seen.add(node.status().requestedAt());
            node.jobs.stop(Node.JOB);
            seen.addAll(
                List.of(
                    Thread.interrupted(),
                    JobRun.current().orElseThrow().stopRequested(),
                    node.status().stopping()));
          }
        };
    past(node, 2);
    assertThat(seen).containsExactly(hour(1), true, true, true);
    assertThat(node.jobs.history(Node.JOB))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS, Outcome.STOPPED);
    assertThat(node.jobs.gaps(Node.JOB)).containsExactly(gap(1, 1, Gap.Reason.STOPPED));
    assertThat(node.status().lastFailure()).isNull();
  }

  @OfBothKinds
  void aStopEndsAWaitingRetryButAWithdrawalDoesNot(String kind) {
    Node node = nodes.startAt(5, kind, "retries=3", "retry-delay=20m");
    node.job.failsUpTo(1);
    past(node, 1).jobs.withdraw(Node.JOB);
    assertThat(node.status().retryAt()).isNotNull();
    node.jobs.stop(Node.JOB);
    assertThat(hoursOf(past(node, 2))).containsExactly("1#1", "2#1");
    assertThat(node.jobs.gaps(Node.JOB)).containsExactly(gap(1, 1, Gap.Reason.FAILED));
  }

  @OfBothKinds
  void aSlotThatIsAskedForWhileItsRunIsStoppingRunsAgain(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.action =
        run -> {
          if (run == 1) {
            node.jobs.stop(Node.JOB);
            Thread.interrupted();
            node.jobs.run(Node.JOB, hour(0));
          }
        };
    node.jobs.run(Node.JOB, hour(0));
    assertThat(hoursOf(node.to(60))).containsExactly("0#1", "0#1");
  }

  @OfBothKinds
  void aSlotThatIsAskedForTakesThePlaceOfItsRetryEvenInAPause(String kind) {
    Node node = nodes.startAt(5, kind, "retries=3", "retry-delay=20m");
    node.job.failsUpTo(1);
    past(node, 1).jobs.pause(Node.JOB);
    node.jobs.run(Node.JOB, hour(1));
    assertThat(hoursOf(node.to(4_300))).containsExactly("1#1", "1#1");
    node.jobs.resume(Node.JOB);
    assertThat(node.to(7_199).job.runs()).isEqualTo(2);
    assertThat(node.jobs.gaps(Node.JOB)).isEmpty();
  }

  @Test
  void theRunsOfAJobThatOverlapsItselfAreStoppedTooButABackfillDoesNotOverlap() {
    Node node = nodes.startAt(5);
    List<Work.Part> open = new ArrayList<>();
    List<Integer> cancelled = new ArrayList<>();
    node.job.action =
        run -> {
          Run.current().allowOverlap();
          open.add(Run.current().work.detach(() -> cancelled.add(run)));
        };
    past(node, 2).jobs.backfill(Node.JOB, hour(-2), hour(0));
    node.to(8_000).jobs.stop(Node.JOB);
    open.forEach(part -> part.end(null));
    assertThat(hoursOf(node.to(9_000))).containsExactly("1#1", "2#1", "-2#1");
    assertThat(cancelled).containsExactlyInAnyOrder(1, 2, 3);
  }

  @Test
  void aRequestIsStoredAndRunsOnceOnAnotherNode() {
    Node web = nodes.startAt(5, "durable=true");
    web.context.getBean(PunctualTaskScheduler.class).stop();
    web.jobs.backfill(Node.JOB, hour(-2), hour(0));
    web.jobs.run(Node.JOB, hour(-1));
    web.close();
    Node worker = nodes.startAt(10, "durable=true").to(60);
    assertThat(hoursOf(worker)).containsExactly("-2#1", "-1#1", "0#1");
    assertThat(nodes.startAt(70, "durable=true").to(120).job.runs()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"true, catch-up, 2", "true, run-once, 0", "false, catch-up, 0"})
  void gapsNeedAttentionWhereEverySlotCountsUntilTheyAreDismissed(
      boolean durable, String missedRuns, long slots) {
    Node node =
        nodes.startAt(
            5, "durable=" + durable, "missed-runs=" + missedRuns, "retries=1", "retry-delay=20m");
    MeterRegistry meters = node.context.getBean(MeterRegistry.class);
    node.job.failsUpTo(4);
    past(node, 1);
    assertThat(meters.get("punctual.failed").gauge().value()).as("while a retry waits").isZero();
    node.to(7_199);
    assertThat(meters.get("punctual.failed").gauge().value()).isOne();
    assertThat(past(node, 3).status().slotsToRepair()).isEqualTo(slots);
    assertThat(meters.find("punctual.gaps").gauges())
        .map(Gauge::value)
        .isEqualTo(durable ? List.of((double) slots) : List.of());
    node.jobs.dismissGaps(Node.JOB);
    assertThat(node.status())
        .returns(0L, JobStatus::slotsToRepair)
        .returns(List.of(), JobStatus::gaps);
  }

  @OfBothKinds
  void aRunKnowsTheLatestSlotThatHasSucceeded(String kind) {
    Node node = nodes.startAt(5, kind);
    List<Optional<Instant>> seen = new ArrayList<>();
    node.job.action =
        run -> {
          seen.add(JobRun.current().orElseThrow().lastSuccessfulSlot());
          Assert.state(run != 2, "It fails");
        };
    past(node, 3).jobs.run(Node.JOB, hour(2));
    past(node, 4);
    assertThat(seen)
        .containsExactly(
            Optional.empty(),
            Optional.of(hour(1)),
            Optional.of(hour(1)),
            Optional.of(hour(3)),
            Optional.of(hour(3)));
  }

  @OfBothKinds
  void onlyWhatIsWorthItIsRetriedAndTheLastFailureSaysSo(String kind) {
    Node node =
        nodes.startAt(5, kind, "retries=5", "retry-on=java.io.IOException, java.sql.SQLException");
    node.job.action =
        run -> {
          throw run == 1
              ? new UncheckedIOException(new FileNotFoundException("busy"))
              : new IllegalStateException("broken");
        };
    assertThat(hoursOf(past(node, 1))).containsExactly("1#1", "1#2");
    assertThat(logs.errorEvents())
        .map(
            line -> line.getFormattedMessage().endsWith(", which was the last"),
            line -> line.getMDCPropertyMap().get("punctual.attempt"),
            line -> line.getMDCPropertyMap().get("punctual.slot"))
        .containsExactly(
            tuple(false, "1", hour(1).toString()), tuple(true, "2", hour(1).toString()));
    assertThat(MDC.get("punctual.slot")).isNull();
  }

  @ParameterizedTest
  @ValueSource(strings = {"punctual.defaults.retry-on", "punctual.jobs.cron-job.run.retryOn"})
  void theExceptionsMayBeAList(String property) {
    Node node =
        nodes.startAt(5, property + "[0]=java.io.IOException", property + "[1]=java.lang.Error");
    assertThat(
            node.context
                .getBean(JobConfiguration.class)
                .of(Node.JOB)
                .effective()
                .retriedExceptions())
        .containsExactly("java.io.IOException", "java.lang.Error");
    assertThatThrownBy(() -> nodes.startAt(5, property + "[0]=IOException"))
        .hasStackTraceContaining("IOException names no class of an exception. Write its full name");
  }
}
