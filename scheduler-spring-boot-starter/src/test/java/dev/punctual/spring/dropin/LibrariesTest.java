package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static dev.punctual.spring.dropin.EitherScheduler.start;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.MDC;
import org.springframework.boot.WebApplicationType;
import org.springframework.cloud.context.config.annotation.RefreshScope;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.core.task.TaskDecorator;
import org.springframework.integration.support.locks.DefaultLockRegistry;
import org.springframework.integration.util.DynamicPeriodicTrigger;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.CronTask;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.TaskExecutionOutcome;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.security.scheduling.DelegatingSecurityContextTaskScheduler;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** What popular libraries rely on, at the points where the two schedulers work differently. */
class LibrariesTest {
  private static final SecurityContext SYSTEM =
      new SecurityContextImpl(new TestingAuthenticationToken("system", ""));

  private static String user() {
    return Optional.ofNullable(SecurityContextHolder.getContext().getAuthentication())
        .map(each -> each.getName())
        .orElse("nobody");
  }

  static class Secured {
    final BlockingQueue<String> users = new LinkedBlockingQueue<>();

    @Scheduled(fixedDelay = 1)
    void run() {
      users.add(user());
    }
  }

  @OnBoth
  void springSecuritysSchedulerWrapperGivesEachRunItsUser(boolean punctual) {
    app(punctual)
        .withBean(Secured.class)
        .withBean(WrappingConfigurer.class)
        .run(
            context -> {
              BlockingQueue<String> users = context.getBean(Secured.class).users;
              assertThat(List.of(users.take(), users.take())).containsOnly("system");
            });
  }

  record WrappingConfigurer(TaskScheduler scheduler) implements SchedulingConfigurer {
    @Override
    public void configureTasks(ScheduledTaskRegistrar registrar) {
      registrar.setScheduler(new DelegatingSecurityContextTaskScheduler(scheduler, SYSTEM));
    }
  }

  @OnBoth
  void aUserThatSpringSecuritysDecoratorCapturedIsPassedFromRunToRunAndToTheTrigger(
      boolean punctual) {
    app(punctual)
        .withBean(TaskDecorator.class, () -> DelegatingSecurityContextRunnable::new)
        .run(
            context -> {
              List<String> users = new CopyOnWriteArrayList<>();
              Runnable scheduling =
                  () ->
                      context
                          .getBean(TaskScheduler.class)
                          .schedule(
                              () -> users.add(user()),
                              past -> users.add(user()) && users.size() < 7 ? Instant.now() : null);
              new DelegatingSecurityContextRunnable(scheduling, SYSTEM).run();
              eventually(() -> users.size() == 7);
              assertThat(users).containsOnly("system");
            });
  }

