package dev.punctual.spring.internal.transactions;

import dev.punctual.spring.internal.runner.Run;
import dev.punctual.spring.internal.runner.RunFence;
import dev.punctual.spring.internal.store.EndedRun;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Makes a durable run take effect once. Before each commit of a run on the store's database, it
 * checks in that transaction that the run is still this node's. If the transaction spans the job's
 * whole method, it stores the run's success in it too, so that the two commit together or not at
 * all.
 */
final class CommitFence implements TransactionExecutionListener {
  private final Supplier<@Nullable Object> dataSources;

  /**
   * For each open transaction of a durable run, how often the job's method had been entered when it
   * began.
   */
  private final Map<TransactionExecution, Integer> entriesAtBegin = new ConcurrentHashMap<>();

  private final Set<TransactionExecution> withSuccess = ConcurrentHashMap.newKeySet();

  /**
   * Creates the fence of one transaction manager.
   *
   * @param dataSources gives the manager's data source
   */
  CommitFence(Supplier<@Nullable Object> dataSources) {
    this.dataSources = dataSources;
  }

  @Override
  public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
    Run run = Run.current();
    if (failure == null
        && run != null
        && run.fence() != null
        && !transaction.isNested()
        && !transaction.isReadOnly()) {
      entriesAtBegin.put(transaction, run.method.entries());
    }
  }

  /** With a {@code TransactionException}, Spring would not roll back. */
  @Override
  public void beforeCommit(TransactionExecution transaction) {
    Integer entries = entriesAtBegin.get(transaction);
    Run run = entries == null ? null : Run.current();
    RunFence fence = run == null ? null : run.fence();
    Object dataSource = fence == null ? null : dataSources.get();
    if (entries == null
        || run == null
        || fence == null
        || dataSource == null
        || !fence.covers(dataSource)) {
      return;
    }
    boolean spansMethod = run.method.entries() > entries;
    Throwable failure = run.method.failure();
    if (spansMethod && failure != null) {
      // Spring commits after a checked exception, and the retry would then do the work again.
      throw new IllegalStateException(
          "The transaction is rolled back, because its durable job failed with " + failure,
          failure);
    }
    EndedRun success = spansMethod && run.method.hasReturned() ? run.asSuccess() : null;
    if (!fence.hold(dataSource, success)) {
      throw new IllegalStateException(
          "The transaction is rolled back, because another node has taken its run over");
    }
    if (success != null) {
      withSuccess.add(transaction);
    }
  }

  @Override
  public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
    entriesAtBegin.remove(transaction);
    Run run = Run.current();
    if (withSuccess.remove(transaction) && failure == null && run != null) {
      run.markCommitted();
    }
  }

  @Override
  public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
    entriesAtBegin.remove(transaction);
    withSuccess.remove(transaction);
  }
}
