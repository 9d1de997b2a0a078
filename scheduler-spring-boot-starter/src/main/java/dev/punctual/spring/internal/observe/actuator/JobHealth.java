package dev.punctual.spring.internal.observe.actuator;

import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/**
 * Lists overdue and stuck jobs. It says DOWN while no durable job can reach its store, or past a
 * limit that the user has set.
 */
public final class JobHealth {

  public record Report(String status, Map<String, Object> details) {}

  private final Schedulers schedulers;
  private final JobCatalog catalog;
  private final Supplier<@Nullable Instant> wentBackAt;
  private final @Nullable Duration maxOverdue;

  /**
   * Creates the check.
   *
   * @param wentBackAt gives when the database has lately gone back in time, if it has
   */
  public JobHealth(
      Schedulers schedulers,
      JobCatalog catalog,
      Supplier<@Nullable Instant> wentBackAt,
      @Nullable Duration maxOverdue) {
    this.schedulers = schedulers;
    this.catalog = catalog;
    this.wentBackAt = wentBackAt;
    this.maxOverdue = maxOverdue;
  }

  /** Returns null if there is nothing to vouch for, which leaves the contributor out. */
  public @Nullable Report check() {
    List<JobStatus> all =
        catalog.allActive().stream()
            .map(Job::status)
            .sorted(Comparator.comparing(JobStatus::name))
            .toList();
    if (all.isEmpty() && (maxOverdue == null || schedulers.all().isEmpty())) {
      return null;
    }
    Duration longest = Duration.ZERO;
    for (ManagedScheduler scheduler : schedulers.all()) {
      if (scheduler.bean().isRunning()) {
        longest = longer(longest, Duration.ofNanos(scheduler.overdueNanos()));
      }
    }
    // What other nodes do with the jobs that are left to them is no reason to take this one out of
    // service.
    all = all.stream().filter(JobStatus::runsHere).toList();
    List<String> overdue = new ArrayList<>();
    List<String> stuck = new ArrayList<>();
    for (JobStatus job : all) {
      longest = longer(longest, job.overdue());
      if (Trouble.STUCK.affects(job)) {
        stuck.add(job.name());
      } else if (Trouble.LATE.affects(job) || isTooLong(job.overdue())) {
        overdue.add(job.name());
      }
    }
    // The stored members that wait are too many to name, so their family is.
    for (StoredFamily family : catalog.storedFamilies()) {
      Duration waited =
          family.standIn().runsHere() ? family.troubles().longestOverdue : Duration.ZERO;
      longest = longer(longest, waited);
      if (Trouble.isLate(waited)) {
        overdue.add(family.name());
      }
    }
    Map<String, Object> details = new LinkedHashMap<>();
    details.put("overdue", overdue);
    details.put("stuck", stuck);
    details.put("longestOverdueMillis", longest.toMillis());
    Optional<String> storeError =
        all.stream().filter(JobStatus::isCutOff).findAny().map(JobStatus::storeError);
    // Trouble with one job's row is no reason to take the node out of service.
    List<JobStatus> durable = all.stream().filter(job -> job.durable() != null).toList();
    boolean cutOff = !durable.isEmpty() && durable.stream().allMatch(JobStatus::isCutOff);
    Optional.ofNullable(wentBackAt.get())
        .ifPresent(time -> details.put("databaseWentBack", time.toString()));
    storeError.ifPresent(error -> details.put("storeError", error));
    return new Report(isTooLong(longest) || cutOff ? "DOWN" : "UP", details);
  }

  private boolean isTooLong(Duration overdue) {
    return maxOverdue != null && overdue.compareTo(maxOverdue) > 0;
  }

  private static Duration longer(Duration first, Duration second) {
    return first.compareTo(second) >= 0 ? first : second;
  }

  /** Does what Boot's own annotation does, which is in a different package in each version. */
  public static final class Enabled implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      Binder binder = Binder.get(context.getEnvironment());
      return binder
          .bind("management.health.punctual.enabled", Boolean.class)
          .orElseGet(
              () -> binder.bind("management.health.defaults.enabled", Boolean.class).orElse(true));
    }
  }
}
