package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.discovery.IdleProcessor;
import dev.punctual.spring.discovery.JobProcessor;
import dev.punctual.spring.settings.PropertyReader;
import dev.punctual.spring.settings.PunctualProperties;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.type.MethodMetadata;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfiguration;

/**
 * Replaces Spring's processor of {@code Scheduled} methods: by one that tells Punctual of its jobs,
 * or by one that schedules nothing if {@code punctual.scheduling.enabled} is false.
 */
final class ProcessorSwap implements BeanFactoryPostProcessor, EnvironmentAware {
  private Environment environment = new StandardEnvironment();

  @Override
  public void setEnvironment(Environment environment) {
    this.environment = environment;
  }

  @Override
  public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
    PunctualProperties properties = new PropertyReader(environment).properties();
    boolean off = Boolean.FALSE.equals(properties.scheduling().enabled());
    for (String name :
        beans.getBeanNamesForType(ScheduledAnnotationBeanPostProcessor.class, true, false)) {
      if (off) {
        replace(beans, name, new RootBeanDefinition(IdleProcessor.class));
      } else if (properties.enabled() && isSpringsOwn(beans, name)) {
        RootBeanDefinition processor = new RootBeanDefinition(JobProcessor.class);
        processor.setFactoryMethodName("create");
        processor.setTargetType(JobProcessor.class);
        processor.setAutowireMode(AbstractBeanDefinition.AUTOWIRE_CONSTRUCTOR);
        // XML's annotation-driven element sets the scheduler as a property.
        processor.setPropertyValues(beans.getBeanDefinition(name).getPropertyValues());
        replace(beans, name, processor);
      }
    }
  }

  /** A processor that the application has made or subclassed may do more than Spring's. */
  private static boolean isSpringsOwn(ConfigurableListableBeanFactory beans, String name) {
    if (!beans.containsBeanDefinition(name)) {
      return false;
    }
    BeanDefinition definition = beans.getBeanDefinition(name);
    MethodMetadata factory =
        definition instanceof AnnotatedBeanDefinition annotated
            ? annotated.getFactoryMethodMetadata()
            : null;
    return factory != null
        ? factory.getDeclaringClassName().equals(SchedulingConfiguration.class.getName())
        : ScheduledAnnotationBeanPostProcessor.class.getName().equals(definition.getBeanClassName())
            && !definition.hasConstructorArgumentValues();
  }

  private static void replace(
      ConfigurableListableBeanFactory beans, String name, RootBeanDefinition replacement) {
    replacement.setRole(BeanDefinition.ROLE_INFRASTRUCTURE);
    BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beans;
    registry.removeBeanDefinition(name);
    registry.registerBeanDefinition(name, replacement);
  }
}
