package dev.punctual.spring.internal.spring.properties;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.spring.properties.PropertyReader.JobProperty;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.util.ClassUtils;

/** The settings of all jobs, checked. Each error names the property, its value and the remedy. */
public final class JobConfiguration implements AopInfrastructureBean {
  private static final String DEFAULTS = "punctual.defaults";
  private static final String JOBS = "punctual.jobs.";
  private static final Duration SHORTEST_LOCK = Duration.ofSeconds(1);

  /** The other nodes must be able to tell a store that was away from a node that has died. */
  private static final Duration SHORTEST_DURABLE_LOCK = Duration.ofSeconds(5);

  private static final Set<String> SCHEDULE_KEYS =
      Set.of("cron", "zone", "fixedrate", "fixeddelay");

  private final boolean isWorker;
  private final JobSettings defaults;
  private final UnaryOperator<String> placeholders;
  private final Function<List<JobProperty>, JobSettings> binder;

  /** By the {@link JobNames#key} of their job, each in the order of precedence. */
  private final Map<String, List<JobProperty>> byKey = new HashMap<>();

  // Each member of a family asks again, and all of them then share one answer.
  private final Map<List<JobProperty>, JobSettings> bound = new ConcurrentHashMap<>();
  private final Map<JobSettings, JobSettings> withDefaults = new ConcurrentHashMap<>();

  private final Set<String> typedNames = new TreeSet<>();
  private final List<String> clusteredNames = new ArrayList<>();

  // A job's annotation may switch these on after the properties have been read.
  private volatile boolean clusteredAnywhere;
  private final Set<String> groupsWithOncePerClusterJob = ConcurrentHashMap.newKeySet();

  /**
   * The settings of one job.
   *
   * @param name the job's name
   * @param own what is set under that name
   * @param effective the same with the defaults filled in
   */
  public record OfJob(String name, JobSettings own, JobSettings effective) {
    /** Refuses what makes sense only for a family, if it is set for a job that is in none. */
    public void checkForSingleJob() {
      if (own.maxConcurrent() != null) {
        throw invalid(
            JOBS + name,
            "max-concurrent",
            own.maxConcurrent(),
            "That limits the members of a family, but this is a single job. To keep jobs apart, give them an exclusive-group.");
      }
    }

    /** Refuses what makes sense only for a single job, if it is set for a family. */
    public void checkForFamily() {
      if (own.after() != null) {
        throw invalid(
            JOBS + name,
            "after",
            own.after(),
            "Only a single job can come after another, but this is a family. Let a job that comes after it put the members.");
      }
    }

