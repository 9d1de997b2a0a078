package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.ClusterLocks;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.cluster.shedlock.LockStoreFinder;
import dev.punctual.spring.internal.cluster.shedlock.ShedLockGates;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.PunctualDataSource;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockProvider;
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
import org.springframework.util.ClassUtils;

/**
 * Connects {@code once-per-cluster} to ShedLock and {@code durable} to the database, as far as the
 * application has those.
 */
@Configuration(proxyBeanMethods = false)
final class ClusterConfiguration {
  private static final String THREADS = "punctualStoreThreads";
  private static final String DATABASE = "punctualDatabase";

  ClusterConfiguration() {}

  @Bean(THREADS)
  StoreThreads punctualStoreThreads(ObjectProvider<VirtualTime> virtualTime) {
    return new StoreThreads(virtualTime.getIfAvailable());
  }

  @Bean
  @Lazy(false)
  ClusterWiring punctualClusterWiring(
      JobConfiguration configuration,
      StoreThreads threads,
      ObjectProvider<ClusterLocks> locks,
      Environment environment,
      ConfigurableListableBeanFactory beans) {
    boolean isSlice =
        !environment.getProperty(
            EnableAutoConfiguration.ENABLED_OVERRIDE_PROPERTY, Boolean.class, true);
    return new ClusterWiring(
        new ClusterWiring.Application(
            idsOf(environment, beans), configuration, () -> databaseIn(beans), isSlice),
        beans,
        threads,
        locks.getIfAvailable());
  }

  private static StoredIds idsOf(Environment environment, ConfigurableListableBeanFactory beans) {
    String name = environment.getProperty("spring.application.name", "");
    if (name.isBlank() && AutoConfigurationPackages.has(beans)) {
      name = AutoConfigurationPackages.get(beans).stream().sorted().findFirst().orElse("");
    }
    return new StoredIds(name);
  }

  private static @Nullable Database databaseIn(ConfigurableListableBeanFactory beans) {
    if (!beans.containsLocalBean(DATABASE)) {
      return null;
    }
    Database database = beans.getBean(DATABASE, Database.class);
    beans.registerDependentBean(DATABASE, THREADS); // So that the pool outlasts the last call.
    return database.exists() ? database : null;
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "net.javacrumbs.shedlock.core.LockProvider")
  static final class WithShedLock {
    @Bean
    ShedLockGates punctualClusterLocks(
        JobConfiguration configuration,
        Schedulers schedulers,
        StoreThreads threads,
        ObjectProvider<LockProvider> providers,
        Environment environment,
        ConfigurableListableBeanFactory beans) {
      boolean canMakeProvider =
          ClassUtils.isPresent(
              "net.javacrumbs.shedlock.provider.jdbctemplate.JdbcTemplateLockProvider",
              beans.getBeanClassLoader());
      LockStoreFinder.Application application =
          new LockStoreFinder.Application(
              idsOf(environment, beans),
              providers,
              () -> databaseIn(beans),
              canMakeProvider,
              schedulers::runDecorated);
      return new ShedLockGates(
          new LockStoreFinder(application, threads.newCalls(), threads.isOnVirtualTime()),
          configuration::hasOncePerClusterJobIn);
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
}
