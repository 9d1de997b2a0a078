package dev.punctual.spring.internal.run.checkpoints;

import java.util.IdentityHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The latest checkpoint that a run has set in one transaction. It is stored in that transaction if
 * the store can join it, and else after its commit. Only the transaction's thread touches this.
 */
final class PendingCheckpoint implements TransactionSynchronization {
  private final Checkpoints checkpoints;

  /** What was pending at each savepoint. One that is missing is older than the first mark. */
  private final IdentityHashMap<Object, Checkpoints.@Nullable Mark> atSavepoints =
      new IdentityHashMap<>(0);

  private Checkpoints.@Nullable Mark mark;
  private Checkpoints.@Nullable Mark written;

  private PendingCheckpoint(Checkpoints checkpoints) {
    this.checkpoints = checkpoints;
  }

  /**
   * Keeps a mark until the commit, and returns false unless the thread is in a transaction that
   * writes.
   */
  static boolean defer(Checkpoints checkpoints, Checkpoints.Mark mark) {
    if (!TransactionSynchronizationManager.isSynchronizationActive()
        || !TransactionSynchronizationManager.isActualTransactionActive()
        || TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return false;
    }
    PendingCheckpoint pending = find(checkpoints);
    if (pending == null) {
      pending = new PendingCheckpoint(checkpoints);
      checkpoints.store.joinTransaction(pending::writeTo);
      TransactionSynchronizationManager.registerSynchronization(pending);
    }
    pending.mark = mark;
    return true;
  }

  /** Returns what the calling thread's transaction has set, if anything. */
  static Checkpoints.@Nullable Mark markOf(Checkpoints checkpoints) {
    PendingCheckpoint pending =
        TransactionSynchronizationManager.isSynchronizationActive() ? find(checkpoints) : null;
    return pending == null ? null : pending.mark;
  }

  private static @Nullable PendingCheckpoint find(Checkpoints checkpoints) {
    for (TransactionSynchronization each :
        TransactionSynchronizationManager.getSynchronizations()) {
      if (each instanceof PendingCheckpoint pending && pending.checkpoints == checkpoints) {
        return pending;
      }
    }
    return null;
  }

  private void writeTo(CheckpointStore.Sink transaction) {
    if (mark != null) {
      checkpoints.write(mark, transaction);
      written = mark;
    }
  }

  @Override
  public void savepoint(Object savepoint) {
    atSavepoints.put(savepoint, mark);
  }

  @Override
  public void savepointRollback(Object savepoint) {
    mark = atSavepoints.get(savepoint);
  }

  @Override
  public void afterCompletion(int status) {
    if (status != STATUS_COMMITTED) {
      if (written != null) {
        checkpoints.doubt(); // Spring may report a commit that failed as rolled back.
      }
      return;
    }
    if (written != null) {
      checkpoints.noteStored(written);
    }
    if (mark != null && !mark.equals(written)) {
      checkpoints.writeAfterCommit(mark);
    }
  }
}
