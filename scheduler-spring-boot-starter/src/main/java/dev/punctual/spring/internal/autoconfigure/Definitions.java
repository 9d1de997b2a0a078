package dev.punctual.spring.internal.autoconfigure;

import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.core.type.MethodMetadata;

/** What is asked of, and done to, the bean definitions of a context. */
final class Definitions {
  private Definitions() {}

  /** Returns the name of the class whose {@code Bean} method declares a bean, or else nothing. */
  static String declarerOf(ConfigurableListableBeanFactory beans, String name) {
    MethodMetadata method =
        beans.containsBeanDefinition(name)
                && beans.getBeanDefinition(name) instanceof AnnotatedBeanDefinition definition
            ? definition.getFactoryMethodMetadata()
            : null;
    return method == null ? "" : method.getDeclaringClassName();
  }

  /** Returns the definition of a bean that a static method makes, with its arguments autowired. */
  static RootBeanDefinition madeBy(Class<?> factory, String method, Class<?> type) {
    RootBeanDefinition definition = new RootBeanDefinition(factory);
    definition.setUniqueFactoryMethodName(method);
    definition.setTargetType(type);
    definition.setAutowireMode(AbstractBeanDefinition.AUTOWIRE_CONSTRUCTOR);
    definition.setLazyInit(false);
    return definition;
  }

  /** Registers a definition, in place of any that has its name. */
  static void put(ConfigurableListableBeanFactory beans, String name, BeanDefinition definition) {
    BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beans;
    if (registry.containsBeanDefinition(name)) {
      registry.removeBeanDefinition(name);
    }
    registry.registerBeanDefinition(name, definition);
  }
}
