package dev.punctual.spring.autoconfigure;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.ApplicationContextEvent;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;

/** What {@code punctual.scheduling.enabled} does when it is set. */
final class SchedulingSwitch {
  private SchedulingSwitch() {}

  private static @Nullable Boolean setting(ConditionContext context) {
    return new PropertyReader(context.getEnvironment()).properties().scheduling().enabled();
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(On.WhenTrue.class)
  @EnableScheduling
  static final class On {
    static final class WhenTrue implements Condition {
      @Override
      public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        return Boolean.TRUE.equals(setting(context));
      }
    }
  }

  /** Swaps Spring's processor for one that schedules nothing, and can still be injected. */
  @Conditional(Off.WhenFalse.class)
  static final class Off implements BeanFactoryPostProcessor {
    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beanFactory) {
      BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beanFactory;
      for (String name :
          beanFactory.getBeanNamesForType(
              ScheduledAnnotationBeanPostProcessor.class, true, false)) {
        RootBeanDefinition idle = new RootBeanDefinition(IdleProcessor.class);
        idle.setRole(BeanDefinition.ROLE_INFRASTRUCTURE);
        registry.removeBeanDefinition(name);
        registry.registerBeanDefinition(name, idle);
      }
    }

    static final class WhenFalse implements Condition {
      @Override
      public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        return Boolean.FALSE.equals(setting(context));
      }
    }
  }

  static final class IdleProcessor extends ScheduledAnnotationBeanPostProcessor {
    @Override
    protected void processScheduled(Scheduled scheduled, Method method, Object bean) {}

    /** This is where Spring would ask each {@code SchedulingConfigurer} for its tasks. */
    @Override
    public void onApplicationEvent(ApplicationContextEvent event) {}
  }
}
