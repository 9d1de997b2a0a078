package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.support.Timebase;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/** An unnamed task at a fixed rate, which catches up, or with a fixed delay. */
final class IntervalTask extends UnnamedTask {
  private final long periodNanos;
  private final boolean isFixedDelay;

  /** Written by the thread of one run after the other, and read by any. */
  private volatile long dueNanos;

  IntervalTask(
      SchedulerContext context,
      Runnable body,
      @Nullable ErrorHandler errorHandler,
      Timetable interval) {
    super(context, body, errorHandler);
    this.periodNanos = interval.periodNanos();
    this.isFixedDelay = interval.isFixedDelay();
    this.dueNanos = Timebase.sum(context.time.nowNanos(), interval.firstDelayNanos());
  }

  @Override
  long lateNanos(long nowNanos) {
    return nowNanos - dueNanos;
  }

  @Override
  boolean moveOn(long startNanos, long endNanos) {
    dueNanos = Timebase.sum(isFixedDelay ? endNanos : dueNanos, periodNanos);
    return false;
  }

  @Override
  long nanosUntilDue(long nowNanos) {
    return Timebase.sum(dueNanos, -nowNanos);
  }

  @Override
  long periodNanos() {
    return periodNanos;
  }

  @Override
  long allowedNanos() {
    return StuckRule.allowedNanos(periodNanos, isFixedDelay, Timebase.NEVER);
  }

  @Override
  boolean endIfOver() {
    return false;
  }

  @Override
  boolean mindsClockSteps() {
    return false;
  }
}
