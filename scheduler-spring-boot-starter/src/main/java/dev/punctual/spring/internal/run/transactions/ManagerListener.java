package dev.punctual.spring.internal.run.transactions;

import dev.punctual.spring.internal.run.runner.OpenRun;
import dev.punctual.spring.internal.run.runner.Run;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ReflectionUtils;

/**
 * Hears of the transactions of one manager, and passes those of runs to the guard and the fence.
 */
final class ManagerListener implements TransactionExecutionListener {

  private final BeanWrapper properties;

  /**
   * The property with the manager's factory of sessions, if it has any. Such a manager writes what
   * is pending only in its commit, which follows all listeners.
   */
  private final @Nullable String sessions;

  private ManagerListener(PlatformTransactionManager manager) {
    // No interface says which managers have these properties.
    this.properties = PropertyAccessorFactory.forBeanPropertyAccess(manager);
    this.sessions =
        Stream.of("entityManagerFactory", "sessionFactory")
            .filter(properties::isReadableProperty)
            .findAny()
            .orElse(null);
  }

  /** Returns the listener of a manager, having added it if need be, or null if it can have none. */
  static synchronized @Nullable ManagerListener of(Object bean) {
    Object target = AopProxyUtils.getSingletonTarget(bean);
    if (target != null) {
      return of(target);
    }
    if (!(bean instanceof PlatformTransactionManager manager
        && bean instanceof ConfigurableTransactionManager configurable)) {
      return null;
    }
    // A copy, since the application may have set a list that cannot be changed.
    List<TransactionExecutionListener> listeners =
        new ArrayList<>(configurable.getTransactionExecutionListeners());
    for (TransactionExecutionListener listener : listeners) {
      if (listener instanceof ManagerListener own) {
        return own;
      }
    }
    ManagerListener added = new ManagerListener(manager);
    listeners.add(added);
    configurable.setTransactionExecutionListeners(listeners);
    return added;
  }

  /** Returns null for a manager that is not bound to one data source, such as JTA's. */
  @Nullable Object dataSource() {
    return properties.isReadableProperty("dataSource")
        ? properties.getPropertyValue("dataSource")
        : null;
  }

  @Override
  public void beforeBegin(TransactionExecution transaction) {
    Exception stopCause = stopCause();
    if (stopCause != null) {
      CommitGuard.INSTANCE.beforeBegin(transaction, stopCause);
    }
  }

  @Override
  public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
    if (failure != null || !writes(transaction)) {
      return;
    }
    OpenTransaction.began(transaction, this::dataSource);
    Run run = Run.current();
    if (run != null) {
      CommitFence.of(run).began(transaction, this, this::dataSource);
    }
  }

  /**
   * The flush comes first. It may wait for a row until the run is stopped, and its entity listeners
   * may begin transactions that would wait for the fence's lock.
   */
  @Override
  public void beforeCommit(TransactionExecution transaction) {
    List<Runnable> lastSteps = OpenTransaction.lastStepsOf(transaction);
    if ((OpenRun.current() == null && lastSteps.isEmpty()) || transaction.isRollbackOnly()) {
      return; // JPA's manager leaves it to the commit to find that it must roll back.
    }
    if (writes(transaction)
        && flushesAtCommit()
        && transaction instanceof TransactionStatus status) {
      status.flush();
    }
    Exception stopCause = stopCause();
    if (stopCause != null) {
      CommitGuard.INSTANCE.beforeCommit(transaction, stopCause);
    }
    lastSteps.forEach(Runnable::run);
    CommitFence.ofCurrentRun().ifPresent(fence -> fence.beforeCommit(transaction));
  }

  @Override
  public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
    CommitFence.ofCurrentRun()
        .ifPresent(
            fence -> {
              if (failure == null) {
                fence.committed(transaction);
              } else {
                fence.notCommitted(transaction, failure);
              }
            });
  }

  @Override
  public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
    Exception stopCause = stopCause();
    if (stopCause != null) {
      CommitGuard.INSTANCE.afterRollback(transaction, stopCause);
    }
    CommitFence.ofCurrentRun().ifPresent(fence -> fence.notCommitted(transaction, stopCause));
  }

  /** Under Hibernate's manual mode, a commit drops what the application has not flushed itself. */
  private boolean flushesAtCommit() {
    Object factory = sessions == null ? null : properties.getPropertyValue(sessions);
    Object holder = factory == null ? null : TransactionSynchronizationManager.getResource(factory);
    return holder != null
        && !"MANUAL"
            .equals(String.valueOf(ask(ask(holder, "getEntityManager"), "getHibernateFlushMode")));
  }

  /** Calls a getter of a library that may be missing, and returns null if there is no such. */
  private static @Nullable Object ask(@Nullable Object target, String getter) {
    Method method = target == null ? null : ReflectionUtils.findMethod(target.getClass(), getter);
    return method == null ? null : ReflectionUtils.invokeMethod(method, target);
  }

  /** A nested transaction is only a savepoint, which commits nothing. */
  private static boolean writes(TransactionExecution transaction) {
    return !transaction.isNested() && !transaction.isReadOnly();
  }

  private static @Nullable Exception stopCause() {
    OpenRun run = OpenRun.current();
    return run == null ? null : run.stopCause();
  }
}
