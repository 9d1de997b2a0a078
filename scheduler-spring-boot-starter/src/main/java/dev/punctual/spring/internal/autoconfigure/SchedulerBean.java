package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.ClassUtils;

/**
 * The form in which {@code taskScheduler} is declared.
 *
 * <p>A {@link ThreadPoolTaskScheduler} is also an executor, and Spring picks executors by type for
 * {@code @Async}, STOMP and JPA. So the bean competes as one only where Boot's own would have. In
 * every other form it is a fallback, and loses to whatever won before it came.
 */
enum SchedulerBean {
  /** Boot has declared a scheduler, and this takes its place. */
  IN_PLACE_OF_BOOTS,

  /** There is no scheduler. Boot's executor is there, and keeps winning by type. */
  FALLBACK,

  /**
   * One more executor would change which is chosen, so the bean is only a {@link TaskScheduler}.
   */
  PLAIN,

  /** Punctual is disabled, or the application has a scheduler of its own. */
  NONE;

  static SchedulerBean choose(ConfigurableListableBeanFactory beans) {
    if (!ownSchedulersIn(beans).isEmpty()) {
      return NONE;
    }
    if (beans.containsLocalBean(Schedulers.DEFAULT_NAME)) {
      return IN_PLACE_OF_BOOTS;
    }
    return schedulersIn(beans).noneMatch(name -> competes(name, beans))
            && beans.containsBean(
                TaskExecutionAutoConfiguration.APPLICATION_TASK_EXECUTOR_BEAN_NAME)
        ? FALLBACK
        : PLAIN;
  }

  void declareIn(ConfigurableListableBeanFactory beans) {
    if (this == NONE) {
      return;
    }
    RootBeanDefinition definition =
        this == PLAIN
            ? Definitions.madeBy(SchedulerFactory.class, "createPlain", PlainTaskScheduler.class)
            : Definitions.madeBy(SchedulerFactory.class, "create", PunctualTaskScheduler.class);
    definition.setFallback(this != IN_PLACE_OF_BOOTS);
    if (this == IN_PLACE_OF_BOOTS) {
      // Another post-processor may have had its say.
      BeanDefinition boots = beans.getBeanDefinition(Schedulers.DEFAULT_NAME);
      definition.setPrimary(boots.isPrimary());
      definition.setDependsOn(boots.getDependsOn());
    }
    Definitions.put(beans, Schedulers.DEFAULT_NAME, definition);
  }

  /**
   * Returns the beans that were meant for the application's jobs, and that Punctual backs off for.
   */
  static List<String> ownSchedulersIn(ConfigurableListableBeanFactory beans) {
    String name = Schedulers.DEFAULT_NAME;
    boolean nameIsTaken =
        beans.containsLocalBean(name)
            && !Definitions.declarerOf(beans, name).startsWith("org.springframework.boot.");
    return Stream.concat(
            nameIsTaken ? Stream.of(name) : Stream.empty(),
            schedulersIn(beans).filter(each -> isOwn(each, beans)))
        .distinct()
        .toList();
  }

  private static Stream<String> schedulersIn(ConfigurableListableBeanFactory beans) {
    return Stream.of(TaskScheduler.class, ScheduledExecutorService.class)
        .flatMap(
            type ->
                Stream.of(
                    BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beans, type, true, false)));
  }

  private static boolean competes(String name, ConfigurableListableBeanFactory beans) {
    return !beans.containsBeanDefinition(name)
        || !(beans.getBeanDefinition(name) instanceof AbstractBeanDefinition definition)
        || (definition.isAutowireCandidate() && definition.isDefaultCandidate());
  }

  /** A bean that Spring itself or some auto-configuration declares was not meant for the jobs. */
  private static boolean isOwn(String name, ConfigurableListableBeanFactory beans) {
    String declarer = Definitions.declarerOf(beans, name);
    if (declarer.startsWith("org.springframework.")) {
      return !name.equals(Schedulers.DEFAULT_NAME) && beans.getBeanDefinition(name).isPrimary();
    }
    if (beans.containsBeanDefinition(name) && beans.getBeanDefinition(name).isPrimary()) {
      return true;
    }
    return competes(name, beans)
        && !beans.isTypeMatch(name, PunctualTaskScheduler.class)
        && !beans.isTypeMatch(name, PlainTaskScheduler.class)
        && !isAutoConfiguration(declarer, beans);
  }

  private static boolean isAutoConfiguration(
      String declarer, ConfigurableListableBeanFactory beans) {
    return !declarer.isEmpty()
        && Stream.<Class<?>>iterate(
                ClassUtils.resolveClassName(declarer, beans.getBeanClassLoader()),
                Objects::nonNull,
                Class::getEnclosingClass)
            .anyMatch(type -> type.isAnnotationPresent(AutoConfiguration.class));
  }
}
