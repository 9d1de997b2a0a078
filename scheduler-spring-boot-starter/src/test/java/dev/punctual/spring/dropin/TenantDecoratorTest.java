package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;

/** A task decorator may call its task several times, such as once for each tenant. */
class TenantDecoratorTest {
  private static final List<String> TENANTS = List.of("acme", "globex", "initech");
  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  private static ApplicationContextRunner forEachTenant(boolean punctual) {
    TaskDecorator decorator =
        task ->
            () -> {
              for (String tenant : TENANTS) {
                TENANT.set(tenant);
                task.run();
              }
              TENANT.remove();
            };
    return app(punctual).withBean(TaskDecorator.class, () -> decorator);
  }

  static class Served {
    final BlockingQueue<String> tenants = new LinkedBlockingQueue<>();

    void serve() {
      tenants.add(TENANT.get());
    }

    List<String> firstThree() throws InterruptedException {
      return List.of(tenants.take(), tenants.take(), tenants.take());
    }
  }

  static class Delay extends Served {
    @Scheduled(fixedDelay = 20)
    void run() {
      serve();
    }
  }

  static class Rate extends Served {
    @Scheduled(fixedRate = 20)
    void run() {
      serve();
    }
  }

  @OnBoth
  void aJobWithAFixedDelayRunsForEachTenant(boolean punctual) {
    forEachTenant(punctual)
        .withBean(Delay.class)
        .run(context -> assertThat(context.getBean(Served.class).firstThree()).isEqualTo(TENANTS));
  }

  @OnBoth
  void aJobWithAFixedRateRunsForEachTenant(boolean punctual) {
    forEachTenant(punctual)
        .withBean(Rate.class)
        .run(context -> assertThat(context.getBean(Served.class).firstThree()).isEqualTo(TENANTS));
  }

  @OnBoth
  void aRepeatingTaskThatIsNoJobRunsForEachTenant(boolean punctual) {
    Served served = new Served();
    forEachTenant(punctual)
        .run(
            context -> {
              context
                  .getBean(TaskScheduler.class)
                  .scheduleWithFixedDelay(served::serve, Duration.ofMillis(20));
              assertThat(served.firstThree()).isEqualTo(TENANTS);
            });
  }
}
