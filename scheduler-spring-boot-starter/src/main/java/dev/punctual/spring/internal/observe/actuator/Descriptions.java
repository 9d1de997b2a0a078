package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import dev.punctual.SchedulerStats;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Attention;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.RunSnapshot;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.support.Records;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The endpoint's JSON, as plain maps. */
final class Descriptions {
  private static final Duration RECENT = Duration.ofSeconds(2);
  private static final Pattern JDK = Pattern.compile("(java|javax|jdk|sun)\\.");

  private Descriptions() {}

  static Map<String, @Nullable Object> of(ManagedScheduler scheduler) {
    SchedulerStats stats = scheduler.stats();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("name", scheduler.name());
    json.put("running", scheduler.bean().isRunning());
    json.put("busyThreads", stats.running());
    json.put("idleThreads", scheduler.idleThreads());
    json.put("maxThreads", scheduler.maxPoolSize());
    json.put("depth", stats.pending());
    json.put("overdueMillis", Json.millis(Duration.ofNanos(scheduler.overdueNanos())));
    json.put("cancellations", stats.cancelled());
    json.put("rejections", stats.rejected());
    return json;
  }

  /** Describes a job for a list, which has no stack trace. */
  static Map<String, @Nullable Object> of(JobStatus job) {
    Map<String, @Nullable Object> json = Json.fieldsOf(job);
    json.put("lastFailure", job.lastFailure() == null ? null : briefly(job.lastFailure()));
    json.put("troubles", Json.of(Trouble.of(job)));
    json.put("acknowledged", Attention.isAcknowledged(job));
    JobStatus.LastRun last = job.lastRun();
    PastRun failure = job.lastFailure();
    if (last != null
        && failure != null
        && failure.wasLost()
        && failure.start().equals(last.start())) {
      json.put("lastRun", withUnknownTimes(Json.fieldsOf(last)));
    }
    return json;
  }

  static Map<String, @Nullable Object> of(PastRun run) {
    return run.wasLost() ? withUnknownTimes(Json.fieldsOf(run)) : Json.fieldsOf(run);
  }

  private static Map<String, @Nullable Object> withUnknownTimes(Map<String, @Nullable Object> run) {
    run.put("durationMillis", null);
    run.put("latenessMillis", null);
    return run;
  }

  static List<Map<String, @Nullable Object>> briefly(List<PastRun> runs) {
    return runs.stream().map(Descriptions::briefly).toList();
  }

  private static Map<String, @Nullable Object> briefly(PastRun run) {
    Map<String, @Nullable Object> json = of(run);
    if (json.get("error") instanceof Map<?, ?> error) {
      error.remove("stackTrace");
    }
    return json;
  }

  /**
   * Counts jobs by what they are doing.
   *
   * @param atHand those of them whose last runs are known
   */
  static Map<String, @Nullable Object> summaryOf(
      JobTotals totals, List<JobStatus> atHand, Instant now) {
    Map<String, Long> troubles = new LinkedHashMap<>();
    Map<String, Long> byWorst = new LinkedHashMap<>();
    for (Trouble trouble : Trouble.values()) {
      troubles.put(Words.of(trouble), totals.count(trouble));
      byWorst.put(Words.of(trouble), totals.attention.count(trouble));
    }
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("jobs", totals.jobs);
    json.put("running", totals.running);
    json.put("due", totals.due);
    json.put("waiting", totals.waiting);
    json.put("failedForGood", totals.failedForGood);
    json.put("paused", totals.paused);
    json.put("withGaps", totals.withGaps);
    json.put("unseen", totals.unseen);
    json.put("troubles", troubles);
    json.put("needAttention", byWorst);
    json.put("acknowledged", totals.attention.acknowledged());
    json.put(
        "latenessMillis",
        atHand.stream()
            .mapToDouble(job -> recentLatenessMillis(job, now))
            .reduce(Json.millis(totals.longestOverdue), Math::max));
    return json;
  }

  private static double recentLatenessMillis(JobStatus job, Instant now) {
    JobStatus.LastRun last = job.lastRun();
    boolean recent = last != null && last.start().plus(last.duration()).plus(RECENT).isAfter(now);
    return last != null && recent ? Json.millis(last.lateness()) : 0;
  }

  static Map<String, @Nullable Object> of(RunSnapshot run) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("slot", Json.of(run.run().slot()));
    json.put("attempt", run.run().attempt());
    json.put("elapsedMillis", Json.millis(run.elapsed()));
    json.put("waitingFor", run.waitingFor());
    // The JDK's frames say how a run waits, and the first that is not the JDK's says for what.
    json.put(
        "at",
        run.stack().stream()
            .filter(frame -> !JDK.matcher(frame.getClassName()).lookingAt())
            .findFirst()
            .map(Descriptions::briefly)
            .orElse(null));
    json.put(
        "stack",
        run.stack().stream().map(StackTraceElement::toString).collect(Collectors.joining("\n")));
    return json;
  }

  private static String briefly(StackTraceElement frame) {
    String type = frame.getClassName().substring(frame.getClassName().lastIndexOf('.') + 1);
    return new StackTraceElement(
            type, frame.getMethodName(), frame.getFileName(), frame.getLineNumber())
        .toString();
  }

  /** Lists what applies to a job, defaults included, under the names of the properties. */
  static Map<String, Object> settingsOf(Job job) {
    JobSettings settings = job.settings();
    MissedRuns missedRuns =
        job.schedules().stream()
            .map(schedule -> Policy.missedRuns(settings, schedule))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    JobSettings inForce = settings.inForce();
    Map<String, Object> json = new LinkedHashMap<>();
    for (String name : Records.namesOf(JobSettings.class)) {
      Object value =
          switch (name) {
            case "missedRuns" -> missedRuns;
            case "oncePerCluster" -> settings.isOnlyOncePerCluster(); // As the job's own field is.
            default -> Records.get(inForce, name);
          };
      if (isWorthShowing(name, value, settings)) {
        json.put(Words.dashed(name), text(name, value));
      }
    }
    return json;
  }

  /** The job's state and schedule are shown elsewhere, and some settings only go with another. */
  private static boolean isWorthShowing(
      String setting, @Nullable Object value, JobSettings settings) {
    return switch (setting) {
      case "enabled", "cron", "zone", "fixedRate", "fixedDelay" -> false;
      case "retryDelay", "retryOn" -> settings.retryCount() > 0;
      case "lockAtMostFor" -> settings.clustered();
      case "lockAtLeastFor" -> value != null && settings.isOnlyOncePerCluster();
      case "renamedFrom", "transactionManager" -> value != null && settings.isDurable();
      case "missedRuns", "after", "keepRuns" -> value != null;
      default -> true;
    };
  }

  private static Object text(String setting, @Nullable Object value) {
    if (value instanceof Duration duration) {
      return Durations.describe(NANOSECONDS.convert(duration));
    }
    if (value == null || value.equals("")) {
      return setting.equals("retryOn") ? "any exception" : "none";
    }
    return requireNonNull(Json.of(value));
  }
}
