package dev.punctual.spring.internal.model.settings;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.internal.support.Records;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.StringUtils;

/**
 * The settings of a job, where null means not set. This is their one definition: the properties,
 * the attributes of the annotation and the endpoint all go by the names of these components, and
 * the build turns their descriptions into an IDE's help.
 *
 * @param enabled Whether the job is scheduled. It is when this is not set.
 * @param cron Cron expression that replaces the job's schedule, or "-" to switch the job off.
 * @param zone Time zone of the job's cron, such as Europe/Berlin.
 * @param fixedRate Period that replaces the job's schedule.
 * @param fixedDelay Delay that replaces the job's schedule.
 * @param timeout How long a run may last before it is interrupted. No limit when not set, or 0.
 * @param missedRuns What becomes of runs that the job falls behind by. When not set, a fixed rate
 *     catches up, a cron skips and a durable job runs once.
 * @param jitter Greatest random delay of each run.
 * @param startWithin How long after its time a run may still start. A later one is counted as
 *     missed. No limit when not set, or 0.
 * @param retries How many further attempts a run gets after a failure or a timeout. None when not
 *     set.
 * @param retryDelay Time until the first retry, which doubles for each further one. 10s when not
 *     set.
 * @param retryOn Full names of the exceptions that are worth a retry, also as a cause. All are when
 *     not set.
 * @param exclusiveGroup Jobs that share this value never run together. An empty value takes the job
 *     out of the default group.
 * @param maxConcurrent How many members of a family run at once: in the whole cluster if it is
 *     durable, and else on each node. No limit when not set.
 * @param after Name of the job whose latest slot must have succeeded before a slot of this one
 *     runs.
 * @param keepRuns For how long runs and changes are kept, beyond the latest ones.
 * @param durable Whether the job's state lives in the database, so that no run is lost to a restart
 *     or a crash. Implies once-per-cluster.
 * @param exactlyOnce Whether each run is one transaction, which also stores the run's success.
 *     Implies durable.
 * @param transactionManager Name of the bean that begins the transaction of a job that is
 *     exactly-once. Needed only if several managers are on the database of the durable jobs.
 * @param renamedFrom Former name of a durable job, whose stored state it keeps.
 * @param oncePerCluster Whether each run takes place on one node only. Needs ShedLock, unless the
 *     job is durable.
 * @param lockAtMostFor How long the lock of a node that died holds up the others. 30s when not set.
 * @param lockAtLeastFor How long a run keeps other nodes from repeating it. Follows from the
 *     schedule when not set.
 */
