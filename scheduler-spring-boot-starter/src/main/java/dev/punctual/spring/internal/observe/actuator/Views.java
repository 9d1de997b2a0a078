package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobGuarantee;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.internal.spring.control.Pauses;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.discovery.StraySettings;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.internal.support.ThisNode;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Puts together the endpoint's lists of jobs. */
public final class Views {

  private static final int MOST_UNPAGED = 10_000;

  private final Schedulers schedulers;
  private final CatalogJobs jobs;
  private final JobCatalog catalog;
  private final Cluster cluster;
  private final Pauses pauses = new Pauses();
  private final StraySettings strays;
  private final String application;
  private final @Nullable WriteAccess access;

  /**
   * Creates the views.
   *
   * @param access null unless the endpoint's own access allows changes
   */
  public Views(
      Schedulers schedulers,
      CatalogJobs jobs,
      JobCatalog catalog,
      Cluster cluster,
      StraySettings strays,
      String application,
      @Nullable WriteAccess access) {
    this.cluster = cluster;
    this.strays = strays;
    this.schedulers = schedulers;
    this.jobs = jobs;
    this.catalog = catalog;
    this.application = application;
    this.access = access;
  }

  boolean isWritable() {
    return access != null;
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
    if (jobs.isFamily(query.family())) {
      json.put("family", familyInFull(query.family(), atHand));
    }
    return json;
  }

  /** Says only who has answered, and when. */
  Map<String, @Nullable Object> receipt() {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("now", Json.of(clock().instant()));
    json.put("node", ThisNode.name());
    return json;
  }

  static String nameOf(ZoneId zone) {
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
    json.put("writable", access == null ? Boolean.FALSE : access.allows(user));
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
        catalog.settingsOf(name).isDurable(),
        "oncePerCluster",
        catalog.settingsOf(name).isOnlyOncePerCluster());
  }

  private Map<String, @Nullable Object> familyInFull(String name, List<JobStatus> atHand) {
    StoredFamily stored = catalog.storedFamily(name);
    JobTotals members =
        stored != null
            ? stored.totals()
            : JobTotals.of(atHand.stream().filter(job -> name.equals(job.family())).toList());
    JobGuarantee promised = catalog.guaranteeOfFamily(name);
    List<JobChange> changes = changesOf(name);
    Map<String, @Nullable Object> json = new LinkedHashMap<>(family(name));
    json.put("members", Descriptions.summaryOf(members, List.of(), clock().instant()));
    json.put("searchesWholeKeys", stored != null && members.jobs > StoredFamily.MOST_SEARCHED);
    json.put("guarantee", Json.of(promised.guarantee()));
    json.put("guaranteeReason", promised.reason());
    json.put("changes", Json.of(changes));
    json.put(
        "pausedBy",
        changes == null || !jobs.isFamilyPaused(name)
            ? null
            : Json.of(Pauses.beginningIn(changes)));
    return json;
  }

  /** Returns the latest changes of a job or a family, or null while its store is down. */
  private @Nullable List<JobChange> changesOf(String name) {
    return unlessDown(() -> jobs.changes(name, Pauses.LOOKED_AT));
  }

  /** The rest of an answer is needed most while a store is down, and says that it is. */
  static <T extends @Nullable Object> @Nullable T unlessDown(Supplier<T> query) {
    try {
      return query.get();
    } catch (StoreUnavailableException down) {
      return null;
    }
  }

  private Map<String, @Nullable Object> describe(Listing.Row row) {
    JobStatus status = row.shown().status();
    Map<String, @Nullable Object> json =
        describe(row.shown().job(), status, Trouble.STUCK.affects(status));
    json.put(
        "members",
        row.members() == null
            ? null
            : Descriptions.summaryOf(row.members(), List.of(status), clock().instant()));
    json.put("matching", row.matching());
    return json;
  }

  /** Describes a job with what it is doing now, and who has paused it. */
  Map<String, @Nullable Object> describe(Job job, JobStatus status, boolean withStack) {
    Map<String, @Nullable Object> json = Descriptions.of(status);
    JobChange pause = status.pausedItself() ? unlessDown(() -> pauses.beginningOf(job)) : null;
    json.put("enabled", !job.settings().disabled());
    json.put("currentRun", currentRunOf(job, withStack));
    json.put("heldUpBy", heldUpBy(job, status));
    json.put("pausedBy", Json.of(pause));
    json.put(
        "skippedInPause", status.pausedItself() ? Json.of(Pauses.skippedSince(pause, job)) : null);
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

  private Clock clock() {
    return schedulers.all().stream()
        .findFirst()
        .map(scheduler -> scheduler.bean().getClock())
        .orElseGet(Clock::systemDefaultZone);
  }
}
