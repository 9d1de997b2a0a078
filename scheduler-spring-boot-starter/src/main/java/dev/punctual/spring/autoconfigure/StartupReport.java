package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.Schedulers;
import dev.punctual.spring.discovery.ScheduledMethods;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.settings.JobConfiguration;
import dev.punctual.spring.settings.JobNames;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.settings.PunctualProperties;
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
  private final PunctualProperties properties;

  StartupReport(
      ApplicationContext context,
      Schedulers schedulers,
      ScheduledMethods methods,
      JobConfiguration configuration,
      Jobs jobs,
      PunctualProperties properties) {
    this.properties = properties;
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

    if (properties.enabled()) {
      reportBackOff();
    }
    if (Boolean.FALSE.equals(properties.scheduling().enabled())) {
      return;
    }
    List<String> declared = methods.names();
    if (declared.isEmpty()
        || context.getBeanNamesForType(ScheduledAnnotationBeanPostProcessor.class).length > 0) {
      reportIdleSettings(declared, !configuration.defaults().equals(JobSettings.NONE));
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

    List<String> elsewhere =
        declared.stream()
            .filter(name -> !runningKeys.contains(JobNames.key(name)))
            .filter(name -> hasDefaults || configuredKeys.contains(JobNames.key(name)))
            .toList();
    if (!elsewhere.isEmpty()) {
      LOG.warn(
          "The settings under punctual.jobs and punctual.defaults have no effect on "
              + elsewhere
              + ": these methods are scheduled by a scheduler or a processor that is not Punctual's, or their annotation has the cron \"-\"");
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

  private static Set<String> keys(Collection<String> names) {
    return names.stream().map(JobNames::key).collect(Collectors.toSet());
  }
}
