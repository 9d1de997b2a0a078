package dev.punctual.spring.jobs;

import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;

/** The settings of all jobs, checked. Each error names the property, its value and the remedy. */
public final class JobConfiguration {
  private static final String JOBS = "punctual.jobs.";
  private static final Duration SHORTEST_LOCK = Duration.ofSeconds(1);

  private final JobSettings defaults;
  private final Map<String, JobSettings> byTypedName;
  private final Map<String, JobSettings> byKey = new HashMap<>();

  /** Takes the defaults, and each job's settings under its name as the user typed it. */
  public JobConfiguration(JobSettings defaults, Map<String, JobSettings> jobs) {
    this.defaults = defaults;
    this.byTypedName = new TreeMap<>(jobs);
    check("punctual.defaults", defaults);
    byTypedName.forEach(
        (name, settings) -> {
          check(JOBS + name, settings);
          byKey.put(JobNames.key(name), settings);
        });
  }

  /** Returns a job's settings, with the defaults filled in. */
  public JobSettings of(String job) {
    return own(job).over(defaults);
  }

  /** Returns the names under {@code punctual.jobs}. */
  public Set<String> names() {
    return Collections.unmodifiableSet(byTypedName.keySet());
  }

  /** Returns the {@code once-per-cluster} properties that are switched on. */
  public List<String> clusterProperties() {
    Stream<String> jobs =
        names().stream()
            .filter(name -> own(name).clustered() && !of(name).disabled())
            .map(JOBS::concat);
    return Stream.concat(
            defaults.clustered() ? Stream.of("punctual.defaults") : Stream.empty(), jobs)
        .map(prefix -> prefix + ".once-per-cluster")
        .toList();
  }

  /**
   * Refuses a job's own settings where they make no sense for any of its schedules. Defaults are
   * not held to this: they apply to the jobs that they suit.
   *
   * @param rate the job's period, if all it has is a fixed rate
   */
  public void checkAgainstSchedule(
      String job, boolean hasCron, boolean hasRhythm, @Nullable Duration rate) {
    JobSettings own = own(job);
    String prefix = JOBS + job;
    if (own.zone() != null && !hasCron) {
      throw invalid(
          prefix,
          "zone",
          own.zone(),
          "Only a cron has a zone. Remove the zone or set it to be empty, or set a cron.");
    }
    if (own.missedRuns() != null && !hasRhythm) {
      throw invalid(
          prefix,
          "missed-runs",
          own.missedRuns(),
          "Only a fixed rate or a cron can miss runs. Remove it, or set fixed-rate or cron.");
    }
    if (own.jitter() != null && rate != null && own.jitter().compareTo(rate) > 0) {
      throw invalid(
          prefix,
          "jitter",
          own.jitter(),
          "It must not be longer than the job's period, " + rate + ".");
    }
  }

  private JobSettings own(String job) {
    return byKey.getOrDefault(JobNames.key(job), JobSettings.NONE);
  }

  private static void check(String prefix, JobSettings settings) {
    Map<String, Object> schedules = new LinkedHashMap<>();
    schedules.compute("cron", (name, none) -> settings.cron());
    schedules.compute("fixed-rate", (name, none) -> settings.fixedRate());
    schedules.compute("fixed-delay", (name, none) -> settings.fixedDelay());
    parse(prefix, "zone", settings.zone(), settings::zoneId);
    schedules.forEach(
        (name, value) -> {
          if (schedules.size() > 1) {
            String all = String.join(" and ", schedules.keySet());
            throw invalid(
                prefix,
                name,
                value,
                "A job has one schedule, but "
                    + all
                    + " are set. Remove one, or set it to be empty.");
          }
          parse(prefix, name, value, settings::schedule);
        });
    atLeast(prefix, "timeout", settings.timeout(), Duration.ofMillis(1));
    atLeast(prefix, "jitter", settings.jitter(), Duration.ZERO);
    atLeast(prefix, "lock-at-most-for", settings.lockAtMostFor(), SHORTEST_LOCK);
    atLeast(prefix, "lock-at-least-for", settings.lockAtLeastFor(), Duration.ofMillis(1));
  }

  private static void parse(String prefix, String name, @Nullable Object value, Runnable parser) {
    try {
      parser.run();
    } catch (IllegalArgumentException bad) {
      throw invalid(prefix, name, value, String.valueOf(bad.getMessage()));
    }
  }

  private static void atLeast(
      String prefix, String name, @Nullable Duration value, Duration least) {
    if (value != null && value.compareTo(least) < 0) {
      throw invalid(
          prefix,
          name,
          value,
          "It must be at least " + least.toMillis() + "ms. Write it with a unit, such as 30s.");
    }
  }

  private static InvalidConfigurationPropertyValueException invalid(
      String prefix, String name, @Nullable Object value, String reason) {
    return new InvalidConfigurationPropertyValueException(prefix + "." + name, value, reason);
  }
}
