package dev.punctual.spring;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.util.StringUtils;

/** Says why jobs are late, or which run is stuck. It is silent otherwise. */
final class Watchdog implements Runnable {
  static final long INTERVAL_MILLIS = 250;

  /** What a run may take beyond its timeout, or beyond two periods, before it is stuck. */
  static final long SLACK_NANOS = SECONDS.toNanos(2);

  private static final long LATE_NANOS = SECONDS.toNanos(1);
  private static final long QUIET_NANOS = MINUTES.toNanos(1);
  private static final int MOST_RUNS_LISTED = 16;

  private final Backend backend;
  private final String remedy;

  // Touched only by the housekeeper.
  private final Map<String, Long> stuckQuietUntilNanos = new HashMap<>();
  private long lateQuietUntilNanos;
  private boolean wasLate;

  Watchdog(Backend backend, String remedy) {
    this.backend = backend;
    this.remedy = remedy;
  }

  @Override
  public void run() {
    if (backend.closing.hasBegun()) {
      return;
    }
    long nowNanos = backend.nowNanos();
    List<Run> runs = backend.runs.inProgress();
    long overdueNanos = backend.engine.isPaused() ? 0 : backend.engine.stats().overdueNanos();
    // Seen twice, so that the moment after a resume or a pause of the JVM is not blamed on the
    // pool.
    if (overdueNanos > LATE_NANOS && wasLate && nowNanos >= lateQuietUntilNanos) {
      lateQuietUntilNanos = nowNanos + QUIET_NANOS;
      reportLate(overdueNanos, runs);
    }
    wasLate = overdueNanos > LATE_NANOS / 2;

    stuckQuietUntilNanos.values().removeIf(until -> until <= nowNanos);
    for (Run run : runs) {
      if (run.isStuck()
          && stuckQuietUntilNanos.putIfAbsent(run.job.name, nowNanos + QUIET_NANOS) == null) {
        reportStuck(run);
      }
    }
  }

  private void reportLate(long overdueNanos, List<Run> runs) {
    StringBuilder message = new StringBuilder();
    message.append("A due task has waited ").append(Durations.describe(overdueNanos));
    message
        .append(" for a thread of scheduler '")
        .append(backend.name)
        .append("'. ")
        .append(remedy);
    message.append(
        ", or limit slow jobs with punctual.jobs.<class>.<method>.timeout. Its threads are held by:");
    for (Run run : runs.subList(0, Math.min(runs.size(), MOST_RUNS_LISTED))) {
      message.append(System.lineSeparator()).append("  ").append(run).append(run.where());
    }
    Backend.LOG.warn(
        runs.isEmpty() ? message.append(" no long run, but a backlog of short ones") : message);
  }

  private void reportStuck(Run run) {
    String advice;
    if (run.hasTimedOut()) {
      advice = "It has ignored the interrupt at its timeout.";
    } else if (run.job.isNamed()) {
      advice =
          "Lengthen its schedule, or interrupt such runs sooner with punctual.jobs."
              + run.job.name
              + ".timeout.";
    } else {
      advice = "Schedule it through Jobs to give it a name and a timeout.";
    }
    Backend.LOG.warn(
        StringUtils.capitalize(run.toString())
            + " seems stuck, and holds up its own next run. "
            + advice
            + run.where());
  }
}
