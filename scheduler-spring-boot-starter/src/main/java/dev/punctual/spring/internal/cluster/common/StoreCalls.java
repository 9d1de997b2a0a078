package dev.punctual.spring.internal.cluster.common;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.TimeSource;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.internal.support.Uninterruptibly;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes the calls to a store, on threads that run no job, and waits for each only so long: a store
 * that hangs is a store that is down. A call that is given up on loses its place, so that any
 * number of them cannot keep later ones from being made.
 *
 * <p>A test on virtual time gives it an executor that makes each call at once, on the caller's
 * thread.
 */
public final class StoreCalls {
  private static final int MOST_AT_ONCE = 32;
  private static final int MOST_WHILE_HANGING = 2;
  private static final Duration LONGEST_CLOSE = Duration.ofSeconds(1);
  public static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

  private final TimeSource time;
  private final Scheduler timers;

  /** The timers that stand still while the application is stopped. */
  private final Scheduler timersWhileStarted;

  private final Executor threads;

  // Guarded by the monitor.
  private final Lane urgent = new Lane();
  private final Lane others = new Lane();
  private final Lane aside = new Lane();
  private final List<Lane> lanes = List.of(urgent, others, aside);
  private boolean closed;

  /** Calls that have places of their own, so that other kinds cannot keep them waiting. */
  private static final class Lane {
    final Queue<Call<?>> queued = new ArrayDeque<>();
    int live;

    /** While calls hang, few are made at a time, since each may keep its thread for ever. */
    boolean hanging;
  }

  public StoreCalls(TimeSource time, Executor threads) {
    this(
        time,
        threads,
        () ->
            Scheduler.builder()
                .timeSource(time)
                .threadFactory(StorePool.daemons())
                .rejectionHandler((task, shutDown) -> task.cancel(false))
                .build());
  }

  /**
   * Creates it with timers that the caller knows of.
   *
   * @param timers makes a scheduler on the same time
   */
  public StoreCalls(TimeSource time, Executor threads, Supplier<Scheduler> timers) {
    this.time = time;
    this.threads = threads;
    this.timers = timers.get();
    this.timersWhileStarted = timers.get();
  }

  /** Waits for an answer by this clock, which for a test's means advancing it. */
  public <T> T await(CompletableFuture<T> answer) {
    Thread waiter = Thread.currentThread();
    Futures.whenDone(answer, (done, failure) -> time.unpark(waiter));
    boolean interrupted = false;
    while (!answer.isDone() && !timers.isShutdown()) {
      interrupted |= Thread.interrupted();
      time.parkNanos(MILLISECONDS.toNanos(10));
    }
    if (interrupted) {
      waiter.interrupt();
    }
    answer.completeExceptionally(new IllegalStateException("The application has closed"));
    return answer.join();
  }

  /**
   * Holds back or lets go the tasks of {@link #afterWhileStarted}. Runs in progress keep their
   * locks.
   */
  public void setStarted(boolean started) {
    if (started) {
      timersWhileStarted.resume();
    } else {
      timersWhileStarted.pause();
    }
  }

  /** Runs a quick task later, but not while the application is stopped. No run may wait for it. */
  public Pending afterWhileStarted(Duration delay, Runnable task) {
    return new Pending(timersWhileStarted, delay, task);
  }

  public long nowNanos() {
    return time.nanoTime();
  }

  /**
   * Returns how long to wait for a call under a lease. A lock that took longer would have little
   * left.
   */
  public static Duration timeoutFor(Duration lease) {
    return Collections.min(List.of(lease.dividedBy(2), LONGEST_WAIT));
  }

  /** Makes a call after those that are waiting. */
  public <T extends @Nullable Object> CompletableFuture<T> call(
      Duration timeout, Supplier<T> call) {
    return submit(new Call<>(others, timeout, call));
  }

  /** Makes a call that keeps or ends something. Ordinary calls cannot keep it waiting. */
  public <T extends @Nullable Object> CompletableFuture<T> callWithPriority(
      Duration timeout, Supplier<T> call) {
    return submit(new Call<>(urgent, timeout, call));
  }

  /** Makes a call that may take long or wait for a lock, and that no run waits for. */
  public <T extends @Nullable Object> CompletableFuture<T> callAside(
      Duration timeout, Supplier<T> call) {
    return submit(new Call<>(aside, timeout, call));
  }

  /** Runs a quick task later, unless this has been closed by then. */
  public Pending after(Duration delay, Runnable task) {
    return new Pending(timers, delay, task);
  }

  /** Completes after a time, unless this has been closed by then. */
  public CompletableFuture<Boolean> delay(Duration time) {
    CompletableFuture<Boolean> later = new CompletableFuture<>();
    after(time, () -> later.complete(true));
    return later;
  }

