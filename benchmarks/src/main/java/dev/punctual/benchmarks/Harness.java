package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The measurements that JMH does not suit. Each runs in a JVM of its own and prints its figures.
 */
public final class Harness {
  static final String RESULT = "RESULT ";
  private static final int MILLION = 1_000_000;

  private Harness() {}

  public static void main(String[] arguments) throws Exception {
    Contender contender = Contender.valueOf(arguments[1]);
    double[] figures =
        switch (arguments[0]) {
          case "fire" -> fire(contender.start());
          case "lateness" -> lateness(contender.start());
          case "memory" -> memory(contender.start());
          case "cascade" -> Ticker.besideAMillion(contender);
          case "repeating" -> repeating((SpringTimers) contender.start());
          case "neighbour" -> neighbour((SpringTimers) contender.start());
          default -> throw new IllegalArgumentException("No such measurement: " + arguments[0]);
        };
    System.out.println(
        RESULT
            + Arrays.stream(figures).mapToObj(Double::toString).collect(Collectors.joining(" ")));
    Runtime.getRuntime().halt(0);
  }

  /**
   * Process CPU per timer, for a million that are scheduled in random order and fire over a second.
   */
  private static double[] fire(Timers timers) throws InterruptedException {
    Dice dice = new Dice(1);
    double[] rounds = new double[7];
    for (int round = 0; round < rounds.length; round++) {
      Countdown remaining = new Countdown(MILLION);
      long before = Probes.processCpuNanos();
      for (int i = 0; i < MILLION; i++) {
        timers.schedule(remaining, MILLISECONDS.toNanos(500) + dice.below(1_000_000_000));
      }
      remaining.done.await();
      rounds[round] = (Probes.processCpuNanos() - before) / (double) MILLION;
    }
    // The mean, so that a collection that falls into one round is not dropped as an outlier.
    return new double[] {Arrays.stream(rounds).skip(2).average().orElseThrow()};
  }

  /** Counts without an atomic instruction, as every contender has one worker. */
  private static final class Countdown implements Runnable {
    final CountDownLatch done = new CountDownLatch(1);
    private int remaining;

    Countdown(int count) {
      remaining = count;
    }

    @Override
    public void run() {
      if (--remaining == 0) {
        done.countDown();
      }
    }
  }

  /**
   * Median and 99th percentile of lateness, the latter again for the second in which the machine
   * disturbed it least, and CPU per timer, all in microseconds.
   */
  private static double[] lateness(Timers timers) throws InterruptedException {
    Dice dice = new Dice(1);
    for (int i = 0; i < 100_000; i++) {
      timers.schedule(Timers.NOTHING, dice.timeoutNanos());
    }
    fireAtRandom(timers, dice, 30_000, 3);
    return fireAtRandom(timers, dice, 8_000, 8);
  }

  private static double[] fireAtRandom(Timers timers, Dice dice, int count, int seconds)
      throws InterruptedException {
    int perSecond = count / seconds;
    double[] lateMicros = new double[count];
    Countdown remaining = new Countdown(count);
    long[] dueNanos = new long[count];
    for (int i = 0; i < count; i++) {
      int id = i;
      long delayNanos =
          MILLISECONDS.toNanos(200) + SECONDS.toNanos(i / perSecond) + dice.below(1_000_000_000);
      Runnable task =
          () -> {
            lateMicros[id] = (System.nanoTime() - dueNanos[id]) / 1e3;
            remaining.run();
          };
      dueNanos[id] = System.nanoTime() + delayNanos;
      timers.schedule(task, delayNanos);
    }
    timers.catchUp();
    long before = Probes.threadCpuNanos();
    remaining.done.await();
    double cpuMicros = (Probes.threadCpuNanos() - before) / 1e3 / count;
    double quietest =
        IntStream.range(0, seconds)
            .mapToDouble(
                second ->
                    Probes.quantile(
                        Arrays.copyOfRange(
                            lateMicros, second * perSecond, (second + 1) * perSecond),
                        0.99))
            .min()
            .orElseThrow();
    return new double[] {
      Probes.quantile(lateMicros, 0.5), Probes.quantile(lateMicros, 0.99), quietest, cpuMicros
    };
  }

  /**
   * Heap per timer with a million pending, and then per survivor once 99% are cancelled at random.
   */
  private static double[] memory(Timers timers) throws InterruptedException {
    Dice dice = new Dice(1);
    Probes.liveHeapBytes();
    List<Object> handles = Arrays.asList(new Object[MILLION]);
    timers.catchUp();
    long empty = Probes.liveHeapBytes();
    handles.replaceAll(none -> timers.schedule(Timers.NOTHING, dice.timeoutNanos()));
    timers.catchUp();
    long full = Probes.liveHeapBytes();

    Collections.shuffle(handles, new Random(1));
    handles.subList(MILLION / 100, MILLION).forEach(timers::cancel);
    Collections.fill(handles, Timers.NOTHING);
    timers.catchUp();
    long sparse = Probes.liveHeapBytes();

    return new double[] {
      (full - empty) / (double) handles.size(), (sparse - empty) / (handles.size() / 100.0)
    };
  }

  /** Process CPU per run, for 10,000 tasks that each repeat every 100 ms. */
  @SuppressWarnings("FutureReturnValueIgnored")
  private static double[] repeating(SpringTimers spring) throws InterruptedException {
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
  private static double[] neighbour(SpringTimers spring) throws InterruptedException {
    Duration period = Duration.ofMillis(100);
    double[] lateMillis = new double[80];
    AtomicInteger runs = new AtomicInteger();
    Countdown remaining = new Countdown(lateMillis.length);
    Instant start = Instant.now().plusMillis(200);
    Runnable fast =
        () -> {
          int run = runs.getAndIncrement();
          if (run < lateMillis.length) {
            lateMillis[run] =
                Duration.between(start.plus(period.multipliedBy(run)), Instant.now()).toNanos()
                    / 1e6;
            remaining.run();
          }
        };
    Runnable slow =
        () -> new CompletableFuture<Boolean>().completeOnTimeout(true, 3, SECONDS).join();
    spring.scheduler.scheduleAtFixedRate(fast, start, period);
    spring.scheduler.scheduleAtFixedRate(slow, start.plusMillis(50), Duration.ofSeconds(4));
    remaining.done.await();
    return new double[] {Probes.quantile(lateMillis, 0.5), Probes.quantile(lateMillis, 1)};
  }
}
