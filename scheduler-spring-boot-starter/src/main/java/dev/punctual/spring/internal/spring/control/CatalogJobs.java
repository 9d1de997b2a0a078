package dev.punctual.spring.internal.spring.control;

import static dev.punctual.spring.internal.run.store.ChangeNote.describe;
import static java.util.Objects.requireNonNull;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.model.agenda.Asker;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.PastSlots;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.Kept;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobFamily;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.concurrent.ScheduledFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The {@link Jobs} of one application context. Applications inject it by that interface. */
public class CatalogJobs implements Jobs {
  private static final Log LOG = LogFactory.getLog(Jobs.class);

  private final JobCatalog catalog;
  private final Schedulers schedulers;
  private final Supplier<Cluster> cluster;
  private final JobListeners listeners;
  private final @Nullable String user;

  public CatalogJobs(
      JobCatalog catalog,
      Schedulers schedulers,
      Supplier<Cluster> cluster,
      JobListeners listeners,
      @Nullable String user) {
    this.catalog = catalog;
    this.schedulers = schedulers;
    this.cluster = cluster;
    this.listeners = listeners;
    this.user = user;
  }

  @Override
  public List<JobStatus> list() {
    return Stream.concat(
            catalog.all().stream(),
            catalog.storedFamilies().stream().flatMap(CatalogJobs::membersOf))
        .map(Job::status)
        .sorted(Comparator.comparing(JobStatus::name))
        .toList();
  }

  /** The list is needed most while a store is down, and then says that it is. */
  private static Stream<Job> membersOf(StoredFamily family) {
    try {
      return family.all().stream();
    } catch (StoreUnavailableException down) {
      return Stream.of(family.standIn());
    }
  }

  @Override
  public JobStatus get(String name) {
    return catalog.find(name).status();
  }

  @Override
  public List<PastRun> history(String name) {
    return catalog.find(name).store().history();
  }

  @Override
  public List<PastRun> history(String name, Instant from, Instant to) {
    Job job = catalog.find(name);
    List<PastRun> runs =
        job.store().history(Span.between(requireNonNull(from, "from"), requireNonNull(to, "to")));
    Assert.isTrue(
        runs.size() <= Kept.MOST, "The range has over 100,000 runs; ask for a shorter one");
    return runs;
  }

  @Override
  public List<JobChange> changes(String name) {
    return changes(name, Kept.MOST);
  }

  public List<JobChange> changes(String name, int limit) {
    if (!isFamily(name)) {
      return catalog.find(name).store().changes(limit);
    }
    Cluster.Family shared = sharedFamily(name);
    return shared != null ? shared.changes(limit) : catalog.changesOfFamily(name, limit);
  }

  @Override
  public List<Gap> gaps(String name) {
    return get(name).gaps();
  }

  @Override
  public List<Instant> nextRuns(String name) {
    return catalog.find(name).nextRuns();
  }

  @Override
  public void pause(String name) {
    if (isFamily(name)) {
      setFamilyPaused(name, true);
    } else {
      change(name, Event.PAUSE, note("pause"), "is paused");
    }
  }

  @Override
  public void resume(String name) {
    if (isFamily(name)) {
      setFamilyPaused(name, false);
    } else {
      resumeJob(name);
    }
  }

  /** Resumes a job, and returns the slots that this pause of its has skipped, if any. */
  public @Nullable Gap resumeJob(String name) {
    Job job = catalog.find(name);
    boolean wasPaused = job.status().pausedItself();
    JobChange pause = wasPaused ? Pauses.beginningIn(job.store().changes(Pauses.LOOKED_AT)) : null;
    job.command(Event.RESUME, note("resume"));
    Gap skipped = wasPaused ? Pauses.skippedSince(pause, job) : null;
    report(
        job.name(),
        "resume",
        "is resumed",
        skipped == null
            ? ""
            : ". While paused, it has skipped "
                + describe(skipped.first(), skipped.last(), skipped.slots()));
    return skipped;
  }

  @Override
  public void runNow(String name) {
    change(name, new Event.Request(user), note("run"), "is asked to run now");
  }

