package dev.punctual.spring.internal.cluster.durable;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static dev.punctual.spring.testing.Apps.waitFor;
import static dev.punctual.spring.testing.Node.JOB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What needs real threads: closing, polling, and turns among nodes. */
class DurableNodesTest {
  private static final String YEARLY = "cron=0 0 0 1 7 *";

  @RegisterExtension final Nodes nodes = new Nodes("punctual.defaults.durable=true");
  private final CountDownLatch gate = new CountDownLatch(1);

  @Test
  void aRunThatACloseInterruptsIsTakenOverAtOnce() throws Exception {
    Node closing = nodes.start(null, YEARLY, "spring.lifecycle.timeout-per-shutdown-phase=50ms");
    closing.job.action = run -> waitFor(gate);
    closing.jobs.runNow(JOB);
    resultOf(closing.job.thread);
    Node heir = nodes.start(null, YEARLY);
    closing.close();

    eventually(() -> heir.jobs.history(JOB).size() == 2);
    assertThat(heir.jobs.history(JOB))
        .extracting(PastRun::slot, PastRun::attempt, PastRun::outcome)
        .containsExactly(
            tuple(closing.job.identities.get(0).slot(), 2, Outcome.SUCCESS),
            tuple(closing.job.identities.get(0).slot(), 1, Outcome.STOPPED));
    assertThat(heir.status().failuresInARow()).isZero();
    assertThat(heir.status().lastFailure()).isNull();
  }

  @Test
  void onceAPauseHasReturnedNoScheduledRunStartsEvenWhereOneWasWaitingForAThread() {
    Node busy = nodes.start(null, YEARLY, "spring.task.scheduling.pool.size=1");
    Node other = nodes.start(null, YEARLY);
    other.context.getBean(PunctualTaskScheduler.class).stop();
    // The only thread is taken just as the node takes the run.
    Probe.Gated blocker = new Probe.Gated();
    busy.database.onNextChange(
        () -> {
          busy.context.getBean(PunctualTaskScheduler.class).execute(blocker::record);
          blocker.thread.join();
        });
    other.jobs.reschedule(JOB, JobSchedule.fixedRate(Duration.ofMillis(100)));
    eventually(() -> busy.status().durable().runningOn() != null);

    other.jobs.runNow(JOB);
    other.jobs.pause(JOB);
    blocker.gate.countDown();
    eventually(() -> busy.job.runs() > 0 && busy.status().state() == JobStatus.State.PAUSED);
    assertThat(busy.job.identities).allMatch(JobRun::onRequest);
  }

  @Test
  void aNodeWhoseRunsAreSlowTakesOnlyAFewMoreThanItHasThreadsFor() {
    Node node = nodes.start(null, "enabled=false", "spring.task.scheduling.pool.size=1");
    PunctualTaskScheduler scheduler = node.context.getBean(PunctualTaskScheduler.class);
    scheduler.stop();
    Semaphore mayEnd = new Semaphore(0);
    AtomicInteger begun = new AtomicInteger();
    for (int key = 0; key < 200; key++) {
      node.jobs.schedule(
          "sync",
          "t" + key,
          JobSchedule.fixedRate(Duration.ofHours(1)),
          () -> {
            begun.incrementAndGet();
            mayEnd.acquireUninterruptibly();
          });
    }
    eventually(() -> node.jobs.list().stream().filter(job -> job.nextRun() != null).count() == 200);
    // A run that is taken at once would keep the only thread from the timers of the other jobs.
    CountDownLatch timersHaveFired = new CountDownLatch(1);
    node.database.onNextChange(() -> waitFor(timersHaveFired));
    scheduler.start();
    scheduler.execute(timersHaveFired::countDown);
    Supplier<Integer> taken =
        () ->
            nodes
                .database
                .sql()
                .queryForObject("select count(run_node) from punctual_job_state", Integer.class);
    for (int run = 0; run < 3; run++) {
      int started = run + 1;
      eventually(() -> begun.get() == started && taken.get() > 1);
      assertThat(taken.get()).isBetween(2, 20);
      mayEnd.release();
    }
    mayEnd.release(200);
  }

  @Test
  void aDatabaseThatCanOnlyBeReadIsNotAskedWithoutPause() {
    Node node = nodes.start(null, "enabled=false");
    nodes.database.sql().execute("alter table punctual_job_state add check (false)");
    node.jobs.schedule("sync", JobSchedule.fixedRate(Duration.ofHours(1)), Apps.NOTHING);
    eventually(() -> node.jobs.get("sync").isCutOff());
    long start = System.nanoTime();
    int before = node.database.connections.get();
    eventually(() -> node.database.connections.get() > before + 6);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(500));
  }

  @Test
  void anOutageThatOutlastsTheLeaseOfARunInProgressDoublesNothing() throws Exception {
    String lease = "lock-at-most-for=5s";
    Node holder = nodes.start(null, YEARLY, lease);
    holder.job.action = run -> waitFor(gate);
    holder.jobs.runNow(JOB);
    resultOf(holder.job.thread);
    Node other = nodes.start(null, YEARLY, lease);
    eventually(() -> other.status().durable().runningOn() != null);
    holder.database.down = true;
    other.database.down = true;
    eventually(() -> other.status().isCutOff());
    gate.countDown();
    nodes.expireLeases();

    // The other node is back first, and looks at the job more than once.
    other.database.down = false;
    eventually(() -> !other.status().isCutOff());
    int before = other.database.connections.get();
    eventually(() -> other.database.connections.get() > before + 2);
    holder.database.down = false;
    eventually(() -> other.status().lastSuccess() != null);
    assertThat(other.job.runs()).isZero();
  }

  @Test
  void aNodeKnowsWhichOthersAreAliveAndWhatTheyDisagreeOn() {
    Cluster cluster = nodes.start(null, YEARLY).context.getBean(Cluster.class);
    Node canary = nodes.start(null, "cron=0 0 0 2 7 *", "zone=UTC");
    eventually(() -> cluster.nodes().stream().anyMatch(node -> !node.disagreesOn().isEmpty()));
    assertThat(cluster.nodes())
        .hasSize(2)
        .allMatch(Cluster.Node::alive)
        .flatMap(Cluster.Node::disagreesOn)
        .singleElement()
        .asString()
        .contains(JOB, "0 0 0 2 7 *");
    canary.close();
    eventually(() -> cluster.nodes().size() == 1);
  }

  @Test
  void nodesTakeTurnsInAGroup() {
    AtomicInteger inside = new AtomicInteger();
    List<String> turns = new CopyOnWriteArrayList<>();
    for (String name : List.of("a", "b")) {
      Node node = nodes.start(null, "enabled=false", "punctual.defaults.exclusive-group=g");
      for (int key = 0; key < 4; key++) {
        node.jobs.schedule(
            name,
            "k" + key,
            JobSchedule.fixedRate(Duration.ofHours(1)),
            () -> {
              turns.add(inside.incrementAndGet() == 1 ? name : "overlap");
              // A turn lasts until the other node is in line, for as long as it has runs left.
              eventually(
                  () ->
                      turns.size() == 8
                          || isSomebodyNextInLine()
                          || Collections.frequency(turns, name.equals("a") ? "b" : "a") == 4);
              inside.decrementAndGet();
            });
      }
    }
    eventually(() -> turns.size() == 8);
    assertThat(String.join("", turns)).isIn("abababab", "babababa");
  }

  private boolean isSomebodyNextInLine() {
    return !nodes
        .database
        .sql()
        .queryForList("select 1 from punctual_group where waiter is not null")
        .isEmpty();
  }
}
