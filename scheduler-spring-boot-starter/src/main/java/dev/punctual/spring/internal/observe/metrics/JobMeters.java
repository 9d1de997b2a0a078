package dev.punctual.spring.internal.observe.metrics;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.Trouble;
import dev.punctual.spring.internal.support.Words;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The meters of one job, or of one family. All exist from the start, so that a first failure shows
 * as an increase.
 */
final class JobMeters {
  final List<Meter> all = new ArrayList<>();
  final Timer lateness;

  final Map<Outcome, Timer> runs = new EnumMap<>(Outcome.class);
  final Map<SkipReason, Counter> skipped = new EnumMap<>(SkipReason.class);

  /** Null for unnamed tasks. */
  @Nullable Counter retries;

  /** Unnamed tasks have no status, and are never skipped. */
  JobMeters(
      MeterRegistry registry, Tags tags, @Nullable Supplier<JobTotals> members, boolean isDurable) {
    lateness =
        Timer.builder("punctual.lateness")
            .description("The start of a run minus its due time")
            .tags(tags)
            .register(registry);
    for (Outcome outcome : Outcome.values()) {
      runs.put(
          outcome,
          Timer.builder("punctual.runs")
              .description("The duration of a run")
              .tags(tags.and("outcome", Words.of(outcome)))
              .register(registry));
    }
    all.add(lateness);
    all.addAll(runs.values());
    if (members == null) {
      return;
    }
    for (SkipReason reason : SkipReason.values()) {
      skipped.put(
          reason,
          Counter.builder("punctual.skipped")
              .description("Runs that were due and did not take place")
              .tags(tags.and("reason", Words.of(reason)))
              .register(registry));
    }
    all.addAll(skipped.values());
    retries =
        Counter.builder("punctual.retries")
            .description("Runs that were a further attempt at their slot")
            .tags(tags)
            .register(registry);
    all.add(retries);
    all.add(
        TimeGauge.builder(
                "punctual.last.success",
                () -> requireNonNullElse(members.get().lastSuccess, Instant.EPOCH).toEpochMilli(),
                MILLISECONDS)
            .description("When the last successful run ended, as epoch time; 0 before the first")
            .tags(tags)
            .register(registry));
    all.add(
        TimeGauge.builder(
                "punctual.overdue", () -> members.get().longestOverdue.toMillis(), MILLISECONDS)
            .description(
                "For how long the oldest slot that is due has waited to start, for whatever reason")
            .tags(tags)
            .register(registry));
    all.add(
        TimeGauge.builder(
                "punctual.next.slot",
                () -> requireNonNullElse(members.get().nextSlot, Instant.EPOCH).toEpochMilli(),
                MILLISECONDS)
            .description(
                "When the first slot that has not started is due, as epoch time; 0 if that is not known")
            .tags(tags)
            .register(registry));
    all.add(
        Gauge.builder("punctual.consecutive.failures", () -> members.get().mostFailuresInARow)
            .description("Runs that have failed or timed out since the last success")
            .tags(tags)
            .register(registry));
    all.add(
        Gauge.builder("punctual.failed", () -> Math.min(1, members.get().failedForGood))
            .description(
                "1 from when a slot has failed for good until it or a later one succeeds, or its gap is dismissed")
            .tags(tags)
            .register(registry));
    all.add(
        Gauge.builder("punctual.repeating", () -> members.get().repeats ? 1 : 0)
            .description(
                "1 for a job that is meant to run again and again, and 0 for one that runs once")
            .tags(tags)
            .register(registry));
    all.add(
        Gauge.builder("punctual.stuck", any(members, Trouble.STUCK))
            .description("1 while a run lasts far longer than its schedule or timeout allows")
            .tags(tags)
            .register(registry));
    if (isDurable) {
      all.add(
          Gauge.builder("punctual.gaps", () -> members.get().slotsToRepair)
              .description(
                  "Slots of a durable job that catches up, which have no success and have not been dismissed")
              .tags(tags)
              .register(registry));
      all.add(
          Gauge.builder("punctual.store.down", any(members, Trouble.STORE_DOWN))
              .description("1 while a durable job cannot reach its database or its locks")
              .tags(tags)
              .register(registry));
    }
  }

  private static Supplier<Number> any(Supplier<JobTotals> members, Trouble trouble) {
    return () -> Math.min(1, members.get().count(trouble));
  }
}
