package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What can be wrong with a job, the worst first. */
public enum Trouble {
  STORE_DOWN(JobStatus::isCutOff),
  STUCK(job -> job.state() == JobStatus.State.STUCK),
  LATE(job -> job.state() != JobStatus.State.STUCK && Trouble.isLate(job.overdue())),
  FAILING(JobStatus::failing),
  GAPS(job -> job.slotsToRepair() > 0);

  /** A job that has waited longer is late. */
  public static final Duration TOLERATED_DELAY = Duration.ofSeconds(1);

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas have no state.
  private final Predicate<JobStatus> test;

  Trouble(Predicate<JobStatus> test) {
    this.test = test;
  }

  public static boolean isLate(Duration waited) {
    return waited.compareTo(TOLERATED_DELAY) > 0;
  }

  public boolean affects(JobStatus job) {
    return test.test(job);
  }

  public static List<Trouble> of(JobStatus job) {
    return Stream.of(values()).filter(trouble -> trouble.affects(job)).toList();
  }

  /** Returns null if nothing is wrong with the job. */
  public static @Nullable Trouble worstOf(JobStatus job) {
    return Stream.of(values()).filter(trouble -> trouble.affects(job)).findFirst().orElse(null);
  }

  /**
   * Sorts jobs by their worst trouble, then those that fail and are paused, and the others last.
   */
  @SuppressWarnings("EnumOrdinal")
  public static int rankOf(JobStatus job) {
    Trouble worst = worstOf(job);
    return worst == null
        ? values().length + 1
        : Attention.isAcknowledged(job) ? values().length : worst.ordinal();
  }
}
