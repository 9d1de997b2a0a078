package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import brave.Tracing;
import brave.context.slf4j.MDCScopeDecorator;
import brave.propagation.ThreadLocalCurrentTraceContext;
import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.spring.discovery.JobNamingTest;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.slf4j.MDC;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.task.TaskDecorator;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import reactor.core.publisher.Mono;

/** What a job knows of its run, and what is kept of it. */
class DiagnosisTest {
  private static final JobSchedule TEN_SECONDS = JobSchedule.fixedRate(Duration.ofSeconds(10));

  @RegisterExtension final Logs logs = new Logs();
  private final VirtualTime time = Apps.midnight();
  private final Instant midnight = time.clock().instant();

  @Test
  void aCronsSlotIsExactWhateverTheJitterAndTheLateness() {
    Apps.on(time, "punctual.defaults.jitter=5s", "punctual.defaults.missed-runs=catch-up")
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              List<JobRun> runs = new ArrayList<>();
              context.getBean(Probe.class).action =
                  run -> {
                    runs.add(JobRun.current().orElseThrow());
                    time.advance(Duration.ofSeconds(run == 1 ? 17 : 0));
                  };
              time.advance(Duration.ofSeconds(36));
              context.getBean(Jobs.class).runNow("CronJob.run");
              time.advance(Duration.ZERO);
              assertThat(runs)
                  .containsExactly(
                      new JobRun("CronJob.run", midnight.plusSeconds(10), 1, false),
                      new JobRun("CronJob.run", midnight.plusSeconds(20), 1, false),
                      new JobRun("CronJob.run", midnight.plusSeconds(30), 1, false),
                      new JobRun("CronJob.run", midnight.plusSeconds(36), 1, true));
              assertThat(JobRun.current()).isEmpty();
              assertThat(MDC.get("punctual.job")).isNull();
            });
  }

  @Test
  void onTheRealClockACronsSlotIsAWholeSecond() {
    Apps.scheduling()
        .run(
            context -> {
              CompletableFuture<JobRun> run = new CompletableFuture<>();
              context
                  .getBean(Jobs.class)
                  .schedule(
                      "tick",
                      JobSchedule.cron("* * * * * *"),
                      () -> run.complete(JobRun.current().orElseThrow()));
              Instant slot = resultOf(run).slot();
              assertThat(slot).isEqualTo(slot.truncatedTo(ChronoUnit.SECONDS));
            });
  }

  public static class Kinds {
    static final Map<String, String> seen = new ConcurrentHashMap<>();

    static void look() {
      seen.put(
          JobRun.current().orElseThrow().job(), MDC.get("punctual.job") + " " + MDC.get("traceId"));
    }

    static void lookAndFail() {
      look();
      throw new IllegalStateException("boom");
    }

    @Scheduled(fixedRate = 3_600_000)
    public void plain() {
      lookAndFail();
    }

    @Async
    @Scheduled(fixedRate = 3_600_000)
    public void async() {
      lookAndFail();
    }

    @Scheduled(fixedRate = 3_600_000)
    public Mono<Void> reactive() {
      return Mono.fromRunnable(Kinds::look)
          .then(Mono.delay(Duration.ofMillis(1)))
          .then(
              Mono.deferContextual(
                  context -> Mono.error(new IOException(context.get(JobRun.class).job()))));
    }
  }

  private static ApplicationContextRunner traced(ApplicationContextRunner app) {
    var current =
        ThreadLocalCurrentTraceContext.newBuilder()
            .addScopeDecorator(MDCScopeDecorator.get())
            .build();
    var tracer =
        new BraveTracer(
            Tracing.newBuilder()
                .currentTraceContext(current)
                .addSpanHandler(new brave.handler.SpanHandler() {})
                .build()
                .tracer(),
            new BraveCurrentTraceContext(current));
    ObservationRegistry registry = ObservationRegistry.create();
    registry.observationConfig().observationHandler(new DefaultTracingObservationHandler(tracer));
    return app.withBean(ObservationRegistry.class, () -> registry)
        .withBean(
            SchedulingConfigurer.class,
            () -> registrar -> registrar.setObservationRegistry(registry));
  }

  @Test
  void everyKindOfJobAndItsFailureLineHaveTheJobsNameAndTheRunsTrace() {
    Kinds.seen.clear();
    traced(Apps.scheduling())
        .withUserConfiguration(JobNamingTest.Proxies.class, Kinds.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              jobs.schedule(
                  "added", JobSchedule.fixedRate(Duration.ofHours(1)), Kinds::lookAndFail);
              eventually(() -> jobs.list().stream().allMatch(job -> job.lastFailure() != null));
              Map<String, String> kept =
                  jobs.list().stream()
                      .collect(
                          Collectors.toMap(
                              JobStatus::name,
                              job -> job.name() + " " + job.lastFailure().traceId()));
              assertThat(kept).hasSize(4).isEqualTo(Kinds.seen);
              assertThat(kept.values()).allMatch(text -> text.matches("\\S+ [0-9a-f]{16,}"));
              assertThat(logs.errorEvents())
                  .map(
                      event ->
                          event.getMDCPropertyMap().get("punctual.job")
                              + " "
                              + event.getMDCPropertyMap().get("traceId"))
                  .containsExactlyInAnyOrderElementsOf(kept.values());
              assertThat(jobs.get("Kinds.reactive").lastFailure().error().message())
                  .isEqualTo("Kinds.reactive");
            });
  }

  @Test
  void eachRunHasATraceOfItsOwnEvenIfADecoratorRestoresTheCallers() {
    AtomicReference<Observation> request = new AtomicReference<>();
    traced(Apps.on(time))
        .withBean(TaskDecorator.class, () -> task -> () -> request.get().scoped(task))
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              request.set(Observation.start("request", context.getBean(ObservationRegistry.class)));
              jobs.schedule("added", TEN_SECONDS, NOTHING);
              time.advance(Duration.ofSeconds(20));
              assertThat(jobs.history("added"))
                  .map(PastRun::traceId)
                  .hasSize(3)
                  .doesNotContainNull()
                  .doesNotHaveDuplicates();
            });
  }

  @Test
  void theLastFailureOutlastsTheHistoryWhichIsBounded() {
    Apps.on(time)
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Gauge inARow =
                  context.getBean(MeterRegistry.class).get("punctual.consecutive.failures").gauge();
              context.getBean(Probe.class).action =
                  run -> {
                    if (run <= 3) {
                      throw new IllegalStateException(
                          run + "x".repeat(100_000), new IOException("root"));
                    }
                  };
              time.advance(Duration.ofSeconds(20));
              assertThat(jobs.get("RateJob.run").failuresInARow()).isEqualTo(3);
              assertThat(inARow.value()).isEqualTo(3);
              assertThat(jobs.history("RateJob.run"))
                  .allSatisfy(run -> assertThat(run.error().stackTrace()).isNull())
                  .map(run -> run.error().message().charAt(0))
                  .containsExactly('3', '2', '1');

              time.advance(Duration.ofHours(1));
              PastRun failure = jobs.get("RateJob.run").lastFailure();
              assertThat(inARow.value()).isZero();
              assertThat(jobs.history("RateJob.run"))
                  .hasSize(20)
                  .allMatch(run -> run.error() == null);
              assertThat(failure.slot()).isEqualTo(midnight.plusSeconds(20));
              assertThat(failure.node()).endsWith(":" + ProcessHandle.current().pid());
              assertThat(failure.error().type()).isEqualTo("java.lang.IllegalStateException");
              assertThat(failure.error().message()).hasSize(500);
              assertThat(failure.error().stackTrace())
                  .contains("Probe.record(", "Caused by: java.io.IOException: root")
                  .hasSizeLessThan(10_000);
            });
  }

  @Test
  void nothingHoldsOnToTheException() {
    Apps.on(time)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> scheduler.setErrorHandler(failure -> {}))
        .run(
            context -> {
              AtomicReference<WeakReference<Exception>> thrown = new AtomicReference<>();
              Runnable failing =
                  () -> {
                    RuntimeException failure = new IllegalStateException("boom");
                    thrown.set(new WeakReference<>(failure));
                    throw failure;
                  };
              context.getBean(Jobs.class).schedule("failing", TEN_SECONDS, failing);
              time.advance(Duration.ZERO);
              eventually(
                  () -> {
                    System.gc();
                    return thrown.get().refersTo(null);
                  });
              assertThat(context.getBean(Jobs.class).get("failing").lastFailure()).isNotNull();
            });
  }

  @Test
  @SuppressWarnings({"serial", "UnsynchronizedOverridesSynchronized"})
  void anExceptionThatCannotBePrintedEndsNoSchedule() {
    Apps.on(time)
        .run(
            context -> {
              Runnable failing =
                  () -> {
                    throw new RuntimeException() {
                      @Override
                      public String getMessage() {
                        throw new UnsupportedOperationException();
                      }
                    };
                  };
              context.getBean(Jobs.class).schedule("failing", TEN_SECONDS, failing);
              time.advance(Duration.ofSeconds(10));
              assertThat(context.getBean(Jobs.class).get("failing").counts().failure())
                  .isEqualTo(2);
            });
  }

  @Test
  void aTimeoutIsKeptWithWhereItStruckOrWithWhatWasThrownAfterIt() {
    Apps.on(time, "punctual.defaults.timeout=5s")
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              context.getBean(Probe.class).action =
                  run -> {
                    time.advance(Duration.ofSeconds(6));
                    if (run == 2) {
                      throw new DuplicateKeyException("invoice 7");
                    }
                  };
              time.advance(Duration.ofSeconds(10));
              assertThat(context.getBean(Jobs.class).history("RateJob.run"))
                  .extracting(PastRun::outcome, run -> run.error().message())
                  .containsExactly(
                      tuple(Outcome.TIMEOUT, "invoice 7"),
                      tuple(Outcome.TIMEOUT, "The run was interrupted at its timeout of 5s"));
            });
    assertThat(logs.errors()).containsExactly("Job RateJob.run failed after its timeout");
  }

  @Test
  void skipsAreToldApartByReason() {
    Apps.on(time)
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              context.getBean(Probe.class).firstRunTakes(25);
              time.advance(Duration.ofSeconds(35));
              jobs.pause("CronJob.run");
              time.advance(Duration.ofSeconds(10));
              assertThat(jobs.get("CronJob.run").skippedByReason())
                  .containsEntry(SkipReason.MISSED, 2L)
                  .containsEntry(SkipReason.PAUSED, 1L)
                  .containsEntry(SkipReason.LOCKED, 0L);
            });
  }
}
