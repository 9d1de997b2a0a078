package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.Schedulers;
import dev.punctual.spring.jobs.JobConfiguration;
import dev.punctual.spring.jobs.JobNames;
import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.ScheduledMethods;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskHolder;

/**
 * Once the jobs are scheduled, says what the user would otherwise have to find out the hard way.
 */
final class StartupReport implements ApplicationListener<ContextRefreshedEvent> {
  private static final Log LOG = LogFactory.getLog(PunctualAutoConfiguration.class);

  private final ApplicationContext context;
  private final Schedulers schedulers;
  private final ScheduledMethods methods;
  private final JobConfiguration configuration;
  private final Jobs jobs;

  StartupReport(
      ApplicationContext context,
      Schedulers schedulers,
      ScheduledMethods methods,
      JobConfiguration configuration,
      Jobs jobs) {
    this.context = context;
    this.schedulers = schedulers;
    this.methods = methods;
    this.configuration = configuration;
    this.jobs = jobs;
  }

  @Override
  public void onApplicationEvent(ContextRefreshedEvent event) {
    if (event.getApplicationContext() != context) {
      return;
    }
    PunctualProperties properties = new PropertyReader(context.getEnvironment()).properties();
    if (properties.enabled()) {
      reportBackOff();
    }
    if (Boolean.FALSE.equals(properties.scheduling().enabled())) {
      return;
    }
    List<String> declared = methods.names();
    if (declared.isEmpty()
        || context.getBeanNamesForType(ScheduledAnnotationBeanPostProcessor.class).length > 0) {
      reportIdleSettings(declared, !properties.defaults().asSettings().equals(JobSettings.NONE));
    } else if (properties.enabled()) {
      LOG.warn(
          "These @Scheduled methods will not run, because scheduling is not enabled: "
              + declared
              + ". To run them, add @EnableScheduling or set punctual.scheduling.enabled=true; to silence this, set it to false");
    }
  }

  private void reportBackOff() {
    if (schedulers.all().stream()
        .noneMatch(scheduler -> scheduler.getName().equals(Schedulers.DEFAULT_NAME))) {
      List<String> others =
          SchedulerBean.rivalsIn(
              (ConfigurableListableBeanFactory) context.getAutowireCapableBeanFactory());
      LOG.info(
          "Punctual backs off and declares no scheduler, because the application has its own: "
              + others
              + ". Remove that to use Punctual's");
    }
  }

  private void reportIdleSettings(List<String> declared, boolean hasDefaults) {
    List<String> running = jobs.list().stream().map(JobStatus::name).toList();
    Set<String> runningKeys = keys(running);
    Set<String> configuredKeys = keys(configuration.names());
    refuseUnlockedClusterJobs(runningKeys);
    List<String> elsewhere =
        declared.stream()
            .filter(name -> !runningKeys.contains(JobNames.key(name)))
            .filter(name -> hasDefaults || configuredKeys.contains(JobNames.key(name)))
            .toList();
    if (!elsewhere.isEmpty()) {
      LOG.warn(
          "The settings under punctual.jobs and punctual.defaults have no effect on "
              + elsewhere
              + ": these methods run on a scheduler that is not Punctual's, or their annotation has the cron \"-\"");
    }
    List<String> known = Stream.concat(running.stream(), declared.stream()).toList();
    Set<String> knownKeys = keys(known);
    for (String name : configuration.names()) {
      if (!knownKeys.contains(JobNames.key(name))) {
        LOG.warn(
            "punctual.jobs."
                + name
                + " matches no job"
                + JobNames.nearest(name, known).map("; the nearest is "::concat).orElse("")
                + ". A job is named <class>.<method>. Ignore this if its bean is conditional, or it is added later");
      }
    }
  }

  /** A warning is not enough for a job that would run on every node. */
  private void refuseUnlockedClusterJobs(Set<String> runningKeys) {
    for (ScheduledTaskHolder holder :
        context.getBeansOfType(ScheduledAnnotationBeanPostProcessor.class).values()) {
      for (ScheduledTask task : holder.getScheduledTasks()) {
        ScheduledMethods.Match job = methods.identify(task.getTask().getRunnable());
        if (job != null
            && configuration.of(job.name()).clustered()
            && !runningKeys.contains(JobNames.key(job.name()))) {
          throw new IllegalStateException(
              "Job "
                  + job.name()
                  + " is once-per-cluster, but runs on a scheduler that is not Punctual's and so would run on every node. Move it to Punctual, or set punctual.jobs."
                  + job.name()
                  + ".once-per-cluster=false");
        }
      }
    }
  }

  private static Set<String> keys(Collection<String> names) {
    return names.stream().map(JobNames::key).collect(Collectors.toSet());
  }
}
