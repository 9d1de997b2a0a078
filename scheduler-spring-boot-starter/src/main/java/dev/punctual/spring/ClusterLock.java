package dev.punctual.spring;

import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decides which node takes each run of a {@code once-per-cluster} job. */
public interface ClusterLock {
  /** Performs the run if it falls to this node. Returns null if it did, or else why not. */
  @Nullable SkipReason runOnce(String job, JobSettings settings, Turn turn, Runnable run);

  /** The run that nodes compete for. */
  sealed interface Turn {}

  /** A run on request, which only must not overlap another. */
  record OnRequest() implements Turn {}

  /**
   * One time of a cron, which every node knows as the same instant.
   *
   * @param schedule tells this schedule from the job's others
   * @param at the time
   * @param following gives the time that follows another, or null after the last
   * @param clock the scheduler's clock
   */
  record Slot(
      String schedule, Instant at, Function<Instant, @Nullable Instant> following, Clock clock)
      implements Turn {}

  /**
   * One period of a rate or a delay, which each node counts from its own start.
   *
   * @param period the time between runs, or null for a job that runs only once
   * @param elapsed how much of the period has passed
   * @param fromEnd whether the period counts from the end of a run
   */
  record Period(@Nullable Duration period, Duration elapsed, boolean fromEnd) implements Turn {}
}
