package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskExecutor;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** Whatever worked before the starter was added works after it. */
class HostTest {
  @RegisterExtension final Logs logs = new Logs();
  private final VirtualTime time = Apps.midnight();

  @Aspect
  @EnableAspectJAutoProxy(proxyTargetClass = true)
  static class Auditing {
    @Around(
        "execution(* java.util.concurrent.Executor.execute(..))"
            + " || execution(* org.springframework.scheduling.TaskScheduler.*(..))"
            + " || execution(* org.springframework.context.Lifecycle.*(..))"
            + " || execution(* org.springframework.beans.factory.DisposableBean.*(..))"
            + " || execution(* io.micrometer.core.instrument.binder.MeterBinder.*(..))"
            + " || execution(* dev.punctual.spring.Jobs.*(..))")
    Object audit(ProceedingJoinPoint call) throws Throwable {
      return call.proceed();
    }
  }

  @AutoConfiguration
  static class Broker {
    @Bean
    ThreadPoolTaskScheduler brokerScheduler() {
      return new ThreadPoolTaskScheduler();
    }
  }

  private void assertTheJobHasItsSettings(ApplicationContext context) {
    time.advance(Duration.ofSeconds(60));
    assertThat(context.getBean(Jobs.class).list())
        .extracting(JobStatus::schedule, job -> job.counts().success() + job.counts().skipped())
        .containsExactly(tuple("fixed-rate 30s", 3L));
  }

  @ParameterizedTest(name = "beside a broker: {0}")
  @ValueSource(booleans = {false, true})
  void anAspectMayMatchTheSchedulerOrAnyOtherBean(boolean broker) {
    Apps.on(time, "punctual.jobs.rate-job.run.fixed-rate=30s")
        .withConfiguration(broker ? AutoConfigurations.of(Broker.class) : AutoConfigurations.of())
        .withUserConfiguration(Auditing.class, Probe.RateJob.class)
        .run(
            context -> {
              assertThat(AopUtils.isCglibProxy(context.getBean("taskScheduler"))).isTrue();
              assertTheJobHasItsSettings(context);
            });
  }

  @SuppressWarnings({"deprecation", "removal"})
  @EnableSchedulerLock(
      defaultLockAtMostFor = "1m",
      interceptMode = EnableSchedulerLock.InterceptMode.PROXY_SCHEDULER,
      proxyTargetClass = true)
  static class ProxyScheduler {}

  static class Locked {
    @Scheduled(fixedRate = 10_000)
    @SchedulerLock(name = "mine", lockAtLeastFor = "30s")
    void run() {}
  }

  @Test
  void aJobKeepsItsSettingsBehindShedLocksProxyOfTheScheduler() {
    Apps.on(time, "punctual.jobs.locked.run.fixed-rate=30s")
        .withUserConfiguration(ProxyScheduler.class, Locked.class)
        .withBean(LockProvider.class, Store::quick)
        .run(
            context -> {
              assertTheJobHasItsSettings(context);
              assertThat(Apps.skipped(context, "locked")).isEqualTo(2);
            });
  }

  /** Its name sorts after Punctual's, and before Boot's. */
  @AutoConfiguration
  static class Library {
    @Bean
    @ConditionalOnMissingBean(TaskExecutor.class)
    SimpleAsyncTaskExecutor libraryExecutor() {
      return new SimpleAsyncTaskExecutor();
    }

    @Bean
    @ConditionalOnMissingBean(TaskScheduler.class)
    ThreadPoolTaskScheduler libraryScheduler() {
      return new ThreadPoolTaskScheduler();
    }

    @Bean
    AtomicReference<TaskScheduler> injected(TaskScheduler libraryScheduler) {
      return new AtomicReference<>(libraryScheduler);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLibrarysBeansWinAsTheyDidBefore(boolean enabled) {
    Apps.scheduling("punctual.enabled=" + enabled)
        .withConfiguration(AutoConfigurations.of(Library.class))
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              assertThat(context)
                  .getBeanNames(Executor.class)
                  .containsOnly("libraryExecutor", "libraryScheduler");
              assertThat(context.getBean("injected", AtomicReference.class).get())
                  .isSameAs(context.getBean("libraryScheduler"))
                  .isSameAs(context.getBean(TaskScheduler.class));
              assertThat(resultOf(context.getBean(Probe.class).thread).getName())
                  .isEqualTo(enabled ? "scheduling-1" : "libraryScheduler-1");
            });
  }

  @Test
  void aLibraryThatInjectsItsSchedulerByNameGetsItsOwn() {
    Apps.scheduling()
        .withConfiguration(
            AutoConfigurations.of(AutoConfigurationTest.SomeLibrary.class, Broker.class))
        .withBean(ByName.class)
        .run(
            context ->
                assertThat(context.getBean(ByName.class).librarysScheduler)
                    .isSameAs(context.getBean("librarysScheduler")));
  }

  static class ByName {
    @Autowired TaskScheduler librarysScheduler;
  }

  static class OwnPunctual {
    @Bean
    TaskScheduler mine() {
      return new PunctualTaskScheduler();
    }
  }

  private String startUpLine(ApplicationContextRunner app) {
    int before = logs.infos().size();
    app.run(context -> assertThat(context).hasNotFailed());
    List<String> lines =
        logs.infos().stream().skip(before).filter(line -> line.startsWith("Punctual")).toList();
    assertThat(lines).hasSize(1);
    return lines.get(0);
  }

