package dev.punctual.spring.internal.run.runner;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.support.PeriodicTrigger;

@ExtendWith(OutputCaptureExtension.class)
class WallClockTest {
  private final VirtualTime time = Apps.timeAt("2030-01-01T09:00:00Z");
  private final ApplicationContextRunner daily =
      Apps.on(time, "punctual.jobs.cron-job.run.cron=0 30 10 * * *").withBean(Probe.CronJob.class);

  private void move(Duration by) {
    time.setWallClock(time.clock().instant().plus(by));
  }

  @ParameterizedTest
  @CsvSource({"PT89M, 2030-01-01T10:30Z", "PT5H, 2030-01-01T14:00:05Z"})
  void aCronFollowsAClockThatIsSetForward(Duration by, String run) {
    daily.run(
        context -> {
          move(by);
          time.advance(Duration.ofHours(3));
          assertThat(context.getBean(Probe.class).wallTimes).containsExactly(run);
        });
  }

  @Test
  void aSlowClockNeverMakesACronEarly() {
    daily.run(
        context -> {
          for (int i = 0; i < 7_000; i++) {
            time.advance(Duration.ofSeconds(1));
            move(Duration.ofMillis(-3));
          }
          assertThat(context.getBean(Probe.class).wallTimes).containsExactly("2030-01-01T10:30Z");
        });
  }

  @Test
  void aClockThatIsSetBackRepeatsNoSlot(CapturedOutput output) {
    daily.run(
        context -> {
          context.getBean(Probe.class).action = run -> move(Duration.ofHours(-2));
          time.advance(Duration.ofHours(28));
          assertThat(context.getBean(Probe.class).wallTimes)
              .containsExactly("2030-01-01T10:30Z", "2030-01-02T10:30Z");
        });
    assertThat(Apps.linesWith(output, "WARN")).isEmpty();
  }

  @Test
  void aClockThatIsSetBackByOverThreeHoursIsBelieved(CapturedOutput output) {
    daily.run(
        context -> {
          time.advance(Duration.ofHours(2));
          move(Duration.ofHours(-4));
          time.advance(Duration.ofHours(4));
          assertThat(context.getBean(Probe.class).wallTimes)
              .containsExactly("2030-01-01T10:30Z", "2030-01-01T10:30Z");
        });
    assertThat(Apps.linesWith(output, "WARN"))
        .singleElement()
        .asString()
        .contains("set back by more than 3 hours");
  }

  @ParameterizedTest
  @ValueSource(ints = {-24, -1, 24})
  void ratesAndDelaysIgnoreTheWallClock(int hours) {
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .withBean(Probe.DelayJob.class)
        .run(
            context -> {
              AtomicInteger polls = new AtomicInteger();
              PeriodicTrigger poller = new PeriodicTrigger(Duration.ofSeconds(10));
              poller.setFixedRate(true);
              context.getBean(TaskScheduler.class).schedule(polls::incrementAndGet, poller);
              time.advance(Duration.ofSeconds(3));
              move(Duration.ofHours(hours));
              time.advance(Duration.ofSeconds(27));
              assertThat(context.getBeansOfType(Probe.class).values())
                  .hasSize(2)
                  .allSatisfy(
                      job -> assertThat(job.startSeconds).containsExactly(0L, 10L, 20L, 30L));
              assertThat(polls).hasValue(4);
            });
  }
}
