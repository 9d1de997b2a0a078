package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.SetUpException;
import java.time.Duration;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.PropertySources;

/** Takes a value as it was typed, and makes of it what Boot's binder cannot misread. */
public final class Values {
  private static final int LONGEST = 1000;
  private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{[^}]*}");
  private static final Pattern CACHED_RANDOM = Pattern.compile("cachedrandom\\.[^.]+\\.(.+)");

  private Values() {}

  /** Refuses text that is too long to be meant, without repeating it. */
  public static void checkLength(String name, String text) {
    if (text.length() > LONGEST) {
      throw new IllegalArgumentException(
          JobNames.quote(name)
              + " has "
              + text.length()
              + " characters, but may have at most "
              + LONGEST);
    }
  }

  /**
   * Tells whether text resolves to something else each time, as with {@code ${random.int}}. Even a
   * choice between two values shows, but for one time in four billion.
   */
  public static boolean isRandom(String text, UnaryOperator<String> resolver) {
    return text.contains("{")
        && Stream.generate(() -> resolver.apply(text)).limit(33).distinct().count() > 1;
  }

  /**
   * Returns a resolver for {@link #isRandom} that draws Spring Cloud's {@code ${cachedrandom...}}
   * anew each time. Such a value stays the same on one node, but is another on the next.
   */
  public static UnaryOperator<String> drawingAnew(Environment environment) {
    PropertySources sources = ((ConfigurableEnvironment) environment).getPropertySources();
    PropertySource<?> uncached =
        new PropertySource<>("uncached") {
          @Override
          public @Nullable Object getProperty(String name) {
            Matcher cached = CACHED_RANDOM.matcher(name);
            return cached.matches() ? environment.getProperty("random." + cached.group(1)) : null;
          }
        };
    PlaceholdersResolver placeholders =
        new PropertySourcesPlaceholdersResolver(
            () -> Stream.concat(Stream.of(uncached), sources.stream()).iterator());
    return text -> String.valueOf(placeholders.resolvePlaceholders(text));
  }

  /** Returns the refusal of a clustered job's schedule for which {@link #isRandom} holds. */
  public static SetUpException randomSchedule(String job, String text) {
    return new SetUpException(
        "The schedule of job "
            + job
            + ", \""
            + text
            + "\", is drawn anew on each node, so the nodes of a cluster would not agree on its runs. Write a fixed one, and spread the runs with punctual.jobs."
            + job
            + ".jitter");
  }

  /** Resolves a property's placeholders and, if it is a duration, reads it. */
  static ConfigurationProperty read(
      ConfigurationProperty property,
      String typedName,
      boolean isDuration,
      PlaceholdersResolver placeholders) {
    Object value = placeholders.resolvePlaceholders(property.getValue());
    if (value == null || value instanceof Duration) {
      return property;
    }
    String text = value.toString().strip();
    checkLength(typedName, text);
    Matcher unset = PLACEHOLDER.matcher(text);
    try {
      if (unset.find()) {
        throw new IllegalArgumentException(
            "The placeholder "
                + unset.group()
                + " is not set. Set it, or give it a default after a colon.");
      }
      Object read = isDuration && !text.isEmpty() ? Durations.parse(text) : text;
      return new ConfigurationProperty(property.getName(), read, property.getOrigin());
    } catch (IllegalArgumentException bad) {
      throw new InvalidConfigurationPropertyValueException(
          typedName,
          text,
          bad.getMessage()
              + (text.matches("\\d{3,}") ? " Note that YAML reads 10:00 as the number 600." : ""));
    }
  }
}
