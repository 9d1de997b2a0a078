package dev.punctual.spring.internal.spring.control;

import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobChange;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Finds out when a job's present pause began, and what that has cost. */
public final class Pauses {
  /** So many of the latest changes are searched. */
  public static final int LOOKED_AT = 100;

  private record Found(JobState state, @Nullable JobChange pause) {}

  /** Spares a list that is read every second a query for each paused job. */
  private final Map<Job, Found> found = Collections.synchronizedMap(new WeakHashMap<>());

  /** Returns the change that began a job's own pause, or null if that is not known. */
  @SuppressWarnings("ReferenceEquality") // A pause, a resume and a pause leave an equal state.
  public @Nullable JobChange beginningOf(Job job) {
    JobState state = job.states().stream().findFirst().orElse(null);
    Found known = found.get(job);
    if (known != null && known.state() == state) {
      return known.pause();
    }
    JobChange pause = beginningIn(job.store().changes(LOOKED_AT));
    if (state != null) {
      found.put(job, new Found(state, pause));
    }
    return pause;
  }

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
