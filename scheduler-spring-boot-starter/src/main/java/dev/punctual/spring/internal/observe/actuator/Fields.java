package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** Reads what a request has in its query or its body, and says what is wrong with it. */
final class Fields {
  private Fields() {}

  static boolean anyOf(@Nullable String... values) {
    return Stream.of(values).anyMatch(Objects::nonNull);
  }

  /** Boot would answer a word in place of a number with no hint. */
  static int number(String name, @Nullable String text, int usual) {
    Assert.isTrue(
        text == null || text.matches("-?\\d{1,9}"),
        () -> is(name, text) + ", but must be a whole number");
    return text == null ? usual : Integer.parseInt(text);
  }

  static boolean flag(String name, @Nullable String text) {
    Assert.isTrue(
        text == null || text.strip().matches("(?i)true|false"),
        () -> is(name, text) + ", but must be true or false");
    return text != null && Boolean.parseBoolean(text.strip());
  }

  /** Reads times, or pairs of a first and a last time with a slash, with commas between them. */
  static List<Span> spans(String name, String text) {
    List<Span> spans = new ArrayList<>();
    for (String item : StringUtils.tokenizeToStringArray(text, ",")) {
      String[] ends = item.split("/", 2);
      Span span = new Span(time(name, ends[0]), time(name, ends[ends.length - 1]));
      Assert.isTrue(
          !span.first().isAfter(span.last()),
          () -> is(name, item) + ", which is backwards; write the first slot before the last");
      spans.add(span);
    }
    return spans;
  }

  /** A time with no offset could be that of any zone, and so is refused. */
  static Instant time(String name, @Nullable String text) {
    String example = "such as 2030-01-31T03:00:00Z or 2030-01-31T04:00+01:00";
    if (text == null) {
      throw new IllegalArgumentException(
          "The field " + name + " is missing; give a time " + example);
    }
    try {
      return ZonedDateTime.parse(
              text.strip().toUpperCase(Locale.ROOT).replaceFirst("(?<=^.{10}) ", "T"))
          .toInstant();
    } catch (DateTimeException bad) {
      throw new IllegalArgumentException(
          is(name, text) + ", but must be a time with its offset, " + example);
    }
  }

  static JobSchedule schedule(
      @Nullable String cron,
      @Nullable String zone,
      @Nullable String fixedRate,
      @Nullable String fixedDelay) {
    Assert.isTrue(
        Stream.of(cron, fixedRate, fixedDelay).filter(Objects::nonNull).count() == 1,
        "For a schedule, give exactly one of cron, fixedRate and fixedDelay");
    if (cron != null) {
      return zone == null
          ? JobSchedule.cron(cron)
          : JobSchedule.cron(cron, JobSchedule.Cron.parseZone(zone));
    }
    Assert.isTrue(zone == null, "Only a cron has a zone");
    return fixedRate != null
        ? JobSchedule.fixedRate(Durations.parse(fixedRate))
        : JobSchedule.fixedDelay(Durations.parse(requireNonNull(fixedDelay)));
  }

  private static String is(String name, @Nullable String text) {
    return "The "
        + (name.matches("from|to|history.*|again|gaps") ? "field " : "")
        + name
        + " is \""
        + JobNames.quote(String.valueOf(text))
        + "\"";
  }
}
