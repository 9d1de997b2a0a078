package example;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.Jobs;
import java.util.concurrent.CountDownLatch;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.Assert;

/** Has the starter as its only dependency, and fails unless its job runs on Punctual. */
@SpringBootApplication
@EnableScheduling
public class Consumer {
  private final CountDownLatch runs = new CountDownLatch(3);

  /** Only Punctual, reading application.yml, makes this run before next year. */
  @Scheduled(cron = "@yearly")
  void job() {
    runs.countDown();
  }

  public static void main(String[] arguments) throws InterruptedException {
    try (var context = SpringApplication.run(Consumer.class)) {
      Assert.state(
          arguments[0].equals(SpringBootVersion.getVersion()),
          "The starter changed the version of Boot");
      Assert.state(context.getBean(Consumer.class).runs.await(30, SECONDS), "The job did not run");
      System.out.println(context.getBean(Jobs.class).list());
    }
  }
}
