package dev.punctual.spring.internal.autoconfigure;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.springframework.boot.task.SimpleAsyncTaskSchedulerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.scheduling.annotation.Scheduled;

class VirtualThreadsTest {
  private final ApplicationContextRunner app =
      Apps.scheduling("spring.threads.virtual.enabled=true");

  static class TwoDelays extends Probe.Gated {
    @Scheduled(fixedDelay = 1)
    void first() {
      record();
    }

    @Scheduled(fixedDelay = 1)
    void second() {
      record();
    }
  }

  @Test
  void runsUseVirtualThreadsFromJava21AndThePoolBefore() {
    app.withBean(Probe.RateJob.class)
        .run(
            context -> {
              Thread thread = resultOf(context.getBean(Probe.class).thread);
              assertThat(thread.getName()).startsWith("scheduling-");
              assertThat(thread.getClass().getSimpleName().equals("VirtualThread"))
                  .isEqualTo(Runtime.version().feature() >= 21);
            });
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void noJobWaitsForAnotherOrOverlapsItself() {
    app.withBean(TwoDelays.class)
        .withBean(Probe.SlowJob.class)
        .withBean(Probe.FastJob.class)
        .run(
            context -> {
              Gauge busy =
                  context
                      .getBean(MeterRegistry.class)
                      .get("punctual.threads")
                      .tag("state", "busy")
                      .gauge();
              eventually(
                  () -> context.getBean(Probe.FastJob.class).runs() > 50 && busy.value() == 3);
              assertThat(context.getBean(TwoDelays.class).runs()).isEqualTo(2);
              assertThat(context.getBean(Probe.SlowJob.class).runs()).isEqualTo(1);
              context
                  .getBeansOfType(Probe.Gated.class)
                  .values()
                  .forEach(job -> job.gate.countDown());
            });
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void theConcurrencyLimitAndTheCustomizersApply() {
    BlockingQueue<String> handled = new LinkedBlockingQueue<>();
    SimpleAsyncTaskSchedulerCustomizer customizer =
        scheduler -> {
          scheduler.setErrorHandler(failure -> handled.add(Thread.currentThread().getName()));
          scheduler.setThreadNamePrefix("custom-");
          scheduler.setClock(Clock.systemUTC());
          scheduler.setPhase(Integer.MAX_VALUE - 7);
        };
    app.withPropertyValues("spring.task.scheduling.simple.concurrency-limit=1")
        .withBean(SimpleAsyncTaskSchedulerCustomizer.class, () -> customizer)
        .withBean(Probe.SlowJob.class)
        .run(
            context -> {
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              Probe.SlowJob slow = context.getBean(Probe.SlowJob.class);
              resultOf(slow.thread);
              scheduler.execute(() -> Integer.parseInt("x"));
              eventually(() -> scheduler.getStats().overdueNanos() > MILLISECONDS.toNanos(100));
              assertThat(scheduler.getStats().pending()).isEqualTo(1);
              slow.gate.countDown();
              assertThat(handled.take()).startsWith("custom-");
              assertThat(scheduler.getClock()).isEqualTo(Clock.systemUTC());
              assertThat(scheduler.getPhase()).isEqualTo(Integer.MAX_VALUE - 7);
            });
  }
}