  @Override
  public void run(String name, Instant slot) {
    repairSlot(name, slot);
  }

  /** Asks for a run of a past slot, and returns the slot unless it was left out. */
  public List<Instant> repairSlot(String name, Instant slot) {
    PastSlots past = catalog.find(name).pastSlots();
    List<Instant> slots = past.at(requireNonNull(slot, "slot"));
    slots.forEach(past::requireKnown);
    return repair(name, "run", slots);
  }

  @Override
  public void runAgain(String name, Instant slot) {
    List<Instant> slots = catalog.find(name).pastSlots().at(requireNonNull(slot, "slot"));
    change(
        name,
        new Event.Rerun(new Asker(Asker.Wish.AGAIN, user, slots)),
        new ChangeNote("run", user, describe(slots) + ", again"),
        "is asked to repeat " + describe(slots));
  }

  @Override
  public void backfill(String name, Instant from, Instant to) {
    repairRange(name, from, to);
  }

  /** Asks for a run of each slot in a range, and returns the slots that were not left out. */
  public List<Instant> repairRange(String name, Instant from, Instant to) {
    PastSlots past = catalog.find(name).pastSlots();
    return repair(
        name, "backfill", past.between(requireNonNull(from, "from"), requireNonNull(to, "to")));
  }

  private List<Instant> repair(String name, String action, List<Instant> slots) {
    Job job = catalog.find(name);
    List<Instant> wanted = job.store().repair(slots, note(action));
    if (wanted.isEmpty()) {
      LOG.warn(
          "Job "
              + job.name()
              + " does not run "
              + describe(slots)
              + ", because that could repeat a success. To run a slot all the same, use Jobs.runAgain, or the endpoint's action \"run\" with that slot and \"again\": true");
    } else {
      int leftOut = slots.size() - wanted.size();
      report(
          job.name(),
          action,
          "is asked to run " + describe(wanted),
          leftOut == 0 ? "" : ". Slots that are left out, so as to repeat no success: " + leftOut);
    }
    return wanted;
  }

  @Override
  public void stop(String name) {
    change(name, Event.STOP, note("stop"), "is asked to stop");
  }

  @Override
  public void withdraw(String name) {
    change(name, Event.WITHDRAW, note("withdraw"), "has its requests withdrawn");
  }

  @Override
  public void dismissGaps(String name) {
    dismiss(name, List.of(Span.ALWAYS));
  }

  @Override
  public void dismissGaps(String name, List<Gap> seen) {
    dismiss(name, seen.stream().map(gap -> new Span(gap.first(), gap.last())).toList());
  }

  /** Dismisses the slots of a job's gaps that lie in some spans. */
  public void dismiss(String name, List<Span> spans) {
    change(name, new Event.Dismiss(spans), note("dismiss"), "has its gaps dismissed");
  }

  @Override
  public void reschedule(String name, JobSchedule schedule) {
    Job job = catalog.find(name);
    Timetable timetable = catalog.timetableFor(job.name(), requireNonNull(schedule, "schedule"));
    job.command(
        new Event.Reschedule(timetable), new ChangeNote("reschedule", user, timetable.toString()));
    report(job.name(), "reschedule", "is rescheduled to " + job.status().schedule(), "");
  }

  @Override
  public void resetSchedule(String name) {
    change(name, new Event.Reschedule(null), note("reset"), "is back on its configured schedule");
  }

  @Override
  public List<String> orphans() {
    return cluster.get().orphans(true);
  }

  @Override
  public void forget(String name) {
    if (!cluster.get().forget(name)) {
      Assert.state(
          !isFamily(name) && catalog.all().stream().noneMatch(job -> job.name().equals(name)),
          () ->
              "This node has the job "
                  + name
                  + ", so it cannot be forgotten. Remove it from the application first");
      throw new NoSuchElementException(
          "Nothing is stored under the name "
              + JobNames.quote(name)
              + " that can be forgotten; those are "
              + cluster.get().orphans(false));
    }
    report(name, "forget", "is forgotten", "");
  }

  // Adding jobs.

