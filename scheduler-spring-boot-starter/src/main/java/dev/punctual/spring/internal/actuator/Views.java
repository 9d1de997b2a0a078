package dev.punctual.spring.internal.actuator;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.discovery.JobCatalog;
import dev.punctual.spring.internal.runner.Cluster;
import dev.punctual.spring.internal.runner.Job;
import dev.punctual.spring.internal.runner.Run;
import dev.punctual.spring.internal.scheduler.Schedulers;
import dev.punctual.spring.internal.support.ThisNode;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Puts together the bodies of the endpoint's answers. */
public final class Views {
  private static final int PREVIEWED = 5;
  private static final int MOST_UNPAGED = 10_000;

  private final Schedulers schedulers;
  private final Jobs jobs;
  private final JobCatalog catalog;
  private final Cluster cluster;
  private final String application;
  private final boolean writable;

  /**
   * Creates the views.
   *
   * @param writable whether the endpoint's access allows changes
   */
  public Views(
      Schedulers schedulers,
      Jobs jobs,
      JobCatalog catalog,
      Cluster cluster,
      String application,
      boolean writable) {
    this.cluster = cluster;
    this.schedulers = schedulers;
    this.jobs = jobs;
    this.catalog = catalog;
    this.application = application;
    this.writable = writable;
  }

  boolean isWritable() {
    return writable;
  }

  Map<String, @Nullable Object> everything() {
    int count = catalog.all().size();
    Assert.isTrue(
        count <= MOST_UNPAGED,
        () ->
            "There are "
                + count
                + " jobs, and one answer holds at most "
                + MOST_UNPAGED
                + ". Ask for pages, with ?limit="
                + Listing.LONGEST
                + "&offset=0");
    List<JobStatus> all = jobs.list();
    Map<String, @Nullable Object> json = head(all);
    json.put("jobs", all.stream().map(Descriptions::of).toList());
    return json;
  }

  Map<String, @Nullable Object> page(String search, String family, int offset, int limit) {
    Map<String, Job> byName =
        catalog.all().stream()
            .collect(Collectors.toMap(Job::name, job -> job, (old, fresh) -> fresh));
    List<JobStatus> all = byName.values().stream().map(Job::status).toList();
    Listing listing = Listing.of(all, search, family, offset, limit);
    Map<String, @Nullable Object> json = head(all);
    json.put("total", listing.total());
    json.put("offset", listing.offset());
    json.put(
        "jobs",
        listing.rows().stream()
            .map(row -> describe(row, requireNonNull(byName.get(row.job().name()))))
            .toList());
    return json;
  }

  /** Describes one job in full, with the times that it would have on another schedule. */
  Map<String, @Nullable Object> job(String name, @Nullable JobSchedule other) {
    Job job = catalog.find(name);
    List<Instant> preview = other == null ? null : previewOf(job, other);
    List<PastRun> history = historyOf(job);
    Map<String, @Nullable Object> json = Descriptions.of(job.status(), history, job.nextRuns());
    json.put("now", Json.of(clock().instant()));
    json.put("node", ThisNode.NAME);
    json.put("currentRun", currentRunOf(job, true));
    json.put("settings", Descriptions.settingsOf(job));
    if (preview != null) {
      json.put("preview", Json.of(preview));
    }
    return json;
  }

  private Map<String, @Nullable Object> head(List<JobStatus> all) {
    Instant now = clock().instant();
    ZoneId zone = clock().getZone();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("application", application);
    json.put("node", ThisNode.NAME);
    json.put("now", Json.of(now));
    json.put("zone", zone.normalized().equals(ZoneOffset.UTC) ? "UTC" : zone.getId());
    json.put("writable", writable);
    json.put("nodes", Json.of(cluster.nodes()));
    json.put("summary", Descriptions.summaryOf(all, now));
    json.put("schedulers", schedulers.all().stream().map(Descriptions::of).toList());
    return json;
  }

  private Map<String, @Nullable Object> describe(Listing.Row row, Job job) {
    Map<String, @Nullable Object> json = Descriptions.of(row.job());
    json.put("currentRun", currentRunOf(job, Trouble.STUCK.affects(row.job())));
    json.put(
        "members",
        row.members().isEmpty() ? null : Descriptions.summaryOf(row.members(), clock().instant()));
    return json;
  }

  private static @Nullable Map<String, @Nullable Object> currentRunOf(Job job, boolean withStack) {
    List<Run> open = job.openRuns();
    return open.isEmpty() ? null : Descriptions.of(open.get(0).snapshot(withStack));
  }

  private List<Instant> previewOf(Job job, JobSchedule schedule) {
    Instant now = job.clock().instant();
    Timetable other = catalog.timetableFor(job.name(), schedule);
    // A job that is given the schedule that it has keeps its phase.
    if (!job.status().paused()
        && job.schedules().stream().allMatch(other::isSameAs)
        && !job.schedules().isEmpty()) {
      return job.nextRuns();
    }
    return other.allAfter(now).limit(PREVIEWED).toList();
  }

  /**
   * The rest of a job's description is needed most while its store is down, and says that it is.
   */
  private static @Nullable List<PastRun> historyOf(Job job) {
    try {
      return job.store().history();
    } catch (StoreUnavailableException down) {
      return null;
    }
  }

  private Clock clock() {
    return schedulers.all().stream()
        .findFirst()
        .map(scheduler -> scheduler.bean().getClock())
        .orElseGet(Clock::systemDefaultZone);
  }
}
