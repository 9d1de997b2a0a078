package dev.punctual.spring.actuator;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.MissedRuns;
import dev.punctual.SchedulerStats;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.runner.Job;
import dev.punctual.spring.runner.Sighting;
import dev.punctual.spring.settings.Durations;
import dev.punctual.spring.settings.JobSettings;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The endpoint's JSON, as plain maps. */
final class Descriptions {
  private static final Duration RECENT = Duration.ofSeconds(2);
  private static final Pattern JDK = Pattern.compile("(java|javax|jdk|sun)\\.");

  private Descriptions() {}

  static Map<String, @Nullable Object> of(PunctualTaskScheduler scheduler) {
    SchedulerStats stats = scheduler.getStats();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("name", scheduler.getName());
    json.put("running", scheduler.isRunning());
    json.put("busyThreads", stats.running());
    json.put("idleThreads", scheduler.getIdleCount());
    json.put("maxThreads", scheduler.getMaxPoolSize());
    json.put("depth", stats.pending());
    json.put("overdueMillis", millis(Duration.ofNanos(stats.overdueNanos())));
    json.put("cancellations", stats.cancelled());
    json.put("rejections", stats.rejected());
    return json;
  }

  static Map<String, @Nullable Object> of(JobStatus job) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("name", job.name());
    json.put("scheduler", job.scheduler());
    json.put("schedule", job.schedule());
    json.put("state", word(job.state()));
    json.put("paused", job.paused());
    json.put("currentRunDue", time(job.currentRunDue()));
    json.put("nextRun", time(job.nextRun()));
    json.put("overdueMillis", millis(job.overdue()));
    json.put("lastRun", job.lastRun() == null ? null : of(job.lastRun()));
    json.put("lastSuccess", time(job.lastSuccess()));
    json.put("counts", of(job.counts()));
    Map<String, Long> skipped = new LinkedHashMap<>();
    job.skippedByReason().forEach((reason, runs) -> skipped.put(word(reason), runs));
    json.put("skippedByReason", skipped);
    json.put("failuresInARow", job.failuresInARow());
    json.put("lastFailure", job.lastFailure() == null ? null : of(job.lastFailure(), false));
    json.put("troubles", Trouble.of(job).stream().map(Descriptions::word).toList());
    json.put("family", job.family());
    json.put("retryAt", time(job.retryAt()));
    json.put("rescheduled", job.rescheduled());
    json.put("storeError", job.storeError());
    json.put("durable", job.durable() == null ? null : of(job.durable()));
    return json;
  }

  private static Map<String, @Nullable Object> of(JobStatus.Durable job) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("runningOn", job.runningOn());
    json.put("runningSince", time(job.runningSince()));
    return json;
  }

  /** Counts jobs by what they are doing. */
  static Map<String, @Nullable Object> summaryOf(List<JobStatus> jobs, Instant now) {
    Map<String, Long> troubles = new LinkedHashMap<>();
    for (Trouble trouble : Trouble.values()) {
      troubles.put(word(trouble), jobs.stream().filter(trouble::affects).count());
    }
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("jobs", jobs.size());
    json.put("running", jobs.stream().filter(job -> job.currentRunDue() != null).count());
    json.put("paused", jobs.stream().filter(JobStatus::paused).count());
    json.put("troubles", troubles);
    json.put(
        "latenessMillis",
        jobs.stream().mapToDouble(job -> recentLatenessMillis(job, now)).max().orElse(0));
    return json;
  }

  private static double recentLatenessMillis(JobStatus job, Instant now) {
    JobStatus.LastRun last = job.lastRun();
    boolean recent = last != null && last.start().plus(last.duration()).plus(RECENT).isAfter(now);
    return Math.max(millis(job.overdue()), last != null && recent ? millis(last.lateness()) : 0);
  }

  static Map<String, @Nullable Object> of(Sighting run) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("slot", time(run.run().slot()));
    json.put("attempt", run.run().attempt());
    json.put("elapsedMillis", millis(run.elapsed()));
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
    MissedRuns missedRuns = job.missedRuns();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("timeout", text(settings.timeLimit()));
    json.put("retries", settings.retryCount());
    if (settings.retryCount() > 0) {
      json.put("retry-delay", text(settings.firstRetryDelay()));
    }
    if (missedRuns != null) {
      json.put("missed-runs", word(missedRuns));
    }
    json.put("start-within", text(settings.startLimit()));
    json.put("jitter", text(settings.jitter()));
    json.put("exclusive-group", requireNonNullElse(settings.group(), "none"));
    json.put("once-per-cluster", settings.clustered());
    json.put("durable", settings.isDurable());
    if (settings.clustered()) {
      json.put("lock-at-most-for", text(settings.lease()));
    }
    if (settings.clustered() && !settings.isDurable() && settings.lockAtLeastFor() != null) {
      json.put("lock-at-least-for", text(settings.lockAtLeastFor()));
    }
    return json;
  }

  private static String text(@Nullable Duration duration) {
    return duration == null ? "none" : Durations.describe(NANOSECONDS.convert(duration));
  }

  /** Describes one job in full. It has no history while its store is down. */
  static Map<String, @Nullable Object> of(
      JobStatus job, @Nullable List<PastRun> history, List<Instant> nextRuns) {
    Map<String, @Nullable Object> json = of(job);
    json.put("lastFailure", job.lastFailure() == null ? null : of(job.lastFailure(), true));
    json.put("nextRuns", nextRuns.stream().map(Descriptions::time).toList());
    json.put(
        "history", history == null ? null : history.stream().map(run -> of(run, false)).toList());
    return json;
  }

  private static Map<String, @Nullable Object> of(PastRun run, boolean withStackTrace) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("slot", time(run.slot()));
    json.put("start", time(run.start()));
    json.put("node", run.node());
    json.put("attempt", run.attempt());
    json.put("onRequest", run.onRequest());
    json.put("outcome", word(run.outcome()));
    json.put("durationMillis", millis(run.duration()));
    json.put("latenessMillis", millis(run.lateness()));
    json.put("error", run.error() == null ? null : of(run.error(), withStackTrace));
    json.put("traceId", run.traceId());
    return json;
  }

  private static Map<String, @Nullable Object> of(PastRun.Failure error, boolean withStackTrace) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("type", error.type());
    json.put("message", error.message());
    if (withStackTrace) {
      json.put("stackTrace", error.stackTrace());
    }
    return json;
  }

  private static Map<String, @Nullable Object> of(JobStatus.LastRun run) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("start", time(run.start()));
    json.put("outcome", word(run.outcome()));
    json.put("durationMillis", millis(run.duration()));
    json.put("latenessMillis", millis(run.lateness()));
    return json;
  }

  private static Map<String, Long> of(JobStatus.Counts counts) {
    Map<String, Long> json = new LinkedHashMap<>();
    json.put("success", counts.success());
    json.put("failure", counts.failure());
    json.put("timeout", counts.timeout());
    json.put("skipped", counts.skipped());
    return json;
  }

  private static double millis(Duration duration) {
    return MICROSECONDS.convert(duration) / 1000.0;
  }

  static @Nullable String time(@Nullable Instant instant) {
    return instant == null
        ? null
        : Instant.ofEpochMilli(instant.plusNanos(500_000).toEpochMilli()).toString();
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