@ConfigurationProperties("punctual.jobs.*.*") // Only for the help: PropertyReader does the binding.
public record JobSettings(
    @Nullable Boolean enabled,
    @Nullable String cron,
    @Nullable String zone,
    @Nullable Duration fixedRate,
    @Nullable Duration fixedDelay,
    @Nullable Duration timeout,
    @Nullable MissedRuns missedRuns,
    @Nullable Duration jitter,
    @Nullable Duration startWithin,
    @Nullable Integer retries,
    @Nullable Duration retryDelay,
    @Nullable String retryOn,
    @Nullable String exclusiveGroup,
    @Nullable Integer maxConcurrent,
    @Nullable String after,
    @Nullable Duration keepRuns,
    @Nullable Boolean durable,
    @Nullable Boolean exactlyOnce,
    @Nullable String transactionManager,
    @Nullable String renamedFrom,
    @Nullable Boolean oncePerCluster,
    @Nullable Duration lockAtMostFor,
    @Nullable Duration lockAtLeastFor) {

  /** Nothing set. */
  public static final JobSettings NONE = of(name -> null);

  /** The settings that make sense for one job alone, and so not under {@code punctual.defaults}. */
  public static final Set<String> WITHOUT_DEFAULT =
      Set.of("cron", "zone", "fixed-rate", "fixed-delay", "after", "renamed-from");

  private static final Duration USUAL_RETRY_DELAY = Duration.ofSeconds(10);
  private static final Duration USUAL_LEASE = Duration.ofSeconds(30);

  /** Treats blank text, as in an empty environment variable, as not set. */
  public JobSettings {
    cron = cron == null || cron.isBlank() ? null : cron.strip();
    zone = zone == null || zone.isBlank() ? null : zone.strip();
    renamedFrom = renamedFrom == null || renamedFrom.isBlank() ? null : renamedFrom.strip();
    after = after == null || after.isBlank() ? null : after.strip();
    exclusiveGroup = exclusiveGroup == null ? null : exclusiveGroup.strip();
    transactionManager =
        transactionManager == null || transactionManager.isBlank()
            ? null
            : transactionManager.strip();
    if (durable == null && Boolean.TRUE.equals(exactlyOnce)) {
      durable = true;
    }
    if (oncePerCluster == null && Boolean.TRUE.equals(durable)) {
      oncePerCluster = true;
    }
  }

  /** Tells whether the job is switched off, by {@code enabled} or by Spring's cron of {@code -}. */
  public boolean disabled() {
    return Boolean.FALSE.equals(enabled) || Scheduled.CRON_DISABLED.equals(cron);
  }

  /** Tells whether runs need the cluster's lock. */
  public boolean clustered() {
    return Boolean.TRUE.equals(oncePerCluster);
  }

  /** Tells whether the job's state lives in the database. A job that is not clustered has none. */
  public boolean isDurable() {
    return clustered() && Boolean.TRUE.equals(durable);
  }

  /** Tells whether the job has asked for exactly once, which one that is not durable has not. */
  public boolean isExactlyOnce() {
    return isDurable() && Boolean.TRUE.equals(exactlyOnce);
  }

  /** Returns the name of the setting that makes a clustered job so, for a message. */
  public String clusterSwitch() {
    return isExactlyOnce() ? "exactly-once" : isDurable() ? "durable" : "once-per-cluster";
  }

  /** Returns the property that makes a job or a family clustered, for a message. */
  public String clusterPropertyOf(String name) {
    return "punctual.jobs." + name + "." + clusterSwitch();
  }

  /** Tells whether the nodes share the job's locks, and nothing else of it. */
  public boolean isOnlyOncePerCluster() {
    return clustered() && !isDurable();
  }

  /** Returns the default of {@code missed-runs}, given that of the job's kind of schedule. */
  public MissedRuns usualMissedRuns(MissedRuns ofSchedule) {
    return isDurable() ? MissedRuns.RUN_ONCE : ofSchedule;
  }

  /** Returns these settings for a job that only needs the cluster's lock. */
  public JobSettings notDurable() {
    return of(name -> name.equals("durable") ? false : Records.get(this, name));
  }

  /** Returns the settings that a function gives, by the names of the components. */
  static JobSettings of(Function<String, @Nullable Object> values) {
    return Records.create(JobSettings.class, values);
  }

  /**
   * Returns these settings with each value as it takes effect, and the usual one where none is set.
   */
  public JobSettings inForce() {
    return of(
        name ->
            switch (name) {
              case "timeout" -> timeLimit();
              case "startWithin" -> startLimit();
              case "retries" -> retryCount();
              case "retryDelay" -> firstRetryDelay();
              case "exclusiveGroup" -> group();
              case "durable" -> isDurable();
              case "exactlyOnce" -> isExactlyOnce();
              case "oncePerCluster" -> clustered();
              case "lockAtMostFor" -> lease();
              default -> Records.get(this, name);
            });
  }

  /** Returns the exclusive group, or null. An empty one takes a job out of the default group. */
  public @Nullable String group() {
    return exclusiveGroup == null || exclusiveGroup.isEmpty() ? null : exclusiveGroup;
  }

  /** Returns the lease of the job's run lock. */
  public Duration lease() {
    return requireNonNullElse(lockAtMostFor, USUAL_LEASE);
  }

  /** Returns how long after its slot a run may start, or null. Zero switches a default off. */
  public @Nullable Duration startLimit() {
    return startWithin == null || startWithin.isZero() ? null : startWithin;
  }

  /** Returns the jitter, which leaves a run at least half of its {@link #startLimit}. */
  public long mostJitterNanos() {
    Duration limit = startLimit();
    long nanos = jitter == null ? 0 : NANOSECONDS.convert(jitter);
    return limit == null ? nanos : Math.min(nanos, NANOSECONDS.convert(limit) / 2);
  }

  /** Tells whether runs are kept for their age. Zero switches a default off. */
  public boolean keepsOldRuns() {
    return keepRuns != null && !keepRuns.isZero();
  }

  /** Returns the time since which runs and changes are kept for their age. */
  public Instant keptSince(Instant now) {
    return keepRuns == null ? now : now.minusNanos(NANOSECONDS.convert(keepRuns));
  }

  public int retryCount() {
    return requireNonNullElse(retries, 0);
  }

  /**
   * Returns the exceptions that are worth a retry, or none if all are. An empty value switches a
   * default off.
   */
  public List<String> retriedExceptions() {
    return List.of(StringUtils.tokenizeToStringArray(retryOn, ", "));
  }

  /** Tells whether a failure, or one of its causes, is of a class that is worth a retry. */
  public boolean isWorthRetry(Throwable failure) {
    List<String> names = retriedExceptions().stream().map(name -> name.replace('$', '.')).toList();
    return names.isEmpty()
        || Failures.chainOf(failure)
            .flatMap(
                each ->
                    Stream.<Class<?>>iterate(
                        each.getClass(), Objects::nonNull, Class::getSuperclass))
            .anyMatch(type -> names.contains(type.getName().replace('$', '.')));
  }

  public Duration firstRetryDelay() {
    return requireNonNullElse(retryDelay, USUAL_RETRY_DELAY);
  }

  /** Returns the schedule that replaces the job's own, if one is set. */
  public @Nullable JobSchedule schedule() {
    if (cron != null && !cron.equals(Scheduled.CRON_DISABLED)) {
      return new JobSchedule.Cron(cron, zoneId());
    }
    if (fixedRate != null) {
      return JobSchedule.fixedRate(fixedRate);
    }
    return fixedDelay == null ? null : JobSchedule.fixedDelay(fixedDelay);
  }

  /** Returns the timeout, or null if there is none. Zero switches a default one off. */
  public @Nullable Duration timeLimit() {
    return timeout == null || timeout.isZero() ? null : timeout;
  }

  /** Returns the zone, if one is set. */
  public @Nullable ZoneId zoneId() {
    return zone == null ? null : JobSchedule.Cron.parseZone(zone);
  }

  /** Fills in what is not set. */
  public JobSettings over(JobSettings defaults) {
    if (equals(NONE)) {
      return defaults;
    }
    return of(
        name -> Optional.ofNullable(Records.get(this, name)).orElse(Records.get(defaults, name)));
  }
}
