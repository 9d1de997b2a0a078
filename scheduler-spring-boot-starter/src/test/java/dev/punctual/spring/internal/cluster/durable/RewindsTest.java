package dev.punctual.spring.internal.cluster.durable;

import static dev.punctual.spring.testing.Node.JOB;
import static dev.punctual.spring.testing.Node.at;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.jdbc.core.JdbcTemplate;

/** The database goes back in time, as after a failover to a replica that lagged. */
class RewindsTest {
  private static final String DAILY = "cron=0 0 3 * * *";
  private static final long THREE = 10_800;

  @RegisterExtension final Nodes nodes = new Nodes("punctual.defaults.durable=true");
  @RegisterExtension final Logs logs = new Logs();

  private final JdbcTemplate sql = nodes.database.sql();
  private final VirtualTime time = Apps.midnight();

  /** Copies some tables, and returns what puts the copies back. */
  private Runnable copy(String... tables) {
    for (String table : tables) {
      sql.execute("create table copy_" + table + " as select * from punctual_" + table);
    }
    return () -> {
      for (String table : tables) {
        sql.execute(
            "delete from punctual_%1$s; insert into punctual_%1$s select * from copy_%1$s"
                .formatted(table));
      }
    };
  }

  private Runnable copyAll() {
    return copy("node", "job_state", "job_run", "group");
  }

  private void assertNoticedBy(Node node) {
    assertThat(logs.errors()).isNotEmpty().allMatch(line -> line.contains("gone back in time"));
    assertThat(node.health(null).check().details()).containsKey("databaseWentBack");
  }

  @Test
  void aSlotWhoseRunIsLostIsOwedAgainAndRuns() {
    Node node = nodes.start(time, DAILY).to(THREE - 1);
    Runnable goBack = copyAll();
    node.to(THREE + 10);

    goBack.run();

    // A node on virtual time polls once an hour while it is idle.
    assertThat(node.to(THREE + 3_700).job.attempts()).containsExactly("10800#1", "10800#1");
    assertThat(node.jobs.history(JOB)).hasSize(1);
    assertNoticedBy(node);
  }

  @Test
  void aLossThatIsTooShortToHoldAHeartbeatIsNoticedInTheNextPoll() {
    Node node = nodes.start(time, DAILY).to(THREE - 1);
    Runnable goBack = copy("job_state", "job_run");
    node.to(THREE);

    goBack.run();

    assertThat(node.to(THREE + 2).job.runs()).isEqualTo(2);
    assertNoticedBy(node);
  }

  @Test
  void allNodesShowWhatTheDatabaseHasOfAPauseAPutAndARemove() {
    Node first = nodes.start(time, DAILY);
    Node second = nodes.start(time, DAILY);
    List<String> runs = new ArrayList<>();
    JobFamily family = first.jobs.family("sync", runs::add);
    JobFamily ofSecond = second.jobs.family("sync", runs::add);
    family.put("removed", JobSchedule.at(at(THREE)));
    Runnable goBack = copyAll();
    first.jobs.pause(JOB);
    first.jobs.pause("sync");
    family.put("put", JobSchedule.at(at(THREE)));
    family.remove("removed");
    assertThat(second.to(4_000).status().paused()).isTrue();

    goBack.run();

    assertThat(ofSecond.keys()).containsExactly("removed");
    first.to(THREE + 5);
    assertThat(List.of(first, second))
        .allMatch(node -> !node.status().paused())
        .allSatisfy(this::assertNoticedBy);
    assertThat(first.job.runs() + second.job.runs()).isOne();
    assertThat(runs).containsExactly("removed");
  }

  @Test
  void aMemberDoesNotStayInAPauseOfItsFamilyThatTheDatabaseHasLost() {
    Node node = nodes.start(time, DAILY);
    List<String> runs = new ArrayList<>();
    JobFamily family = node.jobs.family("sync", runs::add);
    Runnable goBack = copyAll();
    node.to(10).jobs.pause("sync");
    goBack.run();

    family.put("order", JobSchedule.at(at(100)));

    node.to(101);
    assertThat(runs).containsExactly("order");
  }

  @Test
  void aNodeGivesUpTheRunAndTheGroupThatItIsWronglySaidToHold() {
    Node node = nodes.start(time, DAILY, "exclusive-group=all");
    List<Runnable> goBack = new ArrayList<>();
    node.job.action = run -> goBack.add(run == 1 ? copyAll() : Apps.NOTHING);
    node.to(THREE + 10);

    goBack.get(0).run();

    assertThat(node.to(THREE + 86_400).job.attempts())
        .containsExactly("10800#1", "10800#1", "97200#1");
  }

  @Test
  void aRunWhoseCommitTheDatabaseStillHasIsNotRepeated() {
    Node node = nodes.start(time, DAILY);
    List<Runnable> goBack = new ArrayList<>();
    node.job.action = run -> goBack.add(run == 1 ? copy("node", "job_state") : Apps.NOTHING);
    node.to(THREE + 10);

    goBack.get(0).run();

    assertThat(node.to(THREE + 7_200).job.runs()).isOne();
    assertThat(node.status().durable().runningOn()).isNull();
  }

  @Test
  void aLostHeartbeatIsEnoughAndIsReportedOnce() {
    Node node = nodes.start(time, DAILY);
    Runnable goBack = copyAll();
    node.to(4_000);
    goBack.run();
    assertNoticedBy(node.to(8_000));

    assertThat(logs.errors()).hasSize(1);
  }
}
