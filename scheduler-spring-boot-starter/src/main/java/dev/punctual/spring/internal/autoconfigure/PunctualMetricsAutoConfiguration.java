package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.observe.metrics.PunctualMeterBinder;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;

/** Publishes the {@code punctual.*} meters, if the application has a {@link MeterRegistry}. */
@AutoConfiguration(after = PunctualAutoConfiguration.class)
@ConditionalOnClass(MeterRegistry.class)
@ConditionalOnBean(name = PunctualAutoConfiguration.SCHEDULERS)
public final class PunctualMetricsAutoConfiguration {
  PunctualMetricsAutoConfiguration() {}

  @Bean
  PunctualMeterBinder punctualMeterBinder(
      Schedulers schedulers, ObjectProvider<MeterRegistry> registry) {
    return new PunctualMeterBinder(schedulers, registry);
  }
}
