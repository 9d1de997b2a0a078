package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.support.Failures;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;

/**
 * Passes runs through the scheduler's {@link TaskDecorator}. As in Spring, a rate or a delay is
 * decorated once, and a cron or a trigger is decorated anew inside each run.
 *
 * <p>A decorator may call its task once, never, or once for each tenant, and on any thread.
 */
final class Decoration {
  /** How long a decorator that has returned may still take to call its task on another thread. */
  private static final long LONGEST_WAIT_NANOS = SECONDS.toNanos(10);

  /** The call that a gate wants made inside the decorator, on this thread. */
  private static final ThreadLocal<@Nullable Runnable> GATE_CALL = new ThreadLocal<>();

  /** What a run does as the decorator calls its task. No two of these are called at once. */
  interface Calls {
    void first();

    void again();

    /** The decorator has returned, and its calls have ended. */
    void over();

    /**
     * The decorator has not called the task.
     *
     * @param failure what it threw, if it did
     * @param returnedNanos when it returned
     */
    void none(@Nullable Throwable failure, long returnedNanos);
  }

  private final SchedulerContext context;
  private final RepeatingFuture owner;
  private final boolean servesGates;

  private volatile @Nullable Passage latest;
  private volatile Runnable decorated = this::inside;

  /** It is decorated apart from the task, so that no call of it can be taken for the job's. */
  private volatile Runnable decoratedForGates = Decoration::makeGateCall;

  private Decoration(SchedulerContext context, RepeatingFuture owner, boolean servesGates) {
    this.context = context;
    this.owner = owner;
    this.servesGates = servesGates;
    renew();
  }

  /** Returns the decoration of a task, or null if the scheduler has no decorator. */
  static @Nullable Decoration of(SchedulerContext context, RepeatingFuture owner) {
    return context.host.decorator() == null ? null : new Decoration(context, owner, false);
  }

  /**
   * Returns the decoration of a clustered job, which also covers its gates' calls to their stores.
   */
  static @Nullable Decoration withGates(SchedulerContext context, RepeatingFuture owner) {
    return context.host.decorator() == null ? null : new Decoration(context, owner, true);
  }

  void renew() {
    TaskDecorator decorator = requireNonNullElse(context.host.decorator(), task -> task);
    decorated = decorator.decorate(this::inside);
    if (servesGates) {
      decoratedForGates = decorator.decorate(Decoration::makeGateCall);
    }
  }

  /**
   * Calls the decorated task. Either {@code over} or {@code none} follows, once and on any thread.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The housekeeper logs what its task throws.
  void perform(Calls calls, long periodNanos) {
    Passage passage = new Passage(calls);
    latest = passage;
    try {
      decorated.run();
    } catch (Throwable failure) {
      if (passage.closeIfNotCalled()) {
        calls.none(failure, context.time.nowNanos());
        return;
      }
      owner.reportFailure(failure, "failed in its task decorator");
    }
    long returnedNanos = context.time.nowNanos();
    if (!passage.decoratorReturned()) {
      // The decorator has dropped the task, or has passed it to a thread that it does not wait for.
      context.housekeeper.after(
          Math.min(LONGEST_WAIT_NANOS, periodNanos),
          () -> {
            if (passage.closeIfNotCalled()) {
              calls.none(null, returnedNanos);
            }
          });
    }
  }

  private void inside() {
    Passage passage = latest;
    if (passage != null && !passage.call() && passage.wasCalled()) {
      // The run is over, so the task is on its own. That of a clustered job then throws.
      try {
        owner.body.run();
      } catch (Throwable failure) {
        owner.reportFailure(
            Failures.unwrap(failure),
            "failed in a call that its task decorator made after the run");
      }
    }
  }

  /**
   * Returns a way to make a gate's calls as a run would, such as with the tenant that the decorator
   * sets. If the decorator does not call its task then and there, they are made without it.
   */
  Executor forGates() {
    Runnable wrapper = decoratedForGates;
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

  private static void makeGateCall() {
    Runnable call = GATE_CALL.get();
    GATE_CALL.remove();
    if (call != null) {
      call.run();
    }
  }

  /** The way of one run through the decorator. */
  private static final class Passage {
    private final Calls calls;

    /** Makes the calls take turns, and guards whether one has begun. */
    private final ReentrantLock turn = new ReentrantLock();

    private boolean begun;

    // Guarded by the monitor.
    private int callers;
    private boolean called;
    private boolean returned;
    private boolean closed;

    Passage(Calls calls) {
      this.calls = calls;
    }

    /** Makes one call of the task, or returns false if it comes too late for the run. */
    boolean call() {
      synchronized (this) {
        if (closed) {
          return false;
        }
        called = true;
        callers++;
      }
      turn.lock();
      try {
        if (begun) {
          calls.again();
        } else {
          begun = true;
          calls.first();
        }
      } finally {
        turn.unlock();
        synchronized (this) {
          callers--;
        }
        closeIfOver();
      }
      return true;
    }

    /** Returns whether the task has been called. */
    boolean decoratorReturned() {
      synchronized (this) {
        returned = true;
      }
      closeIfOver();
      return wasCalled();
    }

    private void closeIfOver() {
      synchronized (this) {
        if (closed || !called || !returned || callers > 0) {
          return;
        }
        closed = true;
      }
      calls.over();
    }

    synchronized boolean closeIfNotCalled() {
      closed |= !called;
      return !called;
    }

    synchronized boolean wasCalled() {
      return called;
    }
  }
}
