package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.OutputStreamAppender;
import com.jayway.jsonpath.JsonPath;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;
import org.springframework.boot.logging.logback.StructuredLogEncoder;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;

/** The keys that Punctual adds to log lines and traces leave the application's own alone. */
class StructuredLogsTest {
  private static final Logger LOG = (Logger) LoggerFactory.getLogger(Import.class);

  static class Import {
    final CompletableFuture<Map<String, String>> context = new CompletableFuture<>();

    @Scheduled(initialDelay = 0)
    void run() {
      MDC.put("job", "orders");
      MDC.put("slot", "A4");
      try {
        LOG.warn("imported");
      } finally {
        context.complete(MDC.getCopyOfContextMap());
        MDC.clear();
      }
    }
  }

  @AfterEach
  void removeTheAppender() {
    LOG.detachAndStopAllAppenders();
  }

  private static ByteArrayOutputStream logAs(String format) {
    LoggerContext logback = new LoggerContext();
    logback.putObject(Environment.class.getName(), new StandardEnvironment());
    StructuredLogEncoder encoder = new StructuredLogEncoder();
    encoder.setContext(logback);
    encoder.setFormat(format);
    encoder.start();
    ByteArrayOutputStream lines = new ByteArrayOutputStream();
    OutputStreamAppender<ILoggingEvent> appender = new OutputStreamAppender<>();
    appender.setContext(logback);
    appender.setEncoder(encoder);
    appender.setOutputStream(lines);
    appender.start();
    LOG.addAppender(appender);
    return lines;
  }

  @ParameterizedTest(name = "punctual.enabled={0}, {1}")
  @CsvSource({
    "true, ecs, job, punctual.job", "false, ecs, job,",
    "true, logstash, job, ['punctual.job']", "false, logstash, job,",
    "true, gelf, _job, ['_punctual.job']", "false, gelf, _job,"
  })
  void aJobThatPutsTheKeyJobIntoTheMdcKeepsItsLogLines(
      boolean punctual, String format, String ownField, String punctualsField) {
    ByteArrayOutputStream lines = logAs(format);
    app(punctual)
        .withBean(Import.class)
        .run(
            context -> {
              resultOf(context.getBean(Import.class).context);
              String line = lines.toString(StandardCharsets.UTF_8);
              assertThat(line).contains("imported");
              assertThat(JsonPath.<String>read(line, "$." + ownField)).isEqualTo("orders");
              if (punctual) {
                assertThat(JsonPath.<String>read(line, "$." + punctualsField))
                    .isEqualTo("Import.run");
              }
            });
  }

  @Test
  void everyKeyThatARunAddsToTheMdcBeginsWithPunctual() {
    app(true)
        .withBean(Import.class)
        .run(
            context ->
                assertThat(resultOf(context.getBean(Import.class).context))
                    .containsOnlyKeys(
                        "job", "slot", "punctual.job", "punctual.slot", "punctual.attempt"));
  }

  @OnBoth
  void aRunKeepsTheKeyThatTheApplicationGaveItsObservation(boolean punctual) {
    CompletableFuture<Observation.Context> stopped = new CompletableFuture<>();
    ObservationRegistry registry = ObservationRegistry.create();
    registry
        .observationConfig()
        .observationHandler(
            new ObservationHandler<>() {
              @Override
              public boolean supportsContext(Observation.Context observed) {
                return true;
              }

              @Override
              public void onStart(Observation.Context observed) {
                observed.addHighCardinalityKeyValue(KeyValue.of("job.name", "orders"));
              }

              @Override
              public void onStop(Observation.Context observed) {
                stopped.complete(observed);
              }
            });
    app(punctual)
        .withBean(Import.class)
        .withBean(
            SchedulingConfigurer.class,
            () -> registrar -> registrar.setObservationRegistry(registry))
        .run(
            context ->
                assertThat(resultOf(stopped).getHighCardinalityKeyValues())
                    .map(pair -> pair.getKey() + "=" + pair.getValue())
                    .isEqualTo(
                        punctual
                            ? List.of("job.name=orders", "punctual.job=Import.run")
                            : List.of("job.name=orders")));
  }
}
