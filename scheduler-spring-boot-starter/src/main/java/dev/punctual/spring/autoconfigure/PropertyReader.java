package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.jobs.JobConfiguration;
import dev.punctual.spring.jobs.JobNames;
import dev.punctual.spring.jobs.JobSettings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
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
 * Reads {@code punctual.*} strictly, however it is spelled.
 *
 * <p>Boot's binder cannot tell where a job's name ends in {@code
 * PUNCTUAL_JOBS_REPORT_JOB_NIGHTLY_FIXED_RATE}, and does not report unknown environment variables.
 * So properties are matched here by their letters and digits alone, and Boot converts the values.
 */
final class PropertyReader {
  private static final String PREFIX = "punctual";
  private static final String JOBS = "punctual.jobs.";
  private static final List<String> JOB_SETTINGS = namesIn(JobSettings.class, "").toList();
  private static final List<String> OTHER_PROPERTIES =
      namesIn(PunctualProperties.class, PREFIX + ".").toList();

  /** By {@link JobNames#key} of the whole name. The source with the highest precedence wins. */
  private final Map<String, ConfigurationProperty> properties = new LinkedHashMap<>();

  private final Binder binder;

  PropertyReader(Environment environment) {
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource names) {
        names.forEach(name -> collect(name, source));
      }
    }
    // A source that cannot list its names can still be asked for one.
    List<ConfigurationPropertySource> sources = new ArrayList<>();
    sources.add(name -> properties.get(keyOf(name)));
    ConfigurationPropertySources.get(environment)
        .forEach(
            source -> {
              if (!(source instanceof IterableConfigurationPropertySource)) {
                sources.add(source);
              }
            });
    binder = new Binder(sources, new PropertySourcesPlaceholdersResolver(environment));
  }

  PunctualProperties properties() {
    return binder.bindOrCreate(PREFIX, PunctualProperties.class).checked();
  }

  /** Reads the settings of the jobs, and refuses any property that means nothing. */
  JobConfiguration jobs() {
    Map<String, String> names = new LinkedHashMap<>();
    for (ConfigurationProperty property : properties.values()) {
      String job = jobOf(property.getName());
      if (job != null) {
        names.putIfAbsent(JobNames.key(job), job);
      } else if (!contains(OTHER_PROPERTIES, keyOf(property.getName()))) {
        throw unknown(property);
      }
    }
    Map<String, JobSettings> jobs = new LinkedHashMap<>();
    for (String job : names.values()) {
      ConfigurationPropertyName prefix = ConfigurationPropertyName.of("punctual.jobs[" + job + "]");
      jobs.put(job, binder.bind(prefix, Bindable.of(JobSettings.class)).orElse(JobSettings.NONE));
    }
    return new JobConfiguration(properties().defaults().asSettings(), jobs);
  }

  private void collect(ConfigurationPropertyName name, ConfigurationPropertySource source) {
    if (name.isEmpty() || !name.getElement(0, Form.UNIFORM).equals(PREFIX)) {
      return;
    }
    ConfigurationProperty property = source.getConfigurationProperty(name);
    if (property != null && !isForeignVariable(name, source) && !isEmptyHeading(property)) {
      properties.putIfAbsent(keyOf(name), property);
    }
  }

  /** Kubernetes sets PUNCTUAL_PORT and the like in every pod, if some service has that name. */
  private static boolean isForeignVariable(
      ConfigurationPropertyName name, ConfigurationPropertySource source) {
    String group = name.getNumberOfElements() < 2 ? "" : name.getElement(1, Form.UNIFORM);
    return source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource
        && !group.matches("jobs?|default|pools")
        && Arrays.stream(PunctualProperties.class.getRecordComponents())
            .noneMatch(component -> component.getName().equals(group));
  }

  /** Returns the part between {@code punctual.jobs} and a setting, if the name has that form. */
  private static @Nullable String jobOf(ConfigurationPropertyName name) {
    List<String> elements = elementsOf(name);
    for (int split = 3;
        split < elements.size() && JobNames.key(elements.get(1)).equals("jobs");
        split++) {
      String setting = String.join("", elements.subList(split, elements.size()));
      if (contains(JOB_SETTINGS, setting)) {
        return String.join(".", elements.subList(2, split));
      }
    }
    return null;
  }

  /** YAML gives a heading with nothing under it an empty value, and that is no mistake. */
  private static boolean isEmptyHeading(ConfigurationProperty property) {
    return property.getValue().toString().isEmpty()
        && jobOf(property.getName()) == null
        && !contains(OTHER_PROPERTIES, keyOf(property.getName()));
  }

  private static InvalidConfigurationPropertyValueException unknown(
      ConfigurationProperty property) {
    String name = String.join(".", elementsOf(property.getName()));
    String advice =
        JobNames.key(name).startsWith("punctualjob")
            ? "Write "
                + JOBS
                + "<class>.<method>.<setting>, where the settings are "
                + String.join(", ", JOB_SETTINGS)
                + "."
            : "The nearest is " + JobNames.nearest(name, OTHER_PROPERTIES).orElseThrow() + ".";
    return new InvalidConfigurationPropertyValueException(
        name, property.getValue(), "Punctual has no such property. " + advice);
  }

  private static boolean contains(List<String> known, String name) {
    return known.stream().map(JobNames::key).anyMatch(JobNames.key(name)::equals);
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
              String name =
                  prefix
                      + component.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
              return component.getType().isRecord()
                  ? namesIn(component.getType(), name + ".")
                  : Stream.of(name);
            });
  }

  /** Lets a native image bind and list the records. */
  static final class Hints extends BindableRuntimeHintsRegistrar {
    Hints() {
      super(PunctualProperties.class, JobSettings.class);
    }
  }
}
