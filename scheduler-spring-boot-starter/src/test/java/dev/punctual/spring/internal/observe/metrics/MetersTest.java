package dev.punctual.spring.internal.observe.metrics;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.JobsTest;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.SchedulingConfigurer;

class MetersTest {
  private final VirtualTime time = Apps.midnight();
  private final MeterRegistry registry = new SimpleMeterRegistry();
  private final ApplicationContextRunner app =
      Apps.bare()
          .withUserConfiguration(Apps.Scheduling.class)
          .withBean(
              MeterRegistry.class,
              () -> registry,
              definition -> definition.setDestroyMethodName(""));

  private double value(String name, String... tags) {
    return registry
        .get(name)
        .tag("name", "taskScheduler")
        .tags(tags)
        .meter()
        .measure()
        .iterator()
        .next()
        .getValue();
  }

  @Test
  void theMetersAreExact() {
    app.withBean(VirtualTime.class, () -> time)
        .withBean(Probe.CronJob.class)
        .withPropertyValues("punctual.defaults.timeout=1m")
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              Instant start = time.clock().instant();
              Future<?> cancelled = scheduler.schedule(NOTHING, start);
              cancelled.cancel(false);
              cancelled.cancel(true);
              scheduler.schedule(NOTHING, start.plusSeconds(7));
              assertThat(value("punctual.queue.depth")).isEqualTo(2);
              assertThat(value("punctual.last.success", "job.name", "CronJob.run")).isZero();
              assertThat(registry.getMeters())
                  .noneMatch(meter -> meter.getId().getTag("job") != null);

              scheduler.stop();
              time.advance(Duration.ofSeconds(12));
              assertThat(value("punctual.queue.overdue")).isEqualTo(5);
              scheduler.start();
              time.advance(Duration.ZERO);

              assertThat(value("punctual.queue.depth")).isEqualTo(1);
              assertThat(value("punctual.queue.overdue")).isZero();
              assertThat(value("punctual.cancellations", "reason", "user")).isEqualTo(1);
              assertThat(value("punctual.last.success", "job.name", "CronJob.run"))
                  .isEqualTo((double) start.getEpochSecond() + 12);
              assertThat(
                      registry
                          .get("punctual.lateness")
                          .tag("job.name", "unnamed")
                          .timer()
                          .totalTime(SECONDS))
                  .isEqualTo(5);
              assertThat(
                      registry
                          .get("punctual.lateness")
                          .tag("job.name", "CronJob.run")
                          .timer()
                          .totalTime(SECONDS))
                  .isEqualTo(2);

              scheduler.initiateShutdown();
              assertThat(value("punctual.cancellations", "reason", "shutdown")).isEqualTo(1);
              assertThat(value("punctual.cancellations", "reason", "user")).isEqualTo(1);
            });
  }

  @Test
  void threadsAreBusyOrIdle() {
    app.withPropertyValues("spring.task.scheduling.pool.size=3")
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              Apps.resultOf(slow.thread);
              context
                  .getBean(PunctualTaskScheduler.class)
                  .getScheduledThreadPoolExecutor()
                  .prestartAllCoreThreads();
              assertThat(
                      List.of(
                          value("punctual.threads", "state", "busy"),
                          value("punctual.threads", "state", "idle")))
                  .containsExactly(1.0, 2.0);
              slow.gate.countDown();
            });
  }

  private record Order(int id) implements Runnable {
    @Override
    public void run() {}
  }

  @Test
  void tasksWithTheirOwnToStringAddNoMeters() {
    SchedulingConfigurer configurer =
        registrar -> registrar.addCronTask(new Order(-1), "* * * * * *");
    app.withBean(VirtualTime.class, () -> time)
        .withBean(SchedulingConfigurer.class, () -> configurer)
        .run(
            context -> {
              int meters = registry.getMeters().size();
              IntStream.range(0, 100_000)
                  .forEach(
                      id -> context.getBean(PunctualTaskScheduler.class).execute(new Order(id)));
              time.advance(Duration.ofSeconds(1));
              assertThat(registry.getMeters()).hasSize(meters);
              assertThat(registry.get("punctual.lateness").timers())
                  .singleElement()
                  .extracting(Timer::count)
                  .isEqualTo(100_001L);
            });
  }

  @Test
  void closingRemovesItsOwnMetersOnlyAndASuccessorsAreTrue() {
    Counter foreign =
        registry.counter("punctual.cancellations", "name", "someone else's", "reason", "user");
    for (int tasks : new int[] {1, 2}) {
      app.run(
          context -> {
            IntStream.range(0, tasks)
                .forEach(i -> context.getBean(TaskScheduler.class).schedule(NOTHING, Instant.MAX));
            app.run(namesake -> assertThat(namesake).hasNotFailed());
            System.gc();
            assertThat(value("punctual.queue.depth")).isEqualTo(tasks);
          });
      assertThat(registry.getMeters()).containsExactly(foreign);
    }
  }

  @Test
  void aJobThatRunsOnceIsToldFromOneThatRepeats() {
    app.withBean(VirtualTime.class, () -> time)
        .withBean(Probe.CronJob.class)
        .withBean(JobsTest.Once.class)
        .run(
            context -> {
              time.advance(Duration.ofMinutes(1));
              assertThat(value("punctual.repeating", "job.name", "CronJob.run")).isEqualTo(1);
              assertThat(value("punctual.repeating", "job.name", "Once.run")).isZero();
            });
  }
}
