package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.support.Timebase;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/** A repeating task that is no job. It has no state but its next time, and passes no gate. */
abstract class UnnamedTask extends RepeatingFuture {
  /** Null if the scheduler has no decorator. */
  private final @Nullable Decoration decoration;

  /** Whether a run is with the decorator, which may have taken it to another thread. */
  private volatile boolean decorating;

  UnnamedTask(SchedulerContext context, Runnable body, @Nullable ErrorHandler errorHandler) {
    super(context, body, errorHandler, new Object());
    this.decoration = Decoration.of(context, this);
  }

  /** Returns how late the next run is, or a negative number if it is not due. */
  abstract long lateNanos(long nowNanos);

  /** Works out the next time after a run. Returns whether that run is to be decorated anew. */
  abstract boolean moveOn(long startNanos, long endNanos);

  /** Returns the time between runs, or {@link Timebase#NEVER} if it is not known. */
  abstract long periodNanos();

  @Override
  final void fire() {
    long nowNanos = context.time.nowNanos();
    long lateNanos = decorating || !mayGoOn() ? -1 : lateNanos(nowNanos);
    if (lateNanos < 0) {
      return;
    }
    if (decoration == null) {
      perform(nowNanos, lateNanos);
    } else {
      performWithin(decoration, nowNanos - lateNanos);
    }
  }

  private boolean perform(long startNanos, long lateNanos) {
    TaskRun run = new TaskRun(context, this, startNanos);
    run.perform(body, lateNanos);
    return moveOn(startNanos, run.endNanos);
  }

  private void performWithin(Decoration decorated, long dueNanos) {
    decorating = true;
    decorated.perform(
        new Decoration.Calls() {
          @Override
          public void first() {
            long startNanos = context.time.nowNanos();
            if (perform(startNanos, startNanos - dueNanos)) {
              decorated.renew();
            }
          }

          @Override
          public void again() {
            long startNanos = context.time.nowNanos();
            new TaskRun(context, UnnamedTask.this, startNanos).perform(body, startNanos - dueNanos);
          }

          @Override
          public void over() {
            decorating = false;
            rearm();
          }

          @Override
          public void none(@Nullable Throwable failure, long returnedNanos) {
            try {
              if (failure != null) {
                reportFailure(failure, "failed");
              }
              if (moveOn(returnedNanos, returnedNanos)) {
                decorated.renew();
              }
            } finally {
              over();
            }
          }
        },
        periodNanos());
  }

  @Override
  final long nanosUntilFiring(long nowNanos) {
    return decorating ? Timebase.NEVER : nanosUntilDue(nowNanos);
  }

  @Override
  final boolean isHeld() {
    return decorating;
  }

  @Override
  final String subject() {
    return TaskRun.SUBJECT;
  }
}
