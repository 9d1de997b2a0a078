package dev.punctual.spring.internal.spring.properties;

import static dev.punctual.spring.testing.Apps.failureOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.io.IOException;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** Values as people type them, in each place where they can be typed. */
class TypedValuesTest {
  private static final String JOB = "punctual.jobs.cron-job.run.";

  private enum Form {
    YAML,
    PROPERTIES,
    VARIABLE
  }

  private final VirtualTime time = Apps.midnight();

  private ApplicationContextRunner with(Form form, String setting, String value)
      throws IOException {
    String name = setting.startsWith("punctual.") ? setting : JOB + setting;
    String variable = name.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
    PropertySource<?> source =
        switch (form) {
          case YAML ->
              new YamlPropertySourceLoader().load("file", text(name + ": " + value, UTF_8)).get(0);
          case PROPERTIES ->
              new PropertiesPropertySourceLoader()
                  .load("file", text(name + "=" + value, ISO_8859_1))
                  .get(0);
          case VARIABLE ->
              new SystemEnvironmentPropertySource(
                  "test-systemEnvironment", Map.of(variable, value));
        };
    return Apps.on(time)
        .withBean(Probe.CronJob.class)
        .withInitializer(context -> context.getEnvironment().getPropertySources().addFirst(source));
  }

  private static ByteArrayResource text(String line, Charset charset) {
    return new ByteArrayResource(line.getBytes(charset));
  }

  private void assertRefused(Form form, String setting, String value, String... message)
      throws IOException {
    with(form, setting, value).run(context -> assertThat(failureOf(context)).contains(message));
  }

  @ParameterizedTest
  @EnumSource
  void aDurationNeedsItsUnit(Form form) throws IOException {
    for (String setting :
        List.of("timeout", "fixed-delay", "punctual.defaults.jitter", "punctual.pool.keep-alive")) {
      assertRefused(form, setting, "30", "needs its unit", "30s", "30ms");
    }
  }

  @ParameterizedTest
  @EnumSource
  void whatScheduledReadsIsReadAlike(Form form) throws IOException {
    for (String value : List.of("1h30m", "90m ", "1H 30M", "pt1h30m")) {
      with(form, "fixed-rate", value)
          .run(
              context ->
                  assertThat(context.getBean(Jobs.class).get("CronJob.run").schedule())
                      .isEqualTo("fixed-rate 1h30m"));
    }
    for (String value : List.of("GMT+8:00", "gmt+8", "UTC+8:00", "+08:00 ", "asia/shanghai")) {
      with(form, "zone", value)
          .withPropertyValues(JOB + "cron=0 0 9 * * *")
          .run(
              context ->
                  assertThat(context.getBean(Jobs.class).get("CronJob.run").nextRun())
                      .isEqualTo("2030-01-01T01:00:00Z"));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aTimeoutOfZeroIsNoTimeoutWhateverTheDefault(Form form) throws IOException {
    with(form, "timeout", "0")
        .withPropertyValues("punctual.defaults.timeout=1s")
        .run(
            context -> {
              context.getBean(Probe.class).firstRunTakes(5);
              time.advance(Duration.ofSeconds(10));
              assertThat(context.getBean(Jobs.class).get("CronJob.run").counts())
                  .isEqualTo(new JobStatus.Counts(1, 0, 0, 0, 0));
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          YAML       | timeout | 10:00         | YAML reads 10:00 as the number 600
          PROPERTIES | timeout | 10:00         | such as 30s, 10m
          YAML       | timeout | 10 min        | such as 30s, 10m
          YAML       | timeout | 1.5h          | 1h30m
          VARIABLE   | timeout | PT1D          | P1D
          VARIABLE   | timeout | -             | is no duration
          VARIABLE   | timeout | ${LIMIT}      | ${LIMIT} is not set
          YAML       | zone    | IST           | Asia/Kolkata
          VARIABLE   | zone    | cst           | more than one zone
          YAML       | zone    | +10:00        | in quotes, as in "+10:00"
          VARIABLE   | zone    | GMT+99        | is no time zone
          VARIABLE   | zone    | GMT-ish       | is no time zone
          YAML       | cron    | 30 4 * * *    | Seconds come first: write "0 30 4 * * *"
          VARIABLE   | cron    | 0 30 4 * * ? *  | There is no year: write "0 30 4 * * ?"
          PROPERTIES | cron    | "0 30 4 * * *"  | without the quotes: 0 30 4 * * *
          VARIABLE   | cron    | '0 30 4 * * *'  | without the quotes: 0 30 4 * * *
          PROPERTIES | cron    | 0 30 4 * * 5#2 # Fridays | a line of its own, and write "0 30 4 * * 5#2"
          YAML       | cron    | 0 30\u00a04 * * * | U+00A0
          PROPERTIES | cron    | 0 30\t4 * * * | U+0009
          YAML       | cron    | ${REPORT_CRON}  | ${REPORT_CRON} is not set
          YAML       | cron    | 0 30 24 * * *   | HourOfDay
          YAML       | cron    | 0 0 0 L-30 2 *  | check its day and month
          """)
  void aMessageNamesItsOwnCause(Form form, String setting, String value, String message)
      throws IOException {
    with(form, setting, value)
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains(message)
                    .matches(text -> text.contains("Seconds come") == message.contains("Seconds")));
  }

  @Test
  void aHugeValueIsRefusedAndNotRepeated() throws IOException {
    String huge = "0,".repeat(500_000) + "0 * * * * *";
    with(Form.VARIABLE, "cron", huge)
        .run(
            context ->
                assertThat(failureOf(context)).contains("at most 1000").hasSizeLessThan(5_000));
    assertThatThrownBy(() -> JobSchedule.cron(huge))
        .message()
        .contains("at most 1000")
        .hasSizeLessThan(200);
  }
}
