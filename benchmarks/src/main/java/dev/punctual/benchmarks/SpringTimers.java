package dev.punctual.benchmarks;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Instant;
import java.util.concurrent.Future;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.util.Assert;

/**
 * The {@code TaskScheduler} of a Boot application with a meter registry, with or without Punctual.
 */
final class SpringTimers implements Timers {
  final ConfigurableApplicationContext context;
  final TaskScheduler scheduler;

  @EnableAutoConfiguration
  @EnableScheduling
  static class Application {
    @Bean
    MeterRegistry registry() {
      return new SimpleMeterRegistry();
    }

    /** Without this, Spring's scheduler would keep every cancelled task. */
    @Bean
    ThreadPoolTaskSchedulerCustomizer removeOnCancel() {
      return scheduler -> scheduler.setRemoveOnCancelPolicy(true);
    }
  }

  SpringTimers(boolean punctual) {
    context =
        SpringApplication.run(
            Application.class,
            "--punctual.enabled=" + punctual,
            "--spring.main.banner-mode=off",
            "--spring.lifecycle.timeout-per-shutdown-phase=1s");
    scheduler = context.getBean(TaskScheduler.class);
    boolean metered =
        context.getBean(MeterRegistry.class).find("punctual.lateness").timer() != null;
    Assert.state(metered == punctual, "The wrong scheduler is running");
  }

  @Override
  public Future<?> schedule(Runnable task, long delayNanos) {
    return scheduler.schedule(task, Instant.now().plusNanos(delayNanos));
  }

  @Override
  public void cancel(Object handle) {
    ((Future<?>) handle).cancel(false);
  }

  @Override
  public void close() {
    context.close();
  }
}
