package dev.punctual.spring.internal.observe.metrics;

import static dev.punctual.spring.testing.Node.JOB;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The meters that the alerts follow a job's own schedule by. */
@SuppressWarnings("FutureReturnValueIgnored")
class ScheduleMetersTest {
  @RegisterExtension final Nodes nodes = new Nodes();

  private static double seconds(Node node, String meter, String job) {
    return node.context
        .getBean(MeterRegistry.class)
        .get(meter)
        .tag("job.name", job)
        .timeGauge()
        .value(SECONDS);
  }

  @OfBothKinds
  void aSlotIsOverdueWhileItWaitsForItsGroupAnotherJobOrItsOwnRun(String kind) {
    Node node =
        nodes.startAt(
            5,
            "punctual.defaults." + kind,
            "missed-runs=catch-up",
            "exclusive-group=ledger",
            "punctual.jobs.refund.exclusive-group=ledger",
            "punctual.jobs.invoices.after=" + JOB);
    node.jobs.schedule("refund", JobSchedule.cron("11 * * * * *"), Apps.NOTHING);
    node.jobs.schedule("invoices", JobSchedule.cron("12 * * * * *"), Apps.NOTHING);
    List<Double> overdue = new ArrayList<>();
    node.job.action =
        run -> {
          if (run == 1) {
            node.to(25);
            Stream.of("refund", "invoices", JOB)
                .forEach(job -> overdue.add(seconds(node, "punctual.overdue", job)));
          }
        };
    node.to(29);
    assertThat(overdue).containsExactly(14.0, 13.0, 5.0);
    assertThat(seconds(node, "punctual.overdue", "invoices")).isZero();
  }

  @OfBothKinds
  void theNextSlotOfAWeekdayJobIsMondayOverTheWeekendEvenInAPause(String kind) {
    Node node = nodes.startAt(4 * 86_400, kind, "cron=0 0 3 * * MON-FRI");
    node.to(4 * 86_400 + 1).jobs.pause(JOB);
    assertThat(seconds(node, "punctual.next.slot", JOB))
        .isEqualTo((double) Instant.parse("2030-01-07T03:00:00Z").getEpochSecond());
    assertThat(seconds(node, "punctual.overdue", JOB)).isZero();
  }

  @Test
  void aQuietMemberOfALocalFamilyIsOverdueWhileItWaitsForAThread() {
    Node node = nodes.start(null, "enabled=false", "punctual.pool.max-size=2");
    CountDownLatch mayEnd = new CountDownLatch(1);
    JobFamily family = node.jobs.family("sync", key -> Apps.waitFor(mayEnd));
    for (int i = 0; i < 1_000; i++) {
      family.put("later" + i, JobSchedule.cron("0 0 0 1 7 *"));
    }
    family.put("running", JobSchedule.at(Instant.now()));
    Apps.eventually(() -> node.jobs.get("sync:running").state() == JobStatus.State.RUNNING);
    family.put("waiting", JobSchedule.at(Instant.now().plusMillis(300)));

    Apps.eventually(() -> seconds(node, "punctual.overdue", "sync") > 0.5);

    assertThat(seconds(node, "punctual.next.slot", "sync")).isZero();
    mayEnd.countDown();
  }
}
