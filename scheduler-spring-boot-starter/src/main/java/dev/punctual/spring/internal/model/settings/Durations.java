package dev.punctual.spring.internal.model.settings;

import java.time.Duration;
import java.util.Locale;
import org.springframework.format.annotation.DurationFormat;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.util.Assert;

/** Durations as people type and read them. */
public final class Durations {
  private Durations() {}

  /**
   * Reads what {@code Scheduled} reads, in any letter case, except for a number with no unit. The
   * annotation's {@code timeUnit} makes that ambiguous, and few who write 30 mean milliseconds.
   */
  public static Duration parse(String typed) {
    String text = typed.strip().toLowerCase(Locale.ROOT);
    if (text.matches("[+-]?[\\d.]+") && !text.matches("0+")) {
      throw new IllegalArgumentException(
          "A duration needs its unit, as in 30s for seconds or 30ms for milliseconds, but this is "
              + text
              + ".");
    }
    try {
      // Spring takes a lone sign or bracket for zero.
      Assert.isTrue(text.chars().anyMatch(Character::isDigit), "It has no digit");
      return DurationFormatterUtils.detectAndParse(text);
    } catch (IllegalArgumentException bad) {
      throw new IllegalArgumentException(
          "\""
              + typed
              + "\" is no duration. Write whole numbers with the units ms, s, m, h or d, such as 30s, 10m or 1h30m, or ISO's form, such as PT30S or P1D.");
    }
  }

  /** Returns text such as {@code 1m30s}, to the millisecond unless it is shorter than one. */
  public static String describe(long nanos) {
    Duration duration =
        nanos < 1_000_000 ? Duration.ofNanos(nanos) : Duration.ofMillis(Math.round(nanos / 1e6));
    return DurationFormatterUtils.print(duration, DurationFormat.Style.COMPOSITE);
  }
}
