package dev.punctual.spring.settings;

import dev.punctual.MissedRuns;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Duration;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * The settings under {@code punctual.jobs.<class>.<method>}. Null means not set.
 *
 * @param enabled whether the job is scheduled at all
 * @param cron a cron expression that replaces the job's schedule
 * @param zone the time zone of the job's cron
 * @param fixedRate a period that replaces the job's schedule
 * @param fixedDelay a delay that replaces the job's schedule
 * @param timeout how long a run may last before it is interrupted
 * @param missedRuns what becomes of the runs that the job falls behind by
 * @param jitter the greatest random delay of a run
 * @param oncePerCluster whether each run takes place on one node only
 * @param lockAtMostFor how long the lock of a dead node holds up the others
 * @param lockAtLeastFor how long a run keeps other nodes from repeating it
 */
public record JobSettings(
    @Nullable Boolean enabled,
    @Nullable String cron,
    @Nullable String zone,
    @Nullable Duration fixedRate,
    @Nullable Duration fixedDelay,
    @Nullable Duration timeout,
    @Nullable MissedRuns missedRuns,
    @Nullable Duration jitter,
    @Nullable Boolean oncePerCluster,
    @Nullable Duration lockAtMostFor,
    @Nullable Duration lockAtLeastFor) {

  /** Nothing set. */
  public static final JobSettings NONE =
      new JobSettings(null, null, null, null, null, null, null, null, null, null, null);

  /** Treats blank text, as in an empty environment variable, as not set. */
  public JobSettings {
    cron = cron == null || cron.isBlank() ? null : cron.strip();
    zone = zone == null || zone.isBlank() ? null : zone.strip();
  }

  /** Tells whether the job is switched off, by {@code enabled} or by Spring's cron of {@code -}. */
  public boolean disabled() {
    return Boolean.FALSE.equals(enabled) || Scheduled.CRON_DISABLED.equals(cron);
  }

  /** Tells whether runs need the cluster's lock. */
  public boolean clustered() {
    return Boolean.TRUE.equals(oncePerCluster);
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

  JobSettings over(JobSettings defaults) {
    return new JobSettings(
        first(enabled, defaults.enabled),
        cron,
        zone,
        fixedRate,
        fixedDelay,
        first(timeout, defaults.timeout),
        first(missedRuns, defaults.missedRuns),
        first(jitter, defaults.jitter),
        first(oncePerCluster, defaults.oncePerCluster),
        first(lockAtMostFor, defaults.lockAtMostFor),
        first(lockAtLeastFor, defaults.lockAtLeastFor));
  }

  private static <T> @Nullable T first(@Nullable T own, @Nullable T fallback) {
    return own != null ? own : fallback;
  }
}
