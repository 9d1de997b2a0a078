package dev.punctual.spring.internal.spring.control;

import static dev.punctual.spring.testing.Node.JOB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Who has changed a job or asked for a run, and for how long that is known. */
class AuditTest {
  @RegisterExtension final Nodes nodes = new Nodes();

  private static Jobs as(String user, Node node) {
    return new CatalogJobs(
        node.context.getBean(JobCatalog.class),
        node.context.getBean(Schedulers.class),
        () -> node.context.getBean(Cluster.class),
        node.context.getBean(JobListeners.class),
        user);
  }

  /** Stores 1,600 earlier copies of it. Their time is given in SQL, where x is a copy's number. */
  private void copyTheOnlyChange(String time) {
    nodes
        .database
        .sql()
        .update(
            "insert into punctual_job_change select job_id, x, 0, "
                + time
                + ", action, user_name, detail from punctual_job_change, system_range(1, 1600)");
  }

  @OfBothKinds
  void eachChangeIsListedWithItsTimeAndItsUser(String kind) {
    Node node = nodes.startAt(5, kind);
    as("ada", node).pause(JOB);
    node.to(25).jobs.resume(JOB);
    as("grace", node.to(26)).backfill(JOB, Node.at(10), Node.at(20));
    as("grace", node.to(27)).backfill(JOB, Node.at(10), Node.at(20));
    as("ada", node).reschedule(JOB, JobSchedule.fixedRate(Duration.ofHours(1)));
    Node reader = kind.endsWith("true") ? nodes.startAt(28, kind) : node;
    assertThat(reader.jobs.changes(JOB))
        .containsExactly(
            new JobChange(Node.at(27), "reschedule", "ada", "fixed-rate 1h"),
            new JobChange(
                Node.at(26),
                "backfill",
                "grace",
                "2 slots, from " + Node.at(10) + " to " + Node.at(20)),
            new JobChange(Node.at(25), "resume", null, ""),
            new JobChange(Node.at(5), "pause", "ada", ""));
  }

  @OfBothKinds
  void aFamilyHasChangesOfItsOwn(String kind) {
    Node node = nodes.startAt(5, "punctual.jobs.sync." + kind);
    node.jobs.family("sync", key -> {}).put("a", JobSchedule.at(Node.at(99)));
    as("ada", node).pause("sync");
    as("grace", node).pause("sync:a");
    assertThat(node.jobs.changes("sync")).map(JobChange::user).containsExactly("ada");
    assertThat(node.jobs.changes("sync:a")).map(JobChange::user).containsExactly("grace");
  }

  @OfBothKinds
  void eachAttemptSaysWhoAskedForIt(String kind) {
    Node node = nodes.startAt(5, kind, "retries=1", "retry-delay=1s");
    node.jobs.pause(JOB);
    node.to(35).jobs.resume(JOB);
    node.job.failsUpTo(1);
    as("ada", node).run(JOB, Node.at(10));
    as("grace", node).run(JOB, Node.at(20));
    node.jobs.run(JOB, Node.at(30));
    as("linus", node.to(38)).runNow(JOB);
    node.to(39).jobs.runAgain(JOB, Node.at(10));
    assertThat(node.to(40).jobs.history(JOB))
        .map(PastRun::requestedBy)
        .containsExactly(null, null, "linus", null, "grace", "ada", "ada");
  }

  @Test
  void aLocalJobKeepsRunsForTheirAgeToo() {
    Node node = nodes.startAt(5, "keep-runs=5m").to(1_000);
    assertThat(node.jobs.history(JOB)).hasSize(20);
    assertThat(node.jobs.history(JOB, Node.at(0), Node.at(710)))
        .map(PastRun::slot)
        .containsExactly(Node.at(710), Node.at(700));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> node.jobs.history(JOB, Node.at(1), Node.at(0)))
        .withMessageContaining("backwards");
  }

  @Test
  void aNodeWithNoSettingLeavesWhatAnotherHasKeptAndZeroDeletesIt() {
    nodes.startAt(5, "durable=true", "keep-runs=1d").to(1_200).close();
    Node without = nodes.startAt(1_201, "durable=true").to(1_220);
    assertThat(without.jobs.history(JOB, Node.at(0), Node.at(190))).hasSize(19);
    without.close();
    assertThat(
            nodes
                .startAt(1_221, "durable=true", "keep-runs=0")
                .to(1_230)
                .jobs
                .history(JOB, Node.at(0), Node.at(190)))
        .isEmpty();
  }

  @Test
  void changesBeyondTheLatestThousandAreDeleted() {
    Node node = nodes.startAt(5, "durable=true");
    node.jobs.pause(JOB);
    copyTheOnlyChange("x");
    node.jobs.resume(JOB);
    assertThat(node.jobs.changes(JOB))
        .hasSize(1_000)
        .map(JobChange::action)
        .startsWith("resume", "pause");
  }

  @OfBothKinds
  void aFinishedOneOffIsRememberedForAsLongAsRunsAreKept(String kind) {
    Node node =
        nodes.startAt(
            5,
            "enabled=false",
            "punctual.jobs.remind." + kind,
            "punctual.jobs.remind.keep-runs=9d");
    Probe task = new Probe();
    JobFamily family = node.jobs.family("remind", key -> task.record());
    for (int day : List.of(0, 8, 10)) {
      node.to(day * 86_400L + 6);
      family.put("a", JobSchedule.at(Node.at(6)));
      node.to(day * 86_400L + 7);
      assertThat(task.runs()).isEqualTo(day < 10 ? 1 : 2);
    }
  }

  @Test
  void aNodeWithNoSettingLeavesTheChangesOfAYear() {
    Node node = nodes.startAt(5, "durable=true");
    node.jobs.pause(JOB);
    copyTheOnlyChange("changed_at");

    node.to(6).jobs.resume(JOB);

    assertThat(nodes.database.sql().queryForList("select * from punctual_job_change"))
        .hasSize(1_602);
  }
}
