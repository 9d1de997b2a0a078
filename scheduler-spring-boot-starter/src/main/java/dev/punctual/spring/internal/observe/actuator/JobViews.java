package dev.punctual.spring.internal.observe.actuator;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.GapEntry;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.PastSlots;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.internal.spring.control.Pauses;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts together the endpoint's answers about one job. */
public final class JobViews {
  private static final int PREVIEWED = 5;

  private final CatalogJobs jobs;
  private final JobCatalog catalog;
  private final Views views;

  public JobViews(CatalogJobs jobs, JobCatalog catalog, Views views) {
    this.jobs = jobs;
    this.catalog = catalog;
    this.views = views;
  }

  /** What needs the database is null while that is down. */
  Map<String, @Nullable Object> job(String name) {
    Job job = catalog.find(name);
    List<PastRun> history = Views.unlessDown(job.store()::history);
    JobStatus status = job.status();
    Map<String, @Nullable Object> json = views.describe(job, status, /* withStack= */ true);
    json.putAll(views.receipt());
    json.put(
        "lastFailure", status.lastFailure() == null ? null : Descriptions.of(status.lastFailure()));
    json.put("nextRuns", Json.of(job.nextRuns()));
    json.put("history", history == null ? null : Descriptions.briefly(history));
    json.put("changes", Json.of(Views.unlessDown(() -> job.store().changes(Pauses.LOOKED_AT))));
    json.put("checkpoint", Views.unlessDown(() -> checkpointOf(job, status)));
    json.put(
        "dismissedGaps",
        Json.of(job.store().ledger().dismissed().stream().map(GapEntry::gap).toList()));
    json.put("followers", job.followers().stream().map(Job::name).toList());
    json.put(
        "storedMember", status.family() != null && catalog.storedFamily(status.family()) != null);
    json.put("settings", Descriptions.settingsOf(job));
    json.put(
        "cronZone",
        job.schedules().stream()
            .filter(CronTimetable.class::isInstance)
            .map(cron -> Views.nameOf(((CronTimetable) cron).zone()))
            .findFirst()
            .orElse(null));
    json.put("configured", status.rescheduled() ? configuredOf(job) : null);
    return json;
  }

  /** That of the attempt in progress or of one that waits, or else that of the newest gap. */
  private static @Nullable Map<String, @Nullable Object> checkpointOf(Job job, JobStatus status) {
    Attempt attempt =
        Stream.concat(
                job.states().stream().flatMap(JobState::openAttempts),
                status.gaps().stream()
                    .filter(
                        gap ->
                            gap.reason() == Gap.Reason.FAILED || gap.reason() == Gap.Reason.STOPPED)
                    .map(gap -> Attempt.first(gap.last(), Attempt.Origin.SCHEDULE)))
            .findFirst()
            .orElse(null);
    String position = attempt == null ? null : job.store().checkpointOf(attempt);
    if (attempt == null || position == null) {
      return null;
    }
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("slot", Json.of(attempt.slot().truncatedTo(ChronoUnit.MILLIS)));
    json.put("position", position);
    return json;
  }

  /** Says what a reset would go back to. */
  private static Map<String, @Nullable Object> configuredOf(Job job) {
    List<Timetable> schedules = job.states().stream().map(JobState::configured).distinct().toList();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put(
        "schedule", schedules.stream().map(Timetable::toString).collect(Collectors.joining(", ")));
    json.put("preview", Json.of(timesOf(schedules, job.clock().instant())));
    return json;
  }

  /** Returns the runs whose slots lie in a range, and the changes that were made in it. */
  Map<String, @Nullable Object> past(String name, Instant from, Instant to) {
    Span range = Span.between(from, to);
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("history", Descriptions.briefly(jobs.history(name, from, to)));
    json.put(
        "changes",
        Json.of(
            jobs.changes(name).stream().filter(change -> range.contains(change.at())).toList()));
    return json;
  }

  /** Says which slots a range has, and which of them a backfill would run. */
  Map<String, @Nullable Object> range(String name, Instant from, Instant to) {
    PastSlots past = catalog.find(name).pastSlots();
    List<Instant> slots = from.equals(to) ? past.at(from) : past.between(from, to);
    List<Instant> toRun = slots.stream().filter(past::lacksSuccess).toList();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("first", Json.of(slots.get(0)));
    json.put("last", Json.of(slots.get(slots.size() - 1)));
    json.put("slots", slots.size());
    json.put("leftOut", slots.size() - toRun.size());
    json.put("inNoGap", slots.stream().filter(slot -> !past.isInGap(slot)).count());
    json.put("toRun", Json.of(toRun));
    return json;
  }

  /** Returns the times that a job would have on another schedule. */
  @Nullable Object preview(String name, JobSchedule schedule) {
    Job job = catalog.find(name);
    Instant now = job.clock().instant();
    Timetable other = catalog.timetableFor(job.name(), schedule);
    // A job that is given the schedule that it has keeps its phase.
    boolean isSame =
        !job.status().paused()
            && !job.schedules().isEmpty()
            && job.schedules().stream().allMatch(other::isSameAs);
    return Json.of(isSame ? job.nextRuns() : timesOf(List.of(other), now));
  }

  private static List<Instant> timesOf(List<Timetable> schedules, Instant now) {
    return schedules.stream()
        .flatMap(schedule -> schedule.allAfter(now).limit(PREVIEWED))
        .sorted()
        .limit(PREVIEWED)
        .toList();
  }
}
