package dev.punctual;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.ZII_Result;
import org.openjdk.jcstress.infra.results.ZI_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The changes of a task's state, two at a time. Virtual time lets an actor be the worker. */
public final class TaskStress {
  private static final ZonedDateTime START = ZonedDateTime.parse("2030-01-01T00:00Z");

  private TaskStress() {}

  private static Scheduler schedulerOn(VirtualTime time) {
    return Scheduler.builder()
        .timeSource(time)
        .rejectionHandler((task, reason) -> task.cancel(false))
        .build();
  }

  @JCStressTest
  @Outcome(id = "true, 0", expect = Expect.ACCEPTABLE, desc = "Cancelled, and never ran")
  @Outcome(id = "false, 1", expect = Expect.ACCEPTABLE, desc = "Ran, and was not cancelled")
  @Outcome(expect = Expect.FORBIDDEN)
  @State
  public static class CancelAgainstPick {
    private final VirtualTime time = new VirtualTime(START);
    private int runs;
    private final TaskFuture<?> task = schedulerOn(time).submit(() -> runs++);

    @Actor
    public void cancel(ZI_Result result) {
      result.r1 = task.cancelIfPending();
    }

    @Actor
    public void work(ZI_Result result) {
      time.advance(Duration.ZERO);
      result.r2 = runs;
    }
  }

  @JCStressTest
  @Outcome(id = "true, 0, 1", expect = Expect.ACCEPTABLE, desc = "Cancelled once, and gone")
  @Outcome(expect = Expect.FORBIDDEN)
  @State
  public static class CancelAgainstRearm {
    private final VirtualTime time = new VirtualTime(START);
    private final Scheduler scheduler = schedulerOn(time);
    private final TaskFuture<?> task = scheduler.scheduleAtFixedRate(() -> {}, 0, 1, NANOSECONDS);

    @Actor
    public void cancel(ZII_Result result) {
      result.r1 = task.cancel(false);
    }

    @Actor
    public void work() {
      time.advance(Duration.ofNanos(2));
    }

    @Arbiter
    public void count(ZII_Result result) {
      SchedulerStats stats = scheduler.stats();
      result.r2 = (int) (stats.pending() + stats.running());
      result.r3 = (int) stats.cancelled();
    }
  }

  @JCStressTest
  @Outcome(
      id = {"7, 1", "42, 1"},
      expect = Expect.ACCEPTABLE,
      desc = "Not done yet, or the whole result; one callback")
  @Outcome(expect = Expect.FORBIDDEN)
  @State
  public static class WatchAgainstCompletion {
    private final VirtualTime time = new VirtualTime(START);
    private final TaskFuture<int[]> task = schedulerOn(time).submit(() -> new int[] {42});
    private final AtomicInteger callbacks = new AtomicInteger();

    @Actor
    public void watch(II_Result result) {
      try {
        result.r1 = task.isDone() ? task.get()[0] : 7;
      } catch (InterruptedException | ExecutionException | NullPointerException broken) {
        result.r1 = -1;
      }
      task.whenDone(callbacks::incrementAndGet);
    }

    @Actor
    public void work() {
      time.advance(Duration.ZERO);
    }

    @Arbiter
    public void count(II_Result result) {
      result.r2 = callbacks.get();
    }
  }

  @JCStressTest
  @Outcome(
      id = "true, true",
      expect = Expect.ACCEPTABLE,
      desc = "Rejected or cancelled, and terminated")
  @Outcome(expect = Expect.FORBIDDEN)
  @State
  public static class SubmitAgainstShutdown {
    private final Scheduler scheduler = schedulerOn(new VirtualTime(START));
    private Future<?> task;

    @Actor
    public void submit() {
      task = scheduler.scheduleAtFixedRate(() -> {}, 0, 1, SECONDS);
    }

    @Actor
    public void shutDown() {
      scheduler.shutdown();
    }

    @Arbiter
    public void check(ZZ_Result result) {
      result.r1 = task.isCancelled();
      result.r2 = scheduler.isTerminated();
    }
  }
}
