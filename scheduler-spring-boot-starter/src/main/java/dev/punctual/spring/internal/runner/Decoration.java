package dev.punctual.spring.internal.runner;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;

/**
 * Passes runs through the scheduler's {@link TaskDecorator}. As in Spring, a rate or a delay is
 * decorated once, and a cron or a trigger is decorated anew inside each run.
 */
final class Decoration {
  private static final long PATIENCE_NANOS = SECONDS.toNanos(10);

  /** What the decorated task is to do in place of a run, on this thread. */
  private static final ThreadLocal<@Nullable Runnable> GATE_CALL = new ThreadLocal<>();

  /** Is told that the decorator did not call the task. */
  interface NotCalled {
    /**
     * Ends the run.
     *
     * @param failure what the decorator threw, if it did
     * @param returnedNanos when it returned
     */
    void accept(@Nullable Throwable failure, long returnedNanos);
  }

  private final SchedulerContext context;
  private final RepeatingFuture owner;

  /** The run that the decorated task is to perform. Whoever takes it out ends it. */
  private final AtomicReference<@Nullable Runnable> next = new AtomicReference<>();

  private volatile Runnable decorated = this::inside;

  private Decoration(SchedulerContext context, RepeatingFuture owner) {
    this.context = context;
    this.owner = owner;
    renew();
  }

  /** Returns null if the scheduler has no decorator. */
  static @Nullable Decoration of(SchedulerContext context, RepeatingFuture owner) {
    return context.host.decorator() == null ? null : new Decoration(context, owner);
  }

  void renew() {
    TaskDecorator decorator = context.host.decorator();
    decorated = decorator == null ? this::inside : decorator.decorate(this::inside);
  }

  /** Calls exactly one of the run and its alternative, here or on another thread. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void perform(Runnable run, NotCalled otherwise, long periodNanos) {
    next.set(run);
    try {
      decorated.run();
    } catch (Throwable failure) {
      if (next.compareAndSet(run, null)) {
        otherwise.accept(failure, context.time.nowNanos());
      } else {
        owner.reportFailure(failure, "failed in its task decorator");
      }
    }
    if (next.get() == run) {
      // The decorator has dropped the task, or has passed it to a thread that it does not wait for.
      long returnedNanos = context.time.nowNanos();
      context.housekeeper.after(
          Math.min(PATIENCE_NANOS, periodNanos),
          () -> {
            if (next.compareAndSet(run, null)) {
              otherwise.accept(null, returnedNanos);
            }
          });
    }
  }

  /**
   * Returns a way to make a gate's calls as a run would, such as with the tenant that the decorator
   * sets. If the decorator does not call its task then and there, they are made without it.
   */
  Executor forGates() {
    Runnable wrapper = decorated;
    return call -> {
      GATE_CALL.set(call);
      try {
        wrapper.run();
        makeGateCall();
      } catch (RuntimeException failure) {
        // Once the call has been made, its caller must learn what it brought, such as a lock.
        if (GATE_CALL.get() != null) {
          throw failure;
        }
      } finally {
        GATE_CALL.remove();
      }
    };
  }

  private static boolean makeGateCall() {
    Runnable call = GATE_CALL.get();
    GATE_CALL.remove();
    if (call != null) {
      call.run();
    }
    return call != null;
  }

  private void inside() {
    Runnable run = makeGateCall() ? null : next.getAndSet(null);
    if (run != null) {
      run.run();
    }
  }
}
