package dev.punctual.spring.internal.cluster.shedlock;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.util.StringUtils;

/** Durable jobs in an application that also has a lock store. */
class DurableBesideLocksTest {
  private static final String GROUP = "punctual.defaults.exclusive-group=ledger";
  private static final String HOURLY = "cron=0 0 * * * *";
  private static final String LOCKED_NEIGHBOUR = "punctual.jobs.other.once-per-cluster=true";

  @RegisterExtension final Nodes nodes = new Nodes("durable=true");
  @RegisterExtension final Logs logs = new Logs();

  private Node startNotYetDurable(long second, String... settings) {
    return nodes.startAt(
        second,
        StringUtils.concatenateStringArrays(
            settings, new String[] {"durable=false", "once-per-cluster=true"}));
  }

  @ParameterizedTest
  @ValueSource(strings = {"cron=*/10 * * * * *", "fixed-rate=10s"})
  void noSlotRunsTwiceWhileSomeNodesAreStillOnlyOncePerCluster(String schedule) {
    Node plain = startNotYetDurable(0, schedule);
    Node durable = nodes.startAt(0, schedule, "missed-runs=catch-up");
    for (long slot = 0; slot <= 200; slot += 10) {
      // The claims of both end in their own time, so both come to the brink of each slot first.
      for (Node node : slot == 0 ? List.<Node>of() : List.of(plain, durable)) {
        node.time.advance(Duration.ofMillis(8_899));
      }
      for (Node node : slot % 30 == 0 ? List.of(durable, plain) : List.of(plain, durable)) {
        node.to(slot);
      }
      durable.time.advance(
          Duration.ofMillis(1_100)); // It waits a second for a claim to be given back.
      plain.time.advance(Duration.ofMillis(1_100));
    }
    assertThat(durable.job.runs()).isPositive();
    assertThat(Stream.of(plain, durable).flatMap(node -> node.job.attempts().stream()))
        .doesNotHaveDuplicates()
        .hasSize(schedule.startsWith("cron") ? 20 : 21);
  }

  @Test
  void aSlotThatANodeWhichIsNotYetDurableHasRunIsNotRepeatedAfterItWasGivenBack() {
    Node old = startNotYetDurable(3_590, HOURLY);
    Node first = nodes.startAt(3_590, HOURLY);
    assertThat(old.to(3_600).job.runs()).isOne();
    first.to(3_600).context.getBean(PunctualTaskScheduler.class).stop();
    first.to(3_602);
    Node second = nodes.startAt(3_603, HOURLY).to(3_620);
    assertThat(first.job.runs() + second.job.runs()).isZero();
    assertThat(second.jobs.gaps(Node.JOB))
        .map(Gap::reason)
        .as("it cannot know")
        .containsExactly(Gap.Reason.MISSED);
  }

  @Test
  void aNewDurableJobLosesNoSlotToItsOwnClaimsWhenTheNodesClockIsBehind() {
    nodes.database.sql().execute("runscript from 'classpath:/dev/punctual/store/shedlock-h2.sql'");
    Apps.scheduling("punctual.defaults.durable=true", "punctual.defaults.missed-runs=catch-up")
        .withBean(DataSource.class, () -> threeSecondsAhead(nodes.database))
        .run(
            context -> {
              Probe job = new Probe();
              context
                  .getBean(Jobs.class)
                  .schedule("bill", JobSchedule.fixedRate(Duration.ofMillis(100)), job::record);
              eventually(() -> job.runs() >= 5);

              Instant first = job.identities.get(0).slot();
              assertThat(job.identities)
                  .map(run -> Duration.between(first, run.slot()).toMillis())
                  .startsWith(0L, 100L, 200L, 300L, 400L);
            });
  }

