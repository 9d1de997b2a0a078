package dev.punctual.spring.internal.observe.actuator;

import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What can be wrong with a job, the worst first. */
enum Trouble {
  STORE_DOWN(JobStatus::isCutOff),
  STUCK(job -> job.state() == JobStatus.State.STUCK),
  LATE(
      job ->
          job.state() != JobStatus.State.STUCK
              && job.overdue().compareTo(Duration.ofSeconds(1)) > 0),
  FAILING(JobStatus::failing),
  GAPS(job -> job.slotsToRepair() > 0);

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas have no state.
  private final Predicate<JobStatus> test;

  Trouble(Predicate<JobStatus> test) {
    this.test = test;
  }

  boolean affects(JobStatus job) {
    return test.test(job);
  }

  static List<Trouble> of(JobStatus job) {
    return Stream.of(values()).filter(trouble -> trouble.affects(job)).toList();
  }

  /** Sorts jobs by their worst trouble, and those with none last. */
  @SuppressWarnings("EnumOrdinal")
  static int rankOf(JobStatus job) {
    List<Trouble> troubles = of(job);
    return troubles.isEmpty() ? values().length : troubles.get(0).ordinal();
  }
}
