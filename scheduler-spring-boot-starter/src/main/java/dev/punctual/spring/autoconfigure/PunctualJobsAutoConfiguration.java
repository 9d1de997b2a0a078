package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.ClusterLock;
import dev.punctual.spring.JobRegistry;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.Schedulers;
import dev.punctual.spring.jobs.JobConfiguration;
import dev.punctual.spring.jobs.ScheduledMethods;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;

/**
 * Declares what holds whichever scheduler runs the jobs: the settings, {@link Jobs}, and the switch
 * {@code punctual.scheduling.enabled}. So {@code punctual.enabled=false} breaks no injection point,
 * and leaves scheduling as a whole on or off.
 */
@AutoConfiguration(before = TaskSchedulingAutoConfiguration.class)
@ImportRuntimeHints({PropertyReader.Hints.class, ScheduledMethods.Hints.class})
@Import({SchedulingSwitch.On.class, SchedulingSwitch.Off.class})
public final class PunctualJobsAutoConfiguration {
  PunctualJobsAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static ScheduledMethods punctualScheduledMethods() {
    return new ScheduledMethods();
  }

  @Bean
  @Lazy(false)
  JobConfiguration punctualJobConfiguration(Environment environment) {
    return new PropertyReader(environment).jobs();
  }

  @Bean
  Schedulers punctualSchedulers(ApplicationContext context) {
    return new Schedulers(context);
  }

  @Bean
  JobRegistry punctualJobs(
      Schedulers schedulers,
      ScheduledMethods methods,
      JobConfiguration configuration,
      ObjectProvider<ClusterLock> clusterLock) {
    return new JobRegistry(schedulers, methods, configuration, clusterLock::getObject);
  }

  @Bean
  StartupReport punctualStartupReport(
      ApplicationContext context,
      Schedulers schedulers,
      ScheduledMethods methods,
      JobConfiguration configuration,
      JobRegistry jobs) {
    return new StartupReport(context, schedulers, methods, configuration, jobs);
  }
}
