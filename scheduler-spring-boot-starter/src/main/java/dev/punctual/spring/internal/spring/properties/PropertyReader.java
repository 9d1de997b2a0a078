package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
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
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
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
  private static final List<String> JOB_SETTINGS = namesIn(JobSettings.class, "").toList();
  private static final List<String> OTHER_PROPERTIES =
      namesIn(PunctualProperties.class, PREFIX + ".")
          .filter(
              name -> !JobSettings.WITHOUT_DEFAULT.contains(name.replace("punctual.defaults.", "")))
          .toList();
  private static final Set<String> JOB_SETTING_KEYS = keysOf(JOB_SETTINGS);
  private static final Set<String> OTHER_KEYS = keysOf(OTHER_PROPERTIES);

  private static final Set<String> DURATION_KEYS =
      keysOf(
          Stream.of(JobSettings.class, PunctualProperties.class)
              .flatMap(PropertyReader::durationsIn)
              .toList());

  /** One setting of one job, under the name that the user typed. */
  record JobProperty(String job, String settingKey, ConfigurationProperty property) {}

  /** Both in the order of precedence, the highest first. */
  private final List<JobProperty> ofJobs = new ArrayList<>();

  private final Map<String, ConfigurationProperty> others = new LinkedHashMap<>();

  /** A source that cannot list its names can still be asked for one. */
  private final List<ConfigurationPropertySource> unlisted = new ArrayList<>();

  private final PropertySourcesPlaceholdersResolver placeholders;
  private final UnaryOperator<String> drawingAnew;

  public PropertyReader(Environment environment) {
    placeholders = new PropertySourcesPlaceholdersResolver(environment);
    drawingAnew = Values.drawingAnew(environment);
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource names) {
        names.forEach(name -> collect(name, names));
      } else {
        unlisted.add(source);
      }
    }
  }

  /** Reads everything but the settings of single jobs. */
  public PunctualProperties properties() {
    return ofOthers().bindOrCreate(PREFIX, PunctualProperties.class).checked();
  }

  /** Reads {@code punctual.enabled} alone, which is needed before other values can be resolved. */
  public boolean isEnabled() {
    return ofOthers().bind("punctual.enabled", Boolean.class).orElse(true);
  }

  /** Reads {@code punctual.scheduling.enabled} alone. Returns null if it is not set. */
  public @Nullable Boolean isSchedulingEnabled() {
    return ofOthers().bind("punctual.scheduling.enabled", Boolean.class).orElse(null);
  }

  /** Reads the settings of the jobs, and refuses any property that means nothing. */
  public JobConfiguration jobs() {
    others.forEach(
        (key, property) -> {
          if (!OTHER_KEYS.contains(key)) {
            throw unknown(property);
          }
        });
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
              DURATION_KEYS.contains(name.getLastElement(Form.UNIFORM)),
              placeholders);
    };
  }

  private static Stream<String> durationsIn(Class<?> record) {
    return Arrays.stream(record.getRecordComponents())
        .flatMap(
            component ->
                component.getType().isRecord()
                    ? durationsIn(component.getType())
                    : Stream.of(component.getName())
                        .filter(any -> component.getType() == Duration.class));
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
    } else if (OTHER_KEYS.contains(keyOf(property.getName()))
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
      if (JOB_SETTING_KEYS.contains(setting)) {
        return new JobProperty(String.join(".", elements.subList(2, split)), setting, property);
      }
    }
    return null;
  }

  private static InvalidConfigurationPropertyValueException unknown(
      ConfigurationProperty property) {
    String name = String.join(".", elementsOf(property.getName()));
    List<String> below =
        OTHER_PROPERTIES.stream().filter(each -> each.startsWith(name + ".")).toList();
    String advice;
    if (JobNames.key(name).startsWith("punctualjob")) {
      advice =
          " Write punctual.jobs.<class>.<method>.<setting>, where the settings are "
              + String.join(", ", JOB_SETTINGS)
              + ".";
    } else if (!below.isEmpty()) {
      advice = " Those under '" + name + "' are " + String.join(", ", below) + ".";
    } else {
      advice =
          JobNames.nearest(name, OTHER_PROPERTIES)
              .map(nearest -> " The nearest is " + nearest + ".")
              .orElse("");
    }
    return new InvalidConfigurationPropertyValueException(
        name, property.getValue(), "Punctual has no such property." + advice);
  }

  private static Set<String> keysOf(List<String> names) {
    return names.stream().map(JobNames::key).collect(Collectors.toSet());
  }

  private static String keyOf(ConfigurationPropertyName name) {
    return JobNames.key(String.join("", elementsOf(name)));
  }

  private static List<String> elementsOf(ConfigurationPropertyName name) {
    return IntStream.range(0, name.getNumberOfElements())
        .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
        .toList();
  }

  private static Stream<String> namesIn(Class<?> record, String prefix) {
    return Arrays.stream(record.getRecordComponents())
        .flatMap(
            component -> {
              String name = prefix + Words.dashed(component.getName());
              return component.getType().isRecord()
                  ? namesIn(component.getType(), name + ".")
                  : Stream.of(name);
            });
  }
}
