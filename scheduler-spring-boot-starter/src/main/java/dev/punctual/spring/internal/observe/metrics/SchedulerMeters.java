package dev.punctual.spring.internal.observe.metrics;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.run.runner.JobTotals;
import dev.punctual.spring.internal.run.runner.RunListener;
import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/**
 * The meters of one scheduler in one registry. They go when it does, so that a successor's are
 * live.
 */
final class SchedulerMeters implements RunListener {
  private static final String DEPTH = "punctual.queue.depth";

  private final MeterRegistry registry;
  private final String name;
  private final Tags tags;
  private final List<Meter> meters = new ArrayList<>();
  private final Map<String, JobMeters> jobs = new ConcurrentHashMap<>();

  /**
   * False if another context has a live scheduler of this name in the same registry. The registry
   * then hands out that one's meters, which are not ours to remove.
   */
  private final boolean ownsMeters;

  SchedulerMeters(ManagedScheduler scheduler, MeterRegistry registry) {
    this.registry = registry;
    this.name = scheduler.name();
    this.tags = Tags.of("name", name);
    List<Meter> before = registry.getMeters();
    Gauge depth =
        Gauge.builder(DEPTH, scheduler, it -> it.stats().pending())
            .description("Tasks that wait in the queue, due or not")
            .tags(tags)
            .register(registry);
    this.ownsMeters = !before.contains(depth);
    meters.add(depth);
    meters.add(
        TimeGauge.builder(
                "punctual.queue.overdue", scheduler, NANOSECONDS, ManagedScheduler::overdueNanos)
            .description("How long the oldest due task has waited for a thread")
            .tags(tags)
            .register(registry));
    meters.add(
        FunctionCounter.builder("punctual.rejections", scheduler, it -> it.stats().rejected())
            .description("Tasks that were not accepted")
            .tags(tags)
            .register(registry));
    cancellations(scheduler, "user", it -> it.shutdown().cancelledByUsers());
    cancellations(scheduler, "shutdown", it -> it.shutdown().cancelledByShutdown());
    threads(scheduler, "busy", it -> it.stats().running());
    threads(scheduler, "idle", ManagedScheduler::idleThreads);
    jobs.put(
        JobNames.UNNAMED,
        new JobMeters(
            registry, tags.and(JobNames.TAG, JobNames.UNNAMED), null, /* isDurable= */ false));
  }

  @Override
  public void added(String job, boolean isDurable, Supplier<JobTotals> members) {
    jobs.put(job, new JobMeters(registry, tags.and(JobNames.TAG, job), members, isDurable));
  }

  @Override
  public void removed(String job) {
    JobMeters removed = jobs.remove(job);
    if (removed != null && ownsMeters) {
      removed.all.forEach(registry::remove);
    }
  }

  @Override
  public void started(String job, long latenessNanos) {
    JobMeters found = jobs.get(job);
    if (found != null) {
      found.lateness.record(latenessNanos, NANOSECONDS);
    }
  }

  @Override
  public void ended(String job, Outcome outcome, long durationNanos, boolean repeats) {
    JobMeters found = jobs.get(job);
    if (found != null) {
      requireNonNull(found.runs.get(outcome)).record(durationNanos, NANOSECONDS);
      if (found.retries != null && repeats) {
        found.retries.increment();
      }
    }
  }

  @Override
  public void skipped(String job, SkipReason reason, long runs) {
    JobMeters found = jobs.get(job);
    Counter counter = found == null ? null : found.skipped.get(reason);
    if (counter != null) {
      counter.increment((double) runs);
    }
  }

  @Override
  public void closed() {
    if (registry.isClosed()) {
      return; // It has no successor to serve, and an exporter may still make its last push.
    }
    List.copyOf(jobs.keySet()).forEach(this::removed);
    if (ownsMeters) {
      meters.forEach(registry::remove);
      // Boot registers these for the bean and never removes them.
      registry.getMeters().stream()
          .filter(
              meter ->
                  meter.getId().getName().startsWith("executor.")
                      && name.equals(meter.getId().getTag("name")))
          .forEach(registry::remove);
    }
  }

  private void cancellations(
      ManagedScheduler scheduler, String reason, ToDoubleFunction<ManagedScheduler> count) {
    meters.add(
        FunctionCounter.builder("punctual.cancellations", scheduler, count)
            .description("Tasks that were cancelled")
            .tags(tags.and("reason", reason))
            .register(registry));
  }

  private void threads(
      ManagedScheduler scheduler, String state, ToDoubleFunction<ManagedScheduler> count) {
    meters.add(
        Gauge.builder("punctual.threads", scheduler, count)
            .description("Threads that run tasks")
            .tags(tags.and("state", state))
            .register(registry));
  }
}