  @Override
  public ScheduledFuture<?> schedule(String name, JobSchedule schedule, Runnable task) {
    requireNonNull(schedule, "schedule");
    requireNonNull(task, "task");
    return catalog.add(name, schedule, task, schedulers.getDefault().target());
  }

  @Override
  public ScheduledFuture<?> schedule(
      String family, String key, JobSchedule schedule, Runnable task) {
    requireNonNull(schedule, "schedule");
    requireNonNull(task, "task");
    return catalog.add(family, key, schedule, task, schedulers.getDefault().target());
  }

  // Families.

  @Override
  public JobFamily family(String name, Consumer<String> task) {
    requireNonNull(task, "task");
    catalog.declareFamily(name);
    try {
      catalog.checkFamily(name);
      return new DeclaredFamily(name, task, catalog, schedulers, listeners);
    } catch (RuntimeException failure) {
      catalog.dropFamily(name);
      throw failure;
    }
  }

  public boolean isFamily(String name) {
    return catalog.families().contains(name);
  }

  /** A family that is disabled may have no database to ask. */
  public boolean isFamilyPaused(String name) {
    if (catalog.settingsOf(name).disabled() && catalog.storedFamily(name) == null) {
      return catalog.all().stream()
          .filter(job -> name.equals(job.sharedName()))
          .limit(1)
          .anyMatch(job -> job.status().pausedWithFamily());
    }
    Cluster.Family shared = sharedFamily(name);
    return shared != null ? shared.isPaused() : catalog.isFamilyPaused(name);
  }

  private void setFamilyPaused(String name, boolean paused) {
    Cluster.Family shared = sharedFamily(name);
    ChangeNote note = note(paused ? "pause" : "resume");
    if (shared != null) {
      shared.setPaused(paused, note);
    } else {
      catalog.setFamilyPaused(name, paused, note.at(now()));
    }
    report(
        name,
        note.action(),
        "is " + (paused ? "paused" : "resumed") + " with all of its members",
        "");
  }

  /** Asks for the latest failed slot of each member that has failed for good, and counts those. */
  public long repairFamily(String name) {
    if (!isFamily(name)) {
      throw new NoSuchElementException(
          "There is no family named "
              + JobNames.quote(name)
              + ". For a job, use the action run or backfill");
    }
    Assert.state(
        !catalog.settingsOf(name).disabled(),
        () -> "The family " + name + " is disabled here; ask a node that has it enabled");
    ChangeNote note = note("repair");
    StoredFamily stored = catalog.storedFamily(name);
    long asked = stored != null ? stored.repairFailed(note) : repairListedMembers(name, note);
    if (asked > 0) {
      report(
          name,
          note.action(),
          "is asked to run " + note.aboutMembers(asked).detail() + " again",
          "");
    }
    return asked;
  }

  private long repairListedMembers(String family, ChangeNote note) {
    long asked = 0;
    for (Job member : catalog.all()) {
      List<Instant> slots =
          member.sharedName().equals(family)
              ? member.states().stream().map(JobState::failedSlot).filter(Objects::nonNull).toList()
              : List.of();
      asked += slots.isEmpty() || member.store().repair(slots, note).isEmpty() ? 0 : 1;
    }
    if (asked > 0) {
      catalog.noteChangeOfFamily(family, note.aboutMembers(asked).at(now()));
    }
    return asked;
  }

  private Instant now() {
    return schedulers.getDefault().bean().getClock().instant();
  }

  private Cluster.@Nullable Family sharedFamily(String name) {
    JobSettings settings = catalog.settingsOf(name);
    return settings.isDurable() ? cluster.get().familyOf(name, settings) : null;
  }

  // Telling of changes.

  private ChangeNote note(String action) {
    return new ChangeNote(action, user, "");
  }

  private void change(String name, Event event, ChangeNote note, String description) {
    Job job = catalog.find(name);
    job.command(event, note);
    report(job.name(), note.action(), description, "");
  }

  private void report(String name, String action, String description, String consequence) {
    String by =
        user == null
            ? ""
            : " by user " + JobNames.quote(user).replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?");
    LOG.info("Job " + name + " " + description + by + consequence);
    listeners.changed(name, action, user);
  }
}
