package dev.punctual.spring.discovery;

import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.runner.Job;
import dev.punctual.spring.runner.JobName;
import dev.punctual.spring.runner.Line;
import dev.punctual.spring.settings.JobConfiguration;
import dev.punctual.spring.settings.JobNames;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.settings.SetUpException;
import dev.punctual.spring.timetable.CronTimetable;
import dev.punctual.spring.timetable.Timebase;
import dev.punctual.spring.timetable.Timetable;
import dev.punctual.spring.timetable.TriggerTimetable;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Applies a job's settings: to its timetable, and as the gates that its runs must pass. */
final class JobMaker {
  private final Supplier<Gate.@Nullable Cluster> cluster;
  private final Consumer<Job> whenCancelled;

  /** By the {@link JobNames#key} of their names. */
  private final Map<String, Line> groups = new ConcurrentHashMap<>();

  JobMaker(Supplier<Gate.@Nullable Cluster> cluster, Consumer<Job> whenCancelled) {
    this.cluster = cluster;
    this.whenCancelled = whenCancelled;
  }

  /** Applies the schedule and the zone of the settings. An initial delay and a zone stay. */
  static Timetable configure(
      Timetable own, JobConfiguration.OfJob settings, @Nullable ZoneId zone, Timebase time) {
    JobSchedule schedule = settings.effective().schedule();
    ZoneId configured = settings.effective().zoneId();
    if (schedule != null) {
      return Timetable.of(schedule, zone, own.firstDelayNanos(), time);
    }
    return configured != null && own instanceof CronTimetable cron
        ? new CronTimetable(cron.expression().toString(), configured, time)
        : own;
  }

  static void check(JobConfiguration.OfJob settings, Timetable timetable) {
    boolean rhythm = timetable.usualPolicy() != null;
    boolean rate = rhythm && timetable.periodNanos() != Timebase.NEVER;
    settings.checkAgainstSchedule(
        timetable.followsWallClock(),
        rhythm,
        rate ? Duration.ofNanos(timetable.periodNanos()) : null);
  }

  /**
   * Makes a job with no series yet.
   *
   * @param schedules how many the job will have
   * @param timetable one of them
   */
  Job make(JobName name, JobConfiguration.OfJob configured, int schedules, Timetable timetable) {
    JobSettings settings = configured.effective();
    if (settings.disabled()) {
      return new Job(name, settings, List.of(), whenCancelled);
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
    return new Job(name, settings, gatesFor(name, settings, configured.own()), whenCancelled);
  }

  private static void checkDurable(JobName name, int schedules, Timetable timetable) {
    if (schedules > 1) {
      throw notDurable(
          name,
          "has "
              + schedules
              + " @Scheduled annotations. Keep one, or give each a method of its own");
    }
    if (timetable.isOneTime()) {
      throw notDurable(name, "runs only once. Give it a schedule");
    }
    if (timetable instanceof TriggerTimetable) {
      throw notDurable(name, "has a trigger that only this node knows");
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
            + ".durable=false and its once-per-cluster to true");
  }

  private List<Gate> gatesFor(JobName name, JobSettings settings, JobSettings own) {
    String group = settings.group();
    Gate turn =
        group == null
            ? null
            : groups.computeIfAbsent(JobNames.key(group), key -> Line.ofGroup(group));
    if (!settings.clustered()) {
      return turn == null ? List.of() : List.of(turn);
    }
    Gate.Cluster nodes = cluster.get();
    if (nodes == null) {
      throw ClusterGuard.refusal(
          name.shared(),
          own,
          "has nothing to lock with",
          "Include Punctual's auto-configuration for the cluster");
    }
    return List.copyOf(nodes.gatesFor(name, settings, turn));
  }
}
