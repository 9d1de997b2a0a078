package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;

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
  private final StraySettings strays;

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
    this.strays = new StraySettings(beans, methods, configuration);
  }

  public StraySettings straySettings() {
    return strays;
  }

  /** Tells whether Punctual runs the context's {@code Scheduled} methods. */
  public boolean isScheduling() {
    return !processorsIn(beans).isEmpty() && hasScheduler.getAsBoolean();
  }

  /** Names are known only now, when every bean that might share one has been seen. */
  @Override
  public void afterSingletonsInstantiated() {
    List<ScheduledAnnotationBeanPostProcessor> processors = processorsIn(beans);
    if (processors.isEmpty() || Mocks.replaceScheduler(beans)) {
      return;
    }
    boolean hasOwnScheduler = hasScheduler.getAsBoolean();
    Optional<? extends Class<?>> foreign =
        processors.stream()
            .map(Object::getClass)
            .filter(type -> type != JobProcessor.class)
            .findAny();

    methods.checkAll(
        method -> {
          if (!methods.isScheduled(method)) {
            return;
          }
          String job = methods.namesOf(method).shown();
          JobConfiguration.OfJob settings = configuration.of(job, method.settings);
          if (settings.effective().disabled() && hasOwnScheduler && foreign.isPresent()) {
            throw new SetUpException(
                "Job "
                    + job
                    + " is disabled, but "
                    + foreign.get().getName()
                    + " would run it, as it does not tell Punctual of its jobs. Remove that processor, or the setting");
          } else if (!settings.effective().clustered()) {
            strays.refuseIfMeant(method, settings);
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
    strays.refuseIfClassIsPresent();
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
          JobConfiguration.OfJob settings =
              configuration.of(methods.nameIfAlone(method), method.settings);
          if (methods.isScheduled(method) && settings.effective().clustered()) {
            throw inChildContext(settings);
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
        settings.own().oncePerCluster() == null && strays.mayBeFor(known ? printed.group(2) : null);
    if (settings.effective().clustered() || mayBeMeant) {
      throw inChildContext(settings);
    }
  }

  private static IllegalStateException inChildContext(JobConfiguration.OfJob settings) {
    return Refusals.unlocked(
        settings.name(),
        settings.own(),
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
}
