package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.discovery.ClusterGuard;
import dev.punctual.spring.internal.durable.Database;
import dev.punctual.spring.internal.scheduler.Schedulers;
import dev.punctual.spring.internal.settings.JobConfiguration;
import dev.punctual.spring.internal.settings.PropertyReader;
import dev.punctual.spring.jobs.PunctualDataSource;
import java.util.List;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Connects {@code once-per-cluster} and {@code durable} to ShedLock and the database, or stops
 * start-up if one is set and cannot work.
 */
@Configuration(proxyBeanMethods = false)
final class ClusterConfiguration {
  private static final String LOCK_PROVIDER = "net.javacrumbs.shedlock.core.LockProvider";
  private static final String GATES = "punctualClusterGates";
  private static final String DATABASE = "punctualDatabase";

  ClusterConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = LOCK_PROVIDER)
  static final class WithShedLock {
    @Bean(GATES)
    @Lazy(false)
    ClusterGates punctualClusterGates(
        JobConfiguration configuration,
        ClusterGuard guard,
        Schedulers schedulers,
        ObjectProvider<LockProvider> providers,
        ObjectProvider<VirtualTime> virtualTime,
        Environment environment,
        ConfigurableListableBeanFactory beans) {
      String application = environment.getProperty("spring.application.name", "");
      if (application.isBlank() && AutoConfigurationPackages.has(beans)) {
        application = AutoConfigurationPackages.get(beans).stream().sorted().findFirst().orElse("");
      }
      boolean canMakeProvider =
          ClassUtils.isPresent(
              "net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider",
              beans.getBeanClassLoader());
      boolean isSlice =
          !environment.getProperty(
              EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true);
      return new ClusterGates(
          new ClusterGates.Application(
              application,
              providers,
              () -> databaseIn(beans),
              canMakeProvider,
              isSlice,
              () -> guard.isScheduling() ? configuration.clusterProperties() : List.of(),
              schedulers::runDecorated),
          virtualTime.getIfAvailable());
    }

    private static @Nullable Database databaseIn(ConfigurableListableBeanFactory beans) {
      if (!beans.containsLocalBean(DATABASE)) {
        return null;
      }
      Database database = beans.getBean(DATABASE, Database.class);
      beans.registerDependentBean(DATABASE, GATES); // So that the pool outlasts the last call.
      return database.exists() ? database : null;
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {
        LOCK_PROVIDER,
        "org.springframework.jdbc.core.JdbcTemplate",
        "org.springframework.boot.jdbc.DatabaseDriver"
      })
  static final class WithJdbc {
    @Bean(DATABASE)
    @Lazy
    @DependsOnDatabaseInitialization
    Database punctualDatabase(
        @PunctualDataSource ObjectProvider<DataSource> marked,
        ObjectProvider<DataSource> sources,
        PropertyReader reader,
        ConfigurableListableBeanFactory beans) {
      // The beans that depend on a data source are destroyed before it is.
      for (String name : beans.getBeanNamesForType(DataSource.class, false, false)) {
        beans.registerDependentBean(name, DATABASE);
      }
      return new Database(
          () -> {
            DataSource source = marked.getIfAvailable();
            return source != null ? source : sources.getIfUnique();
          },
          reader.properties().store().initializeSchema());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnMissingClass(LOCK_PROVIDER)
  @Lazy(false)
  static final class WithoutShedLock {
    WithoutShedLock(JobConfiguration configuration) {
      List<String> properties = configuration.clusterProperties();
      if (!properties.isEmpty()) {
        throw new InvalidConfigurationPropertyValueException(
            properties.get(0),
            true,
            "It needs ShedLock. "
                + ClusterGates.ADD_SHEDLOCK
                + "; or add another of its providers, and declare a LockProvider bean.");
      }
    }
  }
}
