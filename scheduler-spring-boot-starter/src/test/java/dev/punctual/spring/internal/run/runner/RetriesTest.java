package dev.punctual.spring.internal.run.runner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.annotation.Scheduled;

class RetriesTest {
  private static final String JOB = "CronJob.run";
  private static final String SETTING = "punctual.jobs.cron-job.run.";

  private final VirtualTime time = Apps.midnight();

  private interface Scenario {
    void test(Probe job, Jobs jobs, ApplicationContext context);
  }

  /** A job of every five minutes, with three retries. */
  private void withJob(String setting, Scenario scenario) {
    Apps.on(time, SETTING + "cron=0 */5 * * * *", "punctual.defaults.retries=3")
        .withPropertyValues(
            Stream.of(setting.split(",")).map(SETTING::concat).toArray(String[]::new))
        .withBean(Probe.CronJob.class)
        .run(
            context ->
                scenario.test(context.getBean(Probe.class), context.getBean(Jobs.class), context));
  }

  private void advance(long seconds) {
    time.advance(Duration.ofSeconds(seconds));
  }

  @Test
  void aFailedSlotIsTriedAgainAfterADoublingDelayAndEachAttemptIsShown() {
    withJob(
        "enabled=true",
        (job, jobs, context) -> {
          job.failsUpTo(4);
          advance(301);
          JobStatus waiting = jobs.get(JOB);
          assertThat(waiting.state()).isEqualTo(JobStatus.State.SCHEDULED);
          assertThat(waiting.retryAt())
              .isEqualTo(waiting.nextRun())
              .isBefore(time.clock().instant().plusSeconds(12));
          advance(299);

          assertThat(job.attempts()).containsExactly("300#1", "300#2", "300#3", "300#4", "600#1");
          List<PastRun> runs = jobs.history(JOB);
          assertThat(runs).extracting(PastRun::attempt).containsExactly(1, 4, 3, 2, 1);
          for (int retry = 0; retry < 3; retry++) {
            Duration delay =
                Duration.between(runs.get(4 - retry).start(), runs.get(3 - retry).start());
            assertThat(delay.toMillis()).isBetween(10_000L << retry, 12_500L << retry);
          }
          assertThat(context.getBean(MeterRegistry.class).get("punctual.retries").counter().count())
              .isEqualTo(3);
        });
  }

  @ParameterizedTest
  @CsvSource({
    "retry-delay=10s, 2, 300#1 300#2 300#3 600#1",
    "retry-delay=110s, 9, 300#1 300#2 600#1",
    "retries=0, 9, 300#1 600#1",
    "'retries=2147483647,retry-delay=1000000d', 9, 300#1 600#1"
  })
  void retriesEndAtASuccessOrWhenTheNextSlotIsDue(String setting, int failures, String attempts) {
    withJob(
        setting,
        (job, jobs, context) -> {
          job.failsUpTo(failures);
          advance(600);
          assertThat(job.attempts()).containsExactly(attempts.split(" "));
        });
  }

  @Test
  void aRunThatTimesOutIsRetried() {
    withJob(
        "timeout=1s",
        (job, jobs, context) -> {
          job.firstRunTakes(2);
          advance(400);
          assertThat(jobs.history(JOB))
              .extracting(PastRun::outcome)
              .containsExactly(Outcome.SUCCESS, Outcome.TIMEOUT);
        });
  }

  @Test
  void aRetryFollowsAPauseAndARequest() {
    withJob(
        "enabled=true",
        (job, jobs, context) -> {
          job.failsUpTo(3);
          advance(301);
          jobs.runNow(JOB);
          advance(15);
          jobs.pause(JOB);
          advance(60);
          jobs.resume(JOB);
          advance(224);
          assertThat(job.attempts()).containsExactly("300#1", "301#1", "300#2", "300#3", "600#1");
        });
  }

  @Test
  void aFixedDelayCountsFromTheLastAttempt() {
    withJob(
        "cron=,fixed-delay=60s",
        (job, jobs, context) -> {
          job.failsUpTo(1);
          advance(100);
          assertThat(job.startSeconds).hasSize(3);
          assertThat(job.startSeconds.get(2) - job.startSeconds.get(1)).isEqualTo(60);
        });
  }

  static class Once extends Probe {
    @Scheduled(initialDelay = 1_000)
    void run() {
      record();
    }
  }

  @Test
  void aJobThatRunsOnceIsFinishedOnlyAfterItsRetries() {
    Apps.on(time, "punctual.defaults.retries=5")
        .withBean(Once.class)
        .run(
            context -> {
              context.getBean(Once.class).failsUpTo(2);
              advance(3_600);
              assertThat(context.getBean(Once.class).attempts())
                  .containsExactly("1#1", "1#2", "1#3");
              assertThat(context.getBean(Jobs.class).get("Once.run").state())
                  .isEqualTo(JobStatus.State.FINISHED);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "retries=-1, 0 or more",
    "retry-delay=0, at least 1ms",
    "start-within=5, needs its unit",
    "exclusive-group=--, must be a name"
  })
  void aBadValueIsRefusedWithItsRemedy(String setting, String remedy) {
    Apps.on(time, SETTING + setting)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains(setting.substring(0, setting.indexOf('=')), remedy));
  }

  @Test
  void aJobThatRunsOnceCanBeRescheduledAgainAfterAReset() {
    Apps.on(time)
        .withBean(Once.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              jobs.reschedule("Once.run", JobSchedule.fixedRate(Duration.ofSeconds(5)));
              jobs.resetSchedule("Once.run");
              jobs.reschedule("Once.run", JobSchedule.fixedRate(Duration.ofSeconds(7)));
              advance(15);
              assertThat(context.getBean(Once.class).startSeconds).containsExactly(7L, 14L);
            });
  }
}
