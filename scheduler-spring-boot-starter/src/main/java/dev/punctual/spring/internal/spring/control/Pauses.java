package dev.punctual.spring.internal.spring.control;

import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobChange;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds out when a job's present pause began, and what that has cost. */
public final class Pauses {
  /** So many of the latest changes are searched. */
  public static final int LOOKED_AT = 100;

  private Pauses() {}

  /** Returns the first pause since the latest resume, or null if the changes do not show it. */
  public static @Nullable JobChange beginningIn(List<JobChange> newestFirst) {
    return newestFirst.stream()
        .takeWhile(change -> !change.action().equals("resume"))
        .filter(change -> change.action().equals("pause"))
        .reduce((newer, older) -> older)
        .orElse(null);
  }

  /** Returns the slots that a job has skipped since a pause, or in any if that is not known. */
  public static @Nullable Gap skippedSince(@Nullable JobChange pause, Job job) {
    return job.store()
        .ledger()
        .gapsSince(pause == null ? Instant.MIN : pause.at(), Gap.Reason.PAUSED);
  }
}
