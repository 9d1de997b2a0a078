package dev.punctual.spring.internal.run.checkpoints;

import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/**
 * The checkpoint of one attempt. A position that is set in a transaction waits in a {@link
 * PendingCheckpoint}, so that it is never ahead of the work that has been committed.
 */
public final class Checkpoints {
  private static final boolean HAS_TRANSACTIONS =
      ClassUtils.isPresent(
          "org.springframework.transaction.support.TransactionSynchronizationManager",
          Checkpoints.class.getClassLoader());

  /** One call of {@code checkpoint}. A later call has a higher number. */
  record Mark(long number, String position) {}

  final CheckpointStore store;
  private final Runnable beforeLoneWrite;
  private volatile @Nullable IllegalStateException lost;

  // Guarded by the monitor, which is never held for a call to the store.
  private long marks;
  private long latestStored;

  /** Whether {@link #stored} is what the store has. It is not after a commit with no answer. */
  private boolean isKnown;

  private boolean wasRead;
  private @Nullable String initial;
  private @Nullable String stored;

  /**
   * Creates it, and reads nothing yet.
   *
   * @param beforeLoneWrite is called before a checkpoint is stored outside any transaction
   */
  public Checkpoints(CheckpointStore store, Runnable beforeLoneWrite) {
    this.store = store;
    this.beforeLoneWrite = beforeLoneWrite;
  }

  public @Nullable String last() {
    Mark pending = HAS_TRANSACTIONS ? PendingCheckpoint.markOf(this) : null;
    return pending != null && isNews(pending) ? pending.position() : read();
  }

  private @Nullable String read() {
    IllegalStateException failure = lost;
    if (failure != null) {
      lost = null;
      throw failure;
    }
    synchronized (this) {
      if (isKnown) {
        return stored;
      }
    }
    String found = store.read();
    synchronized (this) {
      initial = wasRead ? initial : found;
      stored = isKnown ? stored : found;
      wasRead = true;
      isKnown = true;
      return stored;
    }
  }

  public void set(String position) {
    read();
    Mark mark;
    synchronized (this) {
      mark = new Mark(++marks, position);
    }
    if (!HAS_TRANSACTIONS || !PendingCheckpoint.defer(this, mark)) {
      beforeLoneWrite.run();
      writeAlone(mark);
    }
  }

  /** Spring would only log a failure here, so the run's next call gets it. */
  void writeAfterCommit(Mark mark) {
    try {
      writeAlone(mark);
    } catch (RuntimeException failure) {
      lost =
          new IllegalStateException(
              "A transaction has committed, but its checkpoint \""
                  + mark.position()
                  + "\" may not have been stored",
              failure);
    }
  }

  private void writeAlone(Mark mark) {
    try {
      write(mark, store.alone());
    } catch (RuntimeException failure) {
      doubt();
      throw failure;
    }
    noteStored(mark);
  }

  /** An outer transaction may commit an older mark after an inner one has committed a newer. */
  void write(Mark mark, CheckpointStore.Sink sink) {
    boolean hasMoved;
    synchronized (this) {
      hasMoved = !mark.position().equals(initial);
    }
    if (isNews(mark)) {
      sink.write(mark.position(), hasMoved);
    }
  }

  private synchronized boolean isNews(Mark mark) {
    return mark.number() > latestStored;
  }

  synchronized void noteStored(Mark mark) {
    if (isNews(mark)) {
      latestStored = mark.number();
      stored = mark.position();
    }
  }

  /** A write may or may not have been stored, so the next reading asks the store. */
  synchronized void doubt() {
    isKnown = false;
  }
}
