package dev.punctual.spring.jobs;

import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.scheduling.support.CronExpression;
import org.springframework.util.StringUtils;

/** Checks a cron as it was typed, and says what is wrong with it in the typist's terms. */
final class CronText {
  private static final int LONGEST = 1000;
  private static final int FIELDS = 6;

  private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{[^}]*}?");
  private static final Pattern QUOTED = Pattern.compile("[\"'`\\p{Pi}](.*?)[\"'`\\p{Pf}]?");
  private static final Pattern COMMENTED = Pattern.compile("(.*?)\\s+(#|//|;).*");
  private static final Pattern ODD_SPACE = Pattern.compile("[\\p{Z}\\p{Cc}\\p{Cf}&&[^ ]]");

  private CronText() {}

  static void check(String expression) {
    if (expression.length() > LONGEST) {
      throw new IllegalArgumentException(
          "The cron has " + expression.length() + " characters, but may have at most " + LONGEST);
    }
    CronExpression parsed;
    try {
      parsed = CronExpression.parse(expression);
    } catch (IllegalArgumentException bad) {
      throw new IllegalArgumentException(explain(expression.strip(), bad));
    }
    if (parsed.next(LocalDateTime.now(ZoneOffset.UTC)) == null) {
      throw new IllegalArgumentException(
          "The cron \"" + expression + "\" matches no date; check its day and month");
    }
  }

  private static String explain(String text, IllegalArgumentException bad) {
    Matcher found = PLACEHOLDER.matcher(text);
    if (found.find()) {
      return "The placeholder " + found.group() + " is not set; set it, or write the cron itself";
    }
    if (found.usePattern(ODD_SPACE).find(0)) {
      return "The cron has the character U+%04X where only a plain space may be; write \"%s\""
          .formatted(text.codePointAt(found.start()), found.replaceAll(" ").strip());
    }
    if (found.usePattern(QUOTED).reset().matches()) {
      return "The quotes are part of the cron's value; write it without the quotes: "
          + found.group(1);
    }
    if (found.usePattern(COMMENTED).reset().matches()) {
      return "The comment is part of the cron's value; put it on a line of its own, and write \""
          + found.group(1)
          + "\"";
    }
    List<String> fields = List.of(StringUtils.tokenizeToStringArray(text, " "));
    String count = "The cron \"" + text + "\" must have 6 fields, but has " + fields.size() + ". ";
    return switch (fields.size()) {
      case FIELDS -> String.valueOf(bad.getMessage());
      case FIELDS - 1 -> count + "Seconds come first: write \"0 " + text + "\"";
      case FIELDS + 1 ->
          count
              + "There is no year: write \""
              + String.join(" ", fields.subList(0, FIELDS))
              + "\". If it comes from Quartz, note that day 1 is Monday here";
      default ->
          count
              + "They are second, minute, hour, day, month and day of the week: \"0 30 4 * * *\" is 04:30 every day";
    };
  }
}
