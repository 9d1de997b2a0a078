package dev.punctual.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
import org.springframework.context.ConfigurableApplicationContext;

/** How much of a cap or a group is used, by nodes that have the same members and one JVM. */
final class Limits {
  private static final int MEMBERS = 400;
  private static final Duration WARM_UP = Duration.ofSeconds(3);
  private static final Duration MEASURED = Duration.ofSeconds(6);

  private final DataSource database;
  private int rounds;

  Limits(DataSource database) {
    this.database = database;
  }

  double[] measure() throws InterruptedException {
    Duration slow = Duration.ofMillis(200);
    Duration quick = Duration.ofMillis(40);
    return new double[] {
      runsPerSecond("max-concurrent=5", slow, 1), runsPerSecond("max-concurrent=5", slow, 3),
      runsPerSecond("exclusive-group=all", quick, 1), runsPerSecond("exclusive-group=all", quick, 2)
    };
  }

  private double runsPerSecond(String limit, Duration run, int nodes) throws InterruptedException {
    Queue<Long> endNanos = new ConcurrentLinkedQueue<>();
    List<Runnable> closers = new ArrayList<>();
    JobFamily family = null;
    String application = "--spring.application.name=round" + ++rounds;
    for (int node = 0; node < nodes; node++) {
      ConfigurableApplicationContext context =
          DurableNode.start(
              OnDatabase.poolOn(database), application, "--punctual.jobs.sync." + limit);
      closers.add(context::close);
      family =
          context
              .getBean(Jobs.class)
              .family(
                  "sync",
                  key -> {
                    LockSupport.parkNanos(run.toNanos());
                    endNanos.add(System.nanoTime());
                  });
    }
    for (int key = 0; key < MEMBERS; key++) {
      requireNonNull(family).put("k" + key, JobSchedule.fixedRate(Duration.ofHours(1)));
    }
    long fromNanos = System.nanoTime() + WARM_UP.toNanos();
    Thread.sleep(WARM_UP.plus(MEASURED).toMillis());
    long[] ends =
        endNanos.stream()
            .mapToLong(end -> end - fromNanos)
            .filter(end -> end >= 0)
            .sorted()
            .toArray();
    closers.forEach(Runnable::run);
    // Runs end in waves of up to five, so only whole waves are counted.
    int counted = (ends.length - 1) / 5 * 5;
    return counted * 1e9 / (ends[counted] - ends[0]);
  }
}
