package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.linesWith;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.Assert;
import org.springframework.util.ReflectionUtils;

@ExtendWith(OutputCaptureExtension.class)
class FailuresTest {
  private final VirtualTime time = Apps.midnight();

  static class Extreme extends Probe {
    @Scheduled(fixedDelay = Long.MAX_VALUE)
    void run() {
      record();
    }
  }

  @Test
  void extremeTimesOverflowNothing() {
    Apps.on(time)
        .withBean(Extreme.class)
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              ScheduledFuture<?> far =
                  scheduler.schedule(NOTHING, trigger -> Instant.parse("9999-01-01T00:00:00Z"));
              scheduler.schedule(NOTHING, Instant.MAX);
              time.advance(Duration.ofHours(1));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(1);
              assertThat(far.getDelay(DAYS)).isGreaterThan(100_000);
              assertThat(scheduler.getStats().pending()).isEqualTo(3);
              assertThat(context.getBean(Jobs.class).get("Extreme.run").nextRun()).isNull();
            });
  }

  @Test
  void aJobThatThrowsIsLoggedByNameAndGoesOn(CapturedOutput output) {
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              context.getBean(Probe.class).action = run -> Assert.state(run != 2, "boom");
              time.advance(Duration.ofSeconds(30));
              assertThat(context.getBean(Jobs.class).get("RateJob.run").counts())
                  .isEqualTo(new JobStatus.Counts(3, 1, 0, 0, 0));
            });
    assertThat(linesWith(output, "ERROR"))
        .singleElement()
        .asString()
        .contains("Job RateJob.run failed");
  }

  @Test
  void aTriggerThatThrowsIsAskedAgainWithBackOff(CapturedOutput output) {
    Apps.on(time)
        .run(
            context -> {
              List<Long> askedAtMillis = new ArrayList<>();
              AtomicInteger runs = new AtomicInteger();
              Trigger flaky =
                  trigger -> {
                    askedAtMillis.add(NANOSECONDS.toMillis(time.nanoTime()));
                    Assert.state(askedAtMillis.size() == 1 || askedAtMillis.size() > 4, "boom");
                    return trigger.getClock().instant().plusSeconds(10);
                  };
              context.getBean(TaskScheduler.class).schedule(runs::incrementAndGet, flaky);
              time.advance(Duration.ofSeconds(25));
              assertThat(askedAtMillis)
                  .containsExactly(0L, 10_000L, 10_250L, 10_750L, 11_750L, 21_750L);
              assertThat(runs).hasValue(2);
            });
    assertThat(linesWith(output, "ERROR"))
        .hasSize(3)
        .allMatch(line -> line.contains("asked again"));
  }

  @Test
  void aTriggerThatIsCancelledWhileItIsAskedDoesNotFireAgain() {
    Apps.on(time)
        .run(
            context -> {
              AtomicReference<Future<?>> future = new AtomicReference<>();
              AtomicInteger runs = new AtomicInteger();
              Trigger cancelling =
                  trigger -> {
                    Optional.ofNullable(future.get()).ifPresent(self -> self.cancel(false));
                    return trigger.getClock().instant().plusSeconds(1);
                  };
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              future.set(scheduler.schedule(runs::incrementAndGet, cancelling));
              time.advance(Duration.ofSeconds(5));
              assertThat(runs).hasValue(1);
              assertThat(scheduler.getCancelledByUsers()).isEqualTo(1);
            });
  }

  @Test
  void anErrorHandlerThatRethrowsEndsTheScheduleAndThatIsLogged(CapturedOutput output) {
    Apps.on(time)
        .withBean(Probe.CronJob.class)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> scheduler.setErrorHandler(ReflectionUtils::rethrowRuntimeException))
        .run(
            context -> {
              context.getBean(Probe.class).action = run -> Assert.state(run != 2, "boom");
              time.advance(Duration.ofMinutes(1));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(2);
              assertThat(context.getBean(Jobs.class).get("CronJob.run").state())
                  .isEqualTo(JobStatus.State.FINISHED);
            });
    assertThat(linesWith(output, "ERROR"))
        .singleElement()
        .asString()
        .contains("schedule of job CronJob.run has ended");
  }

  @Test
  void aDecoratorThatThrowsCostsOneRun(CapturedOutput output) {
    AtomicInteger calls = new AtomicInteger();
    TaskDecorator flaky =
        task ->
            () -> {
              Assert.state(calls.incrementAndGet() != 2, "boom");
              task.run();
            };
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .withBean(TaskDecorator.class, () -> flaky)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(30));
              assertThat(context.getBean(Probe.class).startSeconds).containsExactly(0L, 20L, 30L);
            });
    assertThat(linesWith(output, "ERROR")).hasSize(1);
  }

  @Test
  void aFullQueueRejectsNewTasksButNoJobLosesItsPlace() {
    Apps.on(time, "punctual.pool.queue-capacity=1")
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              List<Throwable> rejections = new ArrayList<>();
              context.getBean(Probe.class).action =
                  run -> rejections.add(catchThrowable(() -> scheduler.execute(NOTHING)));
              time.advance(Duration.ofSeconds(30));
              assertThat(rejections)
                  .hasSize(3)
                  .allSatisfy(
                      rejection ->
                          assertThat(rejection)
                              .isInstanceOf(TaskRejectedException.class)
                              .hasMessageContaining("punctual.pool.queue-capacity"));
              assertThat(
                      context
                          .getBean(MeterRegistry.class)
                          .get("punctual.rejections")
                          .functionCounter()
                          .count())
                  .isEqualTo(3);
            });
  }
}
