package dev.punctual.spring.internal.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Transactions;
import dev.punctual.spring.internal.run.transactions.ManagerListenerInstaller;
import dev.punctual.spring.internal.run.transactions.TransactionManagers;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.internal.spring.control.JobListeners;
import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.discovery.ScheduledMethods;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.scheduling.annotation.EnableScheduling;

/**
 * Declares what holds whichever scheduler runs the jobs, such as the settings and {@link Jobs}, so
 * that {@code punctual.enabled=false} breaks no injection point. {@link SchedulerInstaller} does
 * the rest.
 *
 * <p>It must name no auto-configuration that it comes after. That one would be moved ahead of those
 * of libraries, and win where it used to back off for their beans.
 */
@AutoConfiguration(before = TaskSchedulingAutoConfiguration.class)
@Import(ClusterConfiguration.class)
@ImportRuntimeHints(Hints.class)
public final class PunctualAutoConfiguration {
  /** A condition finds this bean by its name, since a search by type looks at every bean. */
  static final String SCHEDULERS = "punctualSchedulers";

  PunctualAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static SchedulerInstaller punctualSchedulerInstaller() {
    return new SchedulerInstaller();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static CoreSchedulerBeans punctualCoreSchedulerBeans() {
    return new CoreSchedulerBeans();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static ScheduledMethods punctualScheduledMethods() {
    return new ScheduledMethods();
  }

  @Bean
  PropertyReader punctualPropertyReader(Environment environment) {
    return new PropertyReader(environment);
  }

  @Bean
  @Lazy(false)
  JobConfiguration punctualJobConfiguration(PropertyReader reader) {
    return reader.jobs();
  }

  @Bean
  @Lazy(false)
  ClusterGuard punctualClusterGuard(
      ConfigurableListableBeanFactory beans,
      ScheduledMethods methods,
      JobConfiguration configuration,
      PropertyReader reader) {
    return new ClusterGuard(
        beans, methods, configuration, () -> reader.properties().enabled() && hasScheduler(beans));
  }

  @Bean(SCHEDULERS)
  Schedulers punctualSchedulers(ApplicationContext context, ClusterGuard guard) {
    return new Schedulers(context, guard);
  }

  @Bean
  JobCatalog punctualJobCatalog(
      ScheduledMethods methods,
      JobConfiguration configuration,
      ObjectProvider<Cluster> cluster,
      ObjectProvider<Transactions> transactions) {
    return new JobCatalog(
        methods, configuration, cluster::getIfAvailable, transactions::getIfAvailable);
  }

  /** Asking for the registry any sooner could close a cycle through a bean that adds a job. */
  @Bean
  @Lazy(false)
  SmartInitializingSingleton punctualJobObservations(
      JobCatalog catalog, ObjectProvider<ObservationRegistry> registry) {
    return () -> registry.ifUnique(catalog::observeWith);
  }

  @Bean
  @Lazy(false)
  JobListeners punctualJobListeners(
      ListableBeanFactory beans, Schedulers schedulers, ObjectProvider<VirtualTime> virtualTime) {
    return new JobListeners(
        beans, schedulers, requireNonNullElse(virtualTime.getIfAvailable(), TimeSource.system()));
  }

  @Bean
  Jobs punctualJobs(
      JobCatalog catalog,
      Schedulers schedulers,
      ObjectProvider<Cluster> cluster,
      JobListeners listeners) {
    return new CatalogJobs(catalog, schedulers, cluster::getObject, listeners, null);
  }

  @Bean
  StartupReport punctualStartupReport(
      ConfigurableListableBeanFactory beans,
      ScheduledMethods methods,
      JobConfiguration configuration,
      JobCatalog catalog,
      PropertyReader reader) {
    return new StartupReport(beans, methods, configuration, catalog, reader.properties());
  }

  /** A scheduler behind a proxy has another type, and a lazy one has not yet been made. */
  private static boolean hasScheduler(ListableBeanFactory beans) {
    return !beans.getBean(Schedulers.class).all().isEmpty()
        || BeanFactoryUtils.beanNamesForTypeIncludingAncestors(
                    beans, PunctualTaskScheduler.class, true, false)
                .length
            > 0;
  }

  @Configuration(proxyBeanMethods = false)
  @Conditional(SwitchedOn.WhenTrue.class)
  @EnableScheduling
  static final class SwitchedOn {
    static final class WhenTrue implements Condition {
      @Override
      public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        return Boolean.TRUE.equals(
            new PropertyReader(context.getEnvironment()).isSchedulingEnabled());
      }
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.transaction.TransactionExecutionListener")
  static final class WithTransactions {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static ManagerListenerInstaller punctualManagerListenerInstaller() {
      return new ManagerListenerInstaller();
    }

    @Bean
    @Lazy(false)
    TransactionManagers punctualTransactionManagers(ListableBeanFactory beans) {
      return new TransactionManagers(beans);
    }
  }
}
