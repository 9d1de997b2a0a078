package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.Scheduler;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.MergedBeanDefinitionPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.core.PriorityOrdered;

/**
 * Has Spring destroy a {@link Scheduler} bean as it does one of the JDK's, with {@code shutdown}.
 * Left to itself it would call {@code close}, which waits for every pending timer.
 */
final class CoreSchedulerBeans implements MergedBeanDefinitionPostProcessor, PriorityOrdered {
  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public void postProcessMergedBeanDefinition(
      RootBeanDefinition definition, Class<?> type, String beanName) {
    String method = definition.getDestroyMethodName();
    if (type == Scheduler.class
        && (method == null || method.equals(AbstractBeanDefinition.INFER_METHOD))) {
      definition.setDestroyMethodName("shutdown");
    }
  }
}
