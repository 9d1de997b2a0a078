package dev.punctual.spring.internal.cluster.durable;

import static dev.punctual.spring.testing.Apps.resultOf;
import static dev.punctual.spring.testing.Node.at;
import static java.util.concurrent.TimeUnit.DAYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.punctual.VirtualTime;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.observe.actuator.JobHealth;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/** What a node holds of a family's stored members, and what it leaves in the database. */
class DueMembersTest {
  private static final JobSchedule MINUTELY = JobSchedule.cron("0 * * * * *");

  @RegisterExtension
  final Nodes nodes = new Nodes("enabled=false", "punctual.jobs.sync.durable=true");

  @RegisterExtension final Logs logs = new Logs();

  private final JdbcTemplate sql = nodes.database.sql();
  private final List<String> runs = new CopyOnWriteArrayList<>();

  private JobFamily familyOn(Node node) {
    return node.jobs.family(
        "sync",
        key -> {
          runs.add(
              key
                  + "@"
                  + Duration.between(at(0), JobRun.current().orElseThrow().slot()).toSeconds());
          Assert.state(!key.equals("bad"), "It fails");
        });
  }

  private static int heldBy(Node node) {
    return ((StoredMembers) node.context.getBean(JobCatalog.class).storedFamily("sync"))
        .due
        .held()
        .size();
  }

  private List<Long> revisionsOfMembers() {
    return sql.queryForList(
        "select revision from punctual_job_state where kind = 'stored' order by id", Long.class);
  }

  private static double gauge(Node node, String name) {
    return node.context
        .getBean(MeterRegistry.class)
        .get(name)
        .tag("job.name", "sync")
        .gauge()
        .value();
  }

  @Test
  void aMemberIsHeldOnlyAroundItsRunWhichStartsOnTime() {
    Node web = nodes.startAt(0, "punctual.worker=false");
    familyOn(web).put("a", JobSchedule.cron("0 0 3 * * *"));
    Node worker = nodes.startAt(1);
    familyOn(worker);

    assertThat(heldBy(worker.to(10_790))).isZero();
    assertThat(heldBy(worker.to(10_799))).isOne();
    assertThat(heldBy(worker.to(10_800))).isZero();
    assertThat(heldBy(web.to(10_799))).isZero();
    assertThat(web.jobs.get("sync:a").lastRun()).returns(at(10_800), JobStatus.LastRun::start);
  }

  @Test
  void aBacklogIsWorkedOffInOrderWithNoWaitForAPollAndOnlyAFewAreHeld() {
    VirtualTime time = Apps.midnight();
    MemoryTables tables = new MemoryTables(time.clock());
    SimulatedNode node = new SimulatedNode("a", time, tables, new Random(1));
    node.stormy = false;
    List<Integer> held = new ArrayList<>();
    node.addFamily(
        "sync",
        JobSettings.NONE,
        0,
        name -> {
          runs.add(name);
          held.add(node.families.get("sync").due.held().size());
        });
    StoredMembers family = node.families.get("sync");
    for (int key = 0; key < 40; key++) {
      family.put("k" + key, new OneOffTimetable(at(60).plusMillis(key)), Apps.NOTHING);
    }
    node.store.ready();
    time.advance(Duration.between(time.clock().instant(), at(50)));
    // The first four stay locked, as by a transaction that has put them again.
    tables.locked.addAll(List.of("sync:k0", "sync:k1", "sync:k2", "sync:k3"));

    time.advance(Duration.ofSeconds(17));

    assertThat(runs).hasSize(36);
    assertThat(runs.indexOf("sync:k5")).isLessThan(runs.indexOf("sync:k15"));
    assertThat(held).allMatch(members -> members <= 3 * SimulatedNode.MOST_HELD);
  }

  @Test
  void thePauseOfAFamilyWritesNoMembersRowAndItsSlotsAreNotMadeUpLater() {
    Node first = nodes.startAt(5, "punctual.jobs.sync.missed-runs=catch-up");
    JobFamily family = familyOn(first);
    family.put("a", MINUTELY);
    family.put("once", JobSchedule.at(at(100)));
    List<Long> before = revisionsOfMembers();

    first.jobs.pause("sync");
    assertThat(heldBy(first.to(179))).isZero();
    assertThat(first.jobs.gaps("sync:a"))
        .containsExactly(new Gap(at(60), at(120), 2, Gap.Reason.PAUSED));
    assertThat(revisionsOfMembers()).isEqualTo(before);
    assertThat(gauge(first, "punctual.gaps")).isPositive();
    first.close();
    Node web = nodes.startAt(190, "punctual.worker=false");
    familyOn(web);
    web.jobs.resume("sync");

    Node next = nodes.startAt(310, "punctual.jobs.sync.missed-runs=catch-up");
    familyOn(next);
    assertThat(next.to(311).jobs.gaps("sync:a"))
        .containsExactly(new Gap(at(60), at(180), 3, Gap.Reason.PAUSED));
    assertThat(runs).containsExactlyInAnyOrder("once@100", "a@240", "a@300");
  }

