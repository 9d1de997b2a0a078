package dev.punctual.spring.internal.autoconfigure;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** Warns of settings that a refresh has changed in vain, if the application has Spring Cloud. */
@AutoConfiguration
@ConditionalOnClass(name = RefreshWarning.EVENT)
public final class PunctualRefreshAutoConfiguration {
  PunctualRefreshAutoConfiguration() {}

  @Bean
  @Lazy(false)
  RefreshWarning punctualRefreshWarning(Environment environment) {
    return new RefreshWarning(environment);
  }
}
