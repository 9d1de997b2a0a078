package dev.punctual.spring.jobs;

import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.Locale;
import java.util.Optional;
import java.util.TimeZone;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.util.StringUtils;

/** Reads a time zone as it was typed, and guesses nothing. */
final class ZoneText {
  private static final Pattern OFFSET_WITH_PREFIX = Pattern.compile("(?:GMT|UTC)([+-].+)");

  private ZoneText() {}

  static ZoneId parse(String text) {
    String id = text.strip().toUpperCase(Locale.ROOT);
    Optional<String> known =
        ZoneId.getAvailableZoneIds().stream().filter(id::equalsIgnoreCase).findAny();
    if (known.isEmpty() && ZoneId.SHORT_IDS.containsKey(id)) {
      throw new IllegalArgumentException(
          "\""
              + text
              + "\" is ambiguous, as such an abbreviation may stand for more than one zone; name a region, such as "
              + exampleFor(id));
    }
    try {
      return known.isPresent() ? ZoneId.of(known.get()) : offsetOf(id);
    } catch (DateTimeException unknown) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is no time zone; use one such as Europe/Berlin, UTC or GMT+8:00");
    }
  }

  /** Only the annotation's reader takes GMT+8:00. It answers GMT for whatever it cannot read. */
  private static ZoneId offsetOf(String id) {
    Matcher offset = OFFSET_WITH_PREFIX.matcher(id);
    TimeZone read =
        offset.matches() ? StringUtils.parseTimeZoneString("GMT" + offset.group(1)) : null;
    return read == null || read.getID().equals("GMT") ? ZoneId.of(id) : read.toZoneId();
  }

  private static String exampleFor(String abbreviation) {
    String meant = ZoneId.SHORT_IDS.getOrDefault(abbreviation, "");
    return meant.contains("/") ? meant : "America/New_York";
  }
}
