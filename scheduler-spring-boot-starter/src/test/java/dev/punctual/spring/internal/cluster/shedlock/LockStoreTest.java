package dev.punctual.spring.internal.cluster.shedlock;

import static dev.punctual.spring.testing.Apps.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockAssert;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.task.TaskDecorator;
import org.springframework.util.Assert;

/** Jobs that are once per cluster, on stores that fail, hang, forget or cannot extend. */
class LockStoreTest {
  private static final String CLUSTERED = "punctual.defaults.once-per-cluster=true";

  @RegisterExtension final Nodes nodes = new Nodes(CLUSTERED);
  @RegisterExtension final Logs logs = new Logs();
  private final VirtualTime time = Apps.midnight();

  @Test
  void aStoreThatIsDownAtADailySlotIsAskedAgainFromOneSecondAndDoubling() {
    Node node = nodes.startAt(0, "cron=0 0 1 * * *").to(3_599);
    node.database.down = true;
    node.to(3_605).database.down = false;
    assertThat(node.to(7_200).job.startSeconds).containsExactly(3_607L);
  }

  @Test
  void aClaimIsKeptWhileTheStoreFailsAtTheRunLock() {
    Store store = Store.quick();
    AtomicInteger calls = new AtomicInteger();
    ExtensibleLockProvider failsOnce =
        request -> {
          Assert.state(Store.isTrial(request) || calls.incrementAndGet() != 2, "down");
          return store.lock(request);
        };
    Apps.on(time, CLUSTERED)
        .withBean(Probe.CronJob.class)
        .withBean(LockProvider.class, () -> failsOnce)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(15));
              assertThat(context.getBean(Probe.class).startSeconds).containsExactly(11L);
            });
  }

  @Test
  void jobsGoOnOnceTheStoreAnswersThoughItsEarlierCallsNeverReturn() {
    Store store = Store.quick();
    Semaphore never = new Semaphore(0);
    AtomicBoolean hangs = new AtomicBoolean(true);
    AtomicInteger runs = new AtomicInteger();
    ExtensibleLockProvider hanging =
        request -> {
          if (hangs.get() && !Store.isTrial(request)) {
            never.acquireUninterruptibly();
          }
          return store.lock(request);
        };
    Apps.scheduling(CLUSTERED, "punctual.defaults.lock-at-most-for=4s")
        .withBean(LockProvider.class, () -> hanging)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              JobSchedule hourly = JobSchedule.fixedRate(Duration.ofHours(1));
              for (int key = 0; key < 100; key++) {
                jobs.schedule("sync", "t" + key, hourly, runs::incrementAndGet);
              }
              eventually(() -> jobs.list().stream().anyMatch(JobStatus::isCutOff));
              hangs.set(false);
              eventually(() -> runs.get() == 100);
              assertThat(never.hasQueuedThreads()).isTrue();
              never.release(Integer.MAX_VALUE);
            });
  }

  @Test
  void threeNodesWithJitterKeepARate() {
    List<Node> three =
        IntStream.range(0, 3)
            .mapToObj(i -> nodes.start(time, "fixed-rate=500ms", "jitter=500ms"))
            .toList();
    time.advance(Duration.ofMillis(51 * 500));
    assertThat(three.stream().mapToInt(node -> node.job.runs()).sum()).isBetween(50, 52);
  }

  @Test
  void retriesStayWithTheNodeThatHasTheSlot() {
    String[] settings = {"cron=0 0 * * * *", "retries=2"};
    List<Node> two = List.of(nodes.start(time, settings), nodes.start(time, settings));
    two.forEach(node -> node.job.failsUpTo(9));
    time.advance(Duration.ofMinutes(90));
    assertThat(two)
        .map(node -> node.job.attempts())
        .containsExactlyInAnyOrder(List.of("3600#1", "3600#2", "3600#3"), List.of());
  }

  @Test
  void oneNodeCannotBeRescheduled() {
    Node node = nodes.startAt(0);
    assertThatThrownBy(() -> node.jobs.reschedule(Node.JOB, JobSchedule.cron("0 0 * * * *")))
        .hasMessageContaining("punctual.jobs.CronJob.run.durable=true");
    assertThat(node.to(10).job.runs()).isEqualTo(1);
  }

  @Test
  void thirtyNightsInVirtualTimeAreThirtyRunsInWhichLockAssertHolds() {
    Node node = nodes.startAt(0, "cron=0 0 3 * * *");
    node.job.action = run -> LockAssert.assertLocked();
    node.time.advance(Duration.ofDays(30));
    assertThat(node.status().counts()).isEqualTo(new JobStatus.Counts(30, 0, 0, 0, 0));
    assertThatIllegalStateException().isThrownBy(LockAssert::assertLocked);
  }

  @Test
  void liveRowsThatAreDeletedAreMadeAgain() {
    Node node = nodes.startAt(0).to(100);
    nodes.database.sql().update("delete from shedlock");
    assertThat(node.to(200).job.runs()).isEqualTo(20);
  }

  @Test
  void everyCallToTheProviderSeesWhatTheTaskDecoratorSets() {
    ThreadLocal<String> tenant = new ThreadLocal<>();
    Set<String> seen = ConcurrentHashMap.newKeySet();
    ExtensibleLockProvider routing =
        request -> {
          seen.add("lock " + tenant.get());
          return Optional.of(() -> seen.add("unlock " + tenant.get()));
        };
    TaskDecorator decorator =
        task ->
            () -> {
              tenant.set("acme");
              task.run();
              tenant.remove();
            };
    Apps.scheduling(CLUSTERED)
        .withBean(Probe.FastJob.class)
        .withBean(LockProvider.class, () -> routing)
        .withBean(TaskDecorator.class, () -> decorator)
        .run(context -> eventually(() -> context.getBean(Probe.class).runs() > 2));
    assertThat(seen).containsExactlyInAnyOrder("lock acme", "unlock acme");
  }

  @Test
  void aProviderThatCannotExtendIsRefusedUnlessTheJobSaysHowLongItRuns() {
    LockProvider rigid = request -> Optional.of(() -> {});
    Store store = Store.quick();
    LockProvider wrapper = request -> store.lock(request).or(Optional::empty);
    ApplicationContextRunner app = Apps.on(time, CLUSTERED).withBean(Probe.CronJob.class);
    app.withBean(LockProvider.class, () -> rigid)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("cannot extend", "punctual.jobs.CronJob.run.lock-at-most-for"));
    app.withBean(LockProvider.class, () -> rigid)
        .withPropertyValues("punctual.defaults.lock-at-most-for=1h")
        .run(context -> assertThat(context).hasNotFailed());
    app.withBean(LockProvider.class, () -> wrapper)
        .run(context -> assertThat(context).hasNotFailed());
  }

  @Test
  void aDecoratorThatThrowsAfterACallLosesNoLock() {
    AtomicInteger calls = new AtomicInteger();
    TaskDecorator decorator =
        task ->
            () -> {
              task.run();
              Assert.state(
                  calls.incrementAndGet() != 2, "no connection"); // The first is the trial.
            };
    Apps.on(time, CLUSTERED)
        .withBean(Probe.CronJob.class)
        .withBean(LockProvider.class, Store::quick)
        .withBean(TaskDecorator.class, () -> decorator)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(15));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(1);
            });
  }

  @Test
  void aDecoratorThatLetsInOneThreadAtATimeDoesNotStopTheRenewals() {
    Store store = Store.quick();
    Object turn = new Object();
    TaskDecorator decorator =
        task ->
            () -> {
              synchronized (turn) {
                task.run();
              }
            };
    Apps.scheduling(
            CLUSTERED,
            // The renewal that blocks is given up with a sixth of the lease left.
            "punctual.defaults.lock-at-most-for=12s",
            "punctual.jobs.slow-job.run.fixed-rate=1h")
        .withBean(Probe.SlowJob.class)
        .withBean(LockProvider.class, () -> store)
        .withBean(TaskDecorator.class, () -> decorator)
        .run(
            context -> {
              try {
                eventually(() -> store.extended.get() > 0);
              } finally {
                context.getBean(Probe.SlowJob.class).gate.countDown();
              }
            });
  }

  @Test
  void aStoreThatFailsShowsUntilItAnswersAgain() {
    Node node = nodes.startAt(0, "fixed-rate=1s").to(3);
    node.database.down = true;
    assertThat(node.to(6).status().isCutOff()).isTrue();
    node.database.down = false;
    assertThat(node.to(7).status().isCutOff()).isFalse();
  }

  @Test
  void aFailureClearsWithTheStoreThoughTheNextRunIsADayOff() {
    Node node = nodes.startAt(0, "cron=0 0 22 * * *");
    node.database.down = true;
    node.jobs.runNow(Node.JOB);
    assertThat(node.to(60).status().isCutOff()).isTrue();

    node.database.down = false;

    assertThat(node.to(70).status().isCutOff()).isFalse();
  }

  /**
   * As a client does that keeps its commands while it is cut off, and sends them when it is back.
   */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aCallThatFailsButIsAppliedLaterLosesNoDailySlot(int failingCall) {
    Map<String, Instant> heldUntil = new ConcurrentHashMap<>();
    List<LockConfiguration> unsent = new ArrayList<>();
    AtomicInteger calls = new AtomicInteger();
    class Leases implements ExtensibleLockProvider {
      @Override
      public Optional<SimpleLock> lock(LockConfiguration request) {
        if (!Store.isTrial(request) && calls.incrementAndGet() == failingCall) {
          unsent.add(request);
          throw new IllegalStateException("timed out");
        }
        unsent.forEach(late -> hold(late.getName(), late.getLockAtMostFor()));
        unsent.clear();
        return time.clock()
                .instant()
                .isBefore(heldUntil.getOrDefault(request.getName(), Instant.MIN))
            ? Optional.empty()
            : hold(request.getName(), request.getLockAtMostFor());
      }

      Optional<SimpleLock> hold(String name, Duration lease) {
        heldUntil.put(name, time.clock().instant().plus(lease));
        return Optional.of(
            new SimpleLock() {
              @Override
              public void unlock() {
                heldUntil.remove(name);
              }

              @Override
              public Optional<SimpleLock> extend(Duration atMost, Duration atLeast) {
                return hold(name, atMost);
              }
            });
      }
    }
    Apps.on(time, CLUSTERED, "punctual.jobs.cron-job.run.cron=0 0 1 * * *")
        .withBean(Probe.CronJob.class)
        .withBean(LockProvider.class, Leases::new)
        .run(
            context -> {
              time.advance(Duration.ofHours(2));
              assertThat(context.getBean(Probe.class).attempts()).containsExactly("3600#1");
              assertThat(heldUntil.values()).as("the claim").anyMatch(Node.at(86_400)::isBefore);
            });
  }

  @Test
  void aStatementWhoseAnswerIsLostIsWarnedOfAndLosesNoDailySlot() {
    Node node = nodes.startAt(0, "cron=0 0 1 * * *").to(3_599);
    node.database.loseNextAnswer(".*");
    node.to(3_601);
    nodes.expireLocks();

    assertThat(node.to(3_700).job.attempts()).containsExactly("3600#1");
    assertThat(logs.warnings())
        .singleElement()
        .asString()
        .contains("CronJob.run failed", "Connection reset");
  }

  @Test
  void aRunOnRequestFollowsARunOnAnotherNode() {
    Node holder = nodes.start(time, "cron=0 0 1 * * *");
    Node other = nodes.start(time, "cron=0 0 1 * * *");
    holder.job.action =
        run -> {
          other.jobs.runNow(Node.JOB);
          time.advance(Duration.ofMinutes(5));
          other.database.down = true; // However long it has waited, one failure does not drop it.
          time.advance(Duration.ofSeconds(10));
          other.database.down = false;
          time.advance(Duration.ofSeconds(290));
        };
    holder.jobs.runNow(Node.JOB);

    time.advance(Duration.ofMinutes(20));

    assertThat(other.job.startSeconds)
        .singleElement()
        .matches(start -> start >= 600 && start <= 602);
  }

  @Test
  void aSlotThatFallsIntoARunIsSkippedInAGroupToo() {
    Node holder = nodes.startAt(5, "exclusive-group=g");
    Node other = nodes.startAt(5, "exclusive-group=g");
    holder.job.action = run -> other.to(25);
    holder.to(10);
    assertThat(other.to(29).job.runs()).isZero();
  }

  @Test
  void aSlotWhoseClaimAFailedCallMayHoldIsALockErrorAndNotAnotherNodes() {
    Set<String> taken = ConcurrentHashMap.newKeySet();
    ExtensibleLockProvider losesItsAnswer =
        request -> {
          if (Store.isTrial(request)) {
            return Store.quick().lock(request);
          }
          Assert.state(!taken.add(request.getName()), "The answer is lost");
          return Optional.empty();
        };
    Apps.on(time, CLUSTERED)
        .withBean(Probe.CronJob.class)
        .withBean(LockProvider.class, () -> losesItsAnswer)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(40));

              assertThat(context.getBean(Jobs.class).gaps(Node.JOB))
                  .map(Gap::reason)
                  .contains(Gap.Reason.LOCK_ERROR);
              assertThat(Apps.skipped(context, "locked")).isZero();
              context.getBean(Jobs.class).pause(Node.JOB); // Or the close would wait for its run.
            });
  }
}
