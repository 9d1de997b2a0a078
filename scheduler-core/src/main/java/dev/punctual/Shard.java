package dev.punctual;

import dev.punctual.Shards.Capacity;
import dev.punctual.Shards.Tally;
import dev.punctual.Task.Completion;
import dev.punctual.wheel.Entry;
import dev.punctual.wheel.Nanos;
import dev.punctual.wheel.TimerWheel;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * A timer wheel, its lock and its counters. A task belongs to one shard for life, and every change
 * of its state is made here, under the lock, so no two can race. No user code runs under the lock,
 * and waking threads and telling listeners is left to the {@link Engine}, after it is released.
 */
final class Shard extends ShardLock {
  /** Returned in place of a wake-up time when the task was not queued. */
  static final long REFUSED = -1;

  private static final VarHandle NEXT_DUE =
      Handles.find(MethodHandles.lookup(), "nextDueNanos", long.class);

  final Engine engine;
  final int number;
  final Inbox inbox;
  private final @Nullable Capacity capacity;

  /**
   * Nothing here needs a thread before this time. Written under the lock and read without it. An
   * insert may lower it, a search for a due task raises it, and a cancel leaves it alone.
   */
  volatile long nextDueNanos;

  // Guarded by the lock.
  private final TimerWheel wheel = new TimerWheel();
  private boolean inboxIsOpen;
  private int sequence;
  private long accepted;
  private long pending;
  private long running;
  private long runs;
  private long succeeded;
  private long failed;
  private long cancelled;

  long tail0, tail1, tail2, tail3, tail4, tail5, tail6, tail7;

  Shard(Engine engine, int number, @Nullable Capacity capacity) {
    this.engine = engine;
    this.number = number;
    this.capacity = capacity;
    this.inbox = new Inbox(engine);
    raiseNextDue();
  }

  @Override
  boolean isOnPoolThread() {
    return engine.pool.owns(Thread.currentThread());
  }

  /**
   * A worker spends most of its time in tasks, so whoever it meets here has no turns to take with
   * it.
   */
  @Override
  long firstCheckNanos() {
    return isOnPoolThread() ? ONE_HOLD_NANOS : super.firstCheckNanos();
  }

  /** Queues a new task. Returns {@link #REFUSED}, or what {@link #enqueue} does. */
  long submit(Task<?> task, boolean dueNow) {
    lock();
    try {
      if (engine.lifecycle.isShutdownSeenByLock()) {
        return REFUSED;
      }
      long wakeNanos = enqueue(task, dueNow);
      accepted++;
      if (task instanceof OneShotTasks.Executed && wheel.isBehindInLane(task)) {
        inbox.openAfter(task);
        inboxIsOpen = true;
      }
      return wakeNanos;
    } finally {
      unlock();
    }
  }

  /** Undoes {@link #submit}, unless the task has been picked or cancelled since. */
  boolean withdraw(Task<?> task) {
    lock();
    try {
      collectInbox(false);
      if (task.state() != Task.PENDING) {
        return false;
      }
      dequeue(task);
      accepted--;
      task.setState(Task.REJECTED);
      return true;
    } finally {
      unlock();
    }
  }

  /**
   * Takes the first task if it is due and not after {@code limitNanos}, where another shard may
   * have an earlier one. Otherwise it cascades a batch. Either way it brings {@link #nextDueNanos}
   * up to date, so a caller that gets null makes progress by asking again.
   */
  @Nullable Task<?> pick(long nowNanos, long limitNanos, @Nullable Thread runner) {
    lock();
    try {
      if (!engine.lifecycle.allowsPicks()) {
        return null;
      }
      long dueByNanos = Math.min(nowNanos, limitNanos);
      Task<?> task = (Task<?>) wheel.firstDue(dueByNanos);
      if (task == null) {
        wheel.cascade(nowNanos);
        task = (Task<?>) wheel.firstDue(dueByNanos);
      }
      if (task != null) {
        dequeueToRun(task, runner);
      }
      wheel.trim();
      raiseNextDue();
      return task;
    } finally {
      unlock();
    }
  }

