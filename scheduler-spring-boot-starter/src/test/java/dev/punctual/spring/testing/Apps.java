package dev.punctual.spring.testing;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.autoconfigure.PunctualAutoConfiguration;
import dev.punctual.spring.internal.autoconfigure.PunctualMetricsAutoConfiguration;
import dev.punctual.spring.internal.autoconfigure.PunctualThreadsAutoConfiguration;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.assertj.AssertableApplicationContext;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.EnableScheduling;

/** Application contexts for tests, made only of what is the same in Boot 3 and Boot 4. */
public final class Apps {
  @SuppressWarnings(
      "MutablePublicArray") // It is passed to methods that take any number of classes.
  public static final Class<?>[] AUTO_CONFIGURATIONS = {
    TaskExecutionAutoConfiguration.class,
    TaskSchedulingAutoConfiguration.class,
    PunctualAutoConfiguration.class,
    PunctualThreadsAutoConfiguration.class,
    PunctualMetricsAutoConfiguration.class
  };

  public static final Runnable NOTHING = () -> {};
  public static final ClassLoader WITHOUT_INTEGRATION =
      new FilteredClassLoader("org.springframework.integration");

  private Apps() {}

  @Configuration(proxyBeanMethods = false)
  @EnableScheduling
  public static class Scheduling {}

  /** The starter, in an application that has not enabled scheduling. */
  public static ApplicationContextRunner bare() {
    return new ApplicationContextRunner()
        .withClassLoader(WITHOUT_INTEGRATION)
        .withConfiguration(AutoConfigurations.of(AUTO_CONFIGURATIONS));
  }

  public static ApplicationContextRunner scheduling(String... properties) {
    return bare()
        .withUserConfiguration(Scheduling.class)
        .withBean(SimpleMeterRegistry.class, () -> new SimpleMeterRegistry())
        .withPropertyValues(properties);
  }

  public static ApplicationContextRunner on(VirtualTime time, String... properties) {
    return scheduling(properties).withBean(VirtualTime.class, () -> time);
  }

  /** A whole application, with every auto-configuration on the test class path. */
  public static SpringApplicationBuilder full(Class<?>... sources) {
    return new SpringApplicationBuilder(Everything.class)
        .sources(sources)
        .registerShutdownHook(false)
        .properties(
            "server.address=127.0.0.1",
            "server.port=0",
            "spring.main.banner-mode=off",
            "server.shutdown=immediate");
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  public static class Everything {}

  public static VirtualTime timeAt(String start) {
    return new VirtualTime(ZonedDateTime.parse(start));
  }

  public static VirtualTime midnight() {
    return timeAt("2030-01-01T00:00:00Z");
  }

  public static void eventually(Callable<Boolean> condition) {
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .atMost(Duration.ofSeconds(30))
        .dontCatchUncaughtExceptions()
        .until(condition);
  }

  public static <T> T resultOf(Future<T> future) throws Exception {
    return future.get(30, SECONDS);
  }

  /** Waits without limit, so that a gate never opens by itself. False if it was interrupted. */
  public static boolean waitFor(CountDownLatch latch) {
    try {
      latch.await();
      return true;
    } catch (InterruptedException interrupted) {
      return false;
    }
  }

  public static List<String> linesWith(CapturedOutput output, String text) {
    return output.getAll().lines().filter(line -> line.contains(text)).toList();
  }

  public static double skipped(ApplicationContext context, String reason) {
    return context
        .getBean(MeterRegistry.class)
        .get("punctual.skipped")
        .tag("reason", reason)
        .counters()
        .stream()
        .mapToDouble(Counter::count)
        .sum();
  }

  /** Returns the messages of a start-up failure and all its causes. */
  public static String failureOf(AssertableApplicationContext context) {
    assertThat(context).hasFailed();
    return Stream.iterate(context.getStartupFailure(), Objects::nonNull, Throwable::getCause)
        .map(Throwable::getMessage)
        .collect(Collectors.joining("\n"));
  }
}
