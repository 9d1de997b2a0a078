package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;

/** Fits the number of threads to the application's connection pool, if it has one. */
@AutoConfiguration(after = PunctualAutoConfiguration.class)
@ConditionalOnBean(name = PunctualAutoConfiguration.SCHEDULERS)
public final class PunctualThreadsAutoConfiguration {
  PunctualThreadsAutoConfiguration() {}

  @Bean
  @Lazy(false)
  ThreadLimits punctualThreadLimits(Schedulers schedulers, ObjectProvider<ConnectionPools> pools) {
    return new ThreadLimits(schedulers, pools.getIfAvailable());
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {
        "javax.sql.DataSource",
        "org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider"
      })
  static final class WithJdbc {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static ConnectionPools punctualConnectionPools(ConfigurableListableBeanFactory beans) {
      return new ConnectionPools(beans);
    }
  }
}
