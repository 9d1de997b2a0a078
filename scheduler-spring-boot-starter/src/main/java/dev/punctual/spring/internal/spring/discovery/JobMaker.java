package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobCode;
import dev.punctual.spring.internal.run.runner.JobTransactions;
import dev.punctual.spring.internal.run.runner.MemberJobs;
import dev.punctual.spring.internal.run.runner.RunQueue;
import dev.punctual.spring.internal.run.runner.Runner;
import dev.punctual.spring.internal.run.runner.StoredFamily;
import dev.punctual.spring.internal.run.runner.Transactions;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.run.store.MemoryStore;
import dev.punctual.spring.internal.spring.properties.JobConfiguration;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobSchedule;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ErrorHandler;

/** Applies a job's settings: to its timetable, and as the gates that its runs must pass. */
final class JobMaker {
  private final Supplier<@Nullable Cluster> cluster;
  private final Supplier<@Nullable Transactions> transactions;
  private final boolean isWorker;
  private final Consumer<Job> whenCancelled;

  /** By the {@link JobNames#key} of their names. */
  private final Map<String, RunQueue> groups = new ConcurrentHashMap<>();

  /** By the names of their families. */
  private final Map<String, RunQueue> caps = new ConcurrentHashMap<>();

  JobMaker(
      Supplier<@Nullable Cluster> cluster,
      Supplier<@Nullable Transactions> transactions,
      boolean isWorker,
      Consumer<Job> whenCancelled) {
    this.transactions = transactions;
    this.isWorker = isWorker;
    this.cluster = cluster;
    this.whenCancelled = whenCancelled;
  }

  /** Applies the schedule and the zone of the settings. An initial delay and a zone stay. */
  static Timetable configure(
      Timetable own, JobConfiguration.OfJob settings, @Nullable ZoneId zone, Clock clock) {
    JobSchedule schedule = settings.effective().schedule();
    ZoneId configured = settings.effective().zoneId();
    if (schedule != null) {
      return Timetable.of(schedule, zone, own.firstDelayNanos(), clock);
    }
    return configured != null && own instanceof CronTimetable cron
        ? CronTimetable.of(cron.expression().toString(), configured)
        : own;
  }

  static void check(JobConfiguration.OfJob settings, Timetable timetable) {
    if (timetable instanceof OneOffTimetable) {
      return; // Its family may have settings for its other members.
    }
    boolean canMissRuns = timetable.usualPolicy() != null;
    boolean rate = canMissRuns && timetable.periodNanos() != Timebase.NEVER;
    settings.checkAgainstSchedule(
        timetable.followsWallClock(),
        canMissRuns,
        rate ? Duration.ofNanos(timetable.periodNanos()) : null);
  }

  /**
   * Makes a job with no series yet.
   *
   * @param schedules how many the job will have
   * @param timetable one of them
   */
  Job make(
      JobName name,
      JobConfiguration.OfJob configured,
      Supplier<JobCode> code,
      int schedules,
      Timetable timetable,
      Clock clock) {
    if (name.family() == null) {
      configured.checkForSingleJob();
    } else {
      configured.checkForFamily();
    }
    JobSettings settings = configured.effective();
    if (settings.disabled()) {
      Job job =
          new Job(
              name,
              settings,
              List.of(),
              inMemory(settings),
              transactionsOf(name.shared(), settings, code),
              isWorker,
              whenCancelled);
      Cluster nodes = settings.isDurable() ? cluster.get() : null;
      if (nodes != null) {
        // A default that switches every job off marks a replica that leaves them to others.
        nodes.follow(name, settings, configured.own().disabled(), clock, job::follow);
      }
      return job;
    }
    if (settings.isDurable()
        && schedules == 1
        && !timetable.followsWallClock()
        && timetable.periodNanos() == Timebase.NEVER
        && configured.own().durable() == null) {
      // A default does not make a start-up job run once for ever. Such a job may also be written as
      // one whose period is Long.MAX_VALUE.
      settings = settings.notDurable();
    }
    if (settings.isDurable()) {
      checkDurable(name, schedules, timetable);
    }
    Cluster.Parts parts = partsOf(name, settings, configured.own());
    return new Job(
        name,
        settings,
        parts.gates(),
        parts.store() != null ? parts.store() : inMemory(settings),
        transactionsOf(name.shared(), settings, code),
        isWorker,
        whenCancelled);
  }

  /** Returns the stored members of a family, or null if they are to be kept in this process. */
  @Nullable StoredFamily storeMembers(
      String family,
      JobConfiguration.OfJob configured,
      Runner runner,
      Supplier<@Nullable ErrorHandler> errorHandler,
      Function<JobName, Runnable> tasks) {
    JobSettings settings = configured.effective();
    Cluster nodes = settings.isDurable() ? cluster.get() : null;
    if (nodes == null || !nodes.openStoreFor(family, settings)) {
      return null;
    }
    return nodes.storeMembers(
        family,
        configured.own().disabled(),
        queueOf(family, settings),
        new MemberJobs(
            settings,
            transactionsOf(family, settings, () -> JobCode.TASK),
            isWorker,
            runner,
            errorHandler,
            tasks));
  }

  /** Finds out how the work of a durable job can be tied to its success. */
  JobTransactions transactionsOf(String name, JobSettings settings, Supplier<JobCode> code) {
    Transactions all = settings.isDurable() ? transactions.get() : null;
    Cluster nodes = all == null ? null : cluster.get();
    return all == null
            || nodes == null
            || !(settings.disabled() || nodes.openStoreFor(name, settings))
        ? JobTransactions.NONE
        : all.of(name, settings, code.get(), nodes::locate);
  }

  /** Each process draws its own jitter, so that the nodes of an application come apart. */
  private static JobStore inMemory(JobSettings settings) {
    return new MemoryStore(settings, () -> ThreadLocalRandom.current().nextLong());
  }

  private static void checkDurable(JobName name, int schedules, Timetable timetable) {
    if (schedules > 1) {
      throw notDurable(
          name,
          "has "
              + schedules
              + " @Scheduled annotations. Keep one, or give each a method of its own");
    }
    if (timetable.isOneTime() && !timetable.followsWallClock()) {
      throw notDurable(name, "runs only once. Give it a schedule");
    }
  }

  private static SetUpException notDurable(JobName name, String problem) {
    return new SetUpException(
        "A durable job needs one cron, fixed rate or fixed delay, but job "
            + name.shown()
            + " "
            + problem
            + "; or set punctual.jobs."
            + name.shared()
            + ".durable=false, its exactly-once to false if it has that, and its once-per-cluster to true");
  }

  /** A group lets through one run at a time, so a family that is in one needs no cap. */
  private @Nullable Gate queueOf(@Nullable String family, JobSettings settings) {
    String group = settings.group();
    Integer cap = settings.maxConcurrent();
    if (group != null) {
      return groups.computeIfAbsent(JobNames.key(group), key -> RunQueue.ofGroup(group));
    }
    return family == null || cap == null
        ? null
        : caps.computeIfAbsent(family, key -> RunQueue.ofFamily(family, cap));
  }

  private Cluster.Parts partsOf(JobName name, JobSettings settings, JobSettings own) {
    Gate queue = queueOf(name.family(), settings);
    if (!settings.clustered()) {
      return new Cluster.Parts(Stream.ofNullable(queue).toList(), null);
    }
    Cluster nodes = cluster.get();
    if (nodes == null) {
      throw Refusals.unlocked(
          name.shared(),
          own,
          "has nothing to lock with",
          "Include Punctual's auto-configuration for the cluster");
    }
    return nodes.partsOf(name, settings, queue);
  }
}
