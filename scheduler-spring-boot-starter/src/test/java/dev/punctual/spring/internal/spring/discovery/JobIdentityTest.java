package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.ObjectFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.util.ReflectionUtils;

/** Which job a name means, and what becomes of a job that is cancelled or made again. */
class JobIdentityTest {
  private static final JobSchedule HOURLY = JobSchedule.fixedRate(Duration.ofHours(1));
  private final VirtualTime time = Apps.midnight();

  private static List<String> namesIn(Jobs jobs, JobStatus.State state) {
    return jobs.list().stream().filter(job -> job.state() == state).map(JobStatus::name).toList();
  }

  @Test
  void namesThatAreGivenAtRunTimeAreExact() {
    Apps.on(
            time,
            "punctual.jobs.sync.12.4.enabled=false",
            "punctual.jobs.TENANT7.sync.enabled=false")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Stream.of(
                      "sync.12.3",
                      "sync.1.23",
                      "sync.12.4",
                      "sync.1.24",
                      "sync.124",
                      "tenant-7.sync")
                  .forEach(name -> jobs.schedule(name, HOURLY, NOTHING));
              jobs.pause("sync.12.3");
              assertThat(namesIn(jobs, JobStatus.State.PAUSED)).containsExactly("sync.12.3");
              assertThat(namesIn(jobs, JobStatus.State.DISABLED))
                  .containsExactly("sync.12.4", "tenant-7.sync");
              assertThatThrownBy(() -> jobs.pause("sync.123"))
                  .isInstanceOf(NoSuchElementException.class);
            });
  }

  @Test
  void aDisabledOrFinishedJobThatIsCancelledIsRemoved() {
    Apps.on(time, "punctual.jobs.off.enabled=false")
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> scheduler.setErrorHandler(ReflectionUtils::rethrowRuntimeException))
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Future<?> off = jobs.schedule("off", HOURLY, NOTHING);
              Future<?> ended = jobs.schedule("ended", HOURLY, () -> Integer.parseInt("x"));
              time.advance(Duration.ZERO);
              assertThat(jobs.list()).hasSize(2);
              off.cancel(false);
              ended.cancel(false);
              assertThat(jobs.list()).isEmpty();
            });
  }

  @Test
  void aPausedRunningJobThatIsCancelledAndAddedAgainIsANewJob() {
    Apps.on(time)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              AtomicReference<Future<?>> first = new AtomicReference<>();
              AtomicInteger secondRuns = new AtomicInteger();
              Runnable replacing =
                  () -> {
                    jobs.pause("sync");
                    first.get().cancel(false);
                    jobs.schedule("sync", HOURLY, secondRuns::incrementAndGet);
                  };
              first.set(jobs.schedule("sync", HOURLY, replacing));
              time.advance(Duration.ZERO);
              assertThat(secondRuns).hasValue(1);
              assertThat(jobs.get("sync").counts()).isEqualTo(new JobStatus.Counts(1, 0, 0, 0, 0));
            });
  }

  @Test
  void aJobThatIsCancelledJustAsItFiresNeverOverlapsItsSuccessor() {
    Apps.scheduling("spring.task.scheduling.pool.size=4")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              AtomicInteger inside = new AtomicInteger();
              AtomicInteger overlaps = new AtomicInteger();
              Runnable task =
                  () -> {
                    overlaps.addAndGet(inside.getAndIncrement());
                    LockSupport.parkNanos(50_000);
                    inside.decrementAndGet();
                  };
              Random random = new Random(1);
              for (int i = 0; i < 20_000; i++) {
                Future<?> job = jobs.schedule("sync", HOURLY, task);
                for (int spins = random.nextInt(2_000); spins > 0; spins--) {
                  Thread.onSpinWait();
                }
                job.cancel(false);
              }
              assertThat(overlaps).hasValue(0);
              eventually(() -> jobs.list().isEmpty());
            });
  }

  /** Does what Spring Cloud's refresh scope does: it destroys its bean, and makes it again. */
  static final class Refreshing implements org.springframework.beans.factory.config.Scope {
    private Object bean;
    private Runnable destruction;

    void refresh() {
      destruction.run();
      bean = null;
    }

    @Override
    public Object get(String name, ObjectFactory<?> factory) {
      bean = bean == null ? factory.getObject() : bean;
      return bean;
    }

    @Override
    public void registerDestructionCallback(String name, Runnable callback) {
      destruction = callback;
    }

    @Override
    public Object remove(String name) {
      return null;
    }

    @Override
    public Object resolveContextualObject(String key) {
      return null;
    }

    @Override
    public String getConversationId() {
      return null;
    }
  }

  public static class Refreshed {
    @Autowired Probe.Gated work;

    @Scheduled(fixedRate = 20)
    public void run() {
      work.record();
    }

    @Async
    public void makesAProxy() {}
  }

  @ParameterizedTest(name = "behind a proxy: {0}")
  @ValueSource(booleans = {false, true})
  void aBeanThatIsMadeAgainWaitsForTheOldRunAndStaysPaused(boolean proxied) {
    Refreshing scope = new Refreshing();
    Apps.scheduling("spring.task.scheduling.pool.size=2")
        .withInitializer(context -> context.getBeanFactory().registerScope("refresh", scope))
        .withUserConfiguration(proxied ? JobNamingTest.Proxies.class : Object.class)
        .withBean(Probe.Gated.class)
        .withBean(Refreshed.class, Refreshed::new, definition -> definition.setScope("refresh"))
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Probe.Gated work = context.getBean(Probe.Gated.class);
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              context.getBean(Refreshed.class);
              resultOf(work.thread);
              scope.refresh();
              context.getBean(Refreshed.class);
              eventually(
                  () ->
                      work.runs() > 1
                          || (scheduler.getStats().runs() >= 2
                              && scheduler.getStats().running() == 1));
              int runsAtOnce = work.runs();
              work.gate.countDown();
              assertThat(runsAtOnce).isEqualTo(1);
              assertThat(scheduler.getStats().cancelled()).isEqualTo(1);

              eventually(() -> work.runs() > 1);
              jobs.pause("Refreshed.run");
              eventually(() -> jobs.get("Refreshed.run").state() == JobStatus.State.PAUSED);
              scope.refresh();
              context.getBean(Refreshed.class);
              assertThat(jobs.get("Refreshed.run").paused()).isTrue();
            });
  }

  @ParameterizedTest
  @CsvSource({"skip, '[0, 40]'", "run-once, '[0, 35, 40]'", "catch-up, '[0, 35, 35, 35, 40]'"})
  void slotsThatFallIntoARunOnRequestFollowThePolicy(String policy, String starts) {
    Apps.on(time, "punctual.defaults.missed-runs=" + policy)
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              Probe job = context.getBean(Probe.class);
              job.firstRunTakes(35);
              context.getBean(Jobs.class).runNow("CronJob.run");
              time.advance(Duration.ofSeconds(45));
              assertThat(job.startSeconds).hasToString(starts);
              assertThat(job.runs() + Apps.skipped(context, "missed")).isEqualTo(5);
            });
  }

  static class WarmUp extends Probe {
    @Scheduled(initialDelay = 1_000)
    @Scheduled(cron = "@yearly")
    void run() {
      record();
    }
  }

  @ParameterizedTest(name = "by a setting: {0}")
  @ValueSource(booleans = {true, false})
  void aNewCronLeavesTheRunAtStartUpAlone(boolean bySetting) {
    Apps.on(time, bySetting ? "punctual.jobs.warm-up.run.cron=*/30 * * * * *" : "")
        .withBean(WarmUp.class)
        .run(
            context -> {
              if (!bySetting) {
                context
                    .getBean(Jobs.class)
                    .reschedule("WarmUp.run", JobSchedule.cron("*/30 * * * * *"));
              }
              time.advance(Duration.ofSeconds(60));
              assertThat(context.getBean(Probe.class).startSeconds).containsExactly(1L, 30L, 60L);
            });
  }

  @Test
  void aNameThatIsFarTooLongIsNeitherComparedNorRepeated() {
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .run(
            context ->
                assertThatThrownBy(() -> context.getBean(Jobs.class).get("x".repeat(7_000)))
                    .isInstanceOf(NoSuchElementException.class)
                    .hasMessageEndingWith("... (7000 characters)"));
  }

  @Test
  void aScheduleThatIsSetDuringARunMissesSlotsAsAnyOther() {
    Apps.on(time)
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              Probe job = context.getBean(Probe.class);
              job.action =
                  run -> {
                    if (run == 1) {
                      context
                          .getBean(Jobs.class)
                          .reschedule("CronJob.run", JobSchedule.cron("*/20 * * * * *"));
                      time.advance(Duration.ofSeconds(35));
                    }
                  };
              time.advance(Duration.ofSeconds(60));
              assertThat(job.startSeconds).containsExactly(10L, 60L);
            });
  }

  static class TwoRates extends Probe.Gated {
    @Scheduled(fixedRate = 3_600_000)
    @Scheduled(fixedRate = 7_200_000, initialDelay = 7_200_000)
    void run() {
      record();
    }
  }

  @Test
  void aSeriesThatIsReplacedDoesNotSpinWhileARequestWaits() {
    Apps.scheduling("spring.task.scheduling.pool.size=2")
        .withBean(TwoRates.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              TwoRates job = context.getBean(TwoRates.class);
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              resultOf(job.thread);
              jobs.runNow("TwoRates.run");
              jobs.reschedule("TwoRates.run", HOURLY);
              resultOf(scheduler.schedule(Apps.NOTHING, Instant.now().plusMillis(50)));
              long firings = scheduler.getStats().runs();
              job.gate.countDown();
              assertThat(firings).isLessThan(100);
              eventually(() -> job.runs() == 2);
            });
  }

  @Test
  void aResetBringsBackEverySchedule() {
    Apps.on(time)
        .withBean(TwoRates.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              TwoRates job = context.getBean(TwoRates.class);
              job.gate.countDown();
              jobs.reschedule("TwoRates.run", JobSchedule.fixedRate(Duration.ofSeconds(70)));
              time.advance(Duration.ofSeconds(100));
              assertThat(jobs.get("TwoRates.run").rescheduled()).isTrue();
              jobs.resetSchedule("TwoRates.run");
              time.advance(Duration.ofHours(2));
              assertThat(job.startSeconds).containsExactly(70L, 3_700L, 7_300L, 7_300L);
              assertThat(jobs.get("TwoRates.run").rescheduled()).isFalse();
            });
  }

  public static class Restartable {
    @Autowired Probe work;

    @Async
    @Scheduled(fixedRate = 3_600_000)
    public void run() {
      work.record();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"restartable", "any name"})
  void aBeansJobsCanBeStoppedAndStartedThroughTheProcessor(String name) {
    Apps.scheduling()
        .withUserConfiguration(JobNamingTest.Proxies.class, Probe.class)
        .withBean("restartable", Restartable.class)
        .run(
            context -> {
              var processor = context.getBean(ScheduledAnnotationBeanPostProcessor.class);
              Jobs jobs = context.getBean(Jobs.class);
              eventually(() -> jobs.get("Restartable.run").counts().success() == 1);
              processor.postProcessBeforeDestruction(context.getBean("restartable"), name);
              processor.postProcessAfterInitialization(context.getBean("restartable"), name);
              eventually(
                  () ->
                      jobs.get("Restartable.run").counts().success()
                              + jobs.get("Restartable.run").counts().skipped()
                          == 2);
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(2);
            });
  }

  @Test
  void destroyingOneInstanceOfAPrototypeHoldsUpNoOther() {
    Apps.scheduling()
        .withBean(
            Probe.SlowJob.class, Probe.SlowJob::new, definition -> definition.setScope("prototype"))
        .run(
            context -> {
              Probe.SlowJob stuck = context.getBean(Probe.SlowJob.class);
              Probe.SlowJob other = context.getBean(Probe.SlowJob.class);
              other.gate.countDown();
              resultOf(stuck.thread);
              context.getBeanFactory().destroyBean(stuck);
              int runs = other.runs();
              try {
                eventually(() -> other.runs() > runs + 2);
              } finally {
                stuck.gate.countDown();
              }
            });
  }
}
