package dev.punctual.spring.internal.transactions;

import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Adds the {@link CommitGuard} and a {@link CommitFence} to each transaction manager. Boot would
 * add a listener bean only to the managers that it declares itself. A reactive transaction needs
 * none: a cancel rolls it back.
 */
public final class CommitGuardInstaller implements BeanPostProcessor, PriorityOrdered {
  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    if (bean instanceof PlatformTransactionManager
        && bean instanceof ConfigurableTransactionManager manager
        && !manager.getTransactionExecutionListeners().contains(CommitGuard.INSTANCE)) {
      // A copy, since the application may have set a list that cannot be changed.
      List<TransactionExecutionListener> listeners =
          new ArrayList<>(manager.getTransactionExecutionListeners());
      listeners.add(CommitGuard.INSTANCE);
      // The managers of JDBC, JPA and Hibernate all have this property, though no interface says
      // so.
      BeanWrapper properties = PropertyAccessorFactory.forBeanPropertyAccess(bean);
      if (properties.isReadableProperty("dataSource")) {
        listeners.add(new CommitFence(() -> properties.getPropertyValue("dataSource")));
      }
      manager.setTransactionExecutionListeners(listeners);
    }
    return bean;
  }
}
