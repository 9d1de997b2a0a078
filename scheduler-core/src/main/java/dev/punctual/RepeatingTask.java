package dev.punctual;

import dev.punctual.wheel.Nanos;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** A task that goes back into the queue after each run, so that it never overlaps itself. */
abstract class RepeatingTask extends Task<Void> {
  /** Returned by {@link #nextDueNanos} to end the series. */
  static final long END = -1;

  static final long NOT_MOVED = -1;

  /**
   * The nominal time of the run that is pending or in progress, which is before the deadline in the
   * queue when the task is behind. Written under the lock, or by the runner.
   */
  volatile long dueNanos;

  /** The time of the next run, if it was set during this one. Guarded by the lock. */
  long movedToNanos = NOT_MOVED;

  RepeatingTask(Shard shard, Runnable body, long deadlineNanos) {
    super(shard, body, deadlineNanos);
    this.dueNanos = deadlineNanos;
  }

  /**
   * Returns the nominal time of the next run, or {@link #END}. Called after a run, with no lock.
   */
  abstract long nextDueNanos(long nowNanos);

  @Override
  @Nullable Object invoke(Object body) {
    ((Runnable) body).run();
    return null;
  }

  @Override
  final long dueNanos() {
    return dueNanos;
  }

  @Override
  final Problem problemOnFailure() {
    return Problem.SERIES_FAILED;
  }

  @Override
  public final boolean isPeriodic() {
    return true;
  }

  static final class FixedRate extends RepeatingTask {
    private final long periodNanos;
    private final MissedRuns missedRuns;

    FixedRate(Shard shard, Runnable body, long deadlineNanos, long periodNanos, MissedRuns missed) {
      super(shard, body, deadlineNanos);
      this.periodNanos = periodNanos;
      this.missedRuns = missed;
    }

    @Override
    @Nullable Object invoke(Object body) {
      if (missedRuns == MissedRuns.RUN_ONCE) {
        dueNanos = skipSlotsUpTo(shard.engine.nowNanos());
      }
      return super.invoke(body);
    }

    @Override
    long nextDueNanos(long nowNanos) {
      long last = missedRuns == MissedRuns.SKIP ? skipSlotsUpTo(nowNanos - 1) : dueNanos;
      return Nanos.after(last, periodNanos);
    }

    /** Returns the last slot at or before a time, and reports those that it passed over. */
    private long skipSlotsUpTo(long timeNanos) {
      long due = dueNanos;
      long slots = (timeNanos - due) / periodNanos;
      if (slots <= 0) {
        return due;
      }
      shard.engine.events.missed(this, slots);
      return due + slots * periodNanos;
    }
  }

  static final class FixedDelay extends RepeatingTask {
    private final long delayNanos;

    FixedDelay(Shard shard, Runnable body, long deadlineNanos, long delayNanos) {
      super(shard, body, deadlineNanos);
      this.delayNanos = delayNanos;
    }

    @Override
    long nextDueNanos(long nowNanos) {
      return Nanos.after(nowNanos, delayNanos);
    }
  }

  static final class Computed extends RepeatingTask {
    /** Dropped with the body when the task is done. */
    private volatile @Nullable LongUnaryOperator nextDelayNanos;

    Computed(Shard shard, Runnable body, long deadlineNanos, LongUnaryOperator nextDelayNanos) {
      super(shard, body, deadlineNanos);
      this.nextDelayNanos = nextDelayNanos;
    }

    @Override
    long nextDueNanos(long nowNanos) {
      LongUnaryOperator rhythm = nextDelayNanos;
      long delayNanos =
          rhythm == null ? END : rhythm.applyAsLong(shard.engine.originNanos + nowNanos);
      return delayNanos < 0 ? END : Nanos.after(nowNanos, delayNanos);
    }

    @Override
    void complete(int finalState, @Nullable Object outcome) {
      nextDelayNanos = null;
      super.complete(finalState, outcome);
    }
  }
}
