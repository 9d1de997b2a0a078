package dev.punctual;

import dev.punctual.wheel.Lane;
import dev.punctual.wheel.TimerWheel;

/**
 * Takes a burst of {@code execute} calls without its shard's lock, so that the submitter and the
 * worker do not take turns. The shard collects all that has arrived in one step.
 *
 * <p>It is open only while the shard's {@link Lane} holds a task. That task is ahead of all that
 * wait here, so they lower no bound, need no wake-up and cannot be overtaken by a timer. Nobody has
 * their futures, so none is cancelled or moved here. The shard closes it before it queues, counts
 * or lists anything.
 *
 * <p>Its lock may be taken under the shard's, and never the other way round.
 */
final class Inbox extends ShardLock {

  private final Engine engine;

  // Guarded by the lock.
  private final Lane arrivals = new Lane();
  private int sequence;
  private long count;

  /** Written under both locks. A submitter also reads it with none, to skip a closed inbox. */
  private boolean open;

  long tail0, tail1, tail2, tail3, tail4, tail5, tail6, tail7;

  Inbox(Engine engine) {
    this.engine = engine;
  }

  @Override
  boolean isOnPoolThread() {
    return engine.pool.owns(Thread.currentThread());
  }

  /** The worker comes seldom and leaves at once, so there are no turns to take. */
  @Override
  long firstCheckNanos() {
    return isOnPoolThread() ? super.firstCheckNanos() : ONE_HOLD_NANOS;
  }

  /** Returns false if the task must go to the shard itself. */
  boolean offer(Task<?> task) {
    if (!open) {
      return false;
    }
    lock();
    try {
      task.sequence = sequence + (int) count;
      if (!open || engine.lifecycle.isShutdownSeenByLock() || !arrivals.offer(task)) {
        return false;
      }
      count++;
      return true;
    } finally {
      unlock();
    }
  }

  /** Takes tasks from now on, which follow the one that is last in the shard's lane. */
  void openAfter(Task<?> last) {
    lockAhead();
    sequence = last.sequence + 1;
    arrivals.follow(last);
    open = true;
    unlock();
  }

  /** Moves all tasks to the wheel and returns how many. If there are none, it closes. */
  long emptyInto(TimerWheel wheel, boolean stayOpen) {
    lockAhead();
    try {
      long moved = count;
      sequence += (int) moved;
      count = 0;
      open = stayOpen && moved > 0;
      wheel.addAllDue(arrivals);
      return moved;
    } finally {
      unlock();
    }
  }
}
