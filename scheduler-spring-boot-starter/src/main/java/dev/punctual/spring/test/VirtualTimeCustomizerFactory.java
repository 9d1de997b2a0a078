package dev.punctual.spring.test;

import dev.punctual.VirtualTime;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Clock;
import java.time.LocalDateTime;
import java.time.ZonedDateTime;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;

/** Adds the beans that {@link WithVirtualTime} promises. Only Spring's test framework loads it. */
final class VirtualTimeCustomizerFactory implements ContextCustomizerFactory {
  @Override
  public @Nullable ContextCustomizer createContextCustomizer(
      Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
    WithVirtualTime annotation =
        TestContextAnnotationUtils.findMergedAnnotation(testClass, WithVirtualTime.class);
    return annotation == null
        ? null
        : new StartingAt(
            LocalDateTime.parse(annotation.start())
                .atZone(JobSchedule.Cron.parseZone(annotation.zone())));
  }

  /** A record, as its equality is part of the key under which the context is cached. */
  private record StartingAt(ZonedDateTime start) implements ContextCustomizer {
    @Override
    public void customizeContext(
        ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
      VirtualTime time = new VirtualTime(start);
      RootBeanDefinition clock = new RootBeanDefinition(Clock.class, time::clock);
      clock.setPrimary(true);
      BeanDefinitionRegistry registry = (BeanDefinitionRegistry) context.getBeanFactory();
      registry.registerBeanDefinition(
          "virtualTime", new RootBeanDefinition(VirtualTime.class, () -> time));
      registry.registerBeanDefinition("virtualClock", clock);
    }
  }
}
