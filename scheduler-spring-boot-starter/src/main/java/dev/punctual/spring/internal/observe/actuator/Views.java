package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.agenda.PastSlots;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.discovery.StraySettings;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.internal.support.ThisNode;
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
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Puts together the bodies of the endpoint's answers. */
public final class Views {
  private static final int PREVIEWED = 5;
  private static final int MOST_UNPAGED = 10_000;

  private final Schedulers schedulers;
  private final CatalogJobs jobs;
  private final JobCatalog catalog;
  private final Cluster cluster;
  private final StraySettings strays;
  private final String application;
  private final boolean writable;

  /**
   * Creates the views.
   *
   * @param writable whether the endpoint's access allows changes
   */
  public Views(
      Schedulers schedulers,
      CatalogJobs jobs,
      JobCatalog catalog,
      Cluster cluster,
      StraySettings strays,
      String application,
      boolean writable) {
    this.cluster = cluster;
    this.strays = strays;
    this.schedulers = schedulers;
    this.jobs = jobs;
    this.catalog = catalog;
    this.application = application;
    this.writable = writable;
  }

  boolean isWritable() {
    return writable;
  }

  Map<String, @Nullable Object> everything(@Nullable String user) {
    long count =
        catalog.all().size()
            + catalog.storedFamilies().stream().mapToLong(family -> family.totals().jobs).sum();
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
    Map<String, @Nullable Object> json = head(JobTotals.of(all), all, user);
    json.put("jobs", all.stream().map(Descriptions::of).toList());
    return json;
  }

  Map<String, @Nullable Object> page(Listing.Query query, @Nullable String user) {
    List<Listing.Seen> inMemory = catalog.all().stream().map(Listing.Seen::new).toList();
    List<JobStatus> atHand = inMemory.stream().map(Listing.Seen::status).toList();
    JobTotals totals = JobTotals.of(atHand);
    catalog.storedFamilies().forEach(family -> totals.add(family.totals()));
    Listing listing = Listing.of(inMemory, catalog.storedFamilies(), query);
    Map<String, @Nullable Object> json = head(totals, atHand, user);
    json.put("total", listing.total());
    json.put("offset", listing.offset());
    json.put("jobs", listing.rows().stream().map(this::describe).toList());
    return json;
  }

  /** Describes one job in full. */
  Map<String, @Nullable Object> job(String name) {
    Job job = catalog.find(name);
    List<PastRun> history = historyOf(job);
    JobStatus status = job.status();
    Map<String, @Nullable Object> json = Descriptions.of(status, history, job.nextRuns());
    json.putAll(receipt());
    json.put("currentRun", currentRunOf(job, true));
    json.put("heldUpBy", heldUpBy(job, status));
    json.put("settings", Descriptions.settingsOf(job));
    json.put(
        "cronZone",
        job.schedules().stream()
            .filter(CronTimetable.class::isInstance)
            .map(cron -> nameOf(((CronTimetable) cron).zone()))
            .findFirst()
            .orElse(null));
    return json;
  }

  /** Says only who has answered, and when. */
  Map<String, @Nullable Object> receipt() {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("now", Json.of(clock().instant()));
    json.put("node", ThisNode.name());
    return json;
  }

  /** Says which slots a range has, and how many of them a backfill would leave out. */
  Map<String, @Nullable Object> range(String name, Instant from, Instant to) {
    PastSlots past = catalog.find(name).pastSlots();
    List<Instant> slots = from.equals(to) ? past.at(from) : past.between(from, to);
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("first", Json.of(slots.get(0)));
    json.put("last", Json.of(slots.get(slots.size() - 1)));
    json.put("slots", slots.size());
    json.put("leftOut", slots.stream().filter(slot -> !past.lacksSuccess(slot)).count());
    json.put("inNoGap", slots.stream().filter(slot -> !past.isInGap(slot)).count());
    return json;
  }

  private static String nameOf(ZoneId zone) {
    return zone.normalized().equals(ZoneOffset.UTC) ? "UTC" : zone.getId();
  }

  private Map<String, @Nullable Object> head(
      JobTotals totals, List<JobStatus> atHand, @Nullable String user) {
    Instant now = clock().instant();

    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("application", application);
    json.put("node", ThisNode.name());
    json.put("now", Json.of(now));
    json.put("zone", nameOf(clock().getZone()));
    json.put("user", user);
    json.put("writable", writable);
    json.put("nodes", Json.of(cluster.nodes()));
    json.put("databaseWentBack", Json.of(cluster.wentBackAt()));
    json.put("straySettings", strays.properties());
    json.put("orphans", cluster.orphans(false));
    json.put("families", catalog.families().stream().sorted().map(this::family).toList());
    json.put("summary", Descriptions.summaryOf(totals, atHand, now));
    json.put("schedulers", schedulers.all().stream().map(Descriptions::of).toList());
    return json;
  }

  private Map<String, Object> family(String name) {
    return Map.of(
        "name",
        name,
        "paused",
        jobs.isFamilyPaused(name),
        "durable",
        catalog.settingsOf(name).isDurable());
  }

  private Map<String, @Nullable Object> describe(Listing.Row row) {
    Job job = row.shown().job();
    JobStatus status = row.shown().status();
    Map<String, @Nullable Object> json = Descriptions.of(status);
    json.put("currentRun", currentRunOf(job, Trouble.STUCK.affects(status)));
    json.put(
        "members",
        row.members() == null
            ? null
            : Descriptions.summaryOf(row.members(), List.of(status), clock().instant()));
    json.put("heldUpBy", heldUpBy(job, status));
    json.put("matching", row.matching());
    return json;
  }

  /**
   * Names the durable job that has a late one's group. A run that waits on this node says that
   * itself.
   */
  private @Nullable Map<String, String> heldUpBy(Job late, JobStatus status) {
    String group = late.settings().group();
    if (group == null || status.currentRunDue() != null || !Trouble.LATE.affects(status)) {
      return null;
    }
    for (Job other : catalog.allActive()) {
      JobStatus.Durable shared = other.store().sharedStatus();
      if (shared != null
          && shared.runningOn() != null
          && JobNames.key(group)
              .equals(JobNames.key(requireNonNullElse(other.settings().group(), "")))) {
        return Map.of("job", other.name(), "node", shared.runningOn());
      }
    }
    return null;
  }

  private static @Nullable Map<String, @Nullable Object> currentRunOf(Job job, boolean withStack) {
    List<Run> open = job.openRuns();
    return open.isEmpty() ? null : Descriptions.of(open.get(0).snapshot(withStack));
  }

  /** Returns the times that a job would have on another schedule. */
  @Nullable Object preview(String name, JobSchedule schedule) {
    return Json.of(previewOf(catalog.find(name), schedule));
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
