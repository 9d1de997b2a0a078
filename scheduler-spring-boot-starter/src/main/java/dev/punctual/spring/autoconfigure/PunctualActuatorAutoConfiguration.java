package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.Schedulers;
import dev.punctual.spring.actuator.Boot3HealthIndicator;
import dev.punctual.spring.actuator.JobHealth;
import dev.punctual.spring.actuator.PunctualEndpoint;
import dev.punctual.spring.actuator.StrictBody;
import dev.punctual.spring.settings.PropertyReader;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;

/** Adds the endpoint and the health contributor, if the application has the actuator. */
@AutoConfiguration(after = PunctualAutoConfiguration.class)
@ConditionalOnBean(Schedulers.class)
public final class PunctualActuatorAutoConfiguration {
  private static final String BOOT_4_HEALTH =
      "org.springframework.boot.health.contributor.HealthIndicator";

  PunctualActuatorAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static final class EndpointConfiguration {
    @Bean
    @ConditionalOnAvailableEndpoint
    PunctualEndpoint punctualEndpoint(Schedulers schedulers, @Qualifier("punctualJobs") Jobs jobs) {
      return new PunctualEndpoint(schedulers, jobs);
    }

    @Bean
    StrictBody punctualStrictBody() {
      return new StrictBody();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = BOOT_4_HEALTH)
  @Conditional(JobHealth.Enabled.class)
  static final class Boot4HealthConfiguration {
    @Bean
    @ConditionalOnMissingBean(name = "punctualHealthIndicator")
    HealthIndicator punctualHealthIndicator(
        Schedulers schedulers, @Qualifier("punctualJobs") Jobs jobs, PropertyReader properties) {
      JobHealth health =
          new JobHealth(schedulers, jobs, properties.properties().health().maxOverdue());
      return () -> {
        JobHealth.Report report = health.check();
        return report == null
            ? null
            : Health.status(report.status()).withDetails(report.details()).build();
      };
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = Boot3HealthIndicator.INDICATOR)
  @ConditionalOnMissingClass(BOOT_4_HEALTH)
  @Conditional(JobHealth.Enabled.class)
  @ImportRuntimeHints(Boot3HealthIndicator.Hints.class)
  static final class Boot3HealthConfiguration {
    @Bean
    @ConditionalOnMissingBean(name = "punctualHealthIndicator")
    Boot3HealthIndicator punctualHealthIndicator(
        Schedulers schedulers, @Qualifier("punctualJobs") Jobs jobs, PropertyReader properties) {
      return new Boot3HealthIndicator(
          new JobHealth(schedulers, jobs, properties.properties().health().maxOverdue()));
    }
  }
}
