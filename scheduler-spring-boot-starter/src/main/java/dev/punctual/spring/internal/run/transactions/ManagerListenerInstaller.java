package dev.punctual.spring.internal.run.transactions;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Adds Punctual's listener to each transaction manager. Boot would add a listener bean only to the
 * managers that it declares itself. A reactive transaction needs none: a cancel rolls it back.
 */
public final class ManagerListenerInstaller implements BeanPostProcessor, PriorityOrdered {
  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    if (bean instanceof PlatformTransactionManager) {
      ManagerListener.of(bean);
    }
    return bean;
  }
}
