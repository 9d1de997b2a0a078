package dev.punctual.spring.internal.discovery;

import dev.punctual.spring.internal.settings.JobConfiguration;
import dev.punctual.spring.internal.settings.JobNames;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.settings.SetUpException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.HierarchicalBeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.util.ClassUtils;

/**
 * Stops start-up, before the first run, where a job that is meant to run once per cluster would run
 * on every node. A {@link Declaration} does the same for one that reaches the wrong scheduler.
 */
public final class ClusterGuard implements SmartInitializingSingleton, AopInfrastructureBean {
  private static final Pattern CLASS_AND_METHOD =
      Pattern.compile("(?:[^ ]*[.$])?([^.$ ]+)\\.([^.$ @]+)(?:\\$\\w+)?");

  private final ConfigurableListableBeanFactory beans;
  private final ScheduledMethods methods;
  private final JobConfiguration configuration;
  private final BooleanSupplier hasScheduler;

  /**
   * Creates the guard of a context.
   *
   * @param hasScheduler tells whether the context has any scheduler of Punctual's
   */
  public ClusterGuard(
      ConfigurableListableBeanFactory beans,
      ScheduledMethods methods,
      JobConfiguration configuration,
      BooleanSupplier hasScheduler) {
    this.beans = beans;
    this.methods = methods;
    this.configuration = configuration;
    this.hasScheduler = hasScheduler;
  }

  /** Tells whether Punctual runs the context's {@code Scheduled} methods. */
  public boolean isScheduling() {
    return !processorsIn(beans).isEmpty() && hasScheduler.getAsBoolean();
  }

  /** Names are known only now, when every bean that might share one has been seen. */
  @Override
  public void afterSingletonsInstantiated() {
    List<ScheduledAnnotationBeanPostProcessor> processors = processorsIn(beans);
    if (processors.isEmpty()) {
      return;
    }
    boolean hasOwnScheduler = hasScheduler.getAsBoolean();
    Optional<? extends Class<?>> foreign =
        processors.stream()
            .map(Object::getClass)
            .filter(type -> type != JobProcessor.class)
            .findAny();
    List<String> strays = strayNames();
    methods.checkAll(
        method -> {
          if (!methods.isScheduled(method)) {
            return;
          }
          String job = methods.namesOf(method).shown();
          JobConfiguration.OfJob settings = configuration.of(job);
          if (settings.effective().disabled() && hasOwnScheduler && foreign.isPresent()) {
            throw new SetUpException(
                "Job "
                    + job
                    + " is disabled, but "
                    + foreign.get().getName()
                    + " would run it, as it does not tell Punctual of its jobs. Remove that processor, or the setting");
          } else if (!settings.effective().clustered()) {
            refuseNearMiss(method, settings, strays);
          } else if (!hasOwnScheduler) {
            throw Refusals.unlocked(
                job,
                settings.own(),
                "runs on a scheduler that is not Punctual's",
                "Move it to Punctual");
          } else if (foreign.isPresent()) {
            throw Refusals.unlocked(
                job,
                settings.own(),
                "is scheduled by "
                    + foreign.get().getName()
                    + ", which does not tell Punctual of it,",
                "Remove that processor");
          }
        });
  }

  /**
   * Refuses the clustered jobs of a descendant context that has no Punctual of its own. Its
   * settings come from this context, but its methods are not seen here.
   */
  BeanPostProcessor forDescendant() {
    return new BeanPostProcessor() {
      @Override
      public Object postProcessAfterInitialization(Object bean, String beanName) {
        Class<?> type = ScheduledMethods.typeOf(bean);
        for (ScheduledMethod method : ScheduledMethods.methodsOf(beanName, type)) {
          String job = method.shortPrefix() + method.sourceName();
          if (methods.isScheduled(method) && configuration.of(job).effective().clustered()) {
            throw inChildContext(job);
          }
        }
        return bean;
      }
    };
  }

  /**
   * Refuses a task that the processor of a context unknown here is scheduling, if it may be a job
   * that should be locked. Such a context is not Boot's, so nothing could look at its beans.
   */
  public void checkUnbooked(Runnable task) {
    if (!configuration.isClusteredAnywhere()
        || !isCalledByOtherRegistrar()
        || processorsIn(beans).stream()
            .anyMatch(processor -> !(processor instanceof JobProcessor))) {
      return;
    }
    // Spring's task prints the class that declares its method, which may not be that of the bean.
    Matcher printed = CLASS_AND_METHOD.matcher(task.toString());
    boolean known = printed.matches();
    String job = known ? printed.group(1) + "." + printed.group(2) : task.toString();
    JobConfiguration.OfJob settings = configuration.of(job);
    boolean mayBeMeant =
        settings.own().oncePerCluster() == null
            && strayNames().stream()
                .anyMatch(
                    stray -> (!known || endsWithMethod(stray, printed.group(2))) && !hasJob(stray));
    if (settings.effective().clustered() || mayBeMeant) {
      throw inChildContext(job);
    }
  }