  @Test
  void aMemberWhoseSlotFellInAPauseIsLetGoAfterTheResume() {
    Node node = nodes.startAt(5);
    familyOn(node).put("a", JobSchedule.cron("0 0 * * * *"));
    node.jobs.pause("sync");
    node.to(3_700).jobs.resume("sync");

    assertThat(heldBy(node.to(3_701))).isZero();
    assertThat(Apps.skipped(node.context, "paused")).isOne();
  }

  @Test
  void aNodeThatHasYetToReadOfAResumeLosesNoSlot() {
    Node stale = nodes.startAt(5);
    Probe member = new Probe();
    stale.jobs.schedule("sync", "a", MINUTELY, member::record);
    stale.jobs.pause("sync");
    Node web = nodes.startAt(59, "punctual.worker=false");
    web.jobs.schedule("sync", "a", MINUTELY, Apps.NOTHING);
    stale.to(59);
    web.jobs.resume("sync");

    stale.to(61);

    assertThat(web.to(4_000).jobs.gaps("sync:a"))
        .noneMatch(gap -> gap.reason() == Gap.Reason.PAUSED);
  }

  @Test
  void aRunThatIsAskedForGoesThroughThePauseOfItsFamily() {
    Node web = nodes.startAt(5, "punctual.worker=false");
    familyOn(web).put("a", MINUTELY);
    web.jobs.pause("sync");
    web.jobs.runNow("sync:a");
    Node worker = nodes.startAt(100);
    familyOn(worker);

    worker.to(200);
    assertThat(runs).containsExactly("a@5");
  }

  @Test
  void aFamilyThatWasSwitchedOffEverywhereWaitsForItsNextTime() {
    try (Node node = nodes.startAt(5)) {
      familyOn(node).put("a", MINUTELY);
    }
    try (Node off = nodes.startAt(10, "punctual.jobs.sync.enabled=false")) {
      familyOn(off);
      off.to(100);
    }
    Node on = nodes.startAt(130);
    familyOn(on);

    on.to(185);
    assertThat(runs).containsExactly("a@180");
  }

