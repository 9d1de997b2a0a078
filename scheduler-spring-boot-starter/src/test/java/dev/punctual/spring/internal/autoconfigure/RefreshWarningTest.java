package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.linesWith;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.refresh.ContextRefresher;

class RefreshWarningTest {
  @TempDir Path folder;

  private void configure(String... lines) throws IOException {
    Files.write(folder.resolve("application.properties"), List.of(lines));
  }

  @Test
  @ExtendWith(OutputCaptureExtension.class)
  void aRefreshNamesTheChangedSettingsThatNeedARestart(CapturedOutput output) throws IOException {
    String cron = "punctual.jobs.cron-job.run.cron=${report.cron}";
    String jitter = "punctual.jobs.cron-job.run.jitter=${random.int[1,1000000]}ms";
    configure(cron, jitter, "report.cron=@daily", "punctual.pool.max-size=3", "greeting=hello");
    try (var context =
        Apps.full(Apps.Scheduling.class, Probe.CronJob.class)
            .web(WebApplicationType.NONE)
            .run("--spring.config.location=" + folder.toUri())) {
      ContextRefresher refresher = context.getBean(ContextRefresher.class);

      configure(cron, jitter, "report.cron=@daily", "punctual.pool.maxSize=3", "greeting=hi");
      assertThat(refresher.refresh()).contains("greeting");
      assertThat(linesWith(output, "needs a restart")).isEmpty();

      configure(cron, jitter, "report.cron=@weekly", "punctual.defaults.retries=2");
      refresher.refresh();
      assertThat(linesWith(output, "needs a restart"))
          .singleElement()
          .asString()
          .contains(
              "WARN",
              "[punctual.defaults.retries, punctual.jobs.cron-job.run.cron, punctual.pool.max-size]");
    }
  }
}
