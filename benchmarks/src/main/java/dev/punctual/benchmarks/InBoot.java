package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.support.CronTrigger;

/** The measurements of a Boot application's scheduler. */
final class InBoot {
  private static final LongAdder RUNS = new LongAdder();

  private InBoot() {}

  /** Process CPU per run, for 10,000 tasks that each repeat every 100 ms. */
  @SuppressWarnings("FutureReturnValueIgnored")
  static double[] repeating(SpringTimers spring) throws InterruptedException {
    Dice dice = new Dice(1);
    LongAdder runs = new LongAdder();
    for (int i = 0; i < 10_000; i++) {
      spring.scheduler.scheduleAtFixedRate(
          runs::increment,
          Instant.now().plusNanos(dice.below(100_000_000)),
          Duration.ofMillis(100));
    }
    SECONDS.sleep(5);
    long runsBefore = runs.sum();
    long before = Probes.processCpuNanos();
    SECONDS.sleep(6);
    return new double[] {(Probes.processCpuNanos() - before) / (double) (runs.sum() - runsBefore)};
  }

  /**
   * Median and worst lateness, in milliseconds, of a 100 ms job beside one that takes 3 s in every
   * 4.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  static double[] neighbour(SpringTimers spring) throws InterruptedException {
    Duration period = Duration.ofMillis(100);
    double[] lateMillis = new double[80];
    AtomicInteger runs = new AtomicInteger();
    CountDownLatch remaining = new CountDownLatch(lateMillis.length);
    Instant start = Instant.now().plusMillis(200);
    Runnable fast =
        () -> {
          int run = runs.getAndIncrement();
          if (run < lateMillis.length) {
            lateMillis[run] =
                Duration.between(start.plus(period.multipliedBy(run)), Instant.now()).toNanos()
                    / 1e6;
            remaining.countDown();
          }
        };
    Runnable slow = () -> block(3_000);
    spring.scheduler.scheduleAtFixedRate(fast, start, period);
    spring.scheduler.scheduleAtFixedRate(slow, start.plusMillis(50), Duration.ofSeconds(4));
    remaining.await();
    return new double[] {Probes.quantile(lateMillis, 0.5), Probes.quantile(lateMillis, 1)};
  }

  static class EverySecond {
    @Scheduled(cron = "* * * * * *")
    void run() {
      RUNS.increment();
    }
  }

  /**
   * Process CPU and allocation per run, for 20,000 instances of a bean whose method has a cron of
   * every second.
   */
  static double[] methods(SpringTimers spring) throws InterruptedException {
    for (int i = 0; i < 20_000; i++) {
      spring.context.getAutowireCapableBeanFactory().createBean(EverySecond.class);
    }
    SECONDS.sleep(15);
    MILLISECONDS.sleep(1_500 - System.currentTimeMillis() % 1_000);
    long runsBefore = RUNS.sum();
    long bytesBefore = Probes.allocatedBytes();
    long cpuBefore = Probes.processCpuNanos();
    SECONDS.sleep(6);
    double runs = (double) (RUNS.sum() - runsBefore);
    return new double[] {
      (Probes.processCpuNanos() - cpuBefore) / runs, (Probes.allocatedBytes() - bytesBefore) / runs
    };
  }

  /**
   * Milliseconds from a cron's slot until the last of 200 tasks starts, which each block for 20.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  static double[] slot(SpringTimers spring) throws InterruptedException {
    Instant slot = Instant.now().plusSeconds(2).truncatedTo(ChronoUnit.SECONDS);
    Trigger trigger = new CronTrigger(slot.getEpochSecond() % 60 + " * * * * *");
    CountDownLatch started = new CountDownLatch(200);
    for (int i = 0; i < 200; i++) {
      spring.scheduler.schedule(
          () -> {
            started.countDown();
            block(20);
          },
          trigger);
    }
    started.await();
    return new double[] {millisSince(slot)};
  }

  /**
   * The lateness of a quick task that is due 1 ms after eight slow ones: the first time, and again.
   */
  static double[] behind(SpringTimers spring) {
    return new double[] {behindEight(spring.scheduler), behindEight(spring.scheduler)};
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private static double behindEight(TaskScheduler scheduler) {
    Instant due = Instant.now().plusSeconds(1);
    for (int i = 0; i < 8; i++) {
      scheduler.schedule(() -> block(500), due);
    }
    CompletableFuture<Instant> start = new CompletableFuture<>();
    scheduler.schedule(() -> start.complete(Instant.now()), due.plusMillis(1));
    return Duration.between(due.plusMillis(1), start.join()).toNanos() / 1e6;
  }

  /** The runs of 50 that a 100 ms job has not had after 5 s, beside 100 jobs of 20 ms a second. */
  @SuppressWarnings("FutureReturnValueIgnored")
  static double[] backlog(SpringTimers spring) throws InterruptedException {
    Instant start = Instant.now().plusMillis(500);
    for (int i = 0; i < 100; i++) {
      spring.scheduler.scheduleAtFixedRate(() -> block(20), start, Duration.ofSeconds(1));
    }
    spring.scheduler.scheduleAtFixedRate(RUNS::increment, start, Duration.ofMillis(100));
    MILLISECONDS.sleep(4_950 - (long) millisSince(start));
    return new double[] {(double) (50 - RUNS.sum())};
  }

  private static double millisSince(Instant time) {
    return Duration.between(time, Instant.now()).toNanos() / 1e6;
  }

  private static void block(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
    }
  }
}
