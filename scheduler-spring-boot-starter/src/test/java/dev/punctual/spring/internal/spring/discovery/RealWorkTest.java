package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static dev.punctual.spring.testing.Apps.waitFor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.interceptor.AsyncUncaughtExceptionHandler;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A run lasts as long as its work, on whichever thread that is. */
class RealWorkTest {
  private static final String CLUSTERED = "punctual.defaults.once-per-cluster=true";

  @RegisterExtension final Logs logs = new Logs();

  /** Before Java 21, Boot ignores the property and both runs use platform threads. */
  @Retention(RetentionPolicy.RUNTIME)
  @ParameterizedTest(name = "virtual threads: {0}")
  @ValueSource(booleans = {false, true})
  @interface OnBothThreads {}

  @EnableAsync(proxyTargetClass = true)
  static class Asynchronous {}

  /** What the jobs do. It is a bean of its own, since a proxy has no state. */
  static class Work {
    final CountDownLatch started = new CountDownLatch(1);
    final CountDownLatch gate = new CountDownLatch(1);
    final CompletableFuture<Void> opened = new CompletableFuture<>();
    final List<String> events = new CopyOnWriteArrayList<>();
    final AtomicInteger starts = new AtomicInteger();

    void start() {
      starts.incrementAndGet();
      started.countDown();
    }

    void open() {
      gate.countDown();
      opened.complete(null);
    }

    void block() {
      start();
      events.add(waitFor(gate) ? "finished" : "interrupted");
    }
  }

  public static class Base implements DisposableBean {
    @Autowired Work work;

    @Override
    public void destroy() {
      work.events.add("destroyed");
    }
  }

  public static class Failing {
    @Scheduled(fixedRate = 3_600_000)
    public Mono<Void> mono() {
      return Mono.delay(Duration.ofMillis(1)).then(Mono.error(new IOException("boom")));
    }

    @Scheduled(fixedDelay = 3_600_000)
    public Flux<Integer> flux() {
      return Flux.just(1, 0).map(divisor -> 1 / divisor);
    }

    @Async
    @Scheduled(fixedRate = 3_600_000)
    public void async() {
      throw new IllegalStateException("boom");
    }

    @Async
    @Scheduled(fixedRate = 3_600_000)
    public Future<Void> future() {
      return CompletableFuture.failedFuture(new IOException("boom"));
    }
  }

  public static class AsyncJob extends Base {
    @Async
    @Scheduled(fixedRate = 3_600_000)
    public void run() {
      work.block();
    }
  }

  public static class MonoJob extends Base {
    @Scheduled(fixedRate = 3_600_000)
    public Mono<Void> run() {
      return Mono.fromRunnable(work::start)
          .then(Mono.fromFuture(work.opened, true))
          .doOnSuccess(nothing -> work.events.add("finished"))
          .doOnCancel(() -> work.events.add("interrupted"));
    }
  }

  private static ApplicationContextRunner app(boolean virtual, Class<?> job, String... properties) {
    return Apps.scheduling(properties)
        .withPropertyValues("spring.threads.virtual.enabled=" + virtual)
        .withUserConfiguration(Asynchronous.class, Work.class, job);
  }

  private static JobStatus status(ApplicationContext context) {
    return context.getBean(Jobs.class).list().get(0);
  }

  private static void onBothKinds(Consumer<Class<?>> test) {
    List.of(AsyncJob.class, MonoJob.class).forEach(test);
  }

