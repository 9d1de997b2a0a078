package dev.punctual.spring.internal.spring.discovery;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;

/** Extends the {@link ClusterGuard} of a context to the children that Boot makes for it. */
final class ChildContexts implements ApplicationContextInitializer<ConfigurableApplicationContext> {
  @Override
  public void initialize(ConfigurableApplicationContext context) {
    context.addBeanFactoryPostProcessor(
        beans -> {
          ApplicationContext parent = context.getParent();
          if (parent != null
              && !has(beans, ClusterGuard.class)
              && has(beans, ScheduledAnnotationBeanPostProcessor.class)) {
            parent
                .getBeanProvider(ClusterGuard.class)
                .ifAvailable(guard -> beans.addBeanPostProcessor(guard.forDescendant()));
          }
        });
  }

  private static boolean has(ListableBeanFactory beans, Class<?> type) {
    return beans.getBeanNamesForType(type, true, false).length > 0;
  }
}
