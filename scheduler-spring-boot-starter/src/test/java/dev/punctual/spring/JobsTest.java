package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.run.runner.JobSnapshot;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.JobStatus.State;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.scheduling.annotation.Scheduled;

public class JobsTest {
  private static final String JOB = "rate-job.run";

  private final VirtualTime time = Apps.midnight();

  private void withRateJob(BiConsumer<Jobs, Probe> test) {
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .run(context -> test.accept(context.getBean(Jobs.class), context.getBean(Probe.class)));
  }

  private void advance(int seconds) {
    time.advance(Duration.ofSeconds(seconds));
  }

  @Test
  void theStatusTellsTheLastAndTheNextRun() {
    withRateJob(
        (jobs, job) -> {
          Instant start = time.clock().instant();
          job.action =
              run -> {
                assertThat(jobs.get(JOB).state()).isEqualTo(State.RUNNING);
                assertThat(jobs.get(JOB).currentRunDue())
                    .isEqualTo(start.plusSeconds(run == 1 ? 0 : 10));
                advance(run == 1 ? 12 : 1);
              };
          advance(15);
          JobStatus.LastRun last =
              new JobStatus.LastRun(
                  start.plusSeconds(12),
                  Outcome.SUCCESS,
                  Duration.ofSeconds(1),
                  Duration.ofSeconds(2));
          assertThat(jobs.get(JOB))
              .isEqualTo(
                  new JobSnapshot(
                      "RateJob.run",
                      "taskScheduler",
                      "fixed-rate 10s",
                      Guarantee.EVERY_NODE,
                      "It is not durable, exactly-once or once-per-cluster.",
                      State.SCHEDULED,
                      false,
                      null,
                      start.plusSeconds(20),
                      Duration.ZERO,
                      null,
                      null,
                      last,
                      start.plusSeconds(13),
                      new JobStatus.Counts(2, 0, 0, 0, 0),
                      Stream.of(SkipReason.values())
                          .collect(Collectors.toMap(reason -> reason, reason -> 0L)),
                      0,
                      null,
                      List.of(),
                      0,
                      false,
                      false,
                      null,
                      null,
                      false,
                      false,
                      false,
                      false,
                      true,
                      null,
                      null,
                      false,
                      null,
                      null));
        });
  }

  @Test
  void aPausedJobSkipsItsRunsAndResumesWithoutABurst() {
    withRateJob(
        (jobs, job) -> {
          advance(5);
          jobs.pause(JOB);
          advance(30);
          assertThat(jobs.get(JOB).state()).isEqualTo(State.PAUSED);
          jobs.runNow(JOB);
          advance(1);
          jobs.resume(JOB);
          advance(14);
          assertThat(job.startSeconds).containsExactly(0L, 35L, 40L, 50L);
          assertThat(jobs.get(JOB).counts().skipped()).isEqualTo(3);
        });
  }

  @Test
  void runNowWaitsForARunInProgressAndLeavesTheScheduleAlone() {
    withRateJob(
        (jobs, job) -> {
          job.action =
              run -> {
                if (run == 1) {
                  jobs.runNow(JOB);
                  jobs.runNow(JOB);
                  advance(3);
                }
              };
          advance(20);
          assertThat(job.startSeconds).containsExactly(0L, 3L, 10L, 20L);
        });
  }

  @Test
  void aJobCanBeRescheduledToAnyKindAlsoDuringARun() {
    withRateJob(
        (jobs, job) -> {
          advance(1);
          jobs.reschedule(JOB, JobSchedule.fixedDelay(Duration.ofSeconds(2)));
          advance(4);
          job.action = run -> jobs.reschedule(JOB, JobSchedule.cron("0 * * * * *"));
          advance(120);
          assertThat(job.startSeconds).containsExactly(0L, 3L, 5L, 7L, 60L, 120L);
        });
  }

  public static class Once extends Probe {
    @Scheduled(initialDelay = 10_000)
    void run() {
      record();
    }
  }

  @Test
  void aPausedOneTimeJobIsHeldAndNotLost() {
    Apps.on(time)
        .withBean(Once.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              jobs.pause("Once.run");
              advance(30);
              jobs.resume("Once.run");
              advance(30);
              assertThat(context.getBean(Probe.class).startSeconds).containsExactly(30L);
              assertThatThrownBy(() -> jobs.runNow("Once.run"))
                  .hasMessageContaining("has finished");
            });
  }

  @Test
  void aJobThatIsAddedAtRunTimeHasSettingsAndMetersUntilItIsCancelled() {
    Apps.on(time, "punctual.jobs.tenant-7.sync.fixed-rate=20s")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              MeterRegistry registry = context.getBean(MeterRegistry.class);
              JobSchedule hourly = JobSchedule.fixedRate(Duration.ofHours(1));
              Future<?> future = jobs.schedule("tenant-7.sync", hourly, Apps.NOTHING);
              advance(40);
              assertThat(
                      registry
                          .get("punctual.runs")
                          .tags("job.name", "tenant-7.sync", "outcome", "success")
                          .timer()
                          .count())
                  .isEqualTo(3);
              assertThatThrownBy(() -> jobs.schedule("tenant-7.sync", hourly, Apps.NOTHING))
                  .hasMessageContaining("already a job");
              assertThatThrownBy(() -> jobs.schedule("a\nb", hourly, Apps.NOTHING))
                  .hasMessageContaining("cannot name a job");
              assertThatThrownBy(() -> jobs.pause("tenant-8.sync"))
                  .isInstanceOf(NoSuchElementException.class)
                  .hasMessageContaining("nearest is tenant-7.sync");

              future.cancel(false);
              assertThat(jobs.list()).isEmpty();
              assertThat(registry.getMeters())
                  .noneMatch(meter -> "tenant-7.sync".equals(meter.getId().getTag("job.name")));
            });
  }

  @Test
  void aJobThatReplacesACancelledOneWaitsForItsRun() {
    Apps.scheduling("spring.task.scheduling.pool.size=2")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              JobSchedule hourly = JobSchedule.fixedRate(Duration.ofHours(1));
              Probe.Gated task = new Probe.Gated();
              Future<?> first = jobs.schedule("sync", hourly, task::record);
              Apps.resultOf(task.thread);
              first.cancel(false);
              jobs.schedule("sync", hourly, () -> task.events.add("second"));
              Apps.eventually(
                  () -> scheduler.getStats().runs() == 2 && scheduler.getStats().running() == 1);
              task.gate.countDown();
              Apps.eventually(() -> task.events.size() == 2);
              assertThat(task.events).containsExactly("finished", "second");
            });
  }

  @Test
  void noRequestToRunIsLostOnRealThreads() {
    Apps.scheduling("spring.task.scheduling.pool.size=3")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Semaphore ran = new Semaphore(0);
              jobs.schedule("yearly", JobSchedule.cron("0 0 0 29 2 *"), ran::release);
              for (int i = 0; i < 2_000; i++) {
                jobs.runNow("yearly");
                assertThat(ran.tryAcquire(30, SECONDS)).isTrue();
              }
              assertThat(ran.availablePermits()).isZero();
            });
  }
}
