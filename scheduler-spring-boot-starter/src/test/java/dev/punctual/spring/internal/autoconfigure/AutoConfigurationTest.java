package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.linesWith;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.TaskExecutor;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.ScheduledTaskHolder;

@ExtendWith(OutputCaptureExtension.class)
class AutoConfigurationTest {
  private final VirtualTime time = Apps.midnight();

  private int runsInAMinute(ApplicationContext context) {
    time.advance(Duration.ofSeconds(59));
    return context.getBean(Probe.RateJob.class).runs();
  }

  private ApplicationContextRunner notEnabled(String... properties) {
    return Apps.bare()
        .withBean(VirtualTime.class, () -> time)
        .withBean(Probe.RateJob.class)
        .withPropertyValues(properties);
  }

  @Test
  void jobsThatNobodyEnabledStayAsleepWithOneWarning(CapturedOutput output) {
    notEnabled().run(context -> assertThat(runsInAMinute(context)).isZero());
    assertThat(linesWith(output, "WARN"))
        .singleElement()
        .asString()
        .contains("RateJob.run", "@EnableScheduling", "punctual.scheduling.enabled=true");
  }

  @ParameterizedTest
  @CsvSource({"true, 6", "ON, 6", "false, 0"})
  void thePropertyDecidesWithoutAWarningAndNoRegistryIsNeeded(
      String value, int runs, CapturedOutput output) {
    notEnabled("punctual.scheduling.enabled=" + value)
        .run(context -> assertThat(runsInAMinute(context)).isEqualTo(runs));
    assertThat(linesWith(output, "WARN")).isEmpty();
  }

  @Test
  void thePropertyOverridesEnableScheduling() {
    SchedulingConfigurer configurer = registrar -> registrar.addCronTask(Apps.NOTHING, "@daily");
    Apps.on(time, "punctual.scheduling.enabled=false")
        .withBean(Probe.RateJob.class)
        .withBean(SchedulingConfigurer.class, () -> configurer)
        .run(
            context -> {
              assertThat(runsInAMinute(context)).isZero();
              assertThat(context.getBean(ScheduledTaskHolder.class).getScheduledTasks()).isEmpty();
            });
  }

