package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Apps.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.MissedRuns;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Records;
import dev.punctual.spring.jobs.Guarantee;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PunctualJob;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Nodes;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.env.RandomValuePropertySource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AliasFor;
import org.springframework.scheduling.annotation.Scheduled;

/** A job's name and settings in its code, and settings that a job has left behind. */
class PunctualJobTest {
  private static final String HOURLY = "0 0 * * * *";

  @RegisterExtension final Nodes nodes = new Nodes("enabled=false");

  static class Billing {
    @PunctualJob(
        name = "billing",
        timeout = "${limit:30m}",
        retries = 2,
        missedRuns = "Catch-Up",
        retryOn = {IOException.class, SQLException.class})
    @Scheduled(cron = HOURLY)
    void charge() {}
  }

  private static ApplicationContextRunner app(Class<?> bean, String... properties) {
    return Apps.on(Apps.midnight(), properties).withBean(bean);
  }

  private static JobSettings settingsIn(ApplicationContext context) {
    return context.getBean(JobCatalog.class).find("billing").settings();
  }

  @Test
  void theJobsPropertiesBeatTheAnnotationWhichBeatsTheDefaults() {
    app(
            Billing.class,
            "limit=PT5M",
            "punctual.defaults.timeout=1s",
            "punctual.defaults.jitter=2s",
            "PUNCTUAL.JOBS.BILLING.RETRIES=7")
        .run(
            context -> {
              assertThat(context.getBean(Jobs.class).list())
                  .map(JobStatus::name)
                  .containsExactly("billing");
              assertThat(settingsIn(context))
                  .returns(7, JobSettings::retries)
                  .returns(Duration.ofMinutes(5), JobSettings::timeout)
                  .returns(Duration.ofSeconds(2), JobSettings::jitter)
                  .returns(MissedRuns.CATCH_UP, JobSettings::missedRuns)
                  .returns(
                      List.of("java.io.IOException", "java.sql.SQLException"),
                      JobSettings::retriedExceptions);
            });
  }

