package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How the runs of one job have gone in this process. The monitor guards the counts. */
@SuppressWarnings("EnumOrdinal") // The counts are indexed by their enums, and never stored.
final class RunCounts {
  private long successes;

  /** The other outcomes, and after them the skips. Most jobs never have one. */
  private long @Nullable [] others;

  synchronized void ended(Outcome outcome) {
    if (outcome == Outcome.SUCCESS) {
      successes++;
    } else {
      add(outcome.ordinal(), 1);
    }
  }

  synchronized void skipped(SkipReason reason, long runs) {
    add(placeOf(reason), runs);
  }

  private static int placeOf(SkipReason reason) {
    return Outcome.values().length + reason.ordinal();
  }

  private void add(int place, long runs) {
    if (others == null) {
      others = new long[Outcome.values().length + SkipReason.values().length];
    }
    others[place] += runs;
  }

  private long get(int place) {
    return others == null ? 0 : others[place];
  }

  synchronized JobStatus.Counts total() {
    long skipped = others == null ? 0 : Arrays.stream(others).skip(Outcome.values().length).sum();
    return new JobStatus.Counts(
        successes,
        get(Outcome.FAILURE.ordinal()),
        get(Outcome.TIMEOUT.ordinal()),
        skipped,
        get(Outcome.STOPPED.ordinal()));
  }

  synchronized Map<SkipReason, Long> skippedByReason() {
    Map<SkipReason, Long> byReason = new EnumMap<>(SkipReason.class);
    for (SkipReason reason : SkipReason.values()) {
      byReason.put(reason, get(placeOf(reason)));
    }
    return Collections.unmodifiableMap(byReason);
  }
}
