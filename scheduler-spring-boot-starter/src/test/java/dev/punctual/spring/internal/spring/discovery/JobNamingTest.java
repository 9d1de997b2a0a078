package dev.punctual.spring.internal.spring.discovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.Scheduled;
import reactor.core.publisher.Mono;

public class JobNamingTest {
  private final VirtualTime time = Apps.midnight();

  abstract static class Base extends Probe {
    @Scheduled(fixedRate = 10_000)
    void sync() {
      record();
    }
  }

  static class Orders extends Base {}

  static class Invoices extends Base {}

  public static class Reactive {
    @Scheduled(fixedRate = 10_000)
    public Mono<Void> poll() {
      return Mono.empty();
    }

    @Async
    public void makesAProxy() {}
  }

  static class Twins {
    @Scheduled(fixedRate = 10_000)
    void runA() {}

    @Scheduled(fixedRate = 10_000)
    void runa() {}
  }

  @EnableAsync
  public static class Proxies {}

  static class Twice extends Probe {
    @Scheduled(fixedRate = 10_000)
    @Scheduled(cron = "5/10 * * * * *")
    void run() {
      record();
    }
  }

  private static List<String> names(ApplicationContext context) {
    return context.getBean(Jobs.class).list().stream().map(JobStatus::name).toList();
  }

  @Test
  void aJobIsNamedAfterItsBeansClassWithNoPackageOrProxySuffix() {
    Apps.on(time)
        .withUserConfiguration(Proxies.class, Orders.class, Invoices.class, Reactive.class)
        .run(
            context ->
                assertThat(names(context))
                    .containsExactly("Invoices.sync", "Orders.sync", "Reactive.poll"));
  }

  @ParameterizedTest
  @CsvSource({"eu, us", "us, eu"})
  void collidingNamesTakeTheirBeansNameInAnyOrder(String first, String second) {
    Apps.on(time, "punctual.jobs.orders-eu.sync.enabled=false")
        .withBean(first, Orders.class)
        .withBean(second, Orders.class)
        .withBean(first + "Feed", Reactive.class)
        .withBean(second + "Feed", Reactive.class)
        .withBean("t", Twins.class)
        .run(
            context -> {
              time.advance(Duration.ZERO);
              assertThat(names(context))
                  .containsExactly(
                      "Orders-eu.sync",
                      "Orders-us.sync",
                      "Reactive-euFeed.poll",
                      "Reactive-usFeed.poll",
                      "Twins-t.runA-1",
                      "Twins-t.runa-2");
              assertThat(context.getBean("eu", Probe.class).runs()).isZero();
              assertThat(context.getBean("us", Probe.class).runs()).isEqualTo(1);
            });
  }

  @Test
  void aMethodWithTwoSchedulesIsOneJobAndANewScheduleReplacesBoth() {
    Apps.on(time)
        .withBean(Twice.class)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(10));
              assertThat(context.getBean(Jobs.class).list())
                  .singleElement()
                  .extracting(JobStatus::schedule)
                  .isEqualTo("cron 5/10 * * * * *, fixed-rate 10s");
              context
                  .getBean(Jobs.class)
                  .reschedule("Twice.run", JobSchedule.fixedRate(Duration.ofSeconds(20)));
              time.advance(Duration.ofSeconds(40));
              assertThat(context.getBean(Probe.class).startSeconds)
                  .containsExactly(0L, 5L, 10L, 30L, 50L);
            });
    Apps.on(time, "punctual.jobs.twice.run.fixed-rate=20s")
        .withBean(Twice.class)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(20));
              assertThat(context.getBean(Probe.class).startSeconds).containsExactly(50L, 70L);
            });
  }

  static class TwiceAndSlow extends Probe.Gated {
    @Scheduled(initialDelay = 0)
    @Scheduled(initialDelay = 1)
    void run() {
      record();
    }
  }

  @Test
  void theSchedulesOfOneMethodDoNotOverlap() {
    Apps.scheduling("spring.task.scheduling.pool.size=2")
        .withBean(TwiceAndSlow.class)
        .run(
            context -> {
              TwiceAndSlow job = context.getBean(TwiceAndSlow.class);
              PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
              Apps.eventually(
                  () ->
                      job.runs() > 0
                          && scheduler.getStats().runs() >= 2
                          && scheduler.getStats().running() == 1);
              assertThat(job.runs()).isEqualTo(1);
              job.gate.countDown();
              Apps.eventually(() -> job.events.size() == 2);
            });
  }

  @Test
  void instancesOfAPrototypeDoNotWaitForEachOther() {
    Apps.scheduling()
        .withBean(
            Probe.SlowJob.class, Probe.SlowJob::new, definition -> definition.setScope("prototype"))
        .run(
            context -> {
              List<Probe.SlowJob> instances =
                  List.of(
                      context.getBean(Probe.SlowJob.class), context.getBean(Probe.SlowJob.class));
              Apps.eventually(
                  () ->
                      instances.stream()
                          .allMatch(instance -> instance.runs() == 1 && instance.events.isEmpty()));
              instances.forEach(instance -> instance.gate.countDown());
            });
  }

  @Test
  void prototypesShareOneJob() {
    Apps.on(time)
        .withBean(Orders.class, Orders::new, definition -> definition.setScope("prototype"))
        .run(
            context -> {
              List<Orders> instances =
                  List.of(context.getBean(Orders.class), context.getBean(Orders.class));
              time.advance(Duration.ofSeconds(10));
              assertThat(instances).allMatch(instance -> instance.runs() == 2);
              assertThat(names(context)).containsExactly("Orders.sync");
            });
  }
}
