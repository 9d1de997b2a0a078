package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ScheduledFuture;
import net.javacrumbs.shedlock.core.LockProvider;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.event.SimpleApplicationEventMulticaster;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.scheduling.support.TaskUtils;

/** A once-per-cluster job is locked, or start-up stops before its first run. */
class NeverUnlockedTest {
  private static final String CLUSTERED = "punctual.jobs.billing.run.once-per-cluster=true";
  private static final List<Long> locksAtRun = new CopyOnWriteArrayList<>();
  private static volatile Store store;

  @RegisterExtension final Logs logs = new Logs();

  static class Billing {
    @Scheduled(fixedRate = 3_600_000)
    void run() {
      locksAtRun.add(store.runLocks());
    }
  }

  /** Runs each task before it returns, so that a guard that comes afterwards is too late. */
  @SuppressWarnings("serial")
  static class Eager extends ThreadPoolTaskScheduler {
    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
      TaskUtils.decorateTaskWithErrorHandler(task, null, true).run();
      return super.schedule(NOTHING, Instant.MAX);
    }
  }

  private static Runnable wrap(Runnable task) {
    return () -> task.run();
  }

  @BeforeEach
  void reset() {
    locksAtRun.clear();
    store = Store.quick();
  }

  private static ApplicationContextRunner locking(ApplicationContextRunner app) {
    return app.withBean(LockProvider.class, () -> store);
  }

  private static ApplicationContextRunner app(String... properties) {
    return locking(Apps.scheduling(CLUSTERED))
        .withPropertyValues(properties)
        .withBean(Billing.class);
  }

  private static void assertRefused(ApplicationContextRunner app, String... message) {
    app.run(context -> assertThat(failureOf(context)).contains(message));
    assertThat(locksAtRun).isEmpty();
  }

  private static void assertLocked(ApplicationContextRunner app) {
    app.run(context -> eventually(() -> !locksAtRun.isEmpty()));
    assertThat(locksAtRun).containsExactly(1L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLockedJobOnAnotherSchedulerOrWithPunctualDisabledStopsStartUp(boolean enabled) {
    assertRefused(
        app("punctual.enabled=" + enabled).withBean("mine", Eager.class),
        "Billing.run is once-per-cluster",
        "not Punctual's");
  }

  private static ApplicationContextRunner routedAway(ApplicationContextRunner app) {
    Eager own = new Eager();
    own.setDaemon(true);
    own.initialize();
    return app.withBean(SchedulingConfigurer.class, () -> registrar -> registrar.setScheduler(own));
  }

  @Test
  void aConfigurersOtherSchedulerStopsStartUpEvenIfEventsAreAsynchronous() {
    SimpleApplicationEventMulticaster multicaster = new SimpleApplicationEventMulticaster();
    multicaster.setTaskExecutor(new SimpleAsyncTaskExecutor());
    assertRefused(
        routedAway(app())
            .withBean(
                "applicationEventMulticaster",
                SimpleApplicationEventMulticaster.class,
                () -> multicaster),
        "Billing.run is once-per-cluster");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBeanThatIsMadeAfterStartUpIsRefusedIfItsJobCannotBeLocked(boolean enabled) {
    routedAway(locking(Apps.scheduling(CLUSTERED, "punctual.enabled=" + enabled)))
        .withBean(Billing.class, Billing::new, definition -> definition.setLazyInit(true))
        .run(
            context ->
                assertThatThrownBy(() -> context.getBean(Billing.class))
                    .hasStackTraceContaining("Billing.run is once-per-cluster"));
    assertThat(locksAtRun).isEmpty();
  }

  @Test
  void aJobStaysLockedWhenAnAspectOnTheSchedulerWrapsItsRunnable() {
    MethodInterceptor wrapping =
        call -> {
          if (call.getArguments().length > 0 && call.getArguments()[0] instanceof Runnable task) {
            call.getArguments()[0] = wrap(task);
          }
          return call.proceed();
        };
    SchedulingConfigurer aspect =
        registrar -> {
          ProxyFactory proxy = new ProxyFactory(registrar.getScheduler());
          proxy.addAdvice(wrapping);
          registrar.setScheduler(proxy.getProxy());
        };
    assertLocked(app().withBean(SchedulingConfigurer.class, () -> aspect));
  }

  static class WrappingProcessor extends ScheduledAnnotationBeanPostProcessor {
    @Override
    protected Runnable createRunnable(Object target, Method method, String qualifier) {
      return wrap(super.createRunnable(target, method, qualifier));
    }
  }

  @Test
  void aLockedJobUnderTheApplicationsOwnProcessorStopsStartUp() {
    assertRefused(
        locking(Apps.bare())
            .withPropertyValues(CLUSTERED)
            .withBean(WrappingProcessor.class)
            .withBean(Billing.class),
        "Billing.run is once-per-cluster",
        "WrappingProcessor");
  }

  @Test
  void aLockedJobWhoseTaskAConfigurerRebuildsStopsStartUp() {
    SchedulingConfigurer rebuilding =
        registrar -> {
          Runnable task = registrar.getFixedRateTaskList().get(0).getRunnable();
          registrar.setFixedRateTasks(Map.of(wrap(task), 3_600_000L));
        };
    assertRefused(
        app().withBean(SchedulingConfigurer.class, () -> rebuilding),
        "Billing.run is once-per-cluster");
  }

  @Test
  void aLockedJobInAChildContextThatIsNotBootsIsRefused() {
    locking(Apps.scheduling(CLUSTERED))
        .run(
            parent -> {
              try (var child = new AnnotationConfigApplicationContext()) {
                child.setParent(parent);
                child.register(Apps.Scheduling.class, Billing.class);
                assertThatThrownBy(child::refresh)
                    .hasStackTraceContaining("child context")
                    .hasStackTraceContaining("Billing.run is once-per-cluster");
              }
            });
    assertThat(locksAtRun).isEmpty();
  }

  @Test
  void aLockedJobInABootChildContextWithItsOwnSchedulerIsRefused() {
    locking(Apps.scheduling(CLUSTERED))
        .run(
            parent -> {
              SpringApplicationBuilder child =
                  new SpringApplicationBuilder(Apps.Scheduling.class, Billing.class, Eager.class)
                      .web(WebApplicationType.NONE)
                      .registerShutdownHook(false)
                      .parent(parent);
              assertThatThrownBy(() -> child.run().close())
                  .hasStackTraceContaining(
                      "Billing.run is once-per-cluster, but is in a child context");
            });
    assertThat(locksAtRun).isEmpty();
  }

  @Test
  void aJobInAChildContextWithPunctualIsLocked() {
    locking(Apps.scheduling(CLUSTERED))
        .run(parent -> assertLocked(Apps.scheduling().withParent(parent).withBean(Billing.class)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"punctual.jobs.billing-job.run", "punctual.jobs[OldBilling.RUN]"})
  void aLockedJobWhoseClassWasRenamedStopsStartUp(String key) {
    assertRefused(
        locking(Apps.scheduling(key + ".once-per-cluster=true")).withBean(Billing.class),
        "matches no job",
        "move the settings to punctual.jobs.Billing.run");
  }

  @ParameterizedTest
  @ValueSource(strings = {"old-billing.run", "billing.former"})
  void theRemedyForARenamedDurableJobKeepsOldAndNewNodesFromBothRunningIt(String former) {
    assertRefused(
        locking(Apps.scheduling("punctual.jobs." + former + ".durable=true"))
            .withBean(Billing.class),
        "matches no job",
        "renamed-from: " + former);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "punctual.jobs.absent.rerun.once-per-cluster=true",
        "punctual.jobs.absent.run.once-per-cluster=true punctual.jobs.billing.run.once-per-cluster=false",
        "punctual.jobs.rate-job.run.once-per-cluster=true"
      })
  void aKeyWithNoSuchNearMissIsOnlyAWarning(String properties) {
    locking(Apps.scheduling(properties.split(" ")))
        .withBean(Billing.class)
        .withBean(
            Probe.RateJob.class, Probe.RateJob::new, definition -> definition.setLazyInit(true))
        .run(context -> assertThat(context).hasNotFailed());
    assertThat(logs.warnings()).singleElement().asString().contains("matches no job");
  }

  @Test
  void aConfigurersTaskIsNotCoveredByTheDefaultAndThatIsSaid() {
    SchedulingConfigurer configurer =
        registrar -> {
          registrar.addCronTask(NOTHING, "@yearly");
          registrar.getScheduler().schedule(NOTHING, new CronTrigger("@yearly"));
        };
    locking(Apps.scheduling("punctual.defaults.once-per-cluster=true"))
        .withBean(SchedulingConfigurer.class, () -> configurer)
        .run(context -> assertThat(context).hasNotFailed());
    assertThat(logs.warnings())
        .singleElement()
        .asString()
        .contains("SchedulingConfigurer is no job", "every node");
  }

  @Test
  void aKeyThatNamesAJobAddedAtStartUpIsNoNearMiss() {
    locking(Apps.scheduling("punctual.jobs.tenants.run.once-per-cluster=true"))
        .withBean(Billing.class)
        .withBean(AddsAJob.class)
        .run(context -> assertThat(context).hasNotFailed());
  }

  static class AddsAJob {
    AddsAJob(Jobs jobs) {
      jobs.schedule("tenants.run", JobSchedule.cron("@yearly"), NOTHING);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "punctual.jobs.other.once-per-cluster=true",
        "punctual.defaults.once-per-cluster=true punctual.jobs.billing.run.once-per-cluster=false"
      })
  void aChildsJobThatNeedsNoLockRuns(String properties) {
    locking(Apps.scheduling(properties.split(" ")))
        .run(
            parent -> {
              try (var child = new AnnotationConfigApplicationContext()) {
                child.setParent(parent);
                child.register(Apps.Scheduling.class, Billing.class);
                child.refresh();
                eventually(() -> !locksAtRun.isEmpty());
              }
            });
  }

  @Test
  void aDisabledJobThatTheApplicationsOwnProcessorWouldRunStopsStartUpToo() {
    assertRefused(
        Apps.bare()
            .withPropertyValues("punctual.jobs.billing.run.enabled=false")
            .withBean(WrappingProcessor.class)
            .withBean(Billing.class),
        "Billing.run is disabled",
        "WrappingProcessor");
  }
}
