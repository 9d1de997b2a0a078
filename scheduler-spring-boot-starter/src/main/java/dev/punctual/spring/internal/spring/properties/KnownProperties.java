package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.support.Words;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** The properties that there are. Each is found by its {@link JobNames#key}. */
final class KnownProperties {
  private static final List<String> JOB_SETTINGS = namesIn(JobSettings.class, "").toList();
  private static final List<String> OTHER_PROPERTIES =
      namesIn(PunctualProperties.class, "punctual.")
          .filter(
              name -> !JobSettings.WITHOUT_DEFAULT.contains(name.replace("punctual.defaults.", "")))
          .toList();
  private static final Set<String> JOB_SETTING_KEYS = keysOf(JOB_SETTINGS);
  private static final Set<String> OTHER_KEYS = keysOf(OTHER_PROPERTIES);

  private static final Set<String> DURATION_KEYS =
      keysOf(
          Stream.of(JobSettings.class, PunctualProperties.class)
              .flatMap(KnownProperties::durationsIn)
              .toList());

  private KnownProperties() {}

  static boolean isJobSetting(String key) {
    return JOB_SETTING_KEYS.contains(key);
  }

  /** Tells whether the key of a whole name is that of a property outside {@code punctual.jobs}. */
  static boolean isOutsideJobs(String key) {
    return OTHER_KEYS.contains(key);
  }

  /** Tells whether the last element of a name is that of a duration. */
  static boolean isDuration(String key) {
    return DURATION_KEYS.contains(key);
  }

  /** Returns the refusal of a property that does not exist, with what may have been meant. */
  static InvalidConfigurationPropertyValueException unknown(String name, Object value) {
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
        name, value, "Punctual has no such property." + advice);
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

  private static Set<String> keysOf(List<String> names) {
    return names.stream().map(JobNames::key).collect(Collectors.toSet());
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
