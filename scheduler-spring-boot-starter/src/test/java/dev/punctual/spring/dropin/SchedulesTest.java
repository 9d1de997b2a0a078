package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Probe;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.config.ScheduledTaskHolder;

/** Schedules and settings that Spring accepts mean the same on Punctual. */
class SchedulesTest {
  static class Hourly {
    @Scheduled(cron = "${hourly}", zone = "Europe/Berlin")
    void run() {}
  }

  @OnBoth
  void aCronOfEveryHourRunsInTheHourThatIsRepeatedWhenClocksGoBack(boolean punctual) {
    Instant firstHalfPastTwo = Instant.parse("2030-10-27T00:30:00Z");
    for (String hours : List.of("0/1", "0-23", "0-11,12-23", "0/2")) {
      Clock clock =
          Clock.offset(Clock.systemUTC(), Duration.between(Instant.now(), firstHalfPastTwo));
      app(punctual, "hourly=0 0 " + hours + " * * *")
          .withBean(Hourly.class)
          .withBean(
              ThreadPoolTaskSchedulerCustomizer.class, () -> scheduler -> scheduler.setClock(clock))
          .run(
              context -> {
                Instant next =
                    context
                        .getBean(ScheduledTaskHolder.class)
                        .getScheduledTasks()
                        .iterator()
                        .next()
                        .nextExecution();
                assertThat(Duration.between(Instant.now(), next))
                    .as(hours)
                    .isBetween(Duration.ofMinutes(25), Duration.ofMinutes(31));
              });
    }
  }

  @OnBoth
  @EnabledForJreRange(min = JRE.JAVA_21)
  void thePoolSizeIsIgnoredWithVirtualThreads(boolean punctual) {
    for (int size : List.of(0, 20)) {
      app(
              punctual,
              "spring.threads.virtual.enabled=true",
              "spring.task.scheduling.pool.size=" + size,
              "punctual.pool.max-size=4")
          .withBean(Probe.RateJob.class)
          .run(
              context ->
                  assertThat(resultOf(context.getBean(Probe.class).thread).getName())
                      .startsWith("scheduling-"));
    }
  }
}