  private static DataSource threeSecondsAhead(DataSource database) {
    return new DelegatingDataSource(database) {
      @Override
      public Connection getConnection() throws SQLException {
        Connection connection = super.getConnection();
        InvocationHandler shifting =
            (proxy, method, arguments) -> {
              if (method.getName().equals("prepareStatement")) {
                arguments[0] =
                    ((String) arguments[0])
                        .replace(
                            "from current_timestamp", "from dateadd(second, 3, current_timestamp)");
              }
              return AopUtils.invokeJoinpointUsingReflection(connection, method, arguments);
            };
        return (Connection)
            Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Connection.class}, shifting);
      }
    };
  }

  @Test
  void aDurableRunThatHasItsGroupDoesNotWaitForEverForARunThatWaitsForTheGroup() {
    Node old = startNotYetDurable(3_590, "cron=0 0 0 1 7 *", GROUP);
    Node durable = nodes.startAt(3_590, HOURLY, GROUP, LOCKED_NEIGHBOUR).to(3_599);
    // The durable run has the group as it is taken. The other then gets the job's run lock.
    durable.database.onNextChange(
        () -> {
          old.jobs.runNow(Node.JOB);
          old.to(3_600);
        });

    for (long second = 3_600; second < 3_615; second++) {
      durable.to(second);
      old.to(second);
    }

    assertThat(old.job.runs()).isOne();
    assertThat(durable.job.attempts()).containsExactly("3600#1");
  }

  @Test
  void aGroupHoldsWhileAllOfItsJobsBecomeDurable() {
    Node old = startNotYetDurable(3_590, HOURLY, GROUP);
    Node durable =
        nodes.startAt(3_590, "enabled=false", GROUP, "punctual.jobs.refund.durable=true");
    Probe refund = new Probe();
    durable.jobs.schedule("refund", JobSchedule.cron("0 0 * * * *"), refund::record);
    old.job.action = run -> durable.to(3_605);

    old.to(3_600);
    assertThat(refund.runs()).isZero();

    durable.to(3_610);
    assertThat(refund.runs()).isOne();
  }

  @Test
  void aDurableJobThatIsNoLongerNewStillTakesTurnsWithALockedJobOfItsGroup() {
    Node locked = startNotYetDurable(89_990, HOURLY, GROUP);
    Node durable =
        nodes.startAt(
            0, "enabled=false", GROUP, LOCKED_NEIGHBOUR, "punctual.jobs.refund.durable=true");
    Probe refund = new Probe();
    durable.jobs.schedule(
        "refund", JobSchedule.cron("0 0 1 2 1 *", ZoneOffset.UTC), refund::record);
    locked.job.action = run -> durable.to(90_005);

    locked.to(90_000);
    assertThat(refund.runs()).isZero();

    durable.to(90_010);
    assertThat(refund.runs()).isOne();
  }

  @Test
  void aJobThatHasLongBeenDurableTakesTurnsWithANeighbourThatIsBecomingDurable() {
    Node old = startNotYetDurable(89_990, HOURLY, GROUP);
    Node durable = nodes.startAt(0, "enabled=false", GROUP, "punctual.defaults.durable=true");
    Probe refund = new Probe();
    durable.jobs.schedule(
        "refund", JobSchedule.cron("0 0 1 2 1 *", ZoneOffset.UTC), refund::record);
    durable.to(89_990).jobs.schedule("neighbour", JobSchedule.cron("0 0 0 1 7 *"), Apps.NOTHING);
    old.job.action = run -> durable.to(90_005);

    old.to(90_000);
    assertThat(refund.runs()).isZero();

    durable.to(90_010);
    assertThat(refund.runs()).isOne();
  }

  @Test
  void aSlotWhoseRunOnAnOldNodeOutlastsItsClaimIsNotRepeated() {
    String[] settings = {"cron=0 * * * * *", "start-within=10m", GROUP};
    Node old = startNotYetDurable(50, settings);
    Node durable = nodes.startAt(50, settings);
    old.job.action =
        run -> {
          for (long second = 60; run == 1 && second < 300; second += 5) {
            durable.to(second);
            old.to(second);
          }
        };

    old.to(60);
    durable.to(320);

    assertThat(old.job.attempts()).contains("60#1");
    assertThat(durable.job.attempts()).isNotEmpty().doesNotContain("60#1");
  }

  @Test
  void aClaimThatComesAfterItsDurableRunHasGoneOnIsKeptAndCutsNoOtherJobOff() throws Exception {
    Store store = Store.slow();
    Apps.scheduling("punctual.jobs.bill.durable=true", "punctual.jobs.other.once-per-cluster=true")
        .withBean(DataSource.class, () -> nodes.database)
        .withBean(LockProvider.class, () -> store)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Probe.Gated bill = new Probe.Gated();
              jobs.schedule("other", JobSchedule.cron("0 0 0 29 2 *"), Apps.NOTHING);
              jobs.schedule("bill", JobSchedule.fixedRate(Duration.ofSeconds(2)), bill::record);
              resultOf(bill.thread);
              assertThat(jobs.get("other").isCutOff()).isFalse();

              store.answer.countDown();
              eventually(() -> store.granted.get() > 0);
              jobs.pause("bill");
              bill.gate.countDown();
            });

    assertThat(store.runLocks()).isZero();
    assertThat(store.held).as("what is left for other nodes to find").isNotEmpty();
    assertThat(logs.warnings()).filteredOn(line -> line.contains("without its locks")).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ledger"})
  void durableJobsGoOnWhileEveryCallToTheLockStoreHangs(String group) {
    Store store = Store.quick();
    AtomicBoolean hangs = new AtomicBoolean();
    Semaphore answers = new Semaphore(0);
    ExtensibleLockProvider provider =
        request -> {
          if (hangs.get()) {
            answers.acquireUninterruptibly();
          }
          return store.lock(request);
        };
    Apps.scheduling(
            "punctual.jobs.bill.durable=true",
            "punctual.jobs.bill.exclusive-group=" + group,
            "punctual.jobs.sync.once-per-cluster=true")
        .withBean(DataSource.class, () -> nodes.database)
        .withBean(LockProvider.class, () -> provider)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Probe bill = new Probe();
              hangs.set(true);
              try {
                for (int key = 0; key < 40; key++) {
                  jobs.schedule(
                      "sync", "t" + key, JobSchedule.fixedRate(Duration.ofHours(1)), Apps.NOTHING);
                }
                jobs.schedule("bill", JobSchedule.fixedRate(Duration.ofMillis(10)), bill::record);

                eventually(() -> bill.runs() >= 20);
                assertThat(jobs.get("bill").isCutOff()).isFalse();
              } finally {
                hangs.set(false);
                answers.release(1_000);
              }
            });
  }
}
