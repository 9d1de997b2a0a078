package dev.punctual.spring.internal.transactions;

import dev.punctual.spring.internal.runner.OpenRun;
import dev.punctual.spring.internal.support.Failures;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Rolls back a transaction that was open when its run was stopped. An interrupt alone does not: an
 * {@link InterruptedException} is checked, and Spring commits after those.
 *
 * <p>A transaction that the run begins afterwards, to record what happened, commits as usual. But
 * the method whose transaction was rolled back cannot begin another, as it would under a retry.
 */
final class CommitGuard implements TransactionExecutionListener {
  static final CommitGuard INSTANCE = new CommitGuard();

  // Only a stopped run ever touches these.
  private final Set<TransactionExecution> begunAfterStop =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /** The names of the transactions that a stop has undone, by the cause of that stop. */
  private final Map<Exception, Set<String>> undone =
      Collections.synchronizedMap(new WeakHashMap<>());

  private CommitGuard() {}

  @Override
  public void beforeBegin(TransactionExecution transaction) {
    Exception cause = stopCause();
    if (cause == null) {
      return;
    }
    if (undone.getOrDefault(cause, Set.of()).contains(transaction.getTransactionName())) {
      throw Failures.refuseAfterStop(
          transaction.getTransactionName() + " is not tried again, because its run was stopped");
    }
    begunAfterStop.add(transaction);
  }

  /** With a {@code TransactionException}, Spring would not roll back. */
  @Override
  public void beforeCommit(TransactionExecution transaction) {
    Exception cause = stopCause();
    if (cause != null && !begunAfterStop.contains(transaction)) {
      throw new IllegalStateException(
          "The transaction is rolled back, because it was open when its run was stopped", cause);
    }
  }

  @Override
  public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
    Exception cause = stopCause();
    if (cause != null
        && !begunAfterStop.contains(transaction)
        && !transaction.getTransactionName().isEmpty()) {
      undone
          .computeIfAbsent(cause, any -> ConcurrentHashMap.newKeySet())
          .add(transaction.getTransactionName());
    }
  }

  private static @Nullable Exception stopCause() {
    OpenRun run = OpenRun.current();
    return run == null ? null : run.stopCause();
  }
}
