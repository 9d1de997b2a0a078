package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.spring.properties.PropertyReader.JobProperty;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.PunctualJob;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.annotation.MergedAnnotation;

/**
 * What a {@link PunctualJob} sets. Its attributes are read as the job's last source of properties,
 * so they take the same values, and get the same checks.
 *
 * @param method names the annotated method in a message
 * @param attributes those that do not have their default values, by their names
 */
public record AnnotatedSettings(String method, Map<String, String> attributes) {
  public static final AnnotatedSettings NONE = new AnnotatedSettings("", Map.of());

  public static AnnotatedSettings of(String method, MergedAnnotation<PunctualJob> annotation) {
    Map<String, String> attributes = new TreeMap<>();
    annotation
        .filterDefaultValues()
        .asMap(MergedAnnotation.Adapt.CLASS_TO_STRING)
        .forEach(
            (name, value) ->
                attributes.put(
                    name,
                    value instanceof String[] items ? String.join(",", items) : value.toString()));
    return new AnnotatedSettings(method, attributes);
  }

  /** Returns the name that the job is given, with its placeholders, or null if it gets none. */
  public @Nullable String name() {
    return attributes.get("name");
  }

  List<JobProperty> asPropertiesOf(String job) {
    List<JobProperty> properties = new ArrayList<>();
    for (Map.Entry<String, String> attribute : attributes.entrySet()) {
      if (!attribute.getKey().equals("name")) {
        ConfigurationPropertyName name =
            ConfigurationPropertyName.of(Words.dashed(attribute.getKey()));
        properties.add(
            new JobProperty(
                job,
                JobNames.key(attribute.getKey()),
                new ConfigurationProperty(name, attribute.getValue(), null)));
      }
    }
    return properties;
  }

  /** Returns the attribute for a setting in any spelling, if the annotation has that. */
  Optional<String> attributeFor(String setting) {
    return attributes.keySet().stream()
        .filter(name -> JobNames.key(name).equals(JobNames.key(setting)))
        .findAny();
  }

  /** Returns the error for a bad value of an attribute. */
  public SetUpException refusal(String attribute, String remedy) {
    return new SetUpException(
        "@PunctualJob on "
            + method
            + " has "
            + attribute
            + " = \""
            + JobNames.quote(String.valueOf(attributes.get(attribute)))
            + "\". "
            + remedy);
  }
}