  /** Fails a future that is not done in time. The work behind it goes on. */
  public <T extends @Nullable Object> CompletableFuture<T> failAfter(
      Duration timeout, CompletableFuture<T> answer) {
    if (!answer.isDone()) {
      Pending limit = after(timeout, () -> answer.completeExceptionally(noAnswerIn(timeout)));
      Futures.whenDone(answer, (result, failure) -> limit.cancel());
    }
    return answer;
  }

  private static TimeoutException noAnswerIn(Duration timeout) {
    return new TimeoutException(
        "The store did not answer in " + Durations.describe(timeout.toNanos()));
  }

  /**
   * Gives the calls in progress a second to end, and then ends the threads, so that a servlet
   * container finds none. A lock that comes later is given back by its own thread.
   */
  public void close() {
    Uninterruptibly.await(LONGEST_CLOSE, this::awaitCalls);
    List<Call<?>> dropped;
    synchronized (this) {
      closed = true;
      dropped = dequeue(call -> true);
    }
    timers.shutdownNow();
    timersWhileStarted.shutdownNow();
    dropped.forEach(
        call ->
            call.answer.completeExceptionally(
                new IllegalStateException("The application has closed")));
    if (threads instanceof StorePool pool) {
      pool.close();
    }
    Uninterruptibly.awaitEndOf(timers);
    Uninterruptibly.awaitEndOf(timersWhileStarted);
  }

  private synchronized void awaitCalls(long timeoutNanos) throws InterruptedException {
    long endNanos = System.nanoTime() + timeoutNanos;
    while (urgent.live + others.live + aside.live > 0 && endNanos - System.nanoTime() > 0) {
      NANOSECONDS.timedWait(this, endNanos - System.nanoTime());
    }
  }

  private <T extends @Nullable Object> CompletableFuture<T> submit(Call<T> call) {
    boolean queued;
    synchronized (this) {
      queued = !closed && call.lane.queued.add(call);
    }
    if (!queued) {
      return CompletableFuture.supplyAsync(call.body, Runnable::run);
    }
    dispatch();
    return call.answer;
  }

  private void dispatch() {
    for (Call<?> call = next(); call != null; call = next()) {
      try {
        threads.execute(call);
      } catch (RejectedExecutionException | OutOfMemoryError noThread) {
        call.vacate(false);
        call.answer.completeExceptionally(noThread);
      }
    }
  }

  private synchronized @Nullable Call<?> next() {
    for (Lane lane : lanes) {
      if (!lane.queued.isEmpty()
          && lane.live < (lane.hanging ? MOST_WHILE_HANGING : MOST_AT_ONCE)) {
        lane.live++;
        return lane.queued.remove();
      }
    }
    return null;
  }

  private synchronized List<Call<?>> dequeue(Predicate<Call<?>> which) {
    List<Call<?>> taken = new ArrayList<>();
    for (Lane lane : lanes) {
      lane.queued.removeIf(call -> which.test(call) && taken.add(call));
    }
    return taken;
  }

  /** A task that waits for its time. */
  public static final class Pending {
    private final TaskFuture<?> task;

    private Pending(Scheduler timers, Duration delay, Runnable step) {
      this.task =
          timers.schedule(
              () -> Futures.runLoggingFailure(step), NANOSECONDS.convert(delay), NANOSECONDS);
    }

    /** Returns whether the task will now never start. */
    public boolean cancel() {
      return task.cancelIfPending();
    }
  }

  private final class Call<T extends @Nullable Object> implements Runnable {
    final CompletableFuture<T> answer = new CompletableFuture<>();
    final Supplier<T> body;
    private final Lane lane;
    private final Duration timeout;
    private final long queuedAtNanos = nowNanos();

    /** Guarded by the outer monitor. */
    private boolean vacated;

    Call(Lane lane, Duration timeout, Supplier<T> body) {
      this.lane = lane;
      this.timeout = timeout;
      this.body = body;
    }

    @Override
    public void run() {
      Thread thread = Thread.currentThread();
      Pending limit = after(timeout, () -> giveUp(thread));
      try {
        T result = body.get();
        vacate(false);
        answer.complete(result);
      } catch (Throwable failure) {
        vacate(false);
        answer.completeExceptionally(failure);
      } finally {
        limit.cancel();
        dispatch();
      }
    }

    private void giveUp(Thread thread) {
      synchronized (StoreCalls.this) {
        if (vacated) {
          return;
        }
        vacate(true);
        StorePool.interruptIfWaiting(thread);
      }
      timeOut();
      // Those that have waited as long behind it would each wait for their own call to hang.
      long nowNanos = time.nanoTime();
      dequeue(call -> call.lane == lane && nowNanos - call.queuedAtNanos >= call.timeout.toNanos())
          .forEach(Call::timeOut);
      dispatch();
    }

    private void timeOut() {
      answer.completeExceptionally(noAnswerIn(timeout));
    }

    void vacate(boolean hung) {
      synchronized (StoreCalls.this) {
        if (!vacated) {
          vacated = true;
          lane.hanging = hung;
          lane.live--;
          StoreCalls.this.notifyAll();
        }
      }
    }
  }
}