  @OnBoth
  void aChangeToSpringIntegrationsDynamicTriggerHoldsFromTheNextRun(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              DynamicPeriodicTrigger trigger = new DynamicPeriodicTrigger(Duration.ofMillis(1));
              AtomicInteger runs = new AtomicInteger();
              ScheduledFuture<?> polling =
                  context
                      .getBean(TaskScheduler.class)
                      .schedule(
                          () ->
                              trigger.setDuration(
                                  runs.incrementAndGet() < 3
                                      ? Duration.ofMillis(1)
                                      : Duration.ofHours(1)),
                          trigger);
              eventually(() -> polling.getDelay(TimeUnit.MINUTES) > 50);
              assertThat(runs).hasValue(3);
            });
  }

  /** As a leader does, it takes a lock in one run and gives it back in a later one. */
  static class Leader {
    final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private final Lock lock = new DefaultLockRegistry().obtain("leader");
    private int runs;

    @Scheduled(fixedDelay = 1)
    @SuppressWarnings("LockNotBeforeTry")
    void run() {
      if (++runs == 1) {
        lock.lock();
      } else if (runs == 20) {
        released.complete(catchThrowable(lock::unlock) == null);
      }
    }
  }

  @OnBoth
  void aLockThatBelongsToAThreadCanBeHeldAcrossRunsOnAPoolOfOne(boolean punctual) {
    app(punctual, "spring.task.scheduling.pool.size=1")
        .withBean(Leader.class)
        .withBean(Probe.FastJob.class)
        .run(context -> assertThat(resultOf(context.getBean(Leader.class).released)).isTrue());
  }

  @OnBoth
  void reactorCanUseTheExecutorAndLeavesNothingScheduled(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              ScheduledThreadPoolExecutor executor =
                  context.getBean(ThreadPoolTaskScheduler.class).getScheduledThreadPoolExecutor();
              assertThat(
                      Flux.interval(Duration.ofMillis(1), Schedulers.fromExecutorService(executor))
                          .take(3)
                          .collectList()
                          .block(Duration.ofSeconds(30)))
                  .containsExactly(0L, 1L, 2L);
              eventually(() -> executor.getQueue().isEmpty() && executor.getActiveCount() == 0);
            });
  }

  static class Failing {
    @Scheduled(fixedDelay = 3_600_000)
    void checked() throws IOException {
      throw new IOException("disk");
    }

    @Scheduled(fixedDelay = 3_600_000)
    void unchecked() {
      throw new IllegalArgumentException("input");
    }

    @Scheduled(fixedDelay = 3_600_000)
    void error() {
      throw new AssertionError("bug");
    }
  }

  @OnBoth
  void micrometerAndTheActuatorSeeEveryKindOfFailure(boolean punctual) {
    try (var context = start(punctual, Apps.Scheduling.class, Failing.class)) {
      MeterRegistry registry = context.getBean(MeterRegistry.class);
      Set<ScheduledTask> tasks = context.getBean(ScheduledTaskHolder.class).getScheduledTasks();
      eventually(() -> registry.find("tasks.scheduled.execution").timers().size() == 3);
      eventually(
          () ->
              tasks.stream()
                  .allMatch(
                      task ->
                          task.getTask().getLastExecutionOutcome().status()
                              == TaskExecutionOutcome.Status.ERROR));

      assertThat(registry.find("tasks.scheduled.execution").timers())
          .map(
              timer ->
                  Stream.of("code.function", "outcome", "exception", "error")
                      .map(timer.getId()::getTag)
                      .collect(Collectors.joining(" ")))
          .containsExactlyInAnyOrder(
              punctual
                  ? "checked ERROR IOException IOException"
                  : "checked ERROR UndeclaredThrowableException UndeclaredThrowableException",
              "unchecked ERROR IllegalArgumentException IllegalArgumentException",
              "error ERROR AssertionError AssertionError");
      assertThat(tasks)
          .map(
              task ->
                  task.getTask().getLastExecutionOutcome().throwable().getClass().getSimpleName())
          .containsExactlyInAnyOrder(
              "UndeclaredThrowableException", "IllegalArgumentException", "AssertionError");
    }
  }

  @RefreshScope
  static class Refreshed {
    @Scheduled(cron = "${report.cron}")
    public void run() {}
  }

  @OnBoth
  void aBeanInSpringCloudsRefreshScopeGetsItsNewCron(boolean punctual, @TempDir Path folder)
      throws IOException {
    Path properties = folder.resolve("application.properties");
    Files.writeString(properties, "report.cron=0 0 1 * * *");
    try (var context =
        Apps.full(Apps.Scheduling.class, Refreshed.class)
            .web(WebApplicationType.NONE)
            .run("--punctual.enabled=" + punctual, "--spring.config.location=" + folder.toUri())) {
      Files.writeString(properties, "report.cron=0 0 2 * * *");
      context.getBean(ContextRefresher.class).refresh();
      context.getBean(Refreshed.class).run();

      assertThat(context.getBean(ScheduledTaskHolder.class).getScheduledTasks())
          .map(task -> ((CronTask) task.getTask()).getExpression())
          .containsExactly("0 0 2 * * *");
    }
  }

  @OnBoth
  void tasksThatAreDueTogetherRunInTheOrderOfTheirDeclarationOnAPoolOfOne(boolean punctual) {
    List<Integer> order = new CopyOnWriteArrayList<>();
    SchedulingConfigurer steps =
        registrar ->
            IntStream.range(0, 20)
                .forEach(
                    step -> registrar.addFixedRateTask(() -> order.add(step), Duration.ofHours(1)));
    app(punctual, "spring.task.scheduling.pool.size=1")
        .withBean(SchedulingConfigurer.class, () -> steps)
        .run(
            context -> {
              eventually(() -> order.size() == 20);
              assertThat(order).isSorted();
            });
  }

  static class Interruptible extends Probe.Gated {
    @Scheduled(fixedDelay = 1)
    void run() {
      record();
    }
  }

  @OnBoth
  void cancellingATaskFromSpringsListInterruptsItsRun(boolean punctual) {
    app(punctual)
        .withBean(Interruptible.class)
        .run(
            context -> {
              Interruptible job = context.getBean(Interruptible.class);
              resultOf(job.thread);
              context
                  .getBean(ScheduledTaskHolder.class)
                  .getScheduledTasks()
                  .forEach(ScheduledTask::cancel);
              eventually(() -> job.events.contains("interrupted"));
            });
  }

  @OnBoth
  void theMdcThatADecoratorCopiesFromTheCallerIsThereInEachRun(boolean punctual) {
    TaskDecorator copying =
        task -> {
          Map<String, String> captured = MDC.getCopyOfContextMap();
          return () -> {
            MDC.setContextMap(captured);
            try {
              task.run();
            } finally {
              MDC.clear();
            }
          };
        };
    BlockingQueue<String> regions = new LinkedBlockingQueue<>();
    try (var region = MDC.putCloseable("region", "eu")) {
      app(punctual)
          .withBean(TaskDecorator.class, () -> copying)
          .withBean(Probe.FastJob.class)
          .run(
              context -> {
                context.getBean(Probe.class).action = run -> regions.add("" + MDC.get("region"));
                assertThat(List.of(regions.take(), regions.take())).containsOnly("eu");
              });
    }
  }
}
