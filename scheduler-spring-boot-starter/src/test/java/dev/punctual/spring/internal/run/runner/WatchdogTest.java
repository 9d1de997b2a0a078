package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.linesWith;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class WatchdogTest {
  @Test
  void theWatchdogSaysOnceWhoHoldsTheThreadsAndOnceWhoIsStuck(CapturedOutput output) {
    Apps.scheduling("spring.task.scheduling.pool.size=1")
        .withBean(Probe.SlowJob.class)
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              eventually(
                  () ->
                      context.getBean(PunctualTaskScheduler.class).getStats().overdueNanos()
                              > SECONDS.toNanos(3)
                          && output.toString().contains("seems stuck"));
              assertThat(
                      context
                          .getBean(MeterRegistry.class)
                          .get("punctual.stuck")
                          .tag("job.name", "SlowJob.run")
                          .gauge()
                          .value())
                  .isEqualTo(1);
              assertThat(linesWith(output, "WARN"))
                  .satisfiesExactlyInAnyOrder(
                      line ->
                          assertThat(line)
                              .contains("A due task has waited", "punctual.pool.max-size"),
                      line ->
                          assertThat(line)
                              .contains(
                                  "Job SlowJob.run (running for",
                                  "punctual.jobs.SlowJob.run.timeout"));
              assertThat(output)
                  .contains(
                      "  job SlowJob.run (running for",
                      "dev.punctual.spring.testing.Apps.waitFor(");
              context.getBean(Probe.SlowJob.class).gate.countDown();
            });
  }

  @Test
  void theWatchdogIsQuietWhileTheSchedulerIsStopped(CapturedOutput output) {
    Apps.scheduling()
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              scheduler.stop();
              eventually(() -> scheduler.getStats().overdueNanos() > SECONDS.toNanos(2));
              scheduler.start();
              eventually(() -> context.getBean(Probe.class).runs() > 250);
            });
    assertThat(linesWith(output, "WARN")).isEmpty();
  }
}
