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

  public static <E extends Enum<E>> E parse(Class<E> type, String word) {
    return Enum.valueOf(type, word.toUpperCase(Locale.ROOT).replace('-', '_'));
  }
}
