package dev.punctual.spring.test;

import dev.punctual.spring.internal.spring.properties.PropertyReader;
import java.util.List;
import org.springframework.aot.AotDetector;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.util.ClassUtils;

/**
 * Makes {@link WithVirtualTime} and {@code punctual.scheduling.enabled=false} work in a slice,
 * which loads only the auto-configurations that Boot lists for it. Only Spring's test framework
 * loads it.
 */
final class SliceCustomizerFactory implements ContextCustomizerFactory {
  // By name, since nothing may depend on that package.
  private static final String PUNCTUAL =
      "dev.punctual.spring.internal.autoconfigure.PunctualAutoConfiguration";
  private static final String SWITCH =
      "dev.punctual.spring.internal.autoconfigure.SchedulerInstaller";

  @Override
  public ContextCustomizer createContextCustomizer(
      Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
    return new Additions(
        TestContextAnnotationUtils.hasAnnotation(testClass, WithVirtualTime.class));
  }

  /** A record, as its equality is part of the key under which the context is cached. */
  private record Additions(boolean virtual) implements ContextCustomizer {
    @Override
    public void customizeContext(
        ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
      if (!(context.getBeanFactory() instanceof BeanDefinitionRegistry registry)
          || AotDetector.useGeneratedArtifacts()) {
        return;
      }
      if (virtual) {
        registry.registerBeanDefinition(PUNCTUAL, definitionOf(PUNCTUAL));
      } else if (Boolean.FALSE.equals(
          new PropertyReader(context.getEnvironment()).isSchedulingEnabled())) {
        registry.registerBeanDefinition(SWITCH, definitionOf(SWITCH));
      }
    }

    private static RootBeanDefinition definitionOf(String className) {
      return new RootBeanDefinition(
          ClassUtils.resolveClassName(className, Additions.class.getClassLoader()));
    }
  }
}
