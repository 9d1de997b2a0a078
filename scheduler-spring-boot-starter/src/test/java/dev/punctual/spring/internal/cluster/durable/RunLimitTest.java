package dev.punctual.spring.internal.cluster.durable;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.OfBothKinds;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The cap of a family, on virtual time. Each run stays in progress until the test ends it. */
class RunLimitTest {
  private static final String CAP = "punctual.jobs.sync.max-concurrent=2";
  private static final String DURABLE = "punctual.jobs.sync.durable=true";

  @RegisterExtension final Nodes nodes = new Nodes("enabled=false");

  private final VirtualTime time = Apps.midnight();
  private final List<String> started = new ArrayList<>();
  private final Deque<Work.Part> inProgress = new ArrayDeque<>();

  @AfterEach
  void endTheRuns() {
    while (!inProgress.isEmpty()) {
      endOldestRun();
    }
  }

  private void add(Node node, String... keys) {
    for (String key : keys) {
      node.jobs.schedule(
          "sync",
          key,
          JobSchedule.at(inAlphabeticalOrder(key)),
          () -> {
            started.add(key);
            inProgress.add(Run.current().work.detach(Apps.NOTHING));
          });
    }
  }

  private static Instant inAlphabeticalOrder(String key) {
    return Node.at(5).plusMillis(key.charAt(0));
  }

  private void endOldestRun() {
    inProgress.remove().end(null);
    time.advance(Duration.ofSeconds(2));
  }

  @OfBothKinds
  void onlySoManyMembersRunAtOnceAndTheOthersFollowInOrder(String kind) {
    Node node = nodes.start(time, CAP, "punctual.jobs.sync." + kind);
    add(node, "a", "b", "c", "d");

    node.to(60);
    assertThat(started).containsExactly("a", "b");
    assertThat(node.jobs.get("sync:c").overdue()).isGreaterThan(Duration.ofSeconds(54));

    endOldestRun();
    assertThat(started).containsExactly("a", "b", "c");
  }

  @Test
  void theCapOfADurableFamilyHoldsForAllNodesTogether() {
    Node first = nodes.start(time, CAP, DURABLE);
    Node second = nodes.start(time, CAP, DURABLE);
    add(first, "a", "b");
    first.to(10);
    add(second, "c");

    second.to(60);
    assertThat(started).containsExactly("a", "b");
    assertThat(
            second
                .context
                .getBean(JobCatalog.class)
                .find("sync:c")
                .openRuns()
                .get(0)
                .snapshot(false)
                .waitingFor())
        .startsWith("its turn among the nodes in the family sync, behind job sync:");

    endOldestRun();
    assertThat(started).containsExactly("a", "b", "c");
  }

  @Test
  void aNodeLeavesAPlaceForAMemberThatOnlyAnotherNodeHas() {
    Node first = nodes.start(time, CAP, DURABLE);
    Node second = nodes.start(time, CAP, DURABLE);
    add(first, "a", "b", "c", "d");
    first.to(10);
    add(second, "other");
    second.to(20);

    endOldestRun();

    assertThat(started).containsExactly("a", "b", "other");
  }

  @Test
  void aNodeDoesNotWaitForAnotherToTakeAMemberThatItHasItself() {
    Node first = nodes.start(time, CAP, DURABLE);
    Node second = nodes.start(time, CAP, DURABLE);
    add(first, "a", "b", "c");
    first.to(10);
    add(second, "a", "b", "c");
    second.to(20);

    inProgress.remove().end(null);
    time.advance(Duration.ZERO);

    assertThat(started).containsExactly("a", "b", "c");
  }

  @Test
  void aPlaceIsNotKeptForAMemberThatHasStoppedWaiting() {
    Node first = nodes.start(time, CAP, DURABLE);
    Node second = nodes.start(time, CAP, DURABLE);
    add(first, "a", "b", "c");
    first.to(10);
    add(second, "paused");
    second.to(20).jobs.pause("sync:paused");

    endOldestRun();
    first.to(30);

    assertThat(started).containsExactly("a", "b", "c");
  }

  @Test
  void thePlacesOfADeadNodeComeFreeWithItsLeaseEvenIfNoOtherHasItsJobs() {
    Node dead = nodes.startAt(0, CAP, DURABLE);
    add(dead, "a", "b");
    dead.to(10);
    Node heir = nodes.startAt(10, CAP, DURABLE);
    add(heir, "c");
    heir.to(40);
    assertThat(started).containsExactly("a", "b");

    nodes.expireLeases();
    heir.to(50);

    assertThat(started).containsExactly("a", "b", "c");
  }

  @Test
  void aJobWithALimitIsLeftToALiveWorkerOfTheReleaseBefore() {
    Node node = nodes.start(time, DURABLE, "punctual.defaults.exclusive-group=ledger");
    nodes
        .database
        .sql()
        .update(
            "insert into punctual_node (id, application, name, version, worker, beat, renewed_at, clock_error_millis, closed) values ('old', 'application', 'old', '0.3.0', true, 1, ?, 0, false)",
            Instant.now().plus(Duration.ofHours(1)).toEpochMilli());
    add(node, "a");
    Probe neighbour = new Probe();
    node.jobs.schedule("local", JobSchedule.at(Node.at(30)), neighbour::record);
    node.to(60);
    assertThat(started).isEmpty();
    assertThat(neighbour.runs()).as("a local job of the same group").isOne();

    nodes.database.sql().update("update punctual_node set closed = true where id = 'old'");
    node.to(3_700);

    assertThat(started).containsExactly("a");
  }

  @ParameterizedTest
  @CsvSource({"sync.max-concurrent=0, 1 or more", "cron-job.run.max-concurrent=2, exclusive-group"})
  void aCapThatMeansNothingStopsStartUpWithItsRemedy(String setting, String remedy) {
    Apps.scheduling("punctual.jobs." + setting)
        .withBean(Probe.CronJob.class)
        .run(context -> assertThat(Apps.failureOf(context)).contains("max-concurrent", remedy));
  }
}
