package dev.punctual.spring.internal.cluster.shedlock;

import static dev.punctual.spring.testing.Apps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * Two contexts on one H2 database. Each node has its own virtual time, so a test decides who is
 * late.
 */
@ExtendWith(OutputCaptureExtension.class)
public class ClusterTest {
  private static final String CLUSTERED = "punctual.defaults.once-per-cluster=true";

  private final JdbcTemplate database =
      new JdbcTemplate(
          new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1"));
  private final VirtualTime storeTime = Apps.midnight();

  private record Node(VirtualTime time, ApplicationContext context) {
    Probe job() {
      return context.getBean(Probe.class);
    }

    void advanceToMillis(long millis) {
      time.advance(Duration.ofMillis(millis).minusNanos(time.nanoTime()));
    }
  }

  @BeforeEach
  void createTable() {
    database.execute(
        "create table shedlock(name varchar(64) primary key, lock_until timestamp(3), locked_at timestamp(3), locked_by varchar(255))");
    ClockProvider.setClock(storeTime.clock());
  }

  @AfterEach
  void restoreClock() {
    ClockProvider.setClock(Clock.systemUTC());
  }

  private ApplicationContextRunner node(
      ApplicationContextRunner runner, Class<? extends Probe> job) {
    var configuration =
        JdbcTemplateLockProvider.Configuration.builder()
            .withJdbcTemplate(database)
            .withLockedByValue(UUID.randomUUID().toString())
            .build();
    return runner
        .withBean(job)
        .withBean(LockProvider.class, () -> new JdbcTemplateLockProvider(configuration));
  }

  private void twoNodes(
      Class<? extends Probe> job,
      List<String> ofFirst,
      List<String> ofSecond,
      BiConsumer<Node, Node> test) {
    VirtualTime first = Apps.midnight();
    VirtualTime second = Apps.midnight();
    node(Apps.on(first, CLUSTERED), job)
        .withPropertyValues(ofFirst.toArray(String[]::new))
        .run(
            a ->
                node(Apps.on(second, CLUSTERED), job)
                    .withPropertyValues(ofSecond.toArray(String[]::new))
                    .run(b -> test.accept(new Node(first, a), new Node(second, b))));
  }

  private void twoNodes(Class<? extends Probe> job, String property, BiConsumer<Node, Node> test) {
    twoNodes(job, List.of(property), List.of(property), test);
  }

  private void storeAtMillis(long millis) {
    storeTime.advance(Duration.ofMillis(millis).minusNanos(storeTime.nanoTime()));
  }

  @Test
  void eachSlotOfAnEverySecondCronRunsOnceWhoeverIsLate() {
    twoNodes(
        Probe.CronJob.class,
        "punctual.jobs.cron-job.run.cron=* * * * * *",
        (a, b) -> {
          Random random = new Random(7);
          for (long slot = 1_000; slot <= 60_000; slot += 1_000) {
            boolean aIsEarly = random.nextBoolean();
            storeAtMillis(slot);
            (aIsEarly ? a : b).advanceToMillis(slot);
            storeAtMillis(slot + random.nextInt(1_000));
            (aIsEarly ? b : a).advanceToMillis(slot);
          }
          assertThat(
                  Stream.concat(a.job().startSeconds.stream(), b.job().startSeconds.stream())
                      .sorted())
              .isEqualTo(LongStream.rangeClosed(1, 60).boxed().toList());
          assertThat(Apps.skipped(a.context, "locked")).isEqualTo(b.job().runs()).isPositive();
          assertThat(a.context.getBean(Jobs.class).get("CronJob.run").counts().success())
              .isEqualTo(a.job().runs());
          assertThat(
                  database.queryForObject(
                      "select count(*) from shedlock where name not like '%probe%'", Integer.class))
              .isEqualTo(8);
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {9, 15, 30, 40, 3_600})
  void aNodeThatReachesASlotVeryLateDoesNotRepeatIt(int secondsLate) {
    twoNodes(
        Probe.CronJob.class,
        CLUSTERED,
        (a, b) -> {
          storeAtMillis(10_000);
          a.advanceToMillis(10_000);
          Lifecycle late = b.context.getBean(PunctualTaskScheduler.class);
          late.stop();
          storeAtMillis(10_000 + secondsLate * 1_000L);
          b.advanceToMillis(10_000 + secondsLate * 1_000L);
          late.start();
          b.time.advance(Duration.ZERO);
          assertThat(List.of(a.job().runs(), b.job().runs())).containsExactly(1, 0);
        });
  }

  @ParameterizedTest
  @CsvSource({"RateJob, 500", "RateJob, 5000", "RateJob, 9500", "DelayJob, 3000"})
  void anIntervalRunsOncePerPeriodAcrossNodesOutOfPhase(String job, int phaseMillis)
      throws Exception {
    twoNodes(
        Class.forName(Probe.class.getName() + "$" + job).asSubclass(Probe.class),
        CLUSTERED,
        (a, b) -> {
          for (long period = 0; period < 300_000; period += 10_000) {
            storeAtMillis(period);
            a.advanceToMillis(period);
            storeAtMillis(period + phaseMillis);
            b.advanceToMillis(period);
          }
          assertThat(a.job().runs() + b.job().runs()).isBetween(30, 31);
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"1ms", "1h"})
  void noHoldOrJitterMakesACronLoseASlot(String hold) {
    node(
            Apps.on(
                storeTime,
                CLUSTERED,
                "punctual.defaults.jitter=9s",
                "punctual.defaults.lock-at-least-for=" + hold),
            Probe.CronJob.class)
        .run(
            context -> {
              storeTime.advance(Duration.ofSeconds(309));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(30);
            });
  }

  public static class TwoOffices extends Probe {
    @Scheduled(cron = "0 0 9 * * *", zone = "Europe/London")
    @Scheduled(cron = "0 0 9 * * *", zone = "America/New_York")
    void run() {
      record();
    }
  }

  @Test
  void oneCronInTwoZonesHasTwoSetsOfSlots() {
    node(Apps.on(storeTime, CLUSTERED), TwoOffices.class)
        .run(
            context -> {
              storeTime.advance(Duration.ofDays(10));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(20);
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"2030-03-29T12:00:00Z", "2030-10-25T12:00:00Z"})
  void aNightlyJobRunsOnceEachNightWhenTheClocksChange(Instant start) {
    String job = "punctual.jobs.cron-job.run.";
    List<String> nightly = List.of(job + "cron=0 30 2 * * *", job + "zone=Europe/Berlin");
    twoNodes(
        Probe.CronJob.class,
        nightly,
        nightly,
        (a, b) -> {
          long startMillis = Duration.between(storeTime.clock().instant(), start).toMillis();
          for (Node node : List.of(a, b)) {
            node.context.getBean(Jobs.class).pause("CronJob.run");
            node.advanceToMillis(startMillis);
            node.context.getBean(Jobs.class).resume("CronJob.run");
          }
          for (int hour = 1; hour <= 4 * 24; hour++) {
            long millis = startMillis + Duration.ofHours(hour).toMillis();
            storeAtMillis(millis);
            (hour % 48 < 24 ? List.of(a, b) : List.of(b, a))
                .forEach(node -> node.advanceToMillis(millis));
          }
          assertThat(List.of(a.job().runs(), b.job().runs())).containsExactly(2, 2);
        });
  }

  @Test
  void aStoreThatHangsIsAnErrorAndALockThatComesTooLateIsReleased() {
    Semaphore answer = new Semaphore(0);
    CountDownLatch unlocked = new CountDownLatch(1);
    LockProvider hanging =
        request -> {
          if (Store.isTrial(request)) {
            return Optional.of(() -> {});
          }
          answer.acquireUninterruptibly();
          return Optional.of(unlocked::countDown);
        };
    Apps.scheduling(CLUSTERED, "punctual.defaults.lock-at-most-for=4s")
        .withBean(Probe.FastJob.class)
        .withBean(LockProvider.class, () -> hanging)
        .run(
            context -> {
              eventually(() -> Apps.skipped(context, "lock-error") > 0);
              context.getBean(Jobs.class).pause("FastJob.run");
              answer.release(100);
              Apps.waitFor(unlocked);
              assertThat(context.getBean(Probe.class).runs()).isZero();
            });
  }

  @Test
  void aClusteredJobOnAnotherSchedulerStopsStartUp() {
    node(Apps.scheduling(CLUSTERED), Probe.CronJob.class)
        .withBean("mine", ThreadPoolTaskScheduler.class)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("CronJob.run is once-per-cluster", "not Punctual's"));
  }

  @Test
  void theHoldCanBeOverridden() {
    twoNodes(
        Probe.RateJob.class,
        "punctual.defaults.lock-at-least-for=25s",
        (a, b) -> {
          for (long period = 0; period <= 60_000; period += 10_000) {
            storeAtMillis(period);
            a.advanceToMillis(period);
          }
          assertThat(a.job().startSeconds).containsExactly(0L, 30L, 60L);
        });
  }

  @Test
  void runNowNeverOverlapsARunElsewhereAndADeadNodeIsReplacedWhenItsLeaseEnds() {
    twoNodes(
        Probe.CronJob.class,
        CLUSTERED,
        (a, b) -> {
          // On the store's time, the first node's run goes on without one renewal, as if it had
          // died.
          b.advanceToMillis(9_999);
          a.job().action =
              run -> {
                b.context.getBean(Jobs.class).runNow("CronJob.run");
                for (long millis = 10_000; millis <= 50_000; millis += 1_000) {
                  storeAtMillis(millis);
                  b.advanceToMillis(millis);
                }
              };
          storeAtMillis(10_000);
          a.advanceToMillis(10_000);
          assertThat(b.job().startSeconds).containsExactly(40L, 50L);
          assertThat(b.job().identities).map(JobRun::onRequest).containsExactly(true, false);
        });
  }

  @Test
  void aLongRunKeepsItsLockAlive() {
    restoreClock();
    ApplicationContextRunner runner =
        Apps.scheduling(CLUSTERED, "punctual.defaults.lock-at-most-for=4s");
    node(runner, Probe.SlowJob.class)
        .run(
            a -> {
              Apps.resultOf(a.getBean(Probe.class).thread);
              node(runner, Probe.SlowJob.class)
                  .run(
                      b -> {
                        eventually(() -> Apps.skipped(b, "locked") > 90);
                        assertThat(b.getBean(Probe.class).runs()).isZero();
                        b.getBean(Probe.SlowJob.class).gate.countDown();
                        a.getBean(Jobs.class).pause("SlowJob.run");
                        a.getBean(Probe.SlowJob.class).gate.countDown();
                        eventually(() -> b.getBean(Probe.class).runs() > 0);
                      });
            });
  }

  @Test
  void aRunIsSkippedAndCountedOnceTheStoreHasBeenDownForAsLongAsItCanBeClaimed(
      CapturedOutput output) {
    twoNodes(
        Probe.CronJob.class,
        CLUSTERED,
        (a, b) -> {
          database.execute("alter table shedlock rename to away");
          a.advanceToMillis(26_000);
          database.execute("alter table away rename to shedlock");
          a.advanceToMillis(30_000);
          assertThat(a.job().startSeconds).containsExactly(30L);
          assertThat(Apps.skipped(a.context, "lock-error")).isEqualTo(1);
          assertThat(Apps.skipped(a.context, "missed")).isEqualTo(1);
        });
    assertThat(Apps.linesWith(output, "Job CronJob.run skips a run")).hasSize(1);
  }

  @Test
  void twoApplicationsThatShareATableKeepApartAndTheNamesAreStable() {
    twoNodes(
        Probe.CronJob.class,
        List.of("spring.application.name=shop"),
        List.of("spring.application.name=" + "ü".repeat(100)),
        (a, b) -> {
          a.advanceToMillis(10_000);
          b.advanceToMillis(10_000);
          assertThat(List.of(a.job().runs(), b.job().runs())).containsExactly(1, 1);
          assertThat(
                  database.queryForList(
                      "select name from shedlock where name not like '%probe%'", String.class))
              .hasSize(4)
              .contains("shop:CronJob.run:992c6692c657", "shop:CronJob.run:992c6692c657:afc47a:5");
        });
  }

  @Test
  void theSettingWithoutShedLockOrAProviderStopsStartUp() {
    Apps.scheduling(CLUSTERED)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("punctual.defaults.once-per-cluster", "declare a LockProvider bean"));
    ApplicationContextRunner without =
        Apps.scheduling().withClassLoader(new FilteredClassLoader("net.javacrumbs"));
    without.run(context -> assertThat(context).hasNotFailed());
    without
        .withPropertyValues("punctual.jobs.a.b.once-per-cluster=true")
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains(
                        "punctual.jobs.a.b.once-per-cluster",
                        "It needs ShedLock",
                        "shedlock-provider-jdbc-template"));
  }

  @EnableSchedulerLock(defaultLockAtMostFor = "1m")
  static class Locking {}

  public static class AlreadyLocked {
    static final AtomicInteger runs = new AtomicInteger();

    @Scheduled(fixedRate = 10_000)
    @SchedulerLock(name = "mine", lockAtLeastFor = "25s")
    public void run() {
      runs.incrementAndGet();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void methodsWithSchedulerLockKeepWorking(boolean clustered) {
    AlreadyLocked.runs.set(0);
    node(Apps.on(storeTime, "punctual.defaults.once-per-cluster=" + clustered), Probe.class)
        .withUserConfiguration(Locking.class, AlreadyLocked.class)
        .run(
            context -> {
              storeTime.advance(Duration.ofSeconds(60));
              assertThat(AlreadyLocked.runs).hasValue(3);
            });
  }
}
