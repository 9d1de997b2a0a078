package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.spring.discovery.IdleProcessor;
import dev.punctual.spring.internal.spring.discovery.JobProcessor;
import dev.punctual.spring.internal.spring.discovery.ScheduledMethods;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import org.springframework.aot.AotDetector;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfiguration;

/**
 * Puts Punctual's scheduler and processor in the place of Spring's.
 *
 * <p>It acts after every configuration class has been read, and so changes neither their order nor
 * the outcome of any condition. Every other bean is as it would be without the starter.
 */
final class SchedulerInstaller implements BeanDefinitionRegistryPostProcessor, EnvironmentAware {
  private Environment environment = new StandardEnvironment();

  @Override
  public void setEnvironment(Environment environment) {
    this.environment = environment;
  }

  @Override
  public void postProcessBeanDefinitionRegistry(BeanDefinitionRegistry registry) {
    if (AotDetector.useGeneratedArtifacts()) {
      return; // This was done at build time.
    }
    ConfigurableListableBeanFactory beans = (ConfigurableListableBeanFactory) registry;
    PropertyReader properties = new PropertyReader(environment);
    // A slice of a test may have the switch alone, and none of Punctual's other beans.
    boolean enabled =
        properties.isEnabled()
            && beans.getBeanNamesForType(ScheduledMethods.class, true, false).length > 0;
    SchedulerBean form = enabled ? SchedulerBean.choose(beans) : SchedulerBean.NONE;
    form.declareIn(beans);
    for (String name :
        beans.getBeanNamesForType(ScheduledAnnotationBeanPostProcessor.class, true, false)) {
      if (Boolean.FALSE.equals(properties.isSchedulingEnabled())) {
        replace(beans, name, new RootBeanDefinition(IdleProcessor.class));
      } else if (enabled && isSpringsOwn(beans, name)) {
        String factory = form == SchedulerBean.PLAIN ? "createRouted" : "create";
        RootBeanDefinition processor =
            Definitions.madeBy(JobProcessor.class, factory, JobProcessor.class);
        // XML's annotation-driven element sets its scheduler as a property.
        processor
            .getPropertyValues()
            .addPropertyValues(beans.getBeanDefinition(name).getPropertyValues());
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
    return Definitions.declarerOf(beans, name).equals(SchedulingConfiguration.class.getName())
        || (ScheduledAnnotationBeanPostProcessor.class
                .getName()
                .equals(definition.getBeanClassName())
            && !definition.hasConstructorArgumentValues());
  }

  private static void replace(
      ConfigurableListableBeanFactory beans, String name, RootBeanDefinition processor) {
    processor.setRole(BeanDefinition.ROLE_INFRASTRUCTURE);
    Definitions.put(beans, name, processor);
  }
}
