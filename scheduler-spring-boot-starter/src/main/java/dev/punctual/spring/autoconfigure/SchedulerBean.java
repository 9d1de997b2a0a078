package dev.punctual.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.Schedulers;
import dev.punctual.spring.settings.PropertyReader;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.ConfigurationCondition;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.core.type.MethodMetadata;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.ClassUtils;

/**
 * The form in which {@code taskScheduler} is declared.
 *
 * <p>A {@link ThreadPoolTaskScheduler} is also an executor, and Spring picks executors by type for
 * {@code @Async}, STOMP and JPA. So the bean competes as one only where Boot's own would have.
 */
enum SchedulerBean {
  /** Boot would have declared a scheduler, and this takes its place. */
  IN_PLACE_OF_BOOTS,

  /** Scheduling is off. Boot's executor is there, and keeps winning by type. */
  FALLBACK,

  /**
   * One more executor would change which is chosen, so the bean is only a {@link TaskScheduler}.
   */
  PLAIN,

  /** Punctual is disabled, or the application has a scheduler of its own. */
  NONE;

  private static final String INTEGRATION =
      "org.springframework.integration.config.EnableIntegration";

  static SchedulerBean choose(ConditionContext context) {
    ConfigurableListableBeanFactory beans = requireNonNull(context.getBeanFactory());
    List<String> rivals = rivalsIn(beans);
    if (!new PropertyReader(context.getEnvironment()).properties().enabled()
        || beans.containsLocalBean(Schedulers.DEFAULT_NAME)
        || !rivals.stream().allMatch(name -> belongsToFramework(name, beans))) {
      return NONE;
    }
    if (ClassUtils.isPresent(INTEGRATION, context.getClassLoader())) {
      return IN_PLACE_OF_BOOTS;
    }
    if (!rivals.isEmpty()) {
      return PLAIN;
    }
    if (beans.getBeanNamesForType(ScheduledAnnotationBeanPostProcessor.class, true, false).length
        > 0) {
      return IN_PLACE_OF_BOOTS;
    }
    return beans.containsBean(TaskExecutionAutoConfiguration.APPLICATION_TASK_EXECUTOR_BEAN_NAME)
        ? FALLBACK
        : PLAIN;
  }

  /** Returns the beans that Spring might run jobs on, other than Punctual's extra schedulers. */
  static List<String> rivalsIn(ConfigurableListableBeanFactory beans) {
    return Stream.of(TaskScheduler.class, ScheduledExecutorService.class)
        .flatMap(
            type ->
                Stream.of(
                    BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beans, type, true, false)))
        .filter(name -> isRival(name, beans))
        .distinct()
        .toList();
  }

  private static boolean isRival(String name, ConfigurableListableBeanFactory beans) {
    if (beans.containsBeanDefinition(name)
        && beans.getBeanDefinition(name) instanceof AbstractBeanDefinition definition) {
      if (definition.isPrimary()) {
        return true;
      }
      if (!definition.isAutowireCandidate() || !definition.isDefaultCandidate()) {
        return false;
      }
    }
    return !beans.isTypeMatch(name, PunctualTaskScheduler.class)
        && !beans.isTypeMatch(name, PlainTaskScheduler.class);
  }

  /**
   * A bean that Spring itself or some auto-configuration declares was not meant for the user's
   * jobs.
   */
  private static boolean belongsToFramework(String name, ConfigurableListableBeanFactory beans) {
    if (!beans.containsBeanDefinition(name)
        || !(beans.getBeanDefinition(name) instanceof AnnotatedBeanDefinition definition)) {
      return false;
    }
    MethodMetadata method = definition.getFactoryMethodMetadata();
    if (method == null || definition.isPrimary()) {
      return false;
    }
    Class<?> declarer =
        ClassUtils.resolveClassName(method.getDeclaringClassName(), beans.getBeanClassLoader());
    return declarer.getName().startsWith("org.springframework.")
        || Stream.<Class<?>>iterate(declarer, Objects::nonNull, Class::getEnclosingClass)
            .anyMatch(type -> type.isAnnotationPresent(AutoConfiguration.class));
  }

  /** Declares a bean only if the form is the given one. */
  @Retention(RetentionPolicy.RUNTIME)
  @Target(ElementType.TYPE)
  @Conditional(Matches.class)
  @interface When {
    SchedulerBean value();
  }

  static final class Matches extends SpringBootCondition implements ConfigurationCondition {
    @Override
    public ConfigurationPhase getConfigurationPhase() {
      return ConfigurationPhase.REGISTER_BEAN;
    }

    @Override
    public ConditionOutcome getMatchOutcome(
        ConditionContext context, AnnotatedTypeMetadata metadata) {
      SchedulerBean chosen = choose(context);
      SchedulerBean wanted =
          metadata.getAnnotations().get(When.class).getEnum("value", SchedulerBean.class);
      return new ConditionOutcome(
          chosen == wanted, "The form of Punctual's scheduler is " + chosen);
    }
  }
}
