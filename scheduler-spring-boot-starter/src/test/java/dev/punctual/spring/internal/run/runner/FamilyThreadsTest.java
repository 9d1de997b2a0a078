package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Families whose members block, on a scheduler of three threads. */
class FamilyThreadsTest {
  private static final JobSchedule HOURLY = JobSchedule.fixedRate(Duration.ofHours(1));

  @RegisterExtension final Nodes nodes = new Nodes("enabled=false", "punctual.pool.max-size=3");

  private final List<String> started = new CopyOnWriteArrayList<>();
  private final Semaphore mayEnd = new Semaphore(0);

  @AfterEach
  void letAllRunsEnd() {
    mayEnd.release(1_000);
  }

  private List<Future<?>> addBlocking(Node node, String family, int members) {
    Runnable task =
        () -> {
          started.add(family);
          mayEnd.acquireUninterruptibly();
        };
    return IntStream.range(0, members)
        .<Future<?>>mapToObj(key -> node.jobs.schedule(family, "k" + key, HOURLY, task))
        .toList();
  }

  private static double overdueSeconds(Node node) {
    return node.context
        .getBean(MeterRegistry.class)
        .get("punctual.queue.overdue")
        .timeGauge()
        .value(SECONDS);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aJobStartsWhileTheMembersOfAFamilyBlockAndManyMoreAreDue(boolean durable) throws Exception {
    Node node = nodes.start(null, "punctual.defaults.durable=" + durable);
    addBlocking(node, "sync", 60);
    eventually(() -> started.size() >= 2);
    Probe charge = new Probe();

    node.jobs.schedule("charge", HOURLY, charge::record);

    resultOf(charge.thread);
    assertThat(started).hasSize(2);
    letAllRunsEnd();
    eventually(() -> started.size() == 60);
  }

  @Test
  void aFreeThreadGoesToTheFamilyThatHasFewest() {
    Node node = nodes.start(null);
    addBlocking(node, "sync", 20);
    eventually(() -> started.size() == 2);
    addBlocking(node, "mail", 1);
    awaitAllDueMembersInLine(node);

    mayEnd.release();

    eventually(() -> started.size() == 3);
    assertThat(started).containsExactly("sync", "sync", "mail");
  }

  /**
   * A task that is submitted now gets the free thread only after each member that is due has had
   * it.
   */
  private static void awaitAllDueMembersInLine(Node node) {
    PunctualTaskScheduler scheduler = node.context.getBean(PunctualTaskScheduler.class);
    eventually(scheduler.submit(Apps.NOTHING)::isDone);
  }

  @Test
  void membersThatAreCancelledOrPausedWhileTheyWaitKeepNoThreadFromOthers() {
    Node node = nodes.start(null);
    addBlocking(node, "sync", 2);
    eventually(() -> started.size() == 2);
    List<Future<?>> cancelled = addBlocking(node, "cancelled", 5);
    addBlocking(node, "paused", 5);
    awaitAllDueMembersInLine(node);
    cancelled.forEach(member -> member.cancel(false));
    node.jobs.pause("paused");
    addBlocking(node, "mail", 2);

    mayEnd.release(2);

    eventually(() -> started.size() == 4);
    assertThat(started).containsExactly("sync", "sync", "mail", "mail");
  }

  @Test
  void membersThatWaitShowAsOverdueAndUseAThreadThatIsAdded() {
    Node node = nodes.start(null);
    addBlocking(node, "sync", 3);
    eventually(() -> overdueSeconds(node) > 0.2);
    assertThat(started).hasSize(2);

    node.context.getBean(PunctualTaskScheduler.class).setMaxPoolSize(4);

    eventually(() -> started.size() == 3);
    assertThat(overdueSeconds(node)).isZero();
  }
}