  @OnBothThreads
  void workThatFailsElsewhereIsAFailureWithOneLineThatNamesTheJob(boolean virtual) {
    app(virtual, Failing.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              eventually(() -> jobs.list().stream().allMatch(job -> job.lastRun() != null));
              assertThat(jobs.list())
                  .hasSize(4)
                  .allSatisfy(
                      job -> {
                        assertThat(job.counts()).isEqualTo(new JobStatus.Counts(0, 1, 0, 0, 0));
                        assertThat(job.lastSuccess()).isNull();
                      });
            });
    assertThat(logs.errors())
        .containsExactlyInAnyOrder(
            "Job Failing.mono failed",
            "Job Failing.flux failed",
            "Job Failing.async failed",
            "Job Failing.future failed");
  }

  @Test
  void theApplicationsAsyncHandlerStillGetsTheFailure() {
    CompletableFuture<Throwable> handled = new CompletableFuture<>();
    AsyncConfigurer configurer =
        new AsyncConfigurer() {
          @Override
          public AsyncUncaughtExceptionHandler getAsyncUncaughtExceptionHandler() {
            return (failure, method, arguments) -> handled.complete(failure);
          }
        };
    app(false, Failing.class)
        .withBean(AsyncConfigurer.class, () -> configurer)
        .run(context -> assertThat(resultOf(handled)).hasMessage("boom"));
  }

  @OnBothThreads
  void theRunAndItsLockLastUntilTheWorkEndsAndARequestFollowsIt(boolean virtual) {
    onBothKinds(
        job -> {
          Store store = Store.quick();
          app(virtual, job, CLUSTERED)
              .withBean(LockProvider.class, () -> store)
              .run(
                  context -> {
                    Work work = context.getBean(Work.class);
                    waitFor(work.started);
                    long start = System.nanoTime();
                    context.getBean(Jobs.class).runNow(status(context).name());
                    PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
                    resultOf(scheduler.submit(Apps.NOTHING)); // It has had its chance to start.
                    assertThat(work.starts).hasValue(1);
                    assertThat(store.runLocks()).isEqualTo(1);
                    assertThat(status(context).state()).isEqualTo(JobStatus.State.RUNNING);
                    assertThat(status(context).lastRun()).isNull();
                    Duration held = Duration.ofNanos(System.nanoTime() - start);
                    work.open();
                    eventually(
                        () -> status(context).counts().success() == 2 && store.runLocks() == 0);
                    assertThat(status(context).counts().skipped()).isZero();
                    assertThat(
                            context
                                .getBean(Jobs.class)
                                .history(status(context).name())
                                .get(1)
                                .duration())
                        .isGreaterThan(held);
                  });
        });
  }

  @OnBothThreads
  void theTimeoutStopsTheWork(boolean virtual) {
    onBothKinds(
        job ->
            app(virtual, job, "punctual.defaults.timeout=2s")
                .run(
                    context -> {
                      eventually(() -> status(context).lastRun() != null);
                      assertThat(status(context).counts())
                          .isEqualTo(new JobStatus.Counts(0, 0, 1, 0, 0));
                      assertThat(context.getBean(Work.class).events).containsExactly("interrupted");
                    }));
    assertThat(logs.errors()).isEmpty();
  }

  @OnBothThreads
  void theCloseWaitsForTheWork(boolean virtual) {
    onBothKinds(
        job ->
            app(virtual, job)
                .run(
                    context -> {
                      Work work = context.getBean(Work.class);
                      waitFor(work.started);
                      Future<?> closed = CompletableFuture.runAsync(context::close);
                      String name = "for [job " + job.getSimpleName() + ".run";
                      eventually(
                          () ->
                              closed.isDone()
                                  || logs.infos().stream().anyMatch(line -> line.contains(name)));
                      work.open();
                      resultOf(closed);
                      assertThat(work.events).containsExactly("finished", "destroyed");
                      assertThat(logs.infos()).anyMatch(line -> line.contains(name));
                    }));
  }

  @OnBothThreads
  void theEndOfTheGracePeriodStopsTheWork(boolean virtual) {
    onBothKinds(
        job ->
            app(virtual, job, "spring.lifecycle.timeout-per-shutdown-phase=100ms")
                .run(
                    context -> {
                      Work work = context.getBean(Work.class);
                      waitFor(work.started);
                      context.close();
                      assertThat(work.events).containsExactly("interrupted", "destroyed");
                    }));
  }

  @Test
  void withoutALockARateGoesOnBesideTheWorkAsInSpring() {
    onBothKinds(
        job ->
            app(false, job, "punctual.jobs." + job.getSimpleName() + ".run.fixed-rate=20ms")
                .run(
                    context -> {
                      Work work = context.getBean(Work.class);
                      eventually(() -> work.starts.get() >= 3);
                      work.open();
                    }));
  }

  static class Endless {
    final AtomicInteger live = new AtomicInteger();
    final List<Integer> liveAtStart = new CopyOnWriteArrayList<>();

    @Scheduled(fixedDelay = 200)
    Mono<Void> run() {
      return Mono.<Void>never()
          .doOnSubscribe(subscription -> liveAtStart.add(live.incrementAndGet()))
          .doOnCancel(live::decrementAndGet);
    }
  }

  @Test
  void aPublisherWithAFixedDelayIsCancelledAtItsTimeoutAndHoldsNoThread() {
    VirtualTime time = Apps.midnight();
    Apps.on(time, "punctual.defaults.timeout=200ms")
        .withBean(Endless.class)
        .run(
            context -> {
              time.advance(Duration.ofMillis(3_100));
              assertThat(context.getBean(Endless.class).liveAtStart).hasSize(8).containsOnly(1);
              assertThat(status(context).counts().timeout()).isEqualTo(8);
            });
  }

  @Test
  void onAnotherSchedulerAPublisherWithAFixedDelayIsWaitedForAndCancelledWithItsBean() {
    Apps.scheduling("spring.lifecycle.timeout-per-shutdown-phase=100ms")
        .withBean("mine", ThreadPoolTaskScheduler.class)
        .withBean(Endless.class)
        .run(
            context -> {
              Endless job = context.getBean(Endless.class);
              eventually(() -> job.live.get() == 1);
              assertThat(context.getBean(ThreadPoolTaskScheduler.class).getActiveCount())
                  .isEqualTo(1);
              context.close();
              assertThat(job.live).hasValue(0);
            });
  }

  private static ThreadPoolTaskExecutor oneThread(int queue, RejectedExecutionHandler whenFull) {
    ThreadPoolTaskExecutor executor = new ThreadPoolTaskExecutor();
    executor.setMaxPoolSize(1);
    executor.setQueueCapacity(queue);
    executor.setRejectedExecutionHandler(whenFull);
    return executor;
  }

  @Test
  void aRunThatTimesOutInTheAsyncQueueNeverStarts() {
    CountDownLatch free = new CountDownLatch(1);
    app(false, AsyncJob.class, "punctual.defaults.timeout=50ms")
        .withBean("taskExecutor", ThreadPoolTaskExecutor.class, () -> oneThread(10, null))
        .withPropertyValues("punctual.jobs.async-job.run.cron=0 0 0 29 2 *")
        .run(
            context -> {
              var executor = context.getBean(ThreadPoolTaskExecutor.class);
              executor.execute(() -> waitFor(free));
              context.getBean(Jobs.class).runNow("AsyncJob.run");
              eventually(() -> status(context).lastRun() != null);
              free.countDown();
              context.getBean(Work.class).open();
              resultOf(executor.submit(NOTHING));
              assertThat(status(context).counts().timeout()).isEqualTo(1);
              assertThat(context.getBean(Work.class).starts).hasValue(0);
            });
  }

  @ParameterizedTest
  @ValueSource(
      classes = {ThreadPoolExecutor.AbortPolicy.class, ThreadPoolExecutor.DiscardPolicy.class})
  void aRunThatTheAsyncExecutorRejectsOrDiscardsFailsAndFreesItsLock(
      Class<? extends RejectedExecutionHandler> policy) throws Exception {
    CountDownLatch free = new CountDownLatch(1);
    Store store = Store.quick();
    ThreadPoolTaskExecutor executor = oneThread(0, policy.getConstructor().newInstance());
    app(false, AsyncJob.class, CLUSTERED, "punctual.jobs.async-job.run.cron=0 0 0 29 2 *")
        .withBean(LockProvider.class, () -> store)
        .withBean("taskExecutor", ThreadPoolTaskExecutor.class, () -> executor)
        .run(
            context -> {
              executor.execute(() -> waitFor(free));
              context.getBean(Jobs.class).runNow("AsyncJob.run");
              eventually(
                  () -> {
                    System.gc();
                    return status(context).lastRun() != null && store.runLocks() == 0;
                  });
              free.countDown();
              assertThat(status(context).counts()).isEqualTo(new JobStatus.Counts(0, 1, 0, 0, 0));
            });
  }

  @Test
  void aCallOfTheMethodFromElsewhereIsNoRun() {
    app(false, AsyncJob.class, "punctual.jobs.async-job.run.cron=0 0 0 29 2 *")
        .run(
            context -> {
              Work work = context.getBean(Work.class);
              context
                  .getBean(Jobs.class)
                  .schedule(
                      "caller",
                      JobSchedule.fixedRate(Duration.ofHours(1)),
                      context.getBean(AsyncJob.class)::run);
              waitFor(work.started);
              eventually(() -> context.getBean(Jobs.class).get("caller").counts().success() == 1);
              assertThat(status(context).state()).isEqualTo(JobStatus.State.SCHEDULED);
              work.open();
            });
  }

  @EnableSchedulerLock(defaultLockAtMostFor = "1m")
  static class Locking {}

  public static class Locked {
    @Scheduled(fixedRate = 3_600_000)
    @SchedulerLock(name = "plain", lockAtLeastFor = "30s")
    public void plain() {}

    @Async
    @Scheduled(fixedRate = 3_600_000)
    @SchedulerLock(name = "async", lockAtLeastFor = "30s")
    public void async() {}

    /** No proxy can intercept this, and it must not be taken for a call that was declined. */
    @Scheduled(fixedRate = 3_600_000)
    public final void unseen() {}
  }

  @Test
  void aSchedulerLockMethodThatLosesItsLockIsSkipped() {
    app(false, Locked.class)
        .withUserConfiguration(Locking.class)
        .withBean(LockProvider.class, Store::quick)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              eventually(() -> jobs.list().stream().allMatch(job -> job.counts().success() == 1));
              jobs.list().forEach(job -> jobs.runNow(job.name()));
              eventually(
                  () ->
                      jobs.list().stream()
                          .allMatch(job -> job.counts().success() + job.counts().skipped() == 2));
              assertThat(jobs.list())
                  .extracting(JobStatus::name, job -> job.counts().skipped())
                  .containsExactly(
                      tuple("Locked.async", 1L),
                      tuple("Locked.plain", 1L),
                      tuple("Locked.unseen", 0L));
              assertThat(Apps.skipped(context, "locked")).isEqualTo(2);
            });
  }

  @Test
  void aRunThatTheHandOffRejectsFailsAndTheScheduleGoesOn() {
    AtomicInteger handed = new AtomicInteger();
    Executor flaky =
        run -> {
          if (handed.incrementAndGet() == 2) {
            throw new RejectedExecutionException("full");
          }
          new Thread(run).start();
        };
    Apps.scheduling()
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> ((PunctualTaskScheduler) scheduler).setHandOff(flaky, 4))
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              eventually(
                  () ->
                      status(context).counts().success() >= 3
                          || status(context).state() == JobStatus.State.FINISHED);
              assertThat(status(context).counts().failure()).isEqualTo(1);
              assertThat(status(context).state()).isNotEqualTo(JobStatus.State.FINISHED);
            });
    assertThat(logs.errors()).containsExactly("Job FastJob.run failed");
  }

  @Test
  void aPlainStopDoesNotWaitForARunThatIsStillInTheAsyncQueue() {
    CountDownLatch free = new CountDownLatch(1);
    app(false, AsyncJob.class, "punctual.jobs.async-job.run.cron=0 0 0 29 2 *")
        .withBean("taskExecutor", ThreadPoolTaskExecutor.class, () -> oneThread(10, null))
        .run(
            context -> {
              var executor = context.getBean(ThreadPoolTaskExecutor.class);
              executor.execute(() -> waitFor(free));
              context.getBean(Jobs.class).runNow("AsyncJob.run");
              eventually(() -> executor.getQueueSize() == 1);
              CompletableFuture<String> stopped = new CompletableFuture<>();
              context.getBean(PunctualTaskScheduler.class).stop(() -> stopped.complete("stopped"));
              try {
                resultOf(stopped);
              } finally {
                free.countDown();
                context.getBean(Work.class).open();
              }
            });
  }

  @Test
  void aPublisherThatCannotBeSubscribedToEndsItsRun() {
    ObservationRegistry broken = ObservationRegistry.create();
    broken
        .observationConfig()
        .observationHandler(
            new ObservationHandler<>() {
              @Override
              public boolean supportsContext(Observation.Context context) {
                return true;
              }

              @Override
              public void onScopeOpened(Observation.Context context) {
                throw new IllegalStateException("boom");
              }
            });
    VirtualTime time = Apps.midnight();
    Apps.on(time, "spring.lifecycle.timeout-per-shutdown-phase=100ms")
        .withBean(Endless.class)
        .withBean(
            SchedulingConfigurer.class, () -> registrar -> registrar.setObservationRegistry(broken))
        .run(
            context -> {
              time.advance(Duration.ofMillis(200));
              assertThat(status(context).counts().failure()).isEqualTo(2);
            });
  }
}
