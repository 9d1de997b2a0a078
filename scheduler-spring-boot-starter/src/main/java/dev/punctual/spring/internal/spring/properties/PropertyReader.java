package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Reads {@code punctual.*} strictly, however it is spelled. Making one scans every property source.
 *
 * <p>Boot's binder cannot tell where a job's name ends in {@code
 * PUNCTUAL_JOBS_REPORT_JOB_NIGHTLY_FIXED_RATE}, and does not report unknown environment variables.
 * So properties are matched here by their letters and digits alone. Boot converts the {@link
 * Values}.
 */
public final class PropertyReader implements AopInfrastructureBean {
  private static final String PREFIX = "punctual";

  /** One setting of one job, under the name that the user typed. */
  record JobProperty(String job, String settingKey, ConfigurationProperty property) {}

  /** Both in the order of precedence, the highest first. */
  private final List<JobProperty> ofJobs = new ArrayList<>();

  private final Map<String, ConfigurationProperty> others = new LinkedHashMap<>();

  /** A source that cannot list its names can still be asked for one. */
  private final List<ConfigurationPropertySource> unlisted = new ArrayList<>();

  private final PropertySourcesPlaceholdersResolver placeholders;
  private final UnaryOperator<String> drawingAnew;

  /** Null until they are first asked for. Guarded by the monitor. */
  private @Nullable PunctualProperties properties;