  @Test
  void eachAttributeIsASettingAndEachSettingOfTheWorkIsAnAttribute() {
    Set<String> ofScheduleOrFamily =
        Set.of("enabled", "cron", "zone", "fixedRate", "fixedDelay", "maxConcurrent");

    assertThat(PunctualJob.class.getDeclaredMethods())
        .extracting(Method::getName)
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of("name"),
                    Records.namesOf(JobSettings.class).stream()
                        .filter(name -> !ofScheduleOrFamily.contains(name)))
                .toList());
  }

  @Retention(RetentionPolicy.RUNTIME)
  @PunctualJob(timeout = "1h")
  @Scheduled(cron = HOURLY)
  @interface Hourly {
    @AliasFor(annotation = PunctualJob.class, attribute = "name")
    String value();
  }

  static class Composed {
    @Hourly("${job:billing}")
    void charge() {}
  }

  @Test
  void theAnnotationWorksAsAMetaAnnotationAndItsNameMayBeAPlaceholder() {
    app(Composed.class)
        .run(context -> assertThat(settingsIn(context).timeout()).isEqualTo(Duration.ofHours(1)));
  }

  static class Configurable {
    @PunctualJob(
        name = "${name:billing}",
        timeout = "${timeout:1m}",
        missedRuns = "${missed:}",
        jitter = "${jitter:0}",
        lockAtMostFor = "${lease:30s}")
    @Scheduled(fixedRate = 60_000)
    void charge() {}
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "timeout=30 | timeout | as in 30s",
        "timeout=-1s | timeout | at least 1ms",
        "timeout=${unset} | timeout | ${unset} is not set",
        "missed=later | missedRuns | must be one of",
        "jitter=2m | jitter | longer than the job's period",
        "lease=1ms | lockAtMostFor | at least 1000ms",
        "name=two words | name | letters, digits",
        "name=${random.uuid} | name | Write a fixed one"
      })
  void aBadValueNamesTheMethodTheAttributeAndTheRemedy(
      String property, String attribute, String remedy) {
    app(Configurable.class, property)
        .withInitializer(
            context -> RandomValuePropertySource.addToEnvironment(context.getEnvironment()))
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains(
                        "@PunctualJob on "
                            + Configurable.class.getName()
                            + ".charge has "
                            + attribute
                            + " = ",
                        remedy));
  }

  @Test
  void aBadPropertyIsNotBlamedOnTheAttributeThatItBeats() {
    app(Billing.class, "punctual.jobs.billing.timeout=-1s")
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains("punctual.jobs.billing.timeout")
                    .doesNotContain("@PunctualJob"));
  }

  @Test
  void twoJobsCannotHaveOneName() {
    app(Billing.class)
        .withBean(Composed.class)
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains("Billing.charge", "Composed.charge", "a name of its own"));
    app(Billing.class)
        .run(
            context ->
                assertThatThrownBy(() -> context.getBean(Jobs.class).family("Billing", key -> {}))
                    .hasMessageContaining("already a job"));
  }

  static class Unscheduled {
    @PunctualJob(durable = true)
    void charge() {}
  }

  @Test
  void theAnnotationWithoutScheduledStopsStartUp() {
    app(Unscheduled.class)
        .run(
            context ->
                assertThat(failureOf(context)).contains("Unscheduled.charge", "no @Scheduled"));
  }

  static class Before {
    static class Plain {
      @Scheduled(cron = HOURLY)
      void charge() {}
    }
  }

  static class Named {
    static class Plain {
      @PunctualJob(name = "billing", durable = true)
      @Scheduled(cron = HOURLY)
      void charge() {}
    }
  }

  static class Moved {
    @PunctualJob(name = "billing", durable = true)
    @Scheduled(cron = HOURLY)
    void payOut() {}
  }

  @Test
  void aDurableJobKeepsItsStateWhenItGetsANameAndThenWhenItsMethodMoves() {
    String before = "context.beans=" + Before.Plain.class.getName();
    try (Node node = nodes.startAt(5, before, "punctual.jobs.plain.charge.durable=true")) {
      node.to(3_700).jobs.pause("Plain.charge");
    }
    for (Class<?> release : List.of(Named.Plain.class, Moved.class)) {
      try (Node node = nodes.startAt(3_800, "context.beans=" + release.getName())) {
        assertThat(node.jobs.get("billing").paused()).isTrue();
        assertThat(node.jobs.history("billing")).hasSize(1);
        assertThat(node.jobs.orphans()).isEmpty();
      }
    }
  }

  @Test
  void aDurableJobNeverRunsWithoutItsDatabase() {
    app(Moved.class)
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains("Moved.payOut has durable = ", "needs one DataSource"));
    app(Moved.class, "punctual.enabled=false")
        .run(
            context ->
                assertThat(failureOf(context)).contains("billing is durable", "not Punctual's"));
    app(Moved.class, "punctual.jobs.billing.durable=false")
        .run(
            context ->
                assertThat(context.getBean(Jobs.class).get("billing").guarantee())
                    .isEqualTo(Guarantee.EVERY_NODE));
  }

  static class Payouts {}

  @ParameterizedTest
  @ValueSource(strings = {"durable", "exactly-once", "once-per-cluster"})
  void aSettingThatItsClassNoLongerHasAJobForStopsStartUp(String setting) {
    String property = "punctual.jobs.payouts.send." + setting;
    app(Payouts.class, property + "=true", "punctual.worker=false")
        .withBean(Before.Plain.class)
        .run(
            context ->
                assertThat(failureOf(context))
                    .contains(property + " matches no job", Payouts.class.getName()));
  }

  @Test
  void anyOtherSettingOfAClusterThatMatchesNoJobIsListedUntilItDoes() {
    Node node = nodes.startAt(5, "punctual.jobs.sync.durable=true");
    StraySettings strays = node.context.getBean(ClusterGuard.class).straySettings();
    assertThat(strays.properties()).containsExactly("punctual.jobs.sync.durable");

    node.jobs.family("sync", key -> {});

    assertThat(strays.properties()).isEmpty();
  }
}