  @Test
  void theRunOfANodeThatIsGoneIsFoundAndTakenOver() {
    Node lost = nodes.startAt(5);
    Node other = nodes.startAt(5);
    lost.jobs
        .family(
            "sync",
            key -> {
              familyOn(other.to(70));
              nodes.expireLeases();
              other.to(110);
            })
        .put("a", JobSchedule.at(at(60)));

    lost.to(60);

    assertThat(other.jobs.history("sync:a"))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS, Outcome.FAILURE);
  }

  /** Does something while the run of a member has been taken, and waits for the only thread. */
  private void whileARunWaitsForAThread(BiConsumer<Node, JobFamily> action) {
    Node node = nodes.startAt(5, "punctual.jobs.sync.max-concurrent=1");
    JobFamily family = familyOn(node);
    family.put("first", JobSchedule.at(at(6)));
    family.put("a", JobSchedule.at(at(10)));
    node.to(7);
    sql.update("update punctual_group set waiter = 'other-node other-job 9999999999999'");
    Future<?> done =
        node.to(10)
            .context
            .getBean(PunctualTaskScheduler.class)
            .submit(
                () -> {
                  sql.update("update punctual_group set waiter = null");
                  assertThat(node.to(11).jobs.get("sync:a").durable().runningOn()).isNotNull();
                  action.accept(node, family);
                });
    node.to(30);
    assertThat(done).succeedsWithin(Duration.ZERO);
  }

  @Test
  void aRunThatHasBeenTakenDoesNotStartAfterItsMemberIsRemoved() {
    whileARunWaitsForAThread((node, family) -> family.remove("a"));

    assertThat(runs).containsExactly("first@6");
  }

  @ParameterizedTest
  @ValueSource(ints = {21, 23})
  void aRunThatCouldNotBeGivenBackDuringItsRemovalDoesNotKeepItsPlace(int secondOfCommit) {
    whileARunWaitsForAThread(
        (node, family) ->
            new TransactionTemplate(new JdbcTransactionManager(sql.getDataSource()))
                .executeWithoutResult(
                    status -> {
                      sql.update(
                          "update punctual_job_state set kind = 'removed', revision = revision + 1 where name = 'sync:a'");
                      node.jobs.pause("sync");
                      // After so many tries, only every other poll brings a further one.
                      node.to(secondOfCommit);
                    }));

    assertThat(sql.queryForList("select name from punctual_job_state where run_node is not null"))
        .isEmpty();
  }

  @Test
  void aSlotThatAClockFarAheadHasWrittenIsFoundByTheSweep() {
    try (Node ahead = nodes.startAt(DAYS.toSeconds(400))) {
      familyOn(ahead).put("a", MINUTELY);
    }
    Node node = nodes.startAt(5);
    familyOn(node);

    node.to(125);
    assertThat(runs).containsExactly("a@120");
  }

  @Test
  void aMemberWhoseRowWasDeletedWithoutItsRunsCanBePutAgain() {
    Node node = nodes.startAt(5);
    JobFamily family = familyOn(node);
    family.put("a", JobSchedule.at(at(10)));
    node.to(20);
    sql.update("delete from punctual_job_state where name = 'sync:a'");

    family.put("a", JobSchedule.at(at(30)));
    node.to(40);
    assertThat(runs).containsExactly("a@10", "a@30");
  }

  @Test
  void theMetersOfAnyNodeShowTheMembersThatNoNodeHolds() {
    try (Node worker = nodes.startAt(5)) {
      JobFamily family = familyOn(worker);
      family.put("bad", JobSchedule.at(at(10)));
      family.put("good", JobSchedule.at(at(20)));
      worker.to(30);
    }
    Node web = nodes.startAt(40, "punctual.worker=false");
    familyOn(web);

    assertThat(gauge(web, "punctual.failed")).isOne();
    assertThat(gauge(web, "punctual.consecutive.failures")).isOne();
    assertThat(gauge(web, "punctual.repeating")).isZero();
    assertThat(gauge(web, "punctual.last.success")).isEqualTo((double) at(20).getEpochSecond());
    web.jobs.dismissGaps("sync:bad");
    assertThat(gauge(web, "punctual.failed")).isZero();
  }

  @Test
  void healthNamesAFamilyWhoseMembersWait() throws Exception {
    Node node = nodes.startAt(5);
    familyOn(node).put("a", JobSchedule.at(at(10)));
    // Its only thread is taken.
    Future<JobHealth.Report> report =
        node.context
            .getBean(PunctualTaskScheduler.class)
            .submit(() -> node.to(100).health(Duration.ofMinutes(1)).check());
    node.to(6);

    assertThat(resultOf(report).details()).containsEntry("overdue", List.of("sync"));
  }

  @Test
  void whileTheDatabaseIsDownAFamilyIsOneEntryThatSaysSo() {
    Node node = nodes.startAt(5);
    familyOn(node).put("a", JobSchedule.at(at(9_000)));
    node.database.down = true;

    assertThatExceptionOfType(StoreUnavailableException.class)
        .isThrownBy(() -> node.jobs.get("sync:a"));
    assertThat(node.to(10).jobs.list())
        .filteredOn(JobStatus::isCutOff)
        .map(JobStatus::name)
        .containsExactly("sync");
    assertThat(node.health(null).check().status()).isEqualTo("DOWN");
    assertThat(gauge(node, "punctual.store.down")).isOne();
  }

  @Test
  void aTransactionThatCannotBeJoinedIsWarnedOfOnce() {
    Node node = nodes.startAt(5);
    JobFamily family = familyOn(node);

    new TransactionTemplate(new JdbcTransactionManager(node.database))
        .executeWithoutResult(
            status -> Stream.of("a", "b").forEach(key -> family.put(key, MINUTELY)));

    assertThat(logs.warnings()).filteredOn(line -> line.contains("cannot join")).hasSize(1);
  }

  @Test
  void readingAStatusWritesNothing() {
    Node node = nodes.startAt(5, "enabled=true", "durable=true");
    node.jobs.pause(Node.JOB);
    node.context.getBean(PunctualTaskScheduler.class).stop();
    String revisions = "select sum(revision) from punctual_job_state";
    long before = sql.queryForObject(revisions, Long.class);

    assertThat(node.to(35).status().gaps())
        .containsExactly(new Gap(at(10), at(30), 3, Gap.Reason.PAUSED));
    assertThat(sql.queryForObject(revisions, Long.class)).isEqualTo(before);
  }
}
