package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobGuarantee;
import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.discovery.JobProcessor;
import dev.punctual.spring.internal.spring.discovery.ScheduledMethods;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.spring.properties.PunctualProperties;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.internal.support.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.util.StringUtils;

/**
 * Once the jobs are scheduled, says what the user would otherwise have to find out the hard way.
 */
final class StartupReport implements SmartApplicationListener, AopInfrastructureBean {
  private static final Log LOG = LogFactory.getLog(PunctualAutoConfiguration.class);
  private static final int MOST_NAMED = 100;
  private static final String GUIDE =
      "; see \"Other schedulers in the context\" in Punctual's docs/from-spring.md";

  private final ConfigurableListableBeanFactory beans;
  private final ScheduledMethods methods;
  private final JobConfiguration configuration;
  private final JobCatalog catalog;
  private final PunctualProperties properties;

  /** Whether the names in the settings are still to be checked. */
  private volatile boolean checksNames;

  StartupReport(
      ConfigurableListableBeanFactory beans,
      ScheduledMethods methods,
      JobConfiguration configuration,
      JobCatalog catalog,
      PunctualProperties properties) {
    this.beans = beans;
    this.methods = methods;
    this.configuration = configuration;
    this.catalog = catalog;
    this.properties = properties;
  }

  /** It must come after the processor, which schedules the jobs on the same event. */
  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  @Override
  public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
    return type == ContextRefreshedEvent.class || type == ApplicationReadyEvent.class;
  }

  @Override
  public void onApplicationEvent(ApplicationEvent event) {
    if (event instanceof ContextRefreshedEvent refreshed
        && refreshed.getApplicationContext() instanceof ConfigurableApplicationContext context
        && context.getBeanFactory() == beans) {
      report();
    }
    // Under Boot, a runner may yet add the jobs that some settings are for.
    if (checksNames
        && (event instanceof ApplicationReadyEvent
            || !beans.containsSingleton("springApplicationArguments"))) {
      checksNames = false;
      catalog.requireKnownPrerequisites(
          beans.getBean(ClusterGuard.class).straySettings()::isOfIdleBean);
      reportStrayNames();
    }
  }

  private void report() {
    Collection<ScheduledAnnotationBeanPostProcessor> processors =
        beans.getBeansOfType(ScheduledAnnotationBeanPostProcessor.class, false, false).values();
    List<String> declared = methods.names();
    if (Boolean.FALSE.equals(properties.scheduling().enabled())) {
      LOG.info("Punctual runs no @Scheduled method, because punctual.scheduling.enabled is false");
    } else if (declared.isEmpty() || !processors.isEmpty()) {
      List<String> elsewhere = new ArrayList<>(declared);
      elsewhere.removeAll(sharedNames());
      LOG.info(summary(elsewhere, processors));
      reportGuarantees();
      if (!elsewhere.isEmpty()) {
        reportIdleSettings(elsewhere);
      }
      checksNames = true;
    } else if (properties.enabled()) {
      LOG.warn(
          "These @Scheduled methods will not run, because scheduling is not enabled: "
              + declared
              + ". To run them, add @EnableScheduling or set punctual.scheduling.enabled=true; to silence this, set it to false");
    }
  }

  /** Returns the names of the jobs, with a family's in place of those of its members. */
  private Set<String> sharedNames() {
    Set<String> names = new LinkedHashSet<>();
    for (Job job : catalog.all()) {
      names.add(job.sharedName());
    }
    return names;
  }

  private String summary(
      List<String> elsewhere, Collection<ScheduledAnnotationBeanPostProcessor> processors) {
    if (!properties.enabled()) {
      return "Punctual runs no job, because punctual.enabled is false";
    }
    int running = 0;
    int disabled = 0;
    int leftToWorkers = 0;
    for (Job job : catalog.all()) {
      if (job.runsHere()) {
        running++;
      } else if (job.settings().disabled()) {
        disabled++;
      } else {
        leftToWorkers++;
      }
    }
    String count =
        "Punctual runs "
            + (running == 0 ? "no job" : running == 1 ? "1 job" : running + " jobs")
            + (disabled == 0
                ? ""
                : " (" + disabled + " disabled by punctual.jobs or punctual.defaults)")
            + (leftToWorkers == 0
                ? ""
                : " (" + leftToWorkers + " left to other nodes, because punctual.worker is false)");
    if (!elsewhere.isEmpty()) {
      return count + ". It does not run " + elsewhere + ", because " + whyElsewhere(processors);
    }
    if (beans.getBean(Schedulers.class).all().isEmpty()) {
      return count + ". " + StringUtils.capitalize(backsOff());
    }
    return !catalog.all().isEmpty() ? count : count + ", because there is no @Scheduled method yet";
  }

  /** Jobs with the same guarantee for the same reason share a line, and a family counts as one. */
  private void reportGuarantees() {
    Map<String, JobGuarantee> byName = new TreeMap<>();
    for (String family : catalog.families()) {
      byName.put(family, catalog.guaranteeOfFamily(family));
    }
    for (Job job : catalog.all()) {
      if (job.settings().disabled()) {
        byName.remove(job.sharedName());
      } else {
        byName.putIfAbsent(job.sharedName(), job.guarantee());
      }
    }
    MultiValueMap<String, String> alike = new LinkedMultiValueMap<>();
    byName.forEach(
        (name, promised) ->
            alike.add(
                Words.of(promised.guarantee()).replace('-', ' ') + ". " + promised.reason(), name));
    alike.forEach(
        (promised, names) ->
            LOG.info(
                "The guarantee of "
                    + String.join(", ", names.subList(0, Math.min(names.size(), MOST_NAMED)))
                    + (names.size() > MOST_NAMED
                        ? " and " + (names.size() - MOST_NAMED) + " more"
                        : "")
                    + " is "
                    + promised));
  }

  private String whyElsewhere(Collection<ScheduledAnnotationBeanPostProcessor> processors) {
    for (ScheduledAnnotationBeanPostProcessor processor : processors) {
      if (!(processor instanceof JobProcessor own)) {
        return "the application has a processor of its own, "
            + processor.getClass().getName()
            + ". Remove that to use Punctual's";
      }
      if (own.hasChosenScheduler()) {
        return "a SchedulingConfigurer sets another scheduler. Remove its call of setScheduler to use Punctual's"
            + GUIDE;
      }
    }
    return beans.getBean(Schedulers.class).all().isEmpty()
        ? backsOff()
        : "their annotation names another scheduler, or has the cron \"-\"";
  }

  private String backsOff() {
    return "it backs off for the application's own scheduler, "
        + SchedulerBean.ownSchedulersIn(beans)
        + ". Remove that bean, or make it a PunctualTaskScheduler"
        + GUIDE;
  }

  private void reportIdleSettings(List<String> elsewhere) {
    boolean hasDefaults = !configuration.defaults().equals(JobSettings.NONE);
    Set<String> configuredKeys = keys(configuration.names());
    List<String> ignored =
        elsewhere.stream()
            .filter(name -> hasDefaults || configuredKeys.contains(JobNames.key(name)))
            .toList();
    if (!ignored.isEmpty()) {
      LOG.warn(
          "The settings under punctual.jobs and punctual.defaults have no effect on "
              + ignored
              + ", which Punctual does not run");
    }
  }

  private void reportStrayNames() {
    List<String> known = new ArrayList<>(sharedNames());
    known.addAll(catalog.families());
    known.addAll(methods.names());
    Set<String> knownKeys = keys(known);
    for (String name : configuration.names()) {
      if (knownKeys.add(JobNames.key(name))) {
        LOG.warn(
            "punctual.jobs."
                + name
                + " matches no job"
                + JobNames.nearest(name, known).map("; the nearest is "::concat).orElse("")
                + ". A job is named <class>.<method>, unless its @PunctualJob gives it a name. Ignore this if its bean is conditional, or if it is a job or a family that is added later");
      }
    }
  }

  private static Set<String> keys(Collection<String> names) {
    Set<String> keys = new HashSet<>();
    for (String name : names) {
      keys.add(JobNames.key(name));
    }
    return keys;
  }
}
