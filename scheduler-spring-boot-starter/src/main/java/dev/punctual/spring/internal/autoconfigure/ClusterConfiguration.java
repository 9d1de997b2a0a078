package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.PunctualDataSource;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/**
 * Connects {@code once-per-cluster} to ShedLock and {@code durable} to the database, as far as the
 * application has those.
 */
@Configuration(proxyBeanMethods = false)
final class ClusterConfiguration {
  private static final String CLUSTER = "punctualCluster";
  private static final String DATABASE = "punctualDatabase";

  ClusterConfiguration() {}

  @Bean(CLUSTER)
  @Lazy(false)
  ClusterOnDemand punctualCluster(
      JobConfiguration configuration,
      ObjectProvider<ClusterOnDemand.LocksFactory> locks,
      ObjectProvider<VirtualTime> virtualTime,
      Environment environment,
      ConfigurableListableBeanFactory beans) {
    boolean isSlice =
        !environment.getProperty(
            EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true);
    return new ClusterOnDemand(
        new ClusterOnDemand.Application(
            nameOf(environment, beans),
            configuration,
            () -> sourcesIn(beans),
            locks.getIfAvailable(),
            virtualTime.getIfAvailable(),
            isSlice),
        beans);
  }

  private static String nameOf(Environment environment, ConfigurableListableBeanFactory beans) {
    String name = environment.getProperty("spring.application.name", "");
    if (name.isBlank() && AutoConfigurationPackages.has(beans)) {
      name = AutoConfigurationPackages.get(beans).stream().sorted().findFirst().orElse("");
    }
    return name;
  }

  private static ClusterOnDemand.@Nullable DataSourceChoice sourcesIn(
      ConfigurableListableBeanFactory beans) {
    if (!beans.containsLocalBean(DATABASE)) {
      return null;
    }
    ClusterOnDemand.DataSourceChoice choice =
        beans.getBean(DATABASE, ClusterOnDemand.DataSourceChoice.class);
    beans.registerDependentBean(DATABASE, CLUSTER); // So that the pool outlasts the last call.
    return choice;
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "net.javacrumbs.shedlock.core.LockProvider")
  static final class WithShedLock {
    @Bean
    ClusterOnDemand.LocksFactory punctualClusterLocks(
        JobConfiguration configuration,
        Schedulers schedulers,
        ConfigurableListableBeanFactory beans) {
      return cluster -> ShedLockSetUp.locksFor(cluster, configuration, schedulers, beans);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {
        "org.springframework.jdbc.core.JdbcTemplate",
        "org.springframework.boot.jdbc.DatabaseDriver"
      })
  static final class WithJdbc {
    @Bean(DATABASE)
    @Lazy
    @DependsOnDatabaseInitialization
    ClusterOnDemand.DataSourceChoice punctualDatabase(
        @PunctualDataSource ObjectProvider<DataSource> marked,
        ObjectProvider<DataSource> sources,
        PropertyReader reader,
        ConfigurableListableBeanFactory beans) {
      // The beans that depend on a data source are destroyed before it is.
      for (String name : beans.getBeanNamesForType(DataSource.class, false, false)) {
        beans.registerDependentBean(name, DATABASE);
      }
      return new ClusterOnDemand.DataSourceChoice(
          () -> {
            DataSource source = marked.getIfAvailable();
            return source != null ? source : sources.getIfUnique();
          },
          reader.properties().store().initializeSchema());
    }
  }
}
