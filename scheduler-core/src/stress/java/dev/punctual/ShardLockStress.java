package dev.punctual;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

@JCStressTest
@Outcome(
    id = "2, 2",
    expect = Expect.ACCEPTABLE,
    desc = "Each holder saw the other's writes, or none")
@Outcome(expect = Expect.FORBIDDEN, desc = "An update was lost")
@State
public class ShardLockStress {
  private final ShardLock lock = new ShardLock();
  private int first;
  private int second;

  @Actor
  public void one() {
    increment();
  }

  @Actor
  public void other() {
    increment();
  }

  @Arbiter
  public void count(II_Result result) {
    result.r1 = first;
    result.r2 = second;
  }

  private void increment() {
    lock.lock();
    first = second + 1;
    second++;
    lock.unlock();
  }
}
