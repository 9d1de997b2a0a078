package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static dev.punctual.spring.dropin.EitherScheduler.start;
import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.actuate.scheduling.ScheduledTasksEndpoint;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.TaskRejectedException;
import org.springframework.integration.dsl.IntegrationFlow;
import org.springframework.integration.dsl.Pollers;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Mono;

/** What applications rely on. Every test runs on Punctual and on Spring's own scheduler. */
class DropInTest {
  @OnBoth
  void theBeanIsAThreadPoolTaskSchedulerWithWorkingGetters(boolean punctual) {
    app(
            punctual,
            "spring.task.scheduling.thread-name-prefix=jobs-",
            "spring.task.scheduling.pool.size=1")
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler =
                  context.getBean("taskScheduler", ThreadPoolTaskScheduler.class);
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              assertThat(scheduler instanceof PunctualTaskScheduler).isEqualTo(punctual);
              assertThat(resultOf(slow.thread).getName()).isEqualTo("jobs-1");
              Future<String> waiting = scheduler.submit(() -> "ran");
              ScheduledThreadPoolExecutor executor = scheduler.getScheduledThreadPoolExecutor();
              assertThat(
                      List.of(
                          scheduler.getPoolSize(),
                          scheduler.getActiveCount(),
                          executor.getCorePoolSize()))
                  .containsOnly(1);
              assertThat(executor.getQueue()).hasSize(1).contains((Runnable) waiting);
              assertThat(scheduler.getPhase()).isEqualTo(Integer.MAX_VALUE / 2);

              scheduler.setPoolSize(2);
              assertThat(resultOf(waiting)).isEqualTo("ran");
              assertThat(scheduler.getPoolSize()).isEqualTo(2);
              assertThat(resultOf(executor.schedule(() -> "direct", 1, MILLISECONDS)))
                  .isEqualTo("direct");
              Future<?> failing =
                  executor.scheduleWithFixedDelay(() -> Integer.parseInt("x"), 0, 1, MILLISECONDS);
              assertThatThrownBy(() -> resultOf(failing))
                  .hasCauseInstanceOf(NumberFormatException.class);
              slow.gate.countDown();
            });
  }

  @OnBoth
  void customizersSetTheErrorHandlerTheClockAndTheThreads(boolean punctual) {
    BlockingQueue<Throwable> handled = new LinkedBlockingQueue<>();
    Clock tomorrow = Clock.offset(Clock.systemUTC(), Duration.ofDays(1));
    ThreadPoolTaskSchedulerCustomizer customizer =
        scheduler -> {
          scheduler.setErrorHandler(handled::add);
          scheduler.setClock(tomorrow);
          scheduler.setDaemon(true);
          scheduler.setThreadGroupName("jobs");
        };
    app(punctual)
        .withBean(ThreadPoolTaskSchedulerCustomizer.class, () -> customizer)
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler = context.getBean(ThreadPoolTaskScheduler.class);
              CompletableFuture<Thread> thread = new CompletableFuture<>();
              scheduler.schedule(() -> thread.complete(Thread.currentThread()), tomorrow.instant());
              assertThat(resultOf(thread).isDaemon()).isTrue();
              assertThat(resultOf(thread).getThreadGroup().getName()).isEqualTo("jobs");

              assertThat(
                      resultOf(scheduler.submit(() -> Files.readString(Path.of("no such file")))))
                  .isNull();
              assertThat(handled.take()).isInstanceOf(IOException.class);
              scheduler.scheduleAtFixedRate(() -> Integer.parseInt("x"), Duration.ofMillis(1));
              assertThat(List.of(handled.take(), handled.take()))
                  .hasOnlyElementsOfType(NumberFormatException.class);
            });
  }

  @OnBoth
  void aDecoratorWrapsAPeriodicTaskOnceAndATriggerAtEachFiring(boolean punctual) {
    AtomicInteger decorations = new AtomicInteger();
    ThreadLocal<String> scope = new ThreadLocal<>();
    BlockingQueue<String> seenByHandler = new LinkedBlockingQueue<>();
    TaskDecorator decorator =
        task -> {
          decorations.incrementAndGet();
          return () -> {
            scope.set("inside");
            task.run();
            scope.remove();
          };
        };
    app(punctual)
        .withBean(TaskDecorator.class, () -> decorator)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () ->
                scheduler ->
                    scheduler.setErrorHandler(failure -> seenByHandler.add("" + scope.get())))
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler = context.getBean(ThreadPoolTaskScheduler.class);
              assertThat(resultOf(scheduler.submit(scope::get))).isEqualTo("inside");
              AtomicInteger asked = new AtomicInteger();
              scheduler.schedule(
                  NOTHING, trigger -> asked.incrementAndGet() <= 3 ? Instant.now() : null);
              eventually(() -> asked.get() == 4);
              assertThat(decorations).hasValue(1 + 3);

              scheduler.scheduleAtFixedRate(() -> Integer.parseInt("x"), Duration.ofMillis(1));
              assertThat(List.of(seenByHandler.take(), seenByHandler.take()))
                  .containsOnly("inside");
              assertThat(decorations).hasValue(1 + 3 + 1);
            });
  }

  @OnBoth
  void aTriggerIsAskedAfterEachRunAndAFirstNullSchedulesNothing(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              TaskScheduler scheduler = context.getBean(TaskScheduler.class);
              assertThat((Object) scheduler.schedule(NOTHING, trigger -> null)).isNull();
              Instant first = Instant.now();
              CompletableFuture<List<Instant>> second = new CompletableFuture<>();
              scheduler.schedule(
                  NOTHING,
                  trigger -> {
                    if (trigger.lastCompletion() == null) {
                      return first;
                    }
                    second.complete(
                        List.of(
                            trigger.lastScheduledExecution(),
                            trigger.lastActualExecution(),
                            trigger.lastCompletion()));
                    return null;
                  });
              assertThat(resultOf(second)).startsWith(first).isSorted();
            });
  }

  @OnBoth
  void aFailingOneShotFailsItsFutureAndAClosedSchedulerRejects(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler = context.getBean(ThreadPoolTaskScheduler.class);
              Future<?> failing = scheduler.schedule(() -> Integer.parseInt("x"), Instant.EPOCH);
              assertThatThrownBy(() -> resultOf(failing))
                  .hasCauseInstanceOf(NumberFormatException.class);
              context.close();
              assertThatThrownBy(() -> scheduler.execute(NOTHING))
                  .isInstanceOf(TaskRejectedException.class);
              assertThatThrownBy(() -> scheduler.submit(() -> 1))
                  .isInstanceOf(TaskRejectedException.class);
              assertThatThrownBy(() -> scheduler.schedule(NOTHING, new CronTrigger("@daily")))
                  .isInstanceOf(TaskRejectedException.class);
            });
  }

  @OnBoth
  void aCustomRejectionHandlerIsCalled(boolean punctual) {
    AtomicInteger rejected = new AtomicInteger();
    app(punctual)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () ->
                scheduler ->
                    scheduler.setRejectedExecutionHandler(
                        (task, executor) -> rejected.incrementAndGet()))
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler = context.getBean(ThreadPoolTaskScheduler.class);
              scheduler.shutdown();
              scheduler.execute(NOTHING);
              assertThat(rejected).hasValue(1);
            });
  }

  private static ThreadPoolTaskScheduler bare(boolean punctual) {
    return punctual ? new PunctualTaskScheduler() : new ThreadPoolTaskScheduler();
  }

  @ParameterizedTest(name = "punctual={0}, by {1}, policies {2}")
  @CsvSource({
    "true, shutdown, true", "true, shutdown, false", "true, initiate, true",
        "true, initiate, false", "true, executor, true", "true, executor, false",
    "false, shutdown, true", "false, shutdown, false", "false, initiate, true",
        "false, initiate, false", "false, executor, true", "false, executor, false"
  })
  void theTwoShutdownPoliciesSayWhatGoesOn(boolean punctual, String way, boolean goOn)
      throws Exception {
    ThreadPoolTaskScheduler scheduler = bare(punctual);
    scheduler.setWaitForTasksToCompleteOnShutdown(way.equals("shutdown"));
    scheduler.setExecuteExistingDelayedTasksAfterShutdownPolicy(goOn);
    scheduler.setContinueExistingPeriodicTasksAfterShutdownPolicy(goOn);
    scheduler.initialize();
    AtomicInteger repeats = new AtomicInteger();
    Future<?> repeating =
        scheduler.scheduleAtFixedRate(repeats::incrementAndGet, Duration.ofMillis(5));
    Future<?> far = scheduler.schedule(NOTHING, Instant.now().plusSeconds(3_600));
    Future<?> soon = scheduler.schedule(NOTHING, Instant.now().plusMillis(100));
    switch (way) {
      case "shutdown" -> scheduler.shutdown();
      case "initiate" -> scheduler.initiateShutdown();
      default -> scheduler.getScheduledExecutor().shutdown();
    }
    try {
      assertThat(far.isCancelled()).isEqualTo(!goOn);
      int before = repeats.get();
      if (goOn) {
        resultOf(soon);
        eventually(() -> repeats.get() > before + 3 || repeating.isDone());
        assertThat(repeating).isNotDone();
      } else {
        eventually(() -> scheduler.getScheduledExecutor().isTerminated());
      }
    } finally {
      scheduler.getScheduledExecutor().shutdownNow();
    }
  }

  @OnBoth
  void theExecutorTakesANewThreadFactoryAndHandlerAndKnowsItsTasks(boolean punctual)
      throws Exception {
    ThreadPoolTaskScheduler scheduler = bare(punctual);
    scheduler.setPoolSize(2);
    assertThat(scheduler.getPoolSize()).isEqualTo(2);
    scheduler.initialize();
    ScheduledThreadPoolExecutor executor = scheduler.getScheduledThreadPoolExecutor();
    try {
      executor.setThreadFactory(body -> new Thread(body, "replaced"));
      assertThat(resultOf(scheduler.submit(() -> Thread.currentThread().getName())))
          .isEqualTo("replaced");
      Future<?> hourly =
          scheduler.scheduleAtFixedRate(
              NOTHING, Instant.now().plusSeconds(3_600), Duration.ofHours(1));
      assertThat(executor.getQueue().contains((Runnable) hourly)).isTrue();
      scheduler.setPoolSize(1);
      eventually(() -> executor.getPoolSize() == 1);
      assertThat(executor.getLargestPoolSize()).isEqualTo(2);
    } finally {
      scheduler.shutdown();
    }
    AtomicInteger rejected = new AtomicInteger();
    executor.setRejectedExecutionHandler((task, closed) -> rejected.incrementAndGet());
    scheduler.execute(NOTHING);
    assertThat(rejected).hasValue(1);
  }

  /** Spring 7 no longer has the method, so there this has only the plain future to check. */
  @OnBoth
  void aFutureOfSpringsOwnIsCancelledWithItsTask(boolean punctual) throws Exception {
    Method listenable =
        ReflectionUtils.findMethod(
            ThreadPoolTaskScheduler.class, "submitListenable", Runnable.class);
    ThreadPoolTaskScheduler scheduler = bare(punctual);
    scheduler.setPoolSize(1);
    scheduler.initialize();
    Probe.Gated busy = new Probe.Gated();
    scheduler.execute(busy::record);
    resultOf(busy.thread);
    Future<?> queued =
        listenable == null
            ? scheduler.submit(NOTHING)
            : (Future<?>) listenable.invoke(scheduler, NOTHING);
    scheduler.shutdown();
    assertThat(queued).isCancelled();
  }

  static class Hourly {
    @Scheduled(fixedRate = 1, initialDelay = 1, timeUnit = TimeUnit.HOURS)
    void run() {}
  }

  @OnBoth
  void bootsMetersAndTheScheduledTasksEndpointAreRight(boolean punctual) {
    Instant before = Instant.now();
    try (var context = start(punctual, Apps.Scheduling.class, Hourly.class, Probe.RateJob.class)) {
      MeterRegistry registry = context.getBean(MeterRegistry.class);
      eventually(
          () ->
              registry
                      .get("executor.completed")
                      .tag("name", "taskScheduler")
                      .functionCounter()
                      .count()
                  == 1);
      eventually(
          () -> registry.get("executor.queued").tag("name", "taskScheduler").gauge().value() == 2);
      assertThat(registry.get("executor.pool.size").tag("name", "taskScheduler").gauge().value())
          .isEqualTo(1);
      assertThat(
              registry.get("tasks.scheduled.execution").tag("outcome", "SUCCESS").timer().count())
          .isEqualTo(1);

      var tasks =
          new ScheduledTasksEndpoint(context.getBeansOfType(ScheduledTaskHolder.class).values())
              .scheduledTasks()
              .getFixedRate();
      var hourly =
          tasks.stream()
              .filter(task -> task.getRunnable().getTarget().endsWith("Hourly.run"))
              .findAny()
              .orElseThrow();
      assertThat(hourly.getNextExecution().getTime())
          .isBetween(before.plusSeconds(3599), Instant.now().plusSeconds(3601));
    }
  }

  @EnableAsync(proxyTargetClass = true)
  static class Variety implements SchedulingConfigurer {
    static final Map<String, String> threads = new ConcurrentHashMap<>();

    static void saw(String job) {
      threads.put(job, Thread.currentThread().getName().replaceAll("[0-9]+$", ""));
    }

    @Bean(defaultCandidate = false)
    static ThreadPoolTaskScheduler other() {
      return new ThreadPoolTaskScheduler();
    }

    @Scheduled(fixedRate = 60_000, scheduler = "other")
    void routed() {
      saw("routed");
    }

    @Async
    @Scheduled(fixedRate = 60_000)
    void async() {
      saw("async");
    }

    @Scheduled(fixedDelay = 60_000)
    Mono<Void> reactive() {
      return Mono.fromRunnable(() -> saw("reactive"));
    }

    @Scheduled(initialDelay = 1)
    void once() {
      saw("once");
    }

    @Scheduled(cron = "* * * * * *")
    void cron() {
      saw("cron");
    }

    @Override
    public void configureTasks(ScheduledTaskRegistrar registrar) {
      registrar.addFixedDelayTask(() -> saw("configurer"), Duration.ofMinutes(1));
    }
  }

  @ParameterizedTest
  @CsvSource({"true, false", "true, true", "false, false", "false, true"})
  void everyKindOfJobRunsOnItsUsualThreads(boolean punctual, boolean lazy) {
    Variety.threads.clear();
    try (var context =
        Apps.full(Apps.Scheduling.class, Variety.class)
            .web(WebApplicationType.NONE)
            .lazyInitialization(lazy)
            .run("--punctual.enabled=" + punctual)) {
      eventually(() -> Variety.threads.size() == 6);
      assertThat(Variety.threads)
          .isEqualTo(
              Map.of(
                  "routed",
                  "other-",
                  "async",
                  "task-",
                  "reactive",
                  "scheduling-",
                  "once",
                  "scheduling-",
                  "cron",
                  "scheduling-",
                  "configurer",
                  "scheduling-"));
      assertThat(context.getBean(Jobs.class).list()).hasSize(punctual ? 4 : 0);
    }
  }

  static class Polling {
    final BlockingQueue<Object> polledOn = new LinkedBlockingQueue<>();

    @Bean
    IntegrationFlow flow() {
      return IntegrationFlow.fromSupplier(
              () -> Thread.currentThread().getName(),
              source -> source.poller(Pollers.fixedDelay(5)))
          .handle(message -> polledOn.add(message.getPayload()))
          .get();
    }
  }

  @OnBoth
  void springIntegrationPolls(boolean punctual) throws Exception {
    try (var context = start(punctual, Polling.class)) {
      BlockingQueue<Object> polledOn = context.getBean(Polling.class).polledOn;
      assertThat(List.of(polledOn.take(), polledOn.take()))
          .allMatch(name -> name.toString().startsWith("scheduling-"));
      assertThat(context.getBean("taskScheduler") instanceof PunctualTaskScheduler)
          .isEqualTo(punctual);
    }
  }

  @OnBoth
  void stopWaitsForTheRunAndPausesUntilStart(boolean punctual) {
    app(punctual)
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              ThreadPoolTaskScheduler scheduler = context.getBean(ThreadPoolTaskScheduler.class);
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              resultOf(slow.thread);
              CountDownLatch stopped = new CountDownLatch(1);
              scheduler.stop(stopped::countDown);
              Future<?> held = scheduler.submit(NOTHING);
              assertThat(stopped.await(50, MILLISECONDS)).isFalse();
              slow.gate.countDown();
              Apps.waitFor(stopped);
              assertThatThrownBy(() -> held.get(200, MILLISECONDS))
                  .isInstanceOf(TimeoutException.class);
              assertThat(scheduler.isRunning()).isFalse();
              assertThat(slow.runs()).isEqualTo(1);

              context.start();
              resultOf(held);
              eventually(() -> slow.runs() > 1);
            });
  }

  @OnBoth
  void closeWaitsForARunBeforeItsBeanIsDestroyed(boolean punctual) {
    app(punctual)
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              resultOf(slow.thread);
              Thread closer = new Thread(context::close);
              closer.start();
              eventually(() -> closer.getState() == Thread.State.TIMED_WAITING);
              closer.join(300);
              slow.gate.countDown();
              closer.join();
              assertThat(slow.events).containsExactly("finished", "destroyed");
            });
  }

  @OnBoth
  void awaitTerminationRunsADelayedTaskThatFallsDueInItsPeriod(boolean punctual) {
    app(
            punctual,
            "spring.task.scheduling.shutdown.await-termination=true",
            "spring.task.scheduling.shutdown.await-termination-period=20s")
        .run(
            context -> {
              Future<?> soon =
                  context
                      .getBean(TaskScheduler.class)
                      .schedule(NOTHING, Instant.now().plusMillis(300));
              context.close();
              assertThat(soon).isDone().isNotCancelled();
            });
  }

  /** An application whose only threads are the scheduler's. */
  @EnableScheduling
  static class WorkerOnly implements DisposableBean {
    private static volatile Thread mainThread;
    private final CountDownLatch closing = new CountDownLatch(1);

    public static void main(String[] arguments) {
      mainThread = Thread.currentThread();
      Apps.full(WorkerOnly.class)
          .web(WebApplicationType.NONE)
          .registerShutdownHook(true)
          .run(arguments);
    }

    @Scheduled(fixedDelay = 10)
    void work() throws InterruptedException {
      mainThread.join();
      Thread.sleep(200);
      System.out.println("STEP started");
      closing.await();
      while (Files.notExists(Path.of(System.getProperty("may.finish")))) {
        Thread.sleep(10);
      }
      Thread.sleep(500);
      System.out.println("STEP finished");
    }

    @EventListener(ContextClosedEvent.class)
    void onClose() {
      closing.countDown();
    }

    @Override
    public void destroy() {
      System.out.println("STEP destroyed");
    }
  }

  @OnBoth
  @DisabledOnOs(OS.WINDOWS)
  void aWorkerOnlyProcessStaysAliveAndFinishesItsJobOnSigterm(
      boolean punctual, @TempDir Path folder) throws Exception {
    Path output = folder.resolve("output");
    Path mayFinish = folder.resolve("may-finish");
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Process child =
        new ProcessBuilder(
                java,
                "-XX:TieredStopAtLevel=1",
                "-Dmay.finish=" + mayFinish,
                "-cp",
                System.getProperty("java.class.path"),
                WorkerOnly.class.getName(),
                "--punctual.enabled=" + punctual)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      eventually(() -> Files.readString(output).contains("STEP started"));
      child.destroy();
      eventually(() -> !punctual || Files.readString(output).contains("waits up to"));
      Files.createFile(mayFinish);
      assertThat(child.waitFor()).isEqualTo(128 + 15);
      List<String> lines = Files.readAllLines(output);
      assertThat(lines)
          .filteredOn(line -> line.startsWith("STEP"))
          .containsExactly("STEP started", "STEP finished", "STEP destroyed");
      assertThat(
              lines.stream()
                  .anyMatch(
                      line -> line.contains("waits up to") && line.contains("WorkerOnly.work")))
          .isEqualTo(punctual);
    } finally {
      child.destroyForcibly();
    }
  }
}