  public PropertyReader(Environment environment) {
    placeholders = new PropertySourcesPlaceholdersResolver(environment);
    drawingAnew = Values.drawingAnew(environment);
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource names) {
        for (ConfigurationPropertyName name : names) {
          collect(name, names);
        }
      } else if (source.containsDescendantOf(ConfigurationPropertyName.of(PREFIX))
          != ConfigurationPropertyState.ABSENT) {
        unlisted.add(source);
      }
    }
  }

  /** Reads everything but the settings of single jobs. */
  public synchronized PunctualProperties properties() {
    if (properties == null) {
      properties =
          setsNothing()
              ? PunctualProperties.DEFAULTS
              : ofOthers().bindOrCreate(PREFIX, PunctualProperties.class).checked();
    }
    return properties;
  }

  /** Reads {@code punctual.enabled} alone, which is needed before other values can be resolved. */
  public boolean isEnabled() {
    return setsNothing() || ofOthers().bind("punctual.enabled", Boolean.class).orElse(true);
  }

  /** Reads {@code punctual.scheduling.enabled} alone. Returns null if it is not set. */
  public @Nullable Boolean isSchedulingEnabled() {
    return setsNothing()
        ? null
        : ofOthers().bind("punctual.scheduling.enabled", Boolean.class).orElse(null);
  }

  /** Reads the settings of the jobs, and refuses any property that means nothing. */
  public JobConfiguration jobs() {
    for (ConfigurationProperty property : others.values()) {
      if (!KnownProperties.isOutsideJobs(keyOf(property.getName()))) {
        throw KnownProperties.unknown(
            String.join(".", elementsOf(property.getName())), property.getValue());
      }
    }
    return new JobConfiguration(
        properties().worker(), properties().defaults(), ofJobs, this::bind, drawingAnew);
  }

  /** Where several properties give the same setting, the first wins. */
  private JobSettings bind(List<JobProperty> typed) {
    Map<String, ConfigurationProperty> bySetting = new HashMap<>();
    typed.forEach(each -> bySetting.putIfAbsent(each.settingKey(), each.property()));
    ConfigurationPropertyName prefix =
        ConfigurationPropertyName.of("punctual.jobs[" + typed.get(0).job() + "]");
    return binder(
            name ->
                prefix.isParentOf(name) ? bySetting.get(name.getLastElement(Form.UNIFORM)) : null)
        .bind(prefix, Bindable.of(JobSettings.class))
        .orElse(JobSettings.NONE);
  }

  /** Binding would then only find the defaults, and load some fifty classes to do so. */
  private boolean setsNothing() {
    return others.isEmpty() && unlisted.isEmpty();
  }

  private Binder ofOthers() {
    return binder(name -> others.get(keyOf(name)));
  }

  private Binder binder(ConfigurationPropertySource collected) {
    return new Binder(
        Stream.concat(Stream.of(collected), unlisted.stream()).map(this::reading).toList());
  }

  private ConfigurationPropertySource reading(ConfigurationPropertySource source) {
    return name -> {
      ConfigurationProperty typed = source.getConfigurationProperty(name);
      return typed == null
          ? null
          : Values.read(
              typed,
              String.join(".", elementsOf(typed.getName())),
              KnownProperties.isDuration(name.getLastElement(Form.UNIFORM)),
              placeholders);
    };
  }

  private void collect(ConfigurationPropertyName name, IterableConfigurationPropertySource source) {
    if (name.isEmpty() || !name.getElement(0, Form.UNIFORM).equals(PREFIX)) {
      return;
    }
    ConfigurationProperty property = joinedIfListed(name, source);
    if (property == null || isForeignVariable(name, source)) {
      return;
    }
    JobProperty ofJob = asJobProperty(property);
    if (ofJob != null) {
      ofJobs.add(ofJob);
    } else if (KnownProperties.isOutsideJobs(keyOf(property.getName()))
        || !property.getValue().toString().isEmpty()) {
      // YAML gives a heading with nothing under it an empty value, and that is no mistake.
      others.putIfAbsent(keyOf(property.getName()), property);
    }
  }

  /**
   * A list of exceptions comes as one property for each, and is read as if it had been written with
   * commas.
   */
  private static @Nullable ConfigurationProperty joinedIfListed(
      ConfigurationPropertyName name, IterableConfigurationPropertySource source) {
    ConfigurationProperty property = source.getConfigurationProperty(name);
    ConfigurationPropertyName list = name.getParent();
    if (property == null
        || !name.isNumericIndex(name.getNumberOfElements() - 1)
        || !keyOf(list).endsWith("retryon")) {
      return property;
    }
    String items =
        source.stream()
            .filter(list::isParentOf)
            .map(source::getConfigurationProperty)
            .filter(Objects::nonNull)
            .map(item -> item.getValue().toString())
            .collect(Collectors.joining(","));
    return new ConfigurationProperty(list, items, property.getOrigin());
  }

  /** Kubernetes sets PUNCTUAL_PORT and the like in every pod, if some service has that name. */
  private static boolean isForeignVariable(
      ConfigurationPropertyName name, ConfigurationPropertySource source) {
    String group = name.getNumberOfElements() < 2 ? "" : name.getElement(1, Form.UNIFORM);
    if (!(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource)) {
      return false;
    }
    if (group.matches("workers?")) {
      return name.getNumberOfElements() > 2;
    }
    return !group.matches("jobs?|default|pools")
        && Arrays.stream(PunctualProperties.class.getRecordComponents())
            .noneMatch(component -> component.getName().equals(group));
  }

  /** Splits {@code punctual.jobs.<job>.<setting>}, if the name has that form. */
  private static @Nullable JobProperty asJobProperty(ConfigurationProperty property) {
    List<String> elements = elementsOf(property.getName());
    for (int split = 3;
        split < elements.size() && JobNames.key(elements.get(1)).equals("jobs");
        split++) {
      String setting = JobNames.key(String.join("", elements.subList(split, elements.size())));
      if (KnownProperties.isJobSetting(setting)) {
        return new JobProperty(String.join(".", elements.subList(2, split)), setting, property);
      }
    }
    return null;
  }

  private static String keyOf(ConfigurationPropertyName name) {
    return JobNames.key(String.join("", elementsOf(name)));
  }

  private static List<String> elementsOf(ConfigurationPropertyName name) {
    return IntStream.range(0, name.getNumberOfElements())
        .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
        .toList();
  }
}
