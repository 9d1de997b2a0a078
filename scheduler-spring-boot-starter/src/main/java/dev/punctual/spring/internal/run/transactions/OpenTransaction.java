package dev.punctual.spring.internal.run.transactions;

import dev.punctual.spring.internal.support.Futures;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A transaction of the application's that writes, and has yet to commit. A connection that is bound
 * to the thread does not show that: in an {@code afterCommit} callback or a {@code
 * TransactionalEventListener}, one is still bound but will never be committed.
 */
public final class OpenTransaction implements TransactionSynchronization {
  /** The innermost, which knows of the one around it. */
  private static final ThreadLocal<@Nullable OpenTransaction> INNERMOST = new ThreadLocal<>();

  /** An application that has no durable job keeps its transactions as they are. */
  private static volatile boolean tracked;

  /** The ids of Punctual's rows that it has locked. */
  public final Set<String> lockedRows = new HashSet<>(0);

  private final TransactionExecution transaction;
  private final Object dataSource;
  private final @Nullable Object resource;
  private final @Nullable OpenTransaction outer = INNERMOST.get();
  private final List<Runnable> whenCommitted = new ArrayList<>(0);
  private final List<Runnable> lastSteps = new ArrayList<>(0);

  /** How many of those callbacks there were at each savepoint. */
  private final IdentityHashMap<Object, Integer> savepoints = new IdentityHashMap<>(0);

  private boolean ended;

  private OpenTransaction(TransactionExecution transaction, Object dataSource) {
    this.transaction = transaction;
    this.dataSource = dataSource;
    this.resource = TransactionSynchronizationManager.getResource(dataSource);
  }

  /** Tracks the transactions that begin from now on. */
  public static void trackAll() {
    tracked = true;
  }

  /** A transaction that writes has begun on the calling thread. */
  static void began(
      TransactionExecution transaction, Supplier<@Nullable Object> dataSourceOfManager) {
    Object dataSource =
        tracked && TransactionSynchronizationManager.isSynchronizationActive()
            ? dataSourceOfManager.get()
            : null;
    if (dataSource != null) {
      OpenTransaction open = new OpenTransaction(transaction, dataSource);
      TransactionSynchronizationManager.registerSynchronization(open);
      INNERMOST.set(open);
    }
  }

  /** Returns the calling thread's innermost that is not suspended, and passes a test. */
  public static @Nullable OpenTransaction find(Predicate<OpenTransaction> fits) {
    for (OpenTransaction open = INNERMOST.get(); open != null; open = open.outer) {
      if (!open.ended
          && open.resource != null
          && open.resource == TransactionSynchronizationManager.getResource(open.dataSource)
          && fits.test(open)) {
        return open;
      }
    }
    return null;
  }

  /** Returns the one that the calling thread's next statement is part of, if that is tracked. */
  public static @Nullable OpenTransaction current() {
    return find(open -> TransactionSynchronizationManager.getSynchronizations().contains(open));
  }

  /** Returns the last steps of a transaction that is about to commit. */
  static List<Runnable> lastStepsOf(TransactionExecution transaction) {
    OpenTransaction open = find(each -> each.transaction == transaction);
    return open == null ? List.of() : open.lastSteps;
  }

  /**
   * Runs a step in the transaction, after its callbacks and its flush. It may throw to roll back.
   */
  public void lastBeforeCommit(Runnable step) {
    lastSteps.add(step);
  }

  public @Nullable Object resource() {
    return resource;
  }

  /**
   * Tells whether the calling thread writes in a transaction whose manager Punctual does not hear.
   */
  public static boolean isUntracked() {
    return INNERMOST.get() == null
        && TransactionSynchronizationManager.isActualTransactionActive()
        && TransactionSynchronizationManager.isSynchronizationActive()
        && !TransactionSynchronizationManager.isCurrentTransactionReadOnly();
  }

  public Object dataSource() {
    return dataSource;
  }

  /** Runs a step after the commit, unless what has been done so far is rolled back. */
  public void whenCommitted(Runnable step) {
    whenCommitted.add(step);
  }

  /** It goes first, so that the application's own callbacks find it ended. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE;
  }

  @Override
  public void savepoint(Object savepoint) {
    if (!whenCommitted.isEmpty()) {
      savepoints.put(savepoint, whenCommitted.size());
    }
  }

  @Override
  public void savepointRollback(Object savepoint) {
    whenCommitted.subList(savepoints.getOrDefault(savepoint, 0), whenCommitted.size()).clear();
  }

  @Override
  public void afterCommit() {
    ended = true;
  }

  @Override
  public void afterCompletion(int status) {
    ended = true;
    if (outer == null) {
      INNERMOST.remove();
    } else {
      INNERMOST.set(outer);
    }
    if (status == STATUS_COMMITTED) {
      whenCommitted.forEach(Futures::runLoggingFailure);
    }
  }
}
