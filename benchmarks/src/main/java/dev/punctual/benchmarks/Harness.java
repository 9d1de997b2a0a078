package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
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
          case "dense" -> dense(contender.start());
          case "crowd-16" -> Crowd.measure(contender.start(), 16, false);
          case "crowd-200" -> Crowd.measure(contender.start(), 200, false);
          case "crowd-2000" -> Crowd.measure(contender.start(), 2_000, false);
          case "crowd-virtual" -> Crowd.measure(contender.start(), 10_000, true);
          case "starter-memory" -> Arrays.copyOf(memory(contender.start()), 1);
          case "repeating" -> InBoot.repeating(new SpringTimers(contender));
          case "methods" -> InBoot.methods(new SpringTimers(contender));
          case "neighbour" -> InBoot.neighbour(new SpringTimers(contender));
          case "slot" -> InBoot.slot(new SpringTimers(contender));
          case "behind" -> InBoot.behind(new SpringTimers(contender));
          case "backlog" -> InBoot.backlog(new SpringTimers(contender));
          case "durable" -> OnDatabase.measure(contender);
          case "durable-limits" -> OnDatabase.measureLimits();
          case "durable-costs" -> OnDatabase.measureCosts();
          case "one-offs" -> OnDatabase.measureOneOffs(contender);
          case "million" -> OnDatabase.measureMillion(contender);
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

  /** Median lateness in microseconds, where deadlines are too dense to wake for each. */
  private static double[] dense(Timers timers) throws InterruptedException {
    Dice dice = new Dice(1);
    fireAtRandom(timers, dice, 200_000, 2);
    return Arrays.copyOf(fireAtRandom(timers, dice, 200_000, 2), 1);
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
}