  @Test
  void oneTrueLineSaysHowManyJobsRunOrWhyNoneDoes() {
    ApplicationContextRunner app = Apps.scheduling().withBean(Probe.CronJob.class);
    SchedulingConfigurer away =
        registrar ->
            registrar.setScheduler(dev.punctual.Scheduler.builder().timeSource(time).build());

    assertThat(startUpLine(app)).isEqualTo("Punctual runs 1 job");
    assertThat(startUpLine(app.withUserConfiguration(OwnPunctual.class)))
        .isEqualTo("Punctual runs 1 job");
    assertThat(
            startUpLine(
                app.withBean(Probe.RateJob.class)
                    .withPropertyValues("punctual.jobs.cron-job.run.enabled=false")))
        .startsWith("Punctual runs 1 job (1 disabled");
    assertThat(startUpLine(app.withBean(SchedulingConfigurer.class, () -> away)))
        .contains("no job", "[CronJob.run]", "Remove its call of setScheduler");
    assertThat(startUpLine(app.withBean("mine", ThreadPoolTaskScheduler.class)))
        .contains("no job", "[CronJob.run]", "own scheduler, [mine]");
    assertThat(startUpLine(app.withPropertyValues("punctual.enabled=false")))
        .contains("no job", "punctual.enabled");
    assertThat(startUpLine(Apps.scheduling())).contains("no job", "no @Scheduled method");
  }

  @Test
  void aTaskThatADrainingRequestSchedulesRunsAndThoseThatAreDroppedAreCounted() {
    CompletableFuture<TaskScheduler> scheduler = new CompletableFuture<>();
    CompletableFuture<String> ran = new CompletableFuture<>();
    SmartLifecycle webServer =
        new SmartLifecycle() {
          @Override
          public void start() {}

          @Override
          public void stop() {
            scheduler.join().schedule(() -> ran.complete("ran"), Instant.now());
            scheduler.join().schedule(NOTHING, Instant.now().plusSeconds(3_600));
          }

          @Override
          public boolean isRunning() {
            return true;
          }
        };
    Apps.scheduling()
        .withBean(SmartLifecycle.class, () -> webServer)
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              scheduler.complete(context.getBean(TaskScheduler.class));
              scheduler.join().schedule(NOTHING, Instant.MAX);
            });
    assertThat(ran).isCompletedWithValue("ran");
    assertThat(logs.infos())
        .filteredOn(line -> line.contains("dropped"))
        .singleElement()
        .asString()
        .contains("2 pending tasks");
  }

  @Test
  void theCallerRunsARejectedTaskOnlyIfItIsDue() {
    Apps.on(time, "punctual.pool.queue-capacity=1")
        .withBean(Probe.CronJob.class)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () ->
                scheduler ->
                    scheduler.setRejectedExecutionHandler(
                        new ThreadPoolExecutor.CallerRunsPolicy()))
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              AtomicInteger runs = new AtomicInteger();
              Instant inAnHour = time.clock().instant().plusSeconds(3_600);
              assertThatThrownBy(() -> scheduler.schedule(runs::incrementAndGet, inAnHour))
                  .isInstanceOf(TaskRejectedException.class);
              assertThatThrownBy(
                      () ->
                          scheduler.scheduleAtFixedRate(runs::incrementAndGet, Duration.ofHours(1)))
                  .isInstanceOf(TaskRejectedException.class);
              assertThat(runs).hasValue(0);
              assertThat(scheduler.submit(runs::incrementAndGet).get()).isEqualTo(1);
            });
  }

  static class Timers {
    @Bean
    dev.punctual.Scheduler timers() {
      return dev.punctual.Scheduler.builder().build();
    }
  }

  @Test
  void aCoreSchedulerBeanIsShutDownWithoutWaitingForItsTimers() {
    Apps.bare()
        .withUserConfiguration(Timers.class)
        .run(
            context -> {
              var timers = context.getBean(dev.punctual.Scheduler.class);
              Future<?> timer = timers.schedule(NOTHING, 1, DAYS);
              try {
                resultOf(CompletableFuture.runAsync(context::close));
                assertThat(timers.isShutdown()).isTrue();
              } finally {
                timer.cancel(false);
              }
            });
  }

  static class Delayed extends Probe {
    @Scheduled(fixedDelay = 1, initialDelay = 1, timeUnit = HOURS)
    @Scheduled(fixedRate = 2, initialDelay = 90, timeUnit = MINUTES)
    @Scheduled(initialDelay = 10, timeUnit = MINUTES)
    void run() {
      record();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"2001-01-01T00:00Z", "2101-01-01T00:00Z"})
  void initialDelaysCountFromTheVirtualStart(String start) {
    VirtualTime virtual = Apps.timeAt(start);
    Probe configured = new Probe();
    configured.time = virtual;
    SchedulingConfigurer configurer =
        registrar -> registrar.addOneTimeTask(configured::record, Duration.ofMinutes(20));
    Apps.on(virtual)
        .withBean(Delayed.class)
        .withBean(SchedulingConfigurer.class, () -> configurer)
        .run(
            context -> {
              virtual.advance(Duration.ofMinutes(90));
              assertThat(context.getBean(Probe.class).startSeconds)
                  .containsExactly(600L, 3_600L, 5_400L);
              assertThat(configured.startSeconds).containsExactly(1_200L);
            });
  }
}
