package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.DAYS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.core.task.TaskDecorator;

/**
 * What an application sees of the slots that have no success. Each case holds for a local and a
 * durable job.
 */
class GapsTest {
  @RegisterExtension final Nodes nodes = new Nodes();
  @RegisterExtension final Logs logs = new Logs();

  private static Gap gap(long first, long last, long slots, Gap.Reason reason) {
    return new Gap(Node.at(first), Node.at(last), slots, reason);
  }

  @OfBothKinds
  void failuresAndAPauseShowAtOnce(String kind) {
    Node node = nodes.startAt(5, kind);
    node.job.failsUpTo(2);
    node.to(35).jobs.pause(Node.JOB);

    assertThat(node.to(65).jobs.gaps(Node.JOB))
        .containsExactly(gap(40, 60, 3, Gap.Reason.PAUSED), gap(10, 20, 2, Gap.Reason.FAILED));
    assertThat(Apps.skipped(node.context, "paused")).isEqualTo(3);
  }

  @OfBothKinds
  void theSlotsOfAPauseShowAsAGapEvenDuringALongRun(String kind) {
    Node node = nodes.startAt(5, kind);
    List<Gap> seen = new ArrayList<>();
    node.job.action =
        run -> {
          node.jobs.pause(Node.JOB);
          seen.addAll(node.to(45).jobs.gaps(Node.JOB));
        };

    node.to(10);

    assertThat(seen).containsExactly(gap(20, 40, 3, Gap.Reason.PAUSED));
  }

  @OfBothKinds
  void aRunThatADecoratorDeclinesIsOneSkip(String kind) {
    VirtualTime time = Apps.midnight();
    Apps.on(time, "punctual.defaults." + kind, "punctual.jobs.cron-job.run.cron=0 0 1 * * *")
        .withBean(Probe.CronJob.class)
        .withBean(DataSource.class, () -> nodes.database)
        .withBean(TaskDecorator.class, () -> task -> () -> {})
        .run(
            context -> {
              time.advance(Duration.ofHours(2));
              assertThat(Apps.skipped(context, "declined")).isEqualTo(1);
              assertThat(context.getBean(Jobs.class).gaps(Node.JOB))
                  .containsExactly(gap(3_600, 3_600, 1, Gap.Reason.DECLINED));
            });
  }

  @OfBothKinds
  void aClockThatWasAYearAheadSilencesNothing(String kind) {
    Node node = nodes.startAt(5, kind, "cron=0 0 * * * *");
    node.time.setWallClock(Node.at(DAYS.toSeconds(365)));
    node.time.advance(Duration.ofSeconds(10));
    node.time.setWallClock(Node.at(15));

    assertThat(node.to(7_200).job.attempts()).endsWith("3600#1", "7200#1");
    assertThat(node.jobs.gaps(Node.JOB)).isEmpty();
    assertThat(logs.warnings()).anyMatch(line -> line.contains("set back by more than 3 hours"));
  }

  @Test
  void aDurableJobLogsWhatItLosesButNotAPauseAndNotTooOften() {
    Node node = nodes.startAt(5, "durable=true");
    node.job.failsUpTo(99);
    node.to(75).jobs.pause(Node.JOB);
    node.to(600);

    assertThat(logs.warnings())
        .containsExactly(
            "Job CronJob.run has lost its slot of 2030-01-01T00:00:10Z: failed",
            "Job CronJob.run has lost its slot of 2030-01-01T00:01:10Z: failed. 5 more such lines were left out for CronJob.run");
  }

  @Test
  void aBeanThatIsMadeAgainKeepsItsChangedScheduleAndItsGaps() {
    Node node = nodes.startAt(5);
    node.job.failsUpTo(1);
    node.to(15).jobs.reschedule(Node.JOB, JobSchedule.cron("0 * * * * *"));
    var beans = node.context.getDefaultListableBeanFactory();
    String name = beans.getBeanNamesForType(Probe.class)[0];

    beans.destroySingleton(name);
    Probe again = beans.getBean(name, Probe.class);

    assertThat(node.to(125).status())
        .returns("cron 0 * * * * *", JobStatus::schedule)
        .returns(true, JobStatus::rescheduled);
    assertThat(again.attempts()).containsExactly("60#1", "120#1");
    assertThat(node.jobs.gaps(Node.JOB)).containsExactly(gap(10, 10, 1, Gap.Reason.FAILED));
  }
}
