package dev.punctual.startup;

import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A web application with the actuator, a database and five local jobs. It starts, and halts. */
@EnableAutoConfiguration
@EnableScheduling
public class FiveJobs {
  static final String RESULT = "RESULT ";

  private static final CountDownLatch FIRST_RUNS = new CountDownLatch(2);

  @Scheduled(fixedRate = 60_000)
  void prices() {
    FIRST_RUNS.countDown();
  }

  @Scheduled(fixedDelay = 60_000)
  void outbox() {
    FIRST_RUNS.countDown();
  }

  @Scheduled(fixedDelay = 600_000, initialDelay = 600_000)
  void cache() {}

  @Scheduled(cron = "0 0 3 * * *")
  void report() {}

  @Scheduled(cron = "0 30 4 * * MON", zone = "Europe/Berlin")
  void cleanUp() {}

  /** Prints the milliseconds until it is ready, its classes, and whether it has the starter. */
  public static void main(String[] arguments) throws InterruptedException {
    ApplicationContext context =
        SpringApplication.run(FiveJobs.class, "--server.address=127.0.0.1", "--server.port=0");
    FIRST_RUNS.await();
    System.out.println(
        RESULT
            + ManagementFactory.getRuntimeMXBean().getUptime()
            + " "
            + ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount()
            + " "
            + context.containsBean("punctualJobs"));
    Runtime.getRuntime().halt(0);
  }
}
