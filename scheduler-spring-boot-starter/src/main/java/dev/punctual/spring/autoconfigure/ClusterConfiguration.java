package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.cluster.ShedLockCluster;
import dev.punctual.spring.settings.JobConfiguration;
import java.util.List;
import net.javacrumbs.shedlock.core.LockProvider;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/**
 * Connects {@code once-per-cluster} to ShedLock, or stops start-up if it is set and cannot work.
 */
@Configuration(proxyBeanMethods = false)
final class ClusterConfiguration {
  private static final String LOCK_PROVIDER = "net.javacrumbs.shedlock.core.LockProvider";
  private static final String ADD_PROVIDER =
      "declare a LockProvider bean, for example a JdbcTemplateLockProvider from net.javacrumbs.shedlock:shedlock-provider-jdbc-template.";

  ClusterConfiguration() {}

  private static void refuseIfUsed(JobConfiguration configuration, String remedy) {
    List<String> properties = configuration.clusterProperties();
    if (!properties.isEmpty()) {
      throw new InvalidConfigurationPropertyValueException(properties.get(0), true, remedy);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = LOCK_PROVIDER)
  static final class WithShedLock {
    @Bean
    @Lazy(false)
    ShedLockCluster punctualClusterLock(
        JobConfiguration configuration,
        ObjectProvider<LockProvider> providers,
        Environment environment,
        BeanFactory beans) {
      if (!configuration.clusterProperties().isEmpty() && providers.getIfUnique() == null) {
        refuseIfUsed(
            configuration,
            "It needs one ShedLock LockProvider. Mark one as @Primary if there are several, or else "
                + ADD_PROVIDER);
      }
      String application = environment.getProperty("spring.application.name", "");
      if (application.isBlank() && AutoConfigurationPackages.has(beans)) {
        application = AutoConfigurationPackages.get(beans).stream().sorted().findFirst().orElse("");
      }
      return new ShedLockCluster(SingletonSupplier.of(providers::getObject), application);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnMissingClass(LOCK_PROVIDER)
  @Lazy(false)
  static final class WithoutShedLock {
    WithoutShedLock(JobConfiguration configuration) {
      refuseIfUsed(
          configuration,
          "It needs ShedLock. Add one of its providers as a dependency, and " + ADD_PROVIDER);
    }
  }
}
