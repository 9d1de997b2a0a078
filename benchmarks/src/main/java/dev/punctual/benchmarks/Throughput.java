package dev.punctual.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.ThreadParams;

/** The JMH benchmarks. Each invocation ends by waiting until the timer has caught up. */
@State(Scope.Benchmark)
@OperationsPerInvocation(Throughput.BATCH)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up.
public class Throughput {
  static final int BATCH = 1 << 19;
  private static final int PARCEL = 1 << 10;
  private static final long IDLE_NANOS = SECONDS.toNanos(150);

  @Param("PUNCTUAL")
  public Contender contender;

  @Param("1000")
  public int pending;

  Timers timers;
  private ExecutorService canceller;

  /** One thread's share of the pending timers. */
  @State(Scope.Thread)
  public static class Window {
    Object[] handles;
    int oldest;
    long seed;

    @Setup
    public void fill(Throughput shared, ThreadParams threads) throws InterruptedException {
      Dice dice = new Dice(threads.getThreadIndex());
      handles = new Object[shared.pending / threads.getThreadCount()];
      Arrays.setAll(handles, i -> shared.timers.schedule(Timers.NOTHING, dice.timeoutNanos()));
      seed = dice.timeoutNanos();
      shared.timers.catchUp();
    }
  }

  @Setup
  public void start() {
    timers = contender.start();
    canceller = Executors.newSingleThreadExecutor();
  }

  @TearDown
  public void stop() {
    canceller.shutdownNow();
    timers.close();
  }

  /** Each new timeout replaces the oldest. */
  @Benchmark
  public void churn(Window window) throws InterruptedException {
    Dice dice = new Dice(window.seed++);
    Object[] handles = window.handles;
    int oldest = window.oldest;
    for (int i = 0; i < BATCH; i++) {
      replace(handles, oldest, dice.timeoutNanos());
      oldest = oldest + 1 == handles.length ? 0 : oldest + 1;
    }
    window.oldest = oldest;
    timers.catchUp();
  }

  /** Each new timeout replaces one at random. */
  @Benchmark
  public void random(Window window) throws InterruptedException {
    Dice dice = new Dice(window.seed++);
    Object[] handles = window.handles;
    for (int i = 0; i < BATCH; i++) {
      replace(handles, dice.below(handles.length), dice.timeoutNanos());
    }
    timers.catchUp();
  }

  /** One thread schedules, and another cancels what it is passed. */
  @Benchmark
  public void elsewhere(Window window) throws InterruptedException, ExecutionException {
    Dice dice = new Dice(window.seed++);
    Queue<Future<?>> inFlight = new ArrayDeque<>();
    for (int i = 0; i < BATCH; i += PARCEL) {
      Object[] parcel = new Object[PARCEL];
      Arrays.setAll(parcel, index -> timers.schedule(Timers.NOTHING, dice.timeoutNanos()));
      inFlight.add(canceller.submit(() -> Arrays.asList(parcel).forEach(timers::cancel)));
      if (inFlight.size() > 16) {
        inFlight.remove().get();
      }
    }
    for (Future<?> parcel : inFlight) {
      parcel.get();
    }
    timers.catchUp();
  }

  /** Each timeout is cancelled at once, on an otherwise empty queue. */
  @Benchmark
  public void empty(Window window) throws InterruptedException {
    Dice dice = new Dice(window.seed++);
    for (int i = 0; i < BATCH; i++) {
      timers.cancel(timers.schedule(Timers.NOTHING, dice.timeoutNanos()));
    }
    timers.catchUp();
  }

  /** Each of many connections, at random, shows life and has its idle timeout pushed back. */
  @Benchmark
  public void pushBack(Window window) throws InterruptedException {
    Dice dice = new Dice(window.seed++);
    Object[] handles = window.handles;
    for (int i = 0; i < BATCH; i++) {
      int index = dice.below(handles.length);
      Object handle = timers.pushBack(handles[index], IDLE_NANOS);
      if (handle != handles[index]) {
        handles[index] = handle;
      }
    }
    timers.catchUp();
  }

  /** Tasks come in bursts of {@link #pending}, and each burst is waited for. */
  @Benchmark
  public void execute() throws InterruptedException {
    for (int burst = 0; burst < BATCH / pending; burst++) {
      CountDownLatch done = new CountDownLatch(1);
      for (int i = 1; i < pending; i++) {
        timers.execute(Timers.NOTHING);
      }
      timers.execute(done::countDown);
      done.await();
    }
  }

  private void replace(Object[] handles, int index, long delayNanos) {
    Object old = handles[index];
    handles[index] = timers.schedule(Timers.NOTHING, delayNanos);
    timers.cancel(old);
  }
}
