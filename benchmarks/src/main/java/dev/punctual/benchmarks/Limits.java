package dev.punctual.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import dev.punctual.spring.Jobs;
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
  private static final Duration WARM_UP = Duration.ofSeconds(2);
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

  @SuppressWarnings("FutureReturnValueIgnored") // The members end with their nodes.
  private double runsPerSecond(String limit, Duration run, int nodes) throws InterruptedException {
    Queue<Long> endNanos = new ConcurrentLinkedQueue<>();
    List<Runnable> closers = new ArrayList<>();
    String application = "--spring.application.name=round" + ++rounds;
    for (int node = 0; node < nodes; node++) {
      HikariDataSource pool = new HikariDataSource();
      pool.setDataSource(database);
      ConfigurableApplicationContext context =
          DurableNode.start(pool, application, "--punctual.jobs.sync." + limit);
      closers.add(context::close);
      for (int key = 0; key < MEMBERS; key++) {
        context
            .getBean(Jobs.class)
            .schedule(
                "sync",
                "k" + key,
                JobSchedule.fixedRate(Duration.ofHours(1)),
                () -> {
                  LockSupport.parkNanos(run.toNanos());
                  endNanos.add(System.nanoTime());
                });
      }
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
