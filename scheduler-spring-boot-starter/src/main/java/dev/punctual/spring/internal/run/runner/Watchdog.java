package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.model.settings.Durations;
import dev.punctual.spring.internal.support.LogLimit;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.StringUtils;

/** Says why jobs are late, or which run is stuck. It is silent otherwise. */
final class Watchdog {

  private static final Log LOG = LogFactory.getLog(Watchdog.class);

  private static final long LATE_NANOS = SECONDS.toNanos(1);

  private static final int MOST_RUNS_LISTED = 16;

  private final SchedulerContext context;
  private final LogLimit limit = new LogLimit();
  private final String remedy;

  // Touched only by the housekeeper.

  private boolean wasLate;
  private boolean wasAtGate;

  Watchdog(SchedulerContext context, String remedy) {
    this.context = context;
    this.remedy = remedy;
  }

  /** A wait must be seen twice, so that a resume or a pause of the JVM is not blamed on anybody. */
  void check() {
    long nowNanos = context.time.nowNanos();

    List<OpenRun> runs = context.listOpenRuns();

    long overdueNanos = context.engine.isPaused() ? 0 : context.overdueNanos();
    if (overdueNanos > LATE_NANOS && wasLate && mayReport("late", nowNanos)) {
      reportLate(overdueNanos, runs.stream().filter(OpenRun::holdsWorker).toList());
    }
    wasLate = overdueNanos > LATE_NANOS / 2;

    List<OpenRun> atGate = runs.stream().filter(OpenRun::isLateForStore).toList();
    long waitedNanos = atGate.isEmpty() ? 0 : atGate.get(0).elapsedNanos();
    if (waitedNanos > LATE_NANOS && wasAtGate && mayReport("at gate", nowNanos)) {
      reportAtGate(atGate);
    }
    wasAtGate = waitedNanos > LATE_NANOS / 2;

    for (OpenRun run : runs) {
      if (run.isStuck() && mayReport("stuck " + run.sharedName(), nowNanos)) {
        warn(
            StringUtils.capitalize(run.toString())
                + " seems stuck"
                + run.adviceWhenStuck()
                + run.where());
      }
    }
  }

  private void warn(String line) {
    context.housekeeper.runAside(() -> LOG.warn(line));
  }

  private boolean mayReport(String topic, long nowNanos) {
    return limit.admit(topic, nowNanos).isPresent();
  }

  private void reportLate(long overdueNanos, List<OpenRun> runs) {
    warn(
        "A due task has waited "
            + Durations.describe(overdueNanos)
            + " for a thread of scheduler '"
            + context.host.name()
            + "'. "
            + remedy
            + ", or limit slow jobs with punctual.jobs.<class>.<method>.timeout. Its threads are held by:"
            + (runs.isEmpty() ? " no long run, but a backlog of short ones" : list(runs)));
  }

  private void reportAtGate(List<OpenRun> runs) {
    warn(
        "Runs of scheduler '"
            + context.host.name()
            + "' are late because a store is slow to answer. More threads would not help; check the store and its connection pool:"
            + list(runs));
  }

  private static String list(List<OpenRun> runs) {
    return runs.stream()
        .limit(MOST_RUNS_LISTED)
        .map(run -> System.lineSeparator() + "  " + run + run.where())
        .collect(Collectors.joining());
  }
}
