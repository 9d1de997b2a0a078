package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.spring.properties.Values;
import dev.punctual.spring.jobs.PunctualJob;
import java.lang.reflect.Method;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.support.MergedBeanDefinitionPostProcessor;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.EmbeddedValueResolverAware;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;

/**
 * Knows and names the {@code Scheduled} methods of a context, whichever processor schedules them,
 * if any does. Its state is guarded by its monitor.
 */
public final class ScheduledMethods
    implements MergedBeanDefinitionPostProcessor,
        Ordered,
        EmbeddedValueResolverAware,
        EnvironmentAware {
  private final Set<Class<?>> withoutMethods = ConcurrentHashMap.newKeySet();
  private final Map<String, List<ScheduledMethod>> byBean = new LinkedHashMap<>();

  /** By the {@link JobNames#key} of the name that each would have if it were alone. */
  private final Map<String, List<ScheduledMethod>> byShortName = new HashMap<>();

  /** The keys of the long names too, so that a name is found without a scan. */
  private final Set<String> longNames = new HashSet<>();

  /** The methods that their annotations give a name, by the key of that. */
  private final Map<String, ScheduledMethod> byGivenName = new HashMap<>();

  private volatile Consumer<ScheduledMethod> check = method -> {};
  private volatile StringValueResolver placeholders = text -> text;
  private volatile UnaryOperator<String> drawingAnew = text -> text;

  @Override
  public void setEnvironment(Environment environment) {
    this.drawingAnew = Values.drawingAnew(environment);
  }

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
    Class<?> type = typeOf(bean);
    if (bean instanceof AopInfrastructureBean || withoutMethods.contains(type)) {
      return bean;
    }
    List<ScheduledMethod> found = methodsOf(beanName, type);
    if (found.isEmpty()) {
      withoutMethods.add(type);
    }
    List<ScheduledMethod> declared = new ArrayList<>();
    for (ScheduledMethod method : found) {
      declared.add(declare(method));
    }
    declared.forEach(check);
    return bean;
  }

  /** Returns the names of all methods seen so far. */
  public List<String> names() {
    return all().stream().map(method -> namesOf(method).shown()).sorted().toList();
  }

  /** Tells whether a name is, in any spelling, one that a method has or may get. */
  synchronized boolean isReserved(String name) {
    String key = JobNames.key(name);
    return byShortName.containsKey(key) || longNames.contains(key) || byGivenName.containsKey(key);
  }

  synchronized List<ScheduledMethod> all() {
    return byBean.values().stream().flatMap(List::stream).toList();
  }

  synchronized List<ScheduledMethod> of(String beanName) {
    return List.copyOf(byBean.getOrDefault(beanName, List.of()));
  }

  /**
   * Returns the methods of a bean that has been given to a processor. An application may do that
   * itself and under any name, to start a bean's jobs again or those of an object that is no bean.
   */
  List<ScheduledMethod> ofBean(Object bean, String beanName) {
    Class<?> type = typeOf(bean);
    if (bean instanceof AopInfrastructureBean || withoutMethods.contains(type)) {
      return List.of();
    }
    List<ScheduledMethod> named = ofType(of(beanName), type);
    if (!named.isEmpty()) {
      return named;
    }
    List<ScheduledMethod> ofType = ofType(all(), type);
    if (ofType.stream().map(each -> each.beanName).distinct().count() == 1) {
      return ofType;
    }
    postProcessAfterInitialization(bean, beanName);
    return ofType(of(beanName), type);
  }

  private static List<ScheduledMethod> ofType(List<ScheduledMethod> methods, Class<?> type) {
    return methods.stream().filter(each -> each.type == type).toList();
  }

  static Class<?> typeOf(Object bean) {
    return ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
  }

  /** Checks every method that there is, and each that comes later before it is scheduled. */
  void checkAll(Consumer<ScheduledMethod> check) {
    this.check = check;
    all().forEach(check);
  }

  /** Returns a method's names, which no bean that comes later can change. */
  synchronized JobName fixNames(ScheduledMethod method) {
    method.names = namesOf(method);
    return method.names;
  }

  /** A name that would collide gets its bean's name and, if that is not enough, a number. */
  synchronized JobName namesOf(ScheduledMethod method) {
    if (method.names != null) {
      return method.names;
    }
    List<ScheduledMethod> rivals = requireNonNull(byShortName.get(shortKey(method)));
    String shown = nameAmong(rivals, method, ScheduledMethod::sourceName);
    String given = givenName(method);
    return given != null
        ? new JobName(given, given, null, shown)
        : new JobName(shown, nameAmong(rivals, method, each -> each.method.getName()), null);
  }

  /** Returns the name that a method would have if no other had the same class's and method's. */
  String nameIfAlone(ScheduledMethod method) {
    return requireNonNullElse(givenName(method), method.shortPrefix() + method.sourceName());
  }

  private @Nullable String givenName(ScheduledMethod method) {
    String typed = method.settings.name();
    if (typed == null) {
      return null;
    }
    try {
      Assert.isTrue(
          !Values.isRandom(typed, this::resolve),
          "Each node would draw another name. Write a fixed one");
      return JobNames.checked(resolve(typed).strip(), "job");
    } catch (IllegalArgumentException bad) {
      throw method.settings.refusal("name", String.valueOf(bad.getMessage()));
    }
  }

  /** Two jobs with one name would share their settings, and what is stored of them. */
  private void claimName(ScheduledMethod fresh) {
    String given = givenName(fresh);
    String key = JobNames.key(nameIfAlone(fresh));
    ScheduledMethod other = byGivenName.get(key);
    if (other == null && given != null) {
      other =
          byShortName.getOrDefault(key, List.of()).stream()
              .filter(each -> each.settings.name() == null)
              .findAny()
              .orElse(null);
    }
    if (other != null) {
      ScheduledMethod named = given != null ? fresh : other;
      ScheduledMethod rival = given != null ? other : fresh;
      throw named.settings.refusal(
          "name",
          "That is also the name of "
              + rival
              + ", in the bean '"
              + rival.beanName
              + "'. Give each job a name of its own, or leave it out in a class that has several beans");
    }
    if (given != null) {
      byGivenName.put(key, fresh);
    }
  }

  /** Tells whether Spring schedules the method at all, which it does not for the cron "-". */
  boolean isScheduled(ScheduledMethod method) {
    return method.annotations.stream().anyMatch(this::isOn);
  }

  /** Tells whether the method has a schedule that is more than a single run. */
  boolean repeats(ScheduledMethod method) {
    return method.annotations.stream().filter(this::isOn).anyMatch(this::repeats);
  }

  /** Counts the method's schedules, if a setting does or does not replace those that repeat. */
  int countSchedules(ScheduledMethod method, boolean replaced) {
    List<Scheduled> on = method.annotations.stream().filter(this::isOn).toList();
    if (!replaced) {
      return on.size();
    }
    return repeats(method) ? 1 + (int) on.stream().filter(each -> !repeats(each)).count() : 1;
  }

  private boolean repeats(Scheduled annotation) {
    return annotation.fixedRate() >= 0
        || annotation.fixedDelay() >= 0
        || !resolve(
                annotation.cron() + annotation.fixedRateString() + annotation.fixedDelayString())
            .isBlank();
  }

  /** Refuses an annotation whose schedule would be another on each node. */
  void refuseRandomSchedule(String job, Scheduled annotation) {
    for (String text :
        List.of(
            annotation.cron(),
            annotation.zone(),
            annotation.fixedRateString(),
            annotation.fixedDelayString())) {
      if (Values.isRandom(text, this::resolve) || Values.isRandom(text, drawingAnew)) {
        throw Values.randomSchedule(job, text);
      }
    }
  }

  /** Returns the zone of the method's crons, if they name one and the same. */
  @Nullable ZoneId zoneOf(ScheduledMethod method) {
    List<Optional<ZoneId>> zones =
        method.annotations.stream()
            .filter(annotation -> !annotation.cron().isBlank())
            .map(annotation -> Optional.ofNullable(zoneOf(annotation)))
            .distinct()
            .toList();
    return zones.size() == 1 ? zones.get(0).orElse(null) : null;
  }

  @Nullable ZoneId zoneOf(Scheduled annotation) {
    String zone = resolve(annotation.zone());
    return zone.isBlank() ? null : StringUtils.parseTimeZoneString(zone).toZoneId();
  }

  static List<ScheduledMethod> methodsOf(String beanName, Class<?> type) {
    if (!AnnotationUtils.isCandidateClass(type, List.of(Scheduled.class, Schedules.class))) {
      return List.of();
    }
    return MethodIntrospector.selectMethods(type, ScheduledMethods::annotationsOn)
        .entrySet()
        .stream()
        .map(each -> new ScheduledMethod(beanName, type, each.getKey(), each.getValue()))
        .toList();
  }

  /** A bean that is made again, as a prototype is, has the methods that it had before. */
  private synchronized ScheduledMethod declare(ScheduledMethod fresh) {
    List<ScheduledMethod> ofBean = byBean.computeIfAbsent(fresh.beanName, any -> new ArrayList<>());
    for (ScheduledMethod known : ofBean) {
      if (known.type == fresh.type && known.method.getName().equals(fresh.method.getName())) {
        return known;
      }
    }
    claimName(fresh);
    ofBean.add(fresh);
    byShortName.computeIfAbsent(shortKey(fresh), any -> new ArrayList<>(1)).add(fresh);
    longNames.add(JobNames.key(fresh.longPrefix() + fresh.sourceName()));
    return fresh;
  }

  private static String nameAmong(
      List<ScheduledMethod> rivals,
      ScheduledMethod method,
      Function<ScheduledMethod, String> methodName) {
    if (rivals.size() == 1) {
      return method.shortPrefix() + methodName.apply(method);
    }
    Function<ScheduledMethod, String> brief = each -> each.shortPrefix() + methodName.apply(each);
    if (sharing(rivals, method, brief).size() == 1) {
      return brief.apply(method);
    }
    Function<ScheduledMethod, String> full = each -> each.longPrefix() + methodName.apply(each);
    List<ScheduledMethod> alike = sharing(rivals, method, full);
    return full.apply(method) + (alike.size() == 1 ? "" : "-" + (alike.indexOf(method) + 1));
  }

  private static List<ScheduledMethod> sharing(
      List<ScheduledMethod> rivals,
      ScheduledMethod method,
      Function<ScheduledMethod, String> name) {
    String key = JobNames.key(name.apply(method));
    return rivals.stream()
        .filter(other -> JobNames.key(name.apply(other)).equals(key))
        .sorted(Comparator.comparing(other -> other.beanName + " " + other.method.getName()))
        .toList();
  }

  private static String shortKey(ScheduledMethod method) {
    return JobNames.key(method.shortPrefix() + method.sourceName());
  }

  private boolean isOn(Scheduled annotation) {
    return !resolve(annotation.cron()).equals(Scheduled.CRON_DISABLED);
  }

  private String resolve(String text) {
    return text.isBlank() ? "" : requireNonNullElse(placeholders.resolveStringValue(text), "");
  }

  private static @Nullable Set<Scheduled> annotationsOn(Method method) {
    if (method.getDeclaredAnnotations().length == 0 && !method.isBridge()) {
      // Most methods of most beans end here, and Spring's search would take far longer.
      return null;
    }
    Set<Scheduled> found =
        AnnotatedElementUtils.getMergedRepeatableAnnotations(
            method, Scheduled.class, Schedules.class);
    if (found.isEmpty() && AnnotatedElementUtils.isAnnotated(method, PunctualJob.class)) {
      throw new SetUpException(
          "The method "
              + ClassUtils.getQualifiedMethodName(method)
              + " has @PunctualJob but no @Scheduled, and so would never run. Put both on one method");
    }
    return found.isEmpty() ? null : found;
  }
}
