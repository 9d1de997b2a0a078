package dev.punctual.spring.jobs;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.lang.reflect.Method;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.support.MergedBeanDefinitionPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.EmbeddedValueResolverAware;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.scheduling.config.Task;
import org.springframework.scheduling.support.ScheduledMethodRunnable;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;

/**
 * Knows the {@code @Scheduled} methods of a context, and names the runnables that Spring makes of
 * them.
 *
 * <p>Spring hands a scheduler a private wrapper whose {@code toString()} cannot tell two beans
 * apart, nor a method from a user's own runnable. So the wrapper is opened by reflection, and what
 * is inside counts as a job only if it was seen here as an annotated method of a bean.
 */
public final class ScheduledMethods
    implements MergedBeanDefinitionPostProcessor, Ordered, EmbeddedValueResolverAware {
  private static final Class<?> TRACKING_WRAPPER = new Task(() -> {}).getRunnable().getClass();
  private static final String REACTIVE_RUNNABLE =
      "org.springframework.scheduling.annotation.ScheduledAnnotationReactiveSupport$SubscribingRunnable";

  private final Set<Class<?>> withoutMethods = ConcurrentHashMap.newKeySet();

  /** In the order in which the beans were initialized. Guarded by this object's monitor. */
  private final List<Declaration> declarations = new ArrayList<>();

  private StringValueResolver placeholders = text -> text;

  /**
   * The job that a runnable belongs to.
   *
   * @param name the job's name
   * @param owner stands for the bean instance, of which a prototype has many
   * @param zone the zone of the method's crons, if they name one and the same
   * @param annotations how many schedules the method has
   */
  public record Match(String name, Object owner, @Nullable ZoneId zone, int annotations) {}

  @Override
  public void setEmbeddedValueResolver(StringValueResolver resolver) {
    this.placeholders = resolver;
  }

  /**
   * Of the same kind as Spring's processor and just before it, so as to see the very same beans.
   */
  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE - 1;
  }

  @Override
  public void postProcessMergedBeanDefinition(
      RootBeanDefinition definition, Class<?> type, String beanName) {}

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    Class<?> type = targetType(bean);
    if (bean instanceof AopInfrastructureBean
        || withoutMethods.contains(type)
        || !AnnotationUtils.isCandidateClass(type, List.of(Scheduled.class, Schedules.class))) {
      return bean;
    }
    Map<Method, Set<Scheduled>> methods =
        MethodIntrospector.selectMethods(type, ScheduledMethods::annotationsOn);
    if (methods.isEmpty()) {
      withoutMethods.add(type);
    }
    methods.forEach(
        (method, annotations) ->
            declare(
                new Declaration(
                    beanName, type, ClassUtils.getUserClass(bean), method.getName(), annotations)));
    return bean;
  }

  /** Returns the names of all {@code @Scheduled} methods seen so far. */
  public synchronized List<String> names() {
    return declarations.stream().map(this::nameOf).sorted().toList();
  }

  /** Returns the job that a task is, or null if it is not a {@code @Scheduled} method. */
  public @Nullable Match identify(Runnable task) {
    if (task.getClass() != TRACKING_WRAPPER) {
      return null;
    }
    Object inner = task;
    while (inner.getClass() == TRACKING_WRAPPER) {
      inner = field(inner, "runnable");
    }
    if (inner instanceof ScheduledMethodRunnable plain) {
      return match(targetType(plain.getTarget()), plain.getMethod(), plain.getTarget());
    }
    if (inner.getClass().getName().equals(REACTIVE_RUNNABLE)) {
      var context =
          (ScheduledTaskObservationContext) ((Supplier<?>) field(inner, "contextSupplier")).get();
      return match(
          context.getTargetClass(),
          context.getMethod(),
          field(inner, "subscriptionTrackerRegistry"));
    }
    return null;
  }

  private synchronized void declare(Declaration fresh) {
    if (declarations.stream().noneMatch(fresh::isSameAs)) {
      declarations.add(fresh);
    }
  }

  /** Beans of one class are scheduled in the order in which they were initialized. */
  private synchronized @Nullable Match match(Class<?> type, Method method, Object owner) {
    Declaration found = null;
    for (Declaration candidate : declarations) {
      if (candidate.describes(type, method)) {
        found = candidate;
        if (candidate.takeOwner(owner)) {
          break;
        }
      }
    }
    if (found == null) {
      return null;
    }
    if (found.name == null) {
      found.name = nameOf(found);
    }
    return new Match(found.name, owner, zoneOf(found), found.annotations.size());
  }

  /** A name that would collide gets its bean's name and, if that is not enough, a number. */
  private String nameOf(Declaration declaration) {
    if (declaration.name != null) {
      return declaration.name;
    }
    if (sharing(declaration, Declaration::shortName).size() == 1) {
      return declaration.shortName();
    }
    List<Declaration> alike = sharing(declaration, Declaration::longName);
    return declaration.longName()
        + (alike.size() == 1 ? "" : "-" + (alike.indexOf(declaration) + 1));
  }

  private List<Declaration> sharing(Declaration declaration, Function<Declaration, String> name) {
    String key = JobNames.key(name.apply(declaration));
    return declarations.stream()
        .filter(other -> JobNames.key(name.apply(other)).equals(key))
        .sorted(Comparator.comparing(other -> other.beanName + " " + other.method))
        .toList();
  }

  private @Nullable ZoneId zoneOf(Declaration declaration) {
    List<String> zones =
        declaration.annotations.stream()
            .filter(annotation -> !annotation.cron().isBlank())
            .map(
                annotation ->
                    requireNonNullElse(placeholders.resolveStringValue(annotation.zone()), ""))
            .distinct()
            .toList();
    return zones.size() != 1 || zones.get(0).isBlank()
        ? null
        : StringUtils.parseTimeZoneString(zones.get(0)).toZoneId();
  }

  private static @Nullable Set<Scheduled> annotationsOn(Method method) {
    Set<Scheduled> found =
        AnnotatedElementUtils.getMergedRepeatableAnnotations(
            method, Scheduled.class, Schedules.class);
    return found.isEmpty() ? null : found;
  }

  private static Class<?> targetType(Object bean) {
    return ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
  }

  private static Object field(Object target, String name) {
    return requireNonNull(new DirectFieldAccessor(target).getPropertyValue(name));
  }

  /** Lets a native image read the fields that {@link #identify} does. */
  public static final class Hints implements RuntimeHintsRegistrar {
    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
      hints.reflection().registerType(TRACKING_WRAPPER, type -> type.withField("runnable"));
      hints
          .reflection()
          .registerType(
              TypeReference.of(REACTIVE_RUNNABLE),
              type -> type.withField("contextSupplier").withField("subscriptionTrackerRegistry"));
    }
  }
}
