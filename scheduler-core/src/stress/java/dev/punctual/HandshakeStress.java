package dev.punctual;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.L_Result;

/**
 * The real worker goes to sleep on an empty queue while a task arrives. This is its time source.
 */
@JCStressTest
@Outcome(id = "saw the task", expect = Expect.ACCEPTABLE)
@Outcome(id = "was woken", expect = Expect.ACCEPTABLE)
@Outcome(expect = Expect.FORBIDDEN, desc = "It sleeps with a task due")
@State
public class HandshakeStress implements TimeSource {
  private static final Thread NEVER_STARTED = new Thread(() -> {});

  private final Engine engine = Scheduler.builder().shards(1).timeSource(this).build().engine;
  private final Worker worker = new Worker(engine, engine.pool, body -> NEVER_STARTED);
  private final Task<?> task =
      new OneShotTasks.OfRunnable(engine.shards.ofCurrentThread(), () -> {}, 0);
  private volatile boolean submitted;
  private volatile boolean unparked;
  private String fate = "saw the task";

  @Actor
  public void work(L_Result result) {
    worker.step();
    result.r1 = fate;
  }

  /** What {@link Engine#submit} does, short of starting a thread. */
  @Actor
  public void submit() {
    engine.pool.announce(task.shard.submit(task, false));
    submitted = true;
  }

  @Override
  public long nanoTime() {
    return 0;
  }

  @Override
  public void parkNanos(long nanos) {
    while (!submitted) {
      Thread.onSpinWait();
    }
    fate = unparked ? "was woken" : "overslept";
    engine.pool.stop();
  }

  @Override
  public void unpark(Thread thread) {
    unparked = true;
  }
}
