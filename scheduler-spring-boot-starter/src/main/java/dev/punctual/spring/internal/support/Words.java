package dev.punctual.spring.internal.support;

import java.util.Locale;

/**
 * The constants of enums as users read them, in JSON, in tags and in the store: {@code lock-error}.
 */
public final class Words {
  private Words() {}

  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Returns the name of a field as that of a property: {@code retry-on} for {@code retryOn}. */
  public static String dashed(String field) {
    return field.replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
  }

  public static <E extends Enum<E>> E parse(Class<E> type, String word) {
    return Enum.valueOf(type, word.toUpperCase(Locale.ROOT).replace('-', '_'));
  }
}
