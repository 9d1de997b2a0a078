package dev.punctual.spring.transactions;

import dev.punctual.spring.runner.Run;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Rolls back a transaction that was open when its run was stopped. An interrupt alone does not: an
 * {@link InterruptedException} is checked, and Spring commits after those.
 *
 * <p>A transaction that the run begins afterwards, to record what happened, commits as usual.
 */
final class CommitGuard implements TransactionExecutionListener {
  static final CommitGuard INSTANCE = new CommitGuard();

  /** Only a stopped run ever touches this. */
  private final Set<TransactionExecution> begunAfterStop =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  private CommitGuard() {}

  @Override
  public void beforeBegin(TransactionExecution transaction) {
    if (stopCause() != null) {
      begunAfterStop.add(transaction);
    }
  }

  /** With a {@code TransactionException}, Spring would not roll back. */
  @Override
  public void beforeCommit(TransactionExecution transaction) {
    Exception cause = stopCause();
    if (cause != null && !begunAfterStop.remove(transaction)) {
      throw new IllegalStateException(
          "The transaction is rolled back, because it was open when its run was stopped", cause);
    }
  }

  private static @Nullable Exception stopCause() {
    Run run = Run.current();
    return run == null ? null : run.stopCause();
  }
}
