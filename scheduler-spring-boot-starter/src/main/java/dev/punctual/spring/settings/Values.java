package dev.punctual.spring.settings;

import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** Takes a value as it was typed, and makes of it what Boot's binder cannot misread. */
public final class Values {
  private static final int LONGEST = 1000;
  private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{[^}]*}");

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
          typedName, text, String.valueOf(bad.getMessage()));
    }
  }
}