  /** Picks one particular task, due or not, for the calling thread. */
  boolean pickForCaller(Task<?> task) {
    lock();
    try {
      if (task.state() == Task.PENDING) {
        dequeueToRun(task, Thread.currentThread());
        return true;
      }
      if (task.state() == Task.REJECTED) {
        accepted++;
        markRunning(task, Thread.currentThread());
        return true;
      }
      return false;
    } finally {
      unlock();
    }
  }

  /** Records the calling thread as the one that runs a task that was handed off. */
  void attachCaller(Task<?> task) {
    lock();
    try {
      task.place = Thread.currentThread();
    } finally {
      unlock();
    }
  }

  /**
   * Queues a repeating task again after a run. Returns {@link #REFUSED} if it was cancelled or
   * shutdown ends it, or else what {@link #enqueue} does.
   */
  long rearm(RepeatingTask task, long dueNanos, long nowNanos) {
    lock();
    try {
      if (task.state() != Task.RUNNING || !engine.lifecycle.allowsRepeats()) {
        return REFUSED;
      }
      long due = task.movedToNanos == RepeatingTask.NOT_MOVED ? dueNanos : task.movedToNanos;
      // A task that is behind keeps its nominal time, but queues behind what is already due.
      task.deadlineNanos = Math.max(due, nowNanos);
      long wakeNanos = enqueue(task, false);
      task.dueNanos = due;
      task.movedToNanos = RepeatingTask.NOT_MOVED;
      task.setState(Task.PENDING);
      running--;
      return wakeNanos;
    } finally {
      unlock();
    }
  }

  /** Gives a task a new deadline. Returns {@link #REFUSED}, or what {@link #enqueue} does. */
  long move(Task<?> task, long deadlineNanos) {
    lock();
    try {
      if (task.state() == Task.RUNNING && task instanceof RepeatingTask repeating) {
        repeating.movedToNanos = deadlineNanos;
        return Nanos.NEVER;
      }
      if (task.state() != Task.PENDING) {
        return REFUSED;
      }
      boolean stays = wheel.mayStay(task, deadlineNanos);
      if (!stays) {
        wheel.makeRoom(deadlineNanos);
        dequeue(task);
      }
      task.deadlineNanos = deadlineNanos;
      if (task instanceof RepeatingTask repeating) {
        repeating.dueNanos = deadlineNanos;
      }
      if (stays) {
        collectInbox(false);
        task.sequence = sequence++;
        return Nanos.NEVER;
      }
      return enqueue(task, false);
    } finally {
      unlock();
    }
  }

  /** Ends a run for good. Returns false if a cancel has already completed the future. */
  boolean finish(Task<?> task, @Nullable Object result, @Nullable Throwable failure) {
    lock();
    try {
      running--;
      task.place = null;
      if (task.state() != Task.RUNNING) {
        return false;
      }
      if (task.isPeriodic()) {
        releaseCapacity();
      }
      if (failure == null) {
        succeeded++;
        task.complete(Task.SUCCEEDED, result);
      } else {
        failed++;
        task.complete(Task.FAILED, failure);
      }
      return true;
    } finally {
      unlock();
    }
  }

  /** Cancels a task that waits in the queue. This is the common case, kept short to be inlined. */
  boolean cancelPending(Task<?> task) {
    lock();
    try {
      return cancelIfQueued(task);
    } finally {
      unlock();
    }
  }

  /** Cancels a task in whatever state it is, and interrupts its run if asked to. */
  boolean cancel(Task<?> task, boolean interrupt) {
    Thread runner = null;
    lock();
    try {
      if (task.state() == Task.REJECTED) {
        task.complete(Task.DISCARDED, null);
        return true;
      }
      if (task.state() != Task.RUNNING) {
        return cancelIfQueued(task);
      }
      if (interrupt && task.place instanceof Thread thread) {
        runner = thread;
      }
      if (task.isPeriodic()) {
        releaseCapacity();
      }
      cancelled++;
      task.complete(runner == null ? Task.CANCELLED : Task.INTERRUPTING, null);
    } finally {
      unlock();
    }
    if (runner != null) {
      task.deliverInterrupt(runner);
    }
    return true;
  }

  /** Returns the latch to wait on, or null if the task is done. */
  @Nullable CountDownLatch latchOf(Task<?> task) {
    lock();
    try {
      return task.isDone() ? null : completionOf(task).latch();
    } finally {
      unlock();
    }
  }

