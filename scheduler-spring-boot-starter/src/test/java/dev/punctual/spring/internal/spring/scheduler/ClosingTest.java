package dev.punctual.spring.internal.spring.scheduler;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.linesWith;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.support.CronTrigger;

@ExtendWith(OutputCaptureExtension.class)
class ClosingTest {
  private static final String AWAIT = "spring.task.scheduling.shutdown.await-termination=true";
  private static final String PERIOD = "spring.task.scheduling.shutdown.await-termination-period=";
  private static final String PHASE = "spring.lifecycle.timeout-per-shutdown-phase=";

  /** The grace periods here are far longer than a test may take. */
  @ParameterizedTest
  @ValueSource(strings = {PHASE + "1h", PHASE + "1h " + AWAIT, AWAIT + " " + PERIOD + "1h"})
  void farTasksAreCancelledAtOnceAndNoThreadIsLeft(String properties) {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Apps.scheduling(properties.split(" "))
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              Future<?> yearly = scheduler.schedule(NOTHING, new CronTrigger("@yearly"));
              Future<?> once = scheduler.schedule(NOTHING, Instant.now().plusSeconds(86_400));
              scheduler.schedule(NOTHING, Instant.MAX).cancel(false);
              context.close();
              assertThat(List.of(yearly, once)).allMatch(Future::isCancelled);
              assertThat(
                      List.of(scheduler.getCancelledByUsers(), scheduler.getCancelledByShutdown()))
                  .containsExactly(1L, 2L);
            });
    eventually(
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().matches("(punctual|scheduling)-.*"))
                .allMatch(before::contains));
  }

  @ParameterizedTest
  @ValueSource(strings = {PHASE + "30s", AWAIT, PHASE + "10ms " + AWAIT + " " + PERIOD + "30s"})
  void nothingNewStartsAndTheRunEndsBeforeItsBeanIsDestroyed(
      String properties, CapturedOutput output) {
    Apps.scheduling(properties.split(" "))
        .withBean(Probe.SlowJob.class)
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              Probe fast = context.getBean(Probe.FastJob.class);
              resultOf(slow.thread);
              Future<?> closed = CompletableFuture.runAsync(context::close);
              eventually(() -> !linesWith(output, "waits up to").isEmpty());
              int runs = fast.runs();
              assertThatThrownBy(() -> closed.get(200, MILLISECONDS))
                  .isInstanceOf(TimeoutException.class);
              slow.gate.countDown();
              resultOf(closed);
              assertThat(fast.runs()).isLessThanOrEqualTo(runs + 1);
              assertThat(slow.events).containsExactly("finished", "destroyed");
            });
    assertThat(linesWith(output, "waits up to"))
        .singleElement()
        .asString()
        .contains("job SlowJob.run");
  }

  @ParameterizedTest
  @ValueSource(strings = {PHASE + "200ms", AWAIT + " " + PERIOD + "200ms"})
  void aRunIsInterruptedByNameWhenTheGracePeriodEnds(String properties, CapturedOutput output) {
    Apps.scheduling(properties.split(" "))
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              resultOf(slow.thread);
              long start = System.nanoTime();
              context.close();
              assertThat(System.nanoTime() - start)
                  .isGreaterThanOrEqualTo(MILLISECONDS.toNanos(200));
              assertThat(slow.events).containsExactly("interrupted", "destroyed");
            });
    assertThat(linesWith(output, "WARN"))
        .singleElement()
        .asString()
        .contains("interrupting job SlowJob.run");
  }

  @Test
  void noJobStartsWhileOtherListenersHearOfTheClose() {
    VirtualTime time = Apps.midnight();
    Apps.on(time)
        .withBean(Probe.CronJob.class)
        .withInitializer(
            context ->
                context.addApplicationListener(
                    event -> {
                      if (event instanceof ContextClosedEvent) {
                        time.advance(Duration.ofMinutes(1));
                      }
                    }))
        .run(
            context -> {
              Probe cron = context.getBean(Probe.class);
              context.close();
              assertThat(time.nanoTime()).isPositive();
              assertThat(cron.runs()).isZero();
            });
  }

  @Test
  void aCompletableFutureIsCompletedOrElseCancelledByTheClose() {
    VirtualTime time = Apps.midnight();
    Apps.on(time)
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              CompletableFuture<String> ran = scheduler.submitCompletable(() -> "ran");
              time.advance(Duration.ZERO);
              CompletableFuture<Void> queued = scheduler.submitCompletable(NOTHING);
              context.close();
              assertThat(ran).isCompletedWithValue("ran");
              assertThat(queued).isCancelled();
            });
  }

  @Test
  void aJobCanCloseItsOwnContext() {
    Apps.scheduling(PHASE + "1h")
        .run(
            context -> {
              Future<Boolean> interrupted =
                  context
                      .getBean(PunctualTaskScheduler.class)
                      .submit(
                          () -> {
                            context.close();
                            return Thread.interrupted();
                          });
              assertThat(resultOf(interrupted)).isFalse();
            });
  }

  @Test
  void aJobThatGivesWayToACloseKeepsAnInterruptOfItsOwn() {
    CompletableFuture<Boolean> seenByDecorator = new CompletableFuture<>();
    CompletableFuture<Boolean> started = new CompletableFuture<>();
    TaskDecorator decorator =
        task ->
            () -> {
              task.run();
              seenByDecorator.complete(Thread.interrupted());
            };
    Apps.scheduling(PHASE + "1h")
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> scheduler.setTaskDecorator(decorator))
        .run(
            context -> {
              context
                  .getBean(Jobs.class)
                  .schedule(
                      "import",
                      JobSchedule.fixedDelay(Duration.ofHours(1)),
                      () -> {
                        started.complete(true);
                        eventually(JobRun.current().orElseThrow()::stopRequested);
                        Thread.currentThread().interrupt();
                      });
              resultOf(started);
              context.close();
              assertThat(resultOf(seenByDecorator)).isTrue();
            });
  }

  @Test
  void aBareShutdownInterruptsAsSpringsDoes() throws Exception {
    PunctualTaskScheduler scheduler = new PunctualTaskScheduler();
    scheduler.initialize();
    Probe.Gated task = new Probe.Gated();
    scheduler.execute(task::record);
    resultOf(task.thread);
    scheduler.shutdown();
    eventually(() -> task.events.equals(List.of("interrupted")));
  }
}
