package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.HierarchicalBeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * The settings of a cluster that match no job. A method that is moved or renamed leaves them
 * behind, and would then run on every node. Where that is the likely cause, this stops start-up.
 */
public final class StraySettings {

  private final ConfigurableListableBeanFactory beans;
  private final ScheduledMethods methods;
  private final JobConfiguration configuration;

  /** The names that a bean accounts for, though it has no job. It is found at most once. */
  private final Supplier<Set<String>> ofIdleBeans =
      SingletonSupplier.of(this::findNamesOfIdleBeans);

  StraySettings(
      ConfigurableListableBeanFactory beans,
      ScheduledMethods methods,
      JobConfiguration configuration) {
    this.beans = beans;
    this.methods = methods;
    this.configuration = configuration;
  }

  /** Returns the properties that ask for a lock or a store, and that match no job at this time. */
  public List<String> properties() {
    return names().stream().map(this::propertyOf).toList();
  }

  private List<String> names() {
    return configuration.clusteredNames().stream()
        .filter(name -> !hasJob(name) && !isOfIdleBean(name))
        .toList();
  }

  /** Tells whether a name is that of a method whose bean is mocked, or has not been made. */
  public boolean isOfIdleBean(String name) {
    return ofIdleBeans.get().contains(JobNames.key(name));
  }

  private String propertyOf(String stray) {
    return settingsOf(stray).clusterPropertyOf(stray);
  }

  private JobSettings settingsOf(String stray) {
    return configuration.ofExactly(stray).own();
  }

  /** Refuses a job with no lock if a stray setting has the name of its method or of its class. */
  void refuseIfMeant(ScheduledMethod method, JobConfiguration.OfJob settings) {
    if (settings.own().oncePerCluster() != null || settings.effective().disabled()) {
      return;
    }
    for (String stray : names()) {
      if (endsWithMethod(stray, method.sourceName(), method.method.getName())
          || (settingsOf(stray).isDurable()
              && List.of(JobNames.key(stray), classKeyOf(stray))
                  .contains(JobNames.key(method.shortPrefix())))) {
        throw new SetUpException(
            propertyOf(stray)
                + " matches no job, and job "
                + settings.name()
                + " would run on every node. If that is the one that was meant, move the settings to punctual.jobs."
                + settings.name()
                + remedyForStoredState(stray)
                + "; if not, set punctual.jobs."
                + settings.name()
                + ".once-per-cluster=false");
      }
    }
  }

  /** Refuses a stray setting that names the class of a bean, whose method must then have gone. */
  void refuseIfClassIsPresent() {
    List<String> strays = names();
    Collection<Class<?>> types = strays.isEmpty() ? List.of() : beanTypes().values();
    for (String stray : strays) {
      String named = classKeyOf(stray);
      for (Class<?> type : types) {
        if (!named.isEmpty()
            && !type.isInterface()
            && !type.getName().startsWith("org.springframework.")
            && JobNames.key(type.getSimpleName()).equals(named)) {
          throw new SetUpException(
              propertyOf(stray)
                  + " matches no job, although the class "
                  + type.getName()
                  + " is there. If its method has been moved, renamed or given a name, move the settings to punctual.jobs.<its new name>"
                  + remedyForStoredState(stray)
                  + JobNames.nearest(stray, methods.names())
                      .map("; the nearest is "::concat)
                      .orElse("")
                  + ". If the job is gone, remove them. If it is added through Jobs, add it while its bean is made");
        }
      }
    }
  }

  private String remedyForStoredState(String stray) {
    return settingsOf(stray).isDurable()
        ? " and add \"renamed-from: "
            + stray
            + "\" to them, without which old and new nodes would both run each slot"
        : "";
  }

  /**
   * Tells whether a stray setting may be for a method.
   *
   * @param method its name, or null if that is not known
   */
  boolean mayBeFor(@Nullable String method) {
    return names().stream().anyMatch(stray -> method == null || endsWithMethod(stray, method));
  }

  /** Tells whether the name has a job, here or in an ancestor of this context. */
  private boolean hasJob(String name) {
    return Stream.<BeanFactory>iterate(beans, Objects::nonNull, StraySettings::parentOf)
        .flatMap(each -> each.getBeanProvider(JobCatalog.class).stream())
        .anyMatch(catalog -> catalog.knows(name));
  }

  private static @Nullable BeanFactory parentOf(BeanFactory factory) {
    return factory instanceof HierarchicalBeanFactory child ? child.getParentBeanFactory() : null;
  }

  /** A lazy or scoped bean has no jobs until it is made, and a mock never has any. */
  private Set<String> findNamesOfIdleBeans() {
    Set<String> keys = new HashSet<>();
    beanTypes()
        .forEach(
            (bean, type) -> {
              if (methods.of(bean).isEmpty()) {
                ScheduledMethods.methodsOf(bean, type)
                    .forEach(method -> keys.add(JobNames.key(methods.nameIfAlone(method))));
              }
              // The mock of an interface shows no method's annotations, and only its name is left.
              if (Mocks.isMock(beans.getSingleton(bean))) {
                configuration.clusteredNames().stream()
                    .filter(name -> classKeyOf(name).equals(JobNames.key(bean)))
                    .forEach(name -> keys.add(JobNames.key(name)));
              }
            });
    return keys;
  }

  private Map<String, Class<?>> beanTypes() {
    Map<String, Class<?>> types = new LinkedHashMap<>();
    for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
      Object made = beans.getSingleton(name);
      Class<?> type =
          made == null || made instanceof FactoryBean
              ? beans.getType(name, false)
              : ScheduledMethods.typeOf(made);
      if (type != null) {
        boolean isMockBySubclass =
            type.getName().contains("$MockitoMock$") && type.getSuperclass() != Object.class;
        types.put(
            name,
            ClassUtils.getUserClass(
                isMockBySubclass ? requireNonNull(type.getSuperclass()) : type));
      }
    }
    return types;
  }

  private static String classKeyOf(String typed) {
    return JobNames.key(typed.substring(0, Math.max(0, typed.lastIndexOf('.'))));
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
