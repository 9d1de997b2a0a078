package dev.punctual.spring.internal.spring.properties;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.testing.Apps;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.scheduling.annotation.Scheduled;

/** A schedule that each node would draw for itself, however the random value reaches it. */
class RandomSchedulesTest {
  static class Spread {
    @Scheduled(cron = "${spread:@daily}", zone = "${where:UTC}")
    void run() {}
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      spread=0 ${minute} 3 * * * | minute=${random.int(60)}
      spread=${other} | other=0 ${random.int[0,59]} 3 * * *
      spread=0 ${minute:${random.int(60)}} 3 * * * | other=1
      spread=0 ${minute} 3 * * * | minute=${cachedrandom.shop.int(60)}
      punctual.jobs.spread.run.cron=0 ${minute} 3 * * * | minute=${random.int(60)}
      where=GMT+${hours} | hours=${random.int[1,9]}
      punctual.jobs.spread.run.zone=GMT+${hours} | hours=${random.int[1,9]}
      punctual.jobs.spread.run.cron=${other} | other=0 ${random.int(60)} 3 * * *
      punctual.jobs.spread.run.cron=0 ${minute} 3 * * * | minute=${cachedrandom.shop.int(60)}
      """)
  void aRandomValueBehindAnotherPlaceholderIsRefusedInACluster(String schedule, String source) {
    assertThatThrownBy(
            () ->
                Apps.full(Apps.Scheduling.class, Spread.class)
                    .web(WebApplicationType.NONE)
                    .run("--" + schedule, "--" + source, "--punctual.defaults.durable=true")
                    .close())
        .hasStackTraceContaining("is drawn anew on each node");
  }
}