    /**
     * Refuses the job's own settings where they make no sense for its schedule. Defaults are not
     * held to this: they apply to the jobs that they suit.
     *
     * @param rate the job's period, if all it has is a fixed rate
     */
    public void checkAgainstSchedule(
        boolean hasCron, boolean canMissRuns, @Nullable Duration rate) {
      String prefix = JOBS + name;
      if (own.zone() != null && !hasCron) {
        throw invalid(
            prefix,
            "zone",
            own.zone(),
            "Only a cron has a zone. Remove the zone or set it to be empty, or set a cron.");
      }
      if (own.missedRuns() != null && !canMissRuns) {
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
  }

  JobConfiguration(
      boolean isWorker,
      JobSettings defaults,
      List<JobProperty> properties,
      Function<List<JobProperty>, JobSettings> binder,
      UnaryOperator<String> placeholders) {
    this.isWorker = isWorker;
    this.defaults = defaults;
    this.placeholders = placeholders;
    this.binder = binder;
    check(DEFAULTS, defaults);
    for (JobProperty each : properties) {
      byKey.computeIfAbsent(JobNames.key(each.job()), any -> new ArrayList<>()).add(each);
      typedNames.add(each.job());
    }
    noteCluster(defaults);
    for (String name : typedNames) {
      OfJob job = ofExactly(name);
      if (job.own().clustered() && !job.effective().disabled()) {
        clusteredNames.add(name);
      }
    }
  }

  private void noteCluster(JobSettings settings) {
    if (settings.clustered()) {
      clusteredAnywhere = true;
    }
    String group = settings.group();
    if (settings.isOnlyOncePerCluster() && group != null) {
      groupsWithOncePerClusterJob.add(JobNames.key(group));
    }
  }

  /**
   * Returns the settings of a method: those under any spelling of its name, and its annotation's.
   */
  public OfJob of(String job, AnnotatedSettings annotated) {
    return blamingAnnotation(job, annotated, () -> read(job, typed -> true, annotated));
  }

  /** Returns the settings of a method that has no annotation of Punctual's. */
  public OfJob of(String job) {
    return of(job, AnnotatedSettings.NONE);
  }

  /**
   * Does some work that may refuse a setting, and names the attribute if the value came from one.
   */
  public <T> T blamingAnnotation(String job, AnnotatedSettings annotated, Supplier<T> work) {
    try {
      return work.get();
    } catch (InvalidConfigurationPropertyValueException | BindException refusal) {
      RuntimeException found =
          refusal.getCause() instanceof InvalidConfigurationPropertyValueException cause
              ? cause
              : refusal;
      String property =
          found instanceof BindException unbound
              ? unbound.getName().toString()
              : ((InvalidConfigurationPropertyValueException) found).getName();
      String setting = property.substring(property.lastIndexOf('.') + 1);
      Optional<String> attribute = annotated.attributeFor(setting);
      if (attribute.isEmpty()
          || byKey.getOrDefault(JobNames.key(job), List.of()).stream()
              .anyMatch(typed -> typed.settingKey().equals(JobNames.key(setting)))) {
        throw refusal;
      }
      throw annotated.refusal(attribute.get(), remedyOf(found));
    }
  }

  private static String remedyOf(RuntimeException refusal) {
    if (refusal instanceof InvalidConfigurationPropertyValueException invalid) {
      return String.valueOf(invalid.getReason());
    }
    Object[] constants =
        ((BindException) refusal).getTarget().getType().toClass().getEnumConstants();
    return constants == null
        ? Failures.rootOf(refusal)
        : "It must be one of "
            + Stream.of(constants)
                .map(constant -> Words.of((Enum<?>) constant))
                .collect(Collectors.joining(", "))
            + ".";
  }

  /** Returns the settings of a job that is named at run time, where a dot tells names apart. */
  public OfJob ofExactly(String job) {
    return read(job, typed -> JobNames.haveSameParts(typed, job), AnnotatedSettings.NONE);
  }

  /** Tells whether this node runs clustered jobs. */
  public boolean isWorker() {
    return isWorker;
  }

  public JobSettings defaults() {
    return defaults;
  }

  /** Returns the names under {@code punctual.jobs}, as they were typed. */
  public Set<String> names() {
    return Collections.unmodifiableSet(typedNames);
  }

  /** Returns those that switch {@code once-per-cluster} on, for a job that is not disabled. */
  public List<String> clusteredNames() {
    return Collections.unmodifiableList(clusteredNames);
  }

  /**
   * Tells whether the settings put a job that is once per cluster, and not durable, into a group.
   */
  public boolean hasOncePerClusterJobIn(String group) {
    return groupsWithOncePerClusterJob.contains(JobNames.key(group));
  }

  /** Tells whether any job at all may be once per cluster. */
  public boolean isClusteredAnywhere() {
    return clusteredAnywhere;
  }

  /** Returns the {@code once-per-cluster} and {@code durable} properties that are switched on. */
  public List<String> clusterProperties() {
    List<String> properties = new ArrayList<>();
    if (defaults.clustered() && !defaults.disabled()) {
      properties.add(DEFAULTS + "." + defaults.clusterSwitch());
    }
    for (String name : clusteredNames) {
      properties.add(JOBS + name + "." + ofExactly(name).effective().clusterSwitch());
    }
    return properties;
  }

  private OfJob read(String job, Predicate<String> isMeant, AnnotatedSettings annotated) {
    List<JobProperty> typed = new ArrayList<>();
    for (JobProperty each : byKey.getOrDefault(JobNames.key(job), List.of())) {
      if (isMeant.test(each.job())) {
        typed.add(each);
      }
    }
    typed.addAll(annotated.asPropertiesOf(job));
    JobSettings own = JobSettings.NONE;
    JobSettings effective = defaults;
    if (!typed.isEmpty()) {
      own = bound.computeIfAbsent(typed, this::bindAndCheck);
      effective = withDefaults.computeIfAbsent(own, each -> each.over(defaults));
    }
    if (effective.clustered() && !effective.disabled()) {
      refuseRandomSchedule(job, typed);
    }
    if (effective.isDurable()) {
      String prefix = own.lockAtMostFor() == null ? DEFAULTS : JOBS + job;
      atLeast(prefix, "lock-at-most-for", effective.lease(), SHORTEST_DURABLE_LOCK);
    }
    noteCluster(effective);
    return new OfJob(job, own, effective);
  }

  private JobSettings bindAndCheck(List<JobProperty> typed) {
    JobSettings own = binder.apply(typed);
    check(JOBS + typed.get(0).job(), own);
    return own;
  }

  private void refuseRandomSchedule(String job, List<JobProperty> typed) {
    Set<String> overridden = new HashSet<>();
    for (JobProperty each : typed) {
      String text = each.property().getValue().toString();
      if (overridden.add(each.settingKey())
          && SCHEDULE_KEYS.contains(each.settingKey())
          && Values.isRandom(text, placeholders)) {
        throw Values.randomSchedule(job, text);
      }
    }
  }

  @SuppressWarnings("ReferenceEquality") // It only saves the work.
  private static void check(String prefix, JobSettings settings) {
    if (settings == JobSettings.NONE) {
      return;
    }
    Map<String, Object> schedules = new LinkedHashMap<>();
    schedules.compute("cron", (name, none) -> settings.cron());
    schedules.compute("fixed-rate", (name, none) -> settings.fixedRate());
    schedules.compute("fixed-delay", (name, none) -> settings.fixedDelay());
    if (settings.zone() != null && settings.zone().matches("\\d+|-\\d{3}")) {
      throw invalid(
          prefix,
          "zone",
          settings.zone(),
          "That is no time zone; YAML reads an offset as a number unless it is in quotes, as in \"+10:00\"");
    }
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
    atLeast(prefix, "timeout", settings.timeLimit(), Duration.ofMillis(1));
    atLeast(prefix, "jitter", settings.jitter(), Duration.ZERO);
    atLeast(prefix, "keep-runs", settings.keepRuns(), Duration.ZERO);
    atLeast(prefix, "start-within", settings.startLimit(), Duration.ofMillis(1));
    atLeast(prefix, "retry-delay", settings.retryDelay(), Duration.ofMillis(1));
    if (settings.retryCount() < 0) {
      throw invalid(prefix, "retries", settings.retries(), "It must be 0 or more.");
    }
    if (settings.maxConcurrent() != null && settings.maxConcurrent() < 1) {
      throw invalid(
          prefix,
          "max-concurrent",
          settings.maxConcurrent(),
          "It must be 1 or more. To stop a family, pause it or set enabled to false.");
    }
    for (String name : settings.retriedExceptions()) {
      if (!ClassUtils.isPresent(name, null)
          || !Throwable.class.isAssignableFrom(ClassUtils.resolveClassName(name, null))) {
        throw invalid(
            prefix,
            "retry-on",
            settings.retryOn(),
            name
                + " names no class of an exception. Write its full name, such as java.io.IOException.");
      }
    }
    String group = settings.group();
    if (group != null && JobNames.key(group).isEmpty()) {
      throw invalid(prefix, "exclusive-group", group, "It must be a name, such as billing.");
    }
    if (Boolean.TRUE.equals(settings.exactlyOnce()) && !settings.isDurable()) {
      throw invalid(
          prefix,
          settings.clustered() || Boolean.FALSE.equals(settings.durable())
              ? "durable"
              : "once-per-cluster",
          false,
          "A job that is exactly-once is always durable. Remove this, or set exactly-once to false.");
    }
    if (Boolean.TRUE.equals(settings.durable()) && !settings.clustered()) {
      throw invalid(
          prefix,
          "once-per-cluster",
          false,
          "A durable job always runs once per cluster. Remove this, or set durable to false.");
    }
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
      throw invalid(prefix, name, value, "It must be at least " + least.toMillis() + "ms.");
    }
  }

  private static InvalidConfigurationPropertyValueException invalid(
      String prefix, String name, @Nullable Object value, String reason) {
    return new InvalidConfigurationPropertyValueException(prefix + "." + name, value, reason);
  }
}