  /** Returns false if the task is done, and so will not call it. */
  boolean addCallback(Task<?> task, Runnable callback) {
    lock();
    try {
      if (task.isDone()) {
        return false;
      }
      completionOf(task).add(callback);
      return true;
    } finally {
      unlock();
    }
  }

  private static Completion completionOf(Task<?> task) {
    if (task.completion == null) {
      task.completion = new Completion();
    }
    return task.completion;
  }

  long dueNanosOf(Task<?> task) {
    lock();
    try {
      return task.dueNanos();
    } finally {
      unlock();
    }
  }

  /** Returns how long the first task has been due, cascading batch by batch to find it. */
  long overdueNanos(long nowNanos) {
    while (nextDueNanos <= nowNanos) {
      lock();
      try {
        Entry first = wheel.firstDue(nowNanos);
        if (first != null) {
          return nowNanos - first.deadlineNanos;
        }
        if (!wheel.mayHideDue(nowNanos)) {
          // The task that set the bound may have been cancelled while all workers are busy.
          raiseNextDue();
          break;
        }
        wheel.cascade(nowNanos);
      } finally {
        unlock();
      }
    }
    return 0;
  }

  boolean isEmpty() {
    lock();
    try {
      return pending == 0 && running == 0;
    } finally {
      unlock();
    }
  }

  void collectPending(List<Task<?>> tasks, boolean repeatingOnly) {
    lock();
    try {
      collectInbox(false);
      wheel.forEach(
          entry -> {
            if (!repeatingOnly || entry instanceof RepeatingTask) {
              tasks.add((Task<?>) entry);
            }
          });
    } finally {
      unlock();
    }
  }

  void addCountersTo(Tally tally) {
    lock();
    try {
      collectInbox(false);
      tally.accepted += accepted;
      tally.pending += pending;
      tally.running += running;
      tally.runs += runs;
      tally.succeeded += succeeded;
      tally.failed += failed;
      tally.cancelled += cancelled;
    } finally {
      unlock();
    }
  }

  /**
   * Returns the time to which the task lowered {@link #nextDueNanos}, which the caller must
   * announce to the workers, or {@link Nanos#NEVER} if it did not.
   */
  private long enqueue(Task<?> task, boolean dueNow) {
    collectInbox(false);
    task.sequence = sequence++;
    long wakeNanos = dueNow ? wheel.addDue(task) : wheel.add(task);
    pending++;
    if (wakeNanos == Nanos.NEVER || wakeNanos >= nextDueNanos) {
      return Nanos.NEVER;
    }
    nextDueNanos = wakeNanos;
    return wakeNanos;
  }

  /** Needs no fence: a reader that misses a higher bound merely wakes for nothing. */
  private void raiseNextDue() {
    NEXT_DUE.setOpaque(this, wheel.nextDueNanos());
  }

  private void dequeue(Task<?> task) {
    wheel.remove(task);
    afterRemoval();
  }

  private void afterRemoval() {
    pending--;
    if (inboxIsOpen && wheel.isLaneEmpty()) {
      collectInbox(true);
    }
  }

  private void collectInbox(boolean stayOpen) {
    if (inboxIsOpen) {
      long arrived = inbox.emptyInto(wheel, stayOpen);
      inboxIsOpen = stayOpen && arrived > 0;
      sequence += (int) arrived;
      accepted += arrived;
      pending += arrived;
    }
  }

  private boolean cancelIfQueued(Task<?> task) {
    if (task.state() != Task.PENDING) {
      return false;
    }
    wheel.discard(task, pending);
    afterRemoval();
    releaseCapacity(); // First, so that whoever sees the task done finds its place free.
    cancelled++;
    task.complete(Task.CANCELLED, null);
    return true;
  }

  private void dequeueToRun(Task<?> task, @Nullable Thread runner) {
    dequeue(task);
    if (!task.isPeriodic()) {
      releaseCapacity();
    }
    markRunning(task, runner);
  }

  private void markRunning(Task<?> task, @Nullable Thread runner) {
    running++;
    runs++;
    task.place = runner;
    task.setState(Task.RUNNING);
  }

  private void releaseCapacity() {
    if (capacity != null) {
      capacity.release();
    }
  }
}
