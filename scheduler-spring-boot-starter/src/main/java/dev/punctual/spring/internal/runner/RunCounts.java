package dev.punctual.spring.internal.runner;

import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/** How the runs of one job have gone in this process. The monitor guards the counts. */
@SuppressWarnings("EnumOrdinal") // The counts are indexed by their enums, and never stored.
final class RunCounts {
  private final long[] outcomes = new long[Outcome.values().length];
  private final long[] skips = new long[SkipReason.values().length];

  synchronized void ended(Outcome outcome) {
    outcomes[outcome.ordinal()]++;
  }

  synchronized void skipped(SkipReason reason, long runs) {
    skips[reason.ordinal()] += runs;
  }

  synchronized JobStatus.Counts total() {
    return new JobStatus.Counts(
        outcomes[Outcome.SUCCESS.ordinal()],
        outcomes[Outcome.FAILURE.ordinal()],
        outcomes[Outcome.TIMEOUT.ordinal()],
        Arrays.stream(skips).sum(),
        outcomes[Outcome.STOPPED.ordinal()]);
  }

  synchronized Map<SkipReason, Long> skippedByReason() {
    Map<SkipReason, Long> byReason = new EnumMap<>(SkipReason.class);
    for (SkipReason reason : SkipReason.values()) {
      byReason.put(reason, skips[reason.ordinal()]);
    }
    return Collections.unmodifiableMap(byReason);
  }
}
