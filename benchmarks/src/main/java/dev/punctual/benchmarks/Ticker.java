package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/**
 * A timer that sets itself again for 1 ms later, and keeps its worst lateness outside collections.
 */
final class Ticker implements Runnable {
  private static final long PERIOD_NANOS = MILLISECONDS.toNanos(1);

  private final Timers timers;
  private final List<GarbageCollectorMXBean> collectors =
      ManagementFactory.getGarbageCollectorMXBeans();
  private final AtomicLong worstNanos = new AtomicLong();
  private long dueNanos;
  private long collectionsBefore = -1;

  private Ticker(Timers timers) {
    this.timers = timers;
  }

  /**
   * Returns the ticker's worst lateness in milliseconds, in the 250 ms in which a million timers
   * move down the wheel and, to show the machine's own noise, in the 250 ms before. Their deadlines
   * lie in one slot of Punctual's, from 8.6 to 12.9 s after it is built, which it starts to cascade
   * at 4.295 s. Each figure is the median of three passes, after one to warm up.
   */
  static double[] besideAMillion(Contender contender) throws InterruptedException {
    measure(contender);
    List<double[]> passes = List.of(measure(contender), measure(contender), measure(contender));
    return IntStream.range(0, 2)
        .mapToDouble(
            figure ->
                Probes.quantile(passes.stream().mapToDouble(pass -> pass[figure]).toArray(), 0.5))
        .toArray();
  }

  private static double[] measure(Contender contender) throws InterruptedException {
    try (Timers timers = contender.start()) {
      long start = System.nanoTime();
      Dice dice = new Dice(1);
      for (int i = 0; i < 1_000_000; i++) {
        timers.schedule(
            Timers.NOTHING,
            start + MILLISECONDS.toNanos(8_700) + dice.below(1_000_000_000) - System.nanoTime());
      }
      Ticker ticker = new Ticker(timers);
      timers.execute(ticker);
      ticker.worstMillisUntil(start + MILLISECONDS.toNanos(4_030));
      double before = ticker.worstMillisUntil(start + MILLISECONDS.toNanos(4_280));
      return new double[] {ticker.worstMillisUntil(start + MILLISECONDS.toNanos(4_530)), before};
    }
  }

  private double worstMillisUntil(long endNanos) throws InterruptedException {
    NANOSECONDS.sleep(endNanos - System.nanoTime());
    return worstNanos.getAndSet(0) / 1e6;
  }

  @Override
  public void run() {
    long lateNanos = System.nanoTime() - dueNanos;
    long collections = 0;
    for (GarbageCollectorMXBean collector : collectors) {
      collections += collector.getCollectionCount();
    }
    if (collections == collectionsBefore) {
      worstNanos.accumulateAndGet(lateNanos, Math::max);
    }
    collectionsBefore = collections;
    dueNanos = System.nanoTime() + PERIOD_NANOS;
    timers.schedule(this, PERIOD_NANOS);
  }
}
