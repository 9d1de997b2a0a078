package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What some jobs add up to. One thread adds to it, and then hands it to whoever reads it. */
public final class JobTotals {
  public long jobs;
  public long running;
  public long paused;
  public long withGaps;

  /** The jobs that other nodes may be running, with no way for this one to know how that goes. */
  public long unseen;

  public long failedForGood;
  public long slotsToRepair;
  public long mostFailuresInARow;
  public boolean repeats;
  public boolean isDurable;
  public Duration longestOverdue = Duration.ZERO;
  public @Nullable Instant lastSuccess;

  /** The earliest slot of a repeating schedule that has not been taken, if it is known. */
  public @Nullable Instant nextSlot;

  private final Map<Trouble, Long> troubles = new EnumMap<>(Trouble.class);

  public static JobTotals of(Collection<JobStatus> jobs) {
    JobTotals totals = new JobTotals();
    jobs.forEach(totals::add);
    return totals;
  }

  public long count(Trouble trouble) {
    return troubles.getOrDefault(trouble, 0L);
  }

  public void add(Trouble trouble, long more) {
    troubles.merge(trouble, more, Long::sum);
  }

  public void add(JobStatus job) {
    jobs++;
    paused += job.paused() ? 1 : 0;
    withGaps += job.gaps().isEmpty() ? 0 : 1;
    unseen += job.oncePerCluster() || (!job.runsHere() && job.durable() == null) ? 1 : 0;
    failedForGood += job.failedForGood() ? 1 : 0;
    slotsToRepair += job.slotsToRepair();
    mostFailuresInARow = Math.max(mostFailuresInARow, job.failuresInARow());
    repeats |= job.repeats();
    addSuccess(job.lastSuccess());
    addAffected(job, Trouble.FAILING, Trouble.GAPS);
    addPresentOf(job);
  }

  /** Adds only what a job is doing or waiting for now, for one whose past is counted elsewhere. */
  public void addPresentOf(JobStatus job) {
    running += job.currentRunDue() == null ? 0 : 1;
    isDurable |= job.durable() != null;
    addOverdue(job.overdue());
    addAffected(job, Trouble.STORE_DOWN, Trouble.STUCK, Trouble.LATE);
  }

  private void addAffected(JobStatus job, Trouble... some) {
    for (Trouble trouble : some) {
      if (trouble.affects(job)) {
        add(trouble, 1);
      }
    }
  }

  public void addSuccess(@Nullable Instant time) {
    if (time != null && (lastSuccess == null || time.isAfter(lastSuccess))) {
      lastSuccess = time;
    }
  }

  public void addSlot(Instant slot) {
    if (nextSlot == null || slot.isBefore(nextSlot)) {
      nextSlot = slot;
    }
  }

  public void addOverdue(Duration overdue) {
    longestOverdue = Collections.max(List.of(longestOverdue, overdue));
  }

  public void add(JobTotals other) {
    jobs += other.jobs;
    running += other.running;
    paused += other.paused;
    withGaps += other.withGaps;
    unseen += other.unseen;
    failedForGood += other.failedForGood;
    slotsToRepair += other.slotsToRepair;
    mostFailuresInARow = Math.max(mostFailuresInARow, other.mostFailuresInARow);
    repeats |= other.repeats;
    isDurable |= other.isDurable;
    addOverdue(other.longestOverdue);
    addSuccess(other.lastSuccess);
    other.troubles.forEach(this::add);
  }
}