  @Test
  void goingBackToSpringKeepsJobsRunningAndSaysWhichSettingsAreLost(CapturedOutput output) {
    Apps.bare()
        .withPropertyValues(
            "punctual.enabled=false",
            "punctual.scheduling.enabled=true",
            "punctual.defaults.timeout=1m")
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              assertThat(context.getBean("taskScheduler"))
                  .isExactlyInstanceOf(ThreadPoolTaskScheduler.class);
              resultOf(context.getBean(Probe.class).thread);
            });
    assertThat(linesWith(output, "WARN"))
        .singleElement()
        .asString()
        .contains("no effect on [RateJob.run]");
  }

  @Test
  void theStarterBacksOffForTheUsersOwnSchedulerAndSaysSo(CapturedOutput output) {
    Apps.scheduling()
        .withBean("mine", ThreadPoolTaskScheduler.class)
        .run(context -> assertThat(context).doesNotHaveBean("taskScheduler"));
    Apps.scheduling()
        .withBean(
            "myExecutor",
            ScheduledExecutorService.class,
            Executors::newSingleThreadScheduledExecutor,
            definition -> definition.setDestroyMethodName("shutdownNow"))
        .run(context -> assertThat(context).doesNotHaveBean("taskScheduler"));
    assertThat(linesWith(output, "backs off"))
        .satisfiesExactly(
            line -> assertThat(line).contains("[mine]"),
            line -> assertThat(line).contains("[myExecutor]"));
  }

  @AutoConfiguration(before = PunctualAutoConfiguration.class)
  static class SomeLibrary {
    @Bean
    ThreadPoolTaskScheduler librarysScheduler() {
      return new ThreadPoolTaskScheduler();
    }
  }

  @Test
  void aLibrarysSchedulerDoesNotSwitchItOff() {
    Apps.on(time)
        .withConfiguration(AutoConfigurations.of(SomeLibrary.class))
        .withBean(Probe.RateJob.class)
        .run(context -> assertThat(runsInAMinute(context)).isEqualTo(6));
  }

  @Test
  void withoutSchedulingTheStarterChangesNoChoiceOfExecutor() {
    Apps.bare()
        .run(
            context -> {
              assertThat(context.getBean(TaskExecutor.class))
                  .isSameAs(context.getBean("applicationTaskExecutor"));
              assertThat(context.getBean(TaskScheduler.class))
                  .isInstanceOf(PunctualTaskScheduler.class);
            });
    Apps.bare()
        .withBean("mine", ThreadPoolTaskExecutor.class)
        .run(
            context -> {
              assertThat(context).getBeanNames(Executor.class).containsExactly("mine");
              resultOf(context.getBean(TaskScheduler.class).schedule(Apps.NOTHING, Instant.now()));
            });
  }

  @Configuration(proxyBeanMethods = false)
  static class SecondScheduler extends Probe {
    @Bean(defaultCandidate = false)
    PunctualTaskScheduler reports() {
      PunctualTaskScheduler scheduler = new PunctualTaskScheduler();
      scheduler.setPoolSize(2);
      return scheduler;
    }

    @Scheduled(fixedRate = 60_000, scheduler = "reports")
    void report() {
      record();
    }
  }

  @Test
  void aSecondSchedulerTakesTheJobsRoutedToItAndHasItsOwnMeters() {
    Apps.scheduling()
        .withUserConfiguration(SecondScheduler.class)
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              assertThat(resultOf(context.getBean(SecondScheduler.class).thread).getName())
                  .isEqualTo("reports-1");
              assertThat(resultOf(context.getBean(Probe.RateJob.class).thread).getName())
                  .isEqualTo("scheduling-1");
              assertThat(context).hasBean("applicationTaskExecutor");
              assertThat(
                      context
                          .getBean(MeterRegistry.class)
                          .get("punctual.lateness")
                          .tags("name", "reports", "job.name", "SecondScheduler.report")
                          .timer()
                          .count())
                  .isEqualTo(1);
            });
  }

  @Test
  void byDefaultASlowJobHoldsUpNoOtherAndDoesNotOverlapItself() {
    Apps.scheduling()
        .withBean(Probe.SlowJob.class)
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              Probe fast = context.getBean(Probe.FastJob.class);
              resultOf(slow.thread);
              int before = fast.runs();
              eventually(() -> fast.runs() > before + 50);
              assertThat(slow.runs()).isEqualTo(1);
              slow.gate.countDown();
            });
  }

  @ParameterizedTest
  @CsvSource({
    "punctual.enabled=true, 1, 16",
    "spring.task.scheduling.pool.size=1, 1, 1",
    "spring.task.scheduling.pool.size=20, 20, 20",
    "punctual.pool.maxSize=3, 1, 3",
    "spring.task.scheduling.pool.size=2 punctual.pool.max_size=5, 2, 5"
  })
  void aPoolSizeAloneIsAFixedPool(String properties, int kept, int most) {
    Apps.scheduling(properties.split(" "))
        .run(
            context -> {
              ThreadPoolExecutor pool =
                  context.getBean(ThreadPoolTaskScheduler.class).getScheduledThreadPoolExecutor();
              assertThat(List.of(pool.getCorePoolSize(), pool.getMaximumPoolSize()))
                  .containsExactly(kept, most);
            });
  }

  @Test
  void aCustomizerThatAsksForOneThreadGetsASerialPool() {
    Apps.scheduling()
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class, () -> scheduler -> scheduler.setPoolSize(1))
        .run(
            context ->
                assertThat(context.getBean(PunctualTaskScheduler.class).getMaxPoolSize())
                    .isEqualTo(1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          punctual.enabled=maybe | punctual.enabled
          punctual.scheduling.enabled=maybe | punctual.scheduling.enabled
          punctual.pool.max-size=0 | punctual.pool.max-size with value '0'
          punctual.pool.max-size=many | punctual.pool.max-size
          punctual.pool.keep-alive=-1s | punctual.pool.keep-alive
          punctual.pool.queue-capacity=-5 | punctual.pool.queue-capacity
          punctual.health.max-overdue=0 | punctual.health.max-overdue
          punctual.pool.max-sise=4 | The nearest is punctual.pool.max-size
          punctual.pool=4 | under 'punctual.pool'
          punctual.defaults.cron=@daily | Property punctual.defaults.cron
          spring.task.scheduling.pool.size=0 | spring.task.scheduling.pool.size
          spring.task.scheduling.pool.size=4 punctual.pool.max-size=2 | at least spring.task.scheduling.pool.size
          """)
  void aBadValueOrUnknownKeyStopsStartUp(String properties, String message) {
    Apps.scheduling(properties.split(" "))
        .run(context -> assertThat(Apps.failureOf(context)).contains(message));
  }

  @Test
  void aHeadingWithNothingUnderItIsNoMistake() {
    Apps.scheduling(
            "punctual=",
            "punctual.pool=",
            "punctual.jobs.a.b=",
            "punctual.pool.keep-alive=",
            "punctual.enabled=")
        .run(context -> assertThat(context).hasSingleBean(PunctualTaskScheduler.class));
  }

  @Test
  void theIdeHasHelpForEveryProperty() throws Exception {
    Path classes = Path.of(Jobs.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    assertThat(classes.resolve("META-INF/spring-configuration-metadata.json"))
        .content()
        .contains(
            "\"punctual.enabled\"",
            "\"punctual.scheduling.enabled\"",
            "\"punctual.pool.keep-alive\"",
            "\"punctual.defaults.jitter\"",
            "\"punctual.jobs\"",
            "Greatest number of threads");
  }
}