  private IllegalStateException inChildContext(String job) {
    return Refusals.unlocked(
        job,
        configuration.of(job).own(),
        "is in a child context that has no Punctual",
        "Enable auto-configuration there, move its bean to the parent");
  }

  /** Returns the processors that schedule anything. */
  static List<ScheduledAnnotationBeanPostProcessor> processorsIn(ListableBeanFactory beans) {
    return beans
        .getBeansOfType(ScheduledAnnotationBeanPostProcessor.class, false, false)
        .values()
        .stream()
        .filter(processor -> !(processor instanceof IdleProcessor))
        .toList();
  }

  private static boolean isCalledByOtherRegistrar() {
    Set<String> callers =
        StackWalker.getInstance()
            .walk(
                frames ->
                    frames.map(StackWalker.StackFrame::getClassName).collect(Collectors.toSet()));
    return callers.contains(ScheduledAnnotationBeanPostProcessor.class.getName())
        && callers.contains(ScheduledTaskRegistrar.class.getName())
        && !callers.contains(JobRegistrar.class.getName());
  }

  /** A class that was renamed leaves its settings behind, under a name that ends like the job's. */
  private void refuseNearMiss(
      ScheduledMethod method, JobConfiguration.OfJob settings, List<String> strays) {
    if (settings.own().oncePerCluster() != null || settings.effective().disabled()) {
      return;
    }
    for (String stray : strays) {
      if ((endsWithMethod(stray, method.sourceName(), method.method.getName())
              || (startsWithClass(stray, method) && settingsOf(stray).isDurable()))
          && !hasJob(stray)
          && !namesAbsentBean(stray)) {
        String job = methods.namesOf(method).shown();
        throw new SetUpException(
            "punctual.jobs."
                + stray
                + "."
                + settingsOf(stray).clusterSwitch()
                + " matches no job, and job "
                + job
                + " would run on every node. If that is the one that was meant, move the settings to punctual.jobs."
                + job
                + "; if not, set punctual.jobs."
                + job
                + ".once-per-cluster=false");
      }
    }
  }

  private JobSettings settingsOf(String stray) {
    return configuration.ofExactly(stray).own();
  }

  /** Returns the names that ask for a lock, and that no method has. */
  private List<String> strayNames() {
    if (configuration.clusteredNames().isEmpty()) {
      return List.of();
    }
    Set<String> known = methods.names().stream().map(JobNames::key).collect(Collectors.toSet());
    return configuration.clusteredNames().stream()
        .filter(name -> !known.contains(JobNames.key(name)))
        .toList();
  }

  /** Tells whether the name has since got a job, or has one in an ancestor of this context. */
  private boolean hasJob(String name) {
    return Stream.<BeanFactory>iterate(beans, Objects::nonNull, ClusterGuard::parentOf)
        .flatMap(each -> each.getBeanProvider(JobCatalog.class).stream())
        .anyMatch(catalog -> catalog.knows(name));
  }

  private static @Nullable BeanFactory parentOf(BeanFactory factory) {
    return factory instanceof HierarchicalBeanFactory child ? child.getParentBeanFactory() : null;
  }

  /** A lazy or scoped bean has no methods here until it is made. */
  private boolean namesAbsentBean(String name) {
    for (String beanName : beans.getBeanDefinitionNames()) {
      Class<?> type = beans.getType(beanName, false);
      if (type != null && methods.of(beanName).isEmpty() && !beans.containsSingleton(beanName)) {
        for (ScheduledMethod method :
            ScheduledMethods.methodsOf(beanName, ClassUtils.getUserClass(type))) {
          if (JobNames.key(method.shortPrefix() + method.sourceName()).equals(JobNames.key(name))) {
            return true;
          }
        }
      }
    }
    return false;
  }

  /** The class is there, so the method's name was mistyped or left out. */
  private static boolean startsWithClass(String typed, ScheduledMethod method) {
    String type = JobNames.key(method.shortPrefix());
    return JobNames.key(typed).equals(type)
        || JobNames.key(typed.substring(0, Math.max(0, typed.lastIndexOf('.')))).equals(type);
  }

  private static boolean endsWithMethod(String typed, String... spellings) {
    Set<String> ends = Stream.of(spellings).map(JobNames::key).collect(Collectors.toSet());
    for (int dot = typed.indexOf('.'); dot >= 0; dot = typed.indexOf('.', dot + 1)) {
      if (ends.contains(JobNames.key(typed.substring(dot)))) {
        return true;
      }
    }
    return false;
  }
}
