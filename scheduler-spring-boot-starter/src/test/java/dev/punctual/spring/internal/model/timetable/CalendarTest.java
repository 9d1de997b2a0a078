package dev.punctual.spring.internal.model.timetable;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.scheduling.support.CronTrigger;

/** Crons on the nights on which the clocks change, and on days that a month does not have. */
class CalendarTest {
  private static final String JOB = "punctual.jobs.cron-job.run.";

  private static List<String> runsOf(ApplicationContext context, VirtualTime time, Duration span) {
    Probe job = context.getBean(Probe.class);
    job.action =
        run -> {
          if (run > 100) {
            context.getBean(PunctualTaskScheduler.class).getScheduledExecutor().shutdownNow();
          }
        };
    time.advance(span);
    return job.wallTimes.stream().map(text -> text.substring("2030-".length())).toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0 30 2 * * *    | 2030-03-30T00:00+01:00[Europe/Berlin] | P3D | 03-30T02:30+01:00 03-31T03:00+02:00 04-01T02:30+02:00
          0 30 2 * * *    | 2030-10-26T00:00+02:00[Europe/Berlin] | P3D | 10-26T02:30+02:00 10-27T02:30+02:00 10-28T02:30+01:00
          0 30 2 * * *    | 2030-10-27T02:10+01:00[Europe/Berlin] | PT49H | 10-28T02:30+01:00 10-29T02:30+01:00
          0 0/20 2,3 * * * | 2030-03-31T00:00+01:00[Europe/Berlin] | PT9H | 03-31T03:00+02:00 03-31T03:20+02:00 03-31T03:40+02:00
          0 30 * * * *    | 2030-10-27T02:00+02:00[Europe/Berlin] | PT2H | 10-27T02:30+02:00 10-27T02:30+01:00
          0 0 0 * * *     | 2025-04-24T12:00+02:00[Africa/Cairo]  | P2D | 04-25T01:00+03:00 04-26T00:00+03:00
          0 */15 * * * *  | 2025-10-05T01:40+10:30[Australia/Lord_Howe] | PT1H | 10-05T01:45+10:30 10-05T02:30+11:00 10-05T02:45+11:00 10-05T03:00+11:00
          0 0 * * * *     | 2025-04-06T00:30+11:00[Australia/Lord_Howe] | PT3H | 04-06T01:00+11:00 04-06T02:00+10:30 04-06T03:00+10:30
          0 0 0 L-30 * *  | 2030-01-31T00:00Z | P160D | 03-01T00:00Z 05-01T00:00Z 07-01T00:00Z
          0 0 0 L-28,15 * * | 2030-01-20T00:00Z | P50D | 02-15T00:00Z 03-03T00:00Z
          """)
  void aJobsCronFollowsTheCalendar(String cron, String start, Duration span, String runs) {
    VirtualTime time = Apps.timeAt(start);
    Apps.on(time, JOB + "cron=" + cron)
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              List<Instant> announced = context.getBean(Jobs.class).nextRuns("CronJob.run");
              List<Instant> slots = new ArrayList<>();
              assertThat(runsOf(context, time, span)).containsExactly(runs.split(" "));
              context
                  .getBean(Jobs.class)
                  .history("CronJob.run")
                  .forEach(run -> slots.add(0, run.slot()));
              assertThat(announced).hasSize(5).startsWith(slots.toArray(Instant[]::new));
            });
  }

  static class Nightly extends Probe {
    @Scheduled(cron = "0 30 2 * * *", zone = "Europe/Berlin")
    void run() {
      record();
    }
  }

  @Test
  void aCronFromTheAnnotationOrFromJobsFollowsTheCalendar() {
    VirtualTime time = Apps.timeAt("2030-03-30T12:00Z");
    Apps.on(time)
        .withBean(Nightly.class)
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              JobSchedule nightly = JobSchedule.cron("0 30 2 * * *", ZoneId.of("Europe/Berlin"));
              jobs.reschedule("RateJob.run", nightly);
              jobs.schedule("added", nightly, NOTHING);
              assertThat(jobs.list())
                  .extracting(JobStatus::nextRun)
                  .containsOnly(Instant.parse("2030-03-31T01:00:00Z"))
                  .hasSize(3);
              time.advance(Duration.ofDays(1));
              assertThat(jobs.list()).allMatch(job -> job.counts().success() == 1);
            });
  }

  /** Spring's endpoint adds the delay of a task's future to the system's time. */
  @Test
  void springsListOfTasksAgrees() {
    Apps.on(Apps.timeAt("2030-03-30T12:00Z"))
        .withBean(Nightly.class)
        .run(
            context -> {
              ScheduledTask task =
                  context.getBean(ScheduledTaskHolder.class).getScheduledTasks().iterator().next();
              assertThat(task.nextExecution())
                  .isCloseTo(
                      Instant.now().plus(Duration.ofHours(13)), within(5, ChronoUnit.MINUTES));
            });
  }

  @Test
  void missedSlotsAndJitterGoByTheSameCalendar() {
    VirtualTime time = Apps.timeAt("2030-10-26T00:00+02:00[Europe/Berlin]");
    Apps.on(time, "punctual.defaults.jitter=10m")
        .withBean(Nightly.class)
        .run(
            context -> {
              context.getBean(Probe.class).firstRunTakes(Duration.ofHours(30).toSeconds());
              time.advance(Duration.ofDays(3));
              assertThat(Apps.skipped(context, "missed")).isEqualTo(1);
              assertThat(context.getBean(Jobs.class).history("Nightly.run"))
                  .extracting(run -> run.slot().toString())
                  .containsExactly("2030-10-28T01:30:00Z", "2030-10-26T00:30:00Z");
            });
  }

  @ParameterizedTest
  @CsvSource({
    "0 0 * * * *, 2025-04-06T00:30+11:00[Australia/Lord_Howe], PT4H",
    "0 0 0 L-30 * *, 2030-01-31T00:00Z, P40D",
    "0 0 0 L-30 * *, 2029-12-31T00:00Z, P70D"
  })
  void aCronTriggerThatIsNoJobNeverLoops(String cron, String start, Duration span) {
    VirtualTime time = Apps.timeAt(start);
    Apps.on(time)
        .withBean(Probe.class)
        .run(
            context -> {
              context
                  .getBean(TaskScheduler.class)
                  .schedule(context.getBean(Probe.class)::record, new CronTrigger(cron));
              assertThat(runsOf(context, time, span)).isNotEmpty().doesNotHaveDuplicates();
              assertThat(context.getBean(Probe.class).startSeconds).doesNotContain(0L);
            });
  }

  @Test
  void aCronWithNoNextTimeInItsZoneIsRefusedAndChangesNothing() {
    JobSchedule inTheGap = JobSchedule.cron("0 30 */24 2-8 9 0", ZoneId.of("America/Santiago"));
    Apps.on(Apps.midnight())
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              assertThatThrownBy(() -> jobs.reschedule("RateJob.run", inTheGap))
                  .hasMessageContaining("has no next time in America/Santiago");
              assertThatThrownBy(() -> jobs.schedule("added", inTheGap, NOTHING))
                  .isInstanceOf(IllegalArgumentException.class);
              assertThat(jobs.list())
                  .extracting(JobStatus::schedule)
                  .containsExactly("fixed-rate 10s");
            });
  }

  @Test
  void theNextRunsOfARateOrADelayCountFromTheNextOne() {
    VirtualTime time = Apps.midnight();
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .withBean(Probe.DelayJob.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              time.advance(Duration.ofSeconds(13));
              for (String job : List.of("RateJob.run", "DelayJob.run")) {
                assertThat(jobs.nextRuns(job))
                    .extracting(next -> next.getEpochSecond() % 3_600)
                    .containsExactly(20L, 30L, 40L, 50L, 60L);
                jobs.pause(job);
                assertThat(jobs.nextRuns(job)).isEmpty();
              }
            });
  }
}
