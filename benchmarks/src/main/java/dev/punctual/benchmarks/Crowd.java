package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Many threads that schedule and cancel flat out, as those of a web server do, beside a ticker. */
final class Crowd {
  private static final int BATCH = 256;
  private static final long TICK_NANOS = MILLISECONDS.toNanos(10);

  /**
   * A round ends at either limit. The second keeps a timer that queues its work within the heap.
   */
  private static final long ROUND_NANOS = SECONDS.toNanos(2);

  private static final long MOST_OPERATIONS = 16_000_000;

  private final Timers timers;
  private final boolean virtual;
  private final AtomicLong operations = new AtomicLong();
  private final LongAccumulator longestBatchNanos = new LongAccumulator(Math::max, 0);
  private final Queue<Double> tickerLateMillis = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<Long> startNanos = new CompletableFuture<>();
  private volatile boolean over;

  private Crowd(Timers timers, boolean virtual) {
    this.timers = timers;
    this.virtual = virtual;
  }

  /**
   * Returns the elapsed nanoseconds per operation, the 99th percentile of the ticker's lateness,
   * and the longest that any thread took for a batch, both in milliseconds. One round warms up.
   */
  static double[] measure(Timers timers, int threads, boolean virtual) throws Exception {
    new Crowd(timers, virtual).round(threads);
    System.gc();
    return new Crowd(timers, virtual).round(threads);
  }

  private double[] round(int threads) throws Exception {
    // By name, as this is compiled for Java 17.
    ExecutorService pool =
        virtual
            ? (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
            : Executors.newCachedThreadPool();
    List<Future<?>> ends =
        IntStream.range(0, threads)
            .<Future<?>>mapToObj(seed -> pool.submit(() -> work(seed)))
            .toList();
    // Each thread has a timer of the system's for the start, so that none has to wake the next.
    long start = System.nanoTime() + MILLISECONDS.toNanos(500);
    startNanos.complete(start);
    tickAt(start + TICK_NANOS);
    for (Future<?> end : ends) {
      end.get();
    }
    timers.catchUp();
    double elapsedNanos = (double) (System.nanoTime() - start);
    over = true;
    pool.shutdown();
    return new double[] {
      elapsedNanos / operations.get(),
      Probes.quantile(tickerLateMillis.stream().mapToDouble(late -> late).toArray(), 0.99),
      longestBatchNanos.get() / 1e6
    };
  }

  @SuppressWarnings("ThreadPriorityCheck")
  private void work(int seed) {
    Dice dice = new Dice(seed);
    long start = startNanos.join();
    while (System.nanoTime() < start) {
      LockSupport.parkNanos(start - System.nanoTime());
    }
    for (long now = start; now - start < ROUND_NANOS && operations.get() < MOST_OPERATIONS; ) {
      long before = System.nanoTime();
      for (int i = 0; i < BATCH; i++) {
        timers.cancel(timers.schedule(Timers.NOTHING, dice.timeoutNanos()));
      }
      now = System.nanoTime();
      longestBatchNanos.accumulate(now - before);
      operations.addAndGet(BATCH);
      if (virtual) {
        Thread.yield(); // Nothing else would give the other virtual threads a turn.
      }
    }
  }

  private void tickAt(long dueNanos) {
    timers.schedule(
        () -> {
          tickerLateMillis.add((System.nanoTime() - dueNanos) / 1e6);
          if (!over) {
            tickAt(System.nanoTime() + TICK_NANOS);
          }
        },
        dueNanos - System.nanoTime());
  }
}
