package dev.punctual.spring.internal.spring.properties;

import static dev.punctual.spring.testing.Apps.linesWith;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.scheduling.annotation.Scheduled;

@ExtendWith(OutputCaptureExtension.class)
class JobSettingsTest {
  private static final String RATE = "punctual.jobs.rate-job.run.";

  private final VirtualTime time = Apps.midnight();

  private ApplicationContextRunner with(Class<? extends Probe> job, String... properties) {
    return Apps.on(time, properties).withBean(job);
  }

  private List<Long> startsWithin(int seconds, ApplicationContext context) {
    time.advance(Duration.ofSeconds(seconds));
    return context.getBean(Probe.class).startSeconds;
  }

  private static ApplicationContextRunner withVariable(
      ApplicationContextRunner runner, String name, String value) {
    return runner.withInitializer(
        context ->
            context
                .getEnvironment()
                .getPropertySources()
                .addFirst(
                    new SystemEnvironmentPropertySource(
                        "test-systemEnvironment", Map.of(name, value))));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "punctual.jobs.RateJob.run.fixed-rate=30s",
        "punctual.jobs.rate-job.run.fixedRate=PT30S",
        "punctual.jobs.rate_job.RUN.fixed_rate=30000ms",
        "punctual.jobs[RateJob.run].fixed-delay=30S",
        "PUNCTUAL_JOBS_RATEJOB_RUN_FIXEDRATE=30s",
        "PUNCTUAL_JOBS_RATE_JOB_RUN_FIXED_RATE=30s"
      })
  void everySpellingIsTheSameJob(String setting, CapturedOutput output) {
    String[] parts = setting.split("=", 2);
    ApplicationContextRunner runner =
        setting.startsWith("P")
            ? withVariable(with(Probe.RateJob.class), parts[0], parts[1])
            : with(Probe.RateJob.class, setting);
    runner.run(context -> assertThat(startsWithin(60, context)).containsExactly(0L, 30L, 60L));
    assertThat(linesWith(output, "WARN")).isEmpty();
  }

  @Test
  void aVariableOverridesOneSettingAndKeepsTheRest() {
    ApplicationContextRunner runner =
        with(
            Probe.RateJob.class,
            RATE + "fixed-rate=1s",
            RATE + "enabled=true",
            "punctual.defaults.enabled=false");
    withVariable(runner, "PUNCTUAL_JOBS_RATE_JOB_RUN_FIXED_RATE", "40s")
        .run(context -> assertThat(startsWithin(60, context)).containsExactly(0L, 40L));
  }

  @Test
  void aMistypedVariableStopsStartUpButOneThatKubernetesSetsDoesNot() {
    withVariable(Apps.on(time), "PUNCTUAL_POOL_MAXSISE", "3")
        .run(
            context ->
                assertThat(Apps.failureOf(context)).contains("nearest is punctual.pool.max-size"));
    withVariable(Apps.on(time), "PUNCTUAL_JOB_A_B_ENABLED", "false")
        .run(
            context -> assertThat(Apps.failureOf(context)).contains("Write punctual.jobs.<class>"));
    withVariable(Apps.on(time), "PUNCTUAL_SERVICE_PORT", "80")
        .run(context -> assertThat(context).hasNotFailed());
  }

  @ParameterizedTest
  @ValueSource(strings = {RATE + "enabled=false", RATE + "cron=-", "punctual.defaults.enabled=no"})
  void aDisabledJobIsListedAndNeverQueued(String property) {
    with(Probe.RateJob.class, property)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              assertThat(startsWithin(60, context)).isEmpty();
              assertThat(jobs.get("RateJob.run").state()).isEqualTo(JobStatus.State.DISABLED);
              assertThat(context.getBean(PunctualTaskScheduler.class).getStats().accepted())
                  .isZero();
              assertThatThrownBy(() -> jobs.runNow("RateJob.run"))
                  .hasMessageContaining("is disabled");
            });
  }

  static class Tokyo extends Probe {
    @Scheduled(cron = "0 0 12 * * *", zone = "${office:Asia/Tokyo}")
    void run() {
      record();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "cron=0 0 13 * * *, 2030-01-01T04:00Z",
    "zone=europe/berlin, 2030-01-01T11:00Z",
    "cron=0 0 13 * * *;zone=UTC, 2030-01-01T13:00Z"
  })
  void aCronAndAZoneReplaceOnlyWhatTheyName(String settings, String run) {
    with(
            Tokyo.class,
            Stream.of(settings.split(";"))
                .map("punctual.jobs.tokyo.run."::concat)
                .toArray(String[]::new))
        .run(
            context -> {
              time.advance(Duration.ofDays(1));
              assertThat(context.getBean(Probe.class).wallTimes).containsExactly(run);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "RateJob, '', '[0, 35, 35, 35, 40, 50]', 0",
    "RateJob, run-once, '[0, 35, 40, 50]', 2",
    "RateJob, SKIP, '[0, 40, 50]', 3",
    "CronJob, '', '[10, 50]', 3",
    "CronJob, skip, '[10, 50]', 3",
    "CronJob, runOnce, '[10, 45, 50]', 2",
    "CronJob, catch-up, '[10, 45, 45, 45, 50]', 0",
    "DelayJob, skip, '[0, 45]', 0"
  })
  void missedRunsFollowThePolicyAndKeepTheRhythm(
      String job, String policy, String starts, int missed) throws Exception {
    with(
            Class.forName(Probe.class.getName() + "$" + job).asSubclass(Probe.class),
            "punctual.defaults.missed-runs=" + policy)
        .run(
            context -> {
              context.getBean(Probe.class).firstRunTakes(35);
              assertThat(startsWithin(50, context)).hasToString(starts);
              assertThat(Apps.skipped(context, "missed")).isEqualTo(missed);
            });
  }

  @ParameterizedTest
  @ValueSource(classes = {Probe.RateJob.class, Probe.CronJob.class})
  void jitterSpreadsRunsWithoutDriftOrLateness(Class<? extends Probe> job) {
    with(job, "punctual.defaults.jitter=4s")
        .run(
            context -> {
              List<Long> starts = startsWithin(5_005, context);
              assertThat(starts.stream().map(second -> second / 10).filter(slot -> slot > 0))
                  .isEqualTo(LongStream.rangeClosed(1, 500).boxed().toList());
              assertThat(starts.stream().map(second -> second % 10).distinct())
                  .containsExactlyInAnyOrder(0L, 1L, 2L, 3L);
              assertThat(
                      context
                          .getBean(MeterRegistry.class)
                          .get("punctual.lateness")
                          .tag("job.name", job.getSimpleName() + ".run")
                          .timer()
                          .totalTime(NANOSECONDS))
                  .isZero();
            });
  }

  @Test
  void aTimeoutInterruptsEvenOnAPoolOfOneAndTheScheduleGoesOn(CapturedOutput output) {
    Apps.scheduling("spring.task.scheduling.pool.size=1", "punctual.jobs.slow-job.run.timeout=50ms")
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              Timer timeouts =
                  context
                      .getBean(MeterRegistry.class)
                      .get("punctual.runs")
                      .tags("job.name", "SlowJob.run", "outcome", "timeout")
                      .timer();
              // On a slow machine, a run may time out before its method is entered.
              List<String> events = context.getBean(Probe.SlowJob.class).events;
              Apps.eventually(() -> timeouts.count() >= 2 && events.size() >= 2);
              assertThat(events).startsWith("interrupted", "interrupted");
            });
    assertThat(output)
        .contains("Job SlowJob.run was interrupted at its timeout of 50ms", "Apps.waitFor");
  }

  @Test
  void aRunThatIgnoresItsTimeoutIsNotOverlappedAndLeavesNoInterrupt() {
    with(Probe.RateJob.class, RATE + "timeout=5s", RATE + "missed-runs=skip")
        .run(
            context -> {
              List<Boolean> interrupted = new ArrayList<>();
              context.getBean(Probe.class).action =
                  run -> {
                    time.advance(Duration.ofSeconds(run == 1 ? 25 : 4));
                    interrupted.add(Thread.currentThread().isInterrupted());
                  };
              assertThat(startsWithin(35, context)).containsExactly(0L, 30L);
              assertThat(interrupted).containsExactly(true, false);
              assertThat(context.getBean(Jobs.class).get("RateJob.run").counts())
                  .isEqualTo(new JobStatus.Counts(1, 0, 1, 2, 0));
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"punctual.jobs.rote-job.run", "punctual.jobs.rate"})
  void aNameThatMatchesNoJobGetsAWarningWithTheNearest(String typed, CapturedOutput output) {
    with(Probe.RateJob.class, typed + ".timeout=1s")
        .withBean(Probe.CronJob.class)
        .run(context -> assertThat(context).hasNotFailed());
    assertThat(linesWith(output, "WARN"))
        .singleElement()
        .asString()
        .contains(typed, "nearest is RateJob.run");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cron=0 0 * * * | rate-job.run.cron with value '0 0 * * *' | 6 fields
          cron=0 0 0 30 2 * | rate-job.run.cron | matches no date
          cron=@daily;fixed-rate=1s | rate-job.run.cron | cron and fixed-rate are set
          cron=@daily;zone=Mars/Olympus | rate-job.run.zone | no time zone
          zone=UTC | RateJob.run.zone | Only a cron has a zone
          fixed-rate=0 | rate-job.run.fixed-rate | must be positive
          fixed-delay=1s;missed-runs=skip | RateJob.run.missed-runs | fixed rate or a cron
          missed-runs=sometimes | rate-job.run | missed-runs
          timeout=-1s | rate-job.run.timeout | at least 1ms
          timeout=soon | rate-job.run | is no duration
          jitter=11s | RateJob.run.jitter | PT10S
          lock-at-most-for=30 | rate-job.run.lock-at-most-for | needs its unit
          time-out-after=1s | rate-job.run.time-out-after | enabled, cron, zone
          """)
  void aBadOrContradictoryValueStopsStartUp(String settings, String property, String reason) {
    with(
            Probe.RateJob.class,
            Stream.of(settings.split(";")).map(RATE::concat).toArray(String[]::new))
        .run(context -> assertThat(Apps.failureOf(context)).contains(property, reason));
  }
}
