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

  /** The jobs whose time has come, and that have not started. */
  public long due;

  /** The jobs that wait for their time. */
  public long waiting;

  public long paused;
  public long withGaps;

  /** The jobs that other nodes may be running, with no way for this one to know how that goes. */
  public long unseen;

  public long failedForGood;
  public long slotsToRepair;
  public long mostFailuresInARow;
  public boolean repeats;
  public Duration longestOverdue = Duration.ZERO;
  public @Nullable Instant lastSuccess;

  /** The earliest slot of a repeating schedule that has not been taken, if it is known. */
  public @Nullable Instant nextSlot;

  public final Attention attention = new Attention();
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
    attention.add(job);
    addActivityOf(job);
    if (!isAtWork(job)) {
      boolean isDue = job.waitingFor() != null || !job.overdue().isZero();
      due += isDue ? 1 : 0;
      waiting += !isDue && (job.nextRun() != null || job.paused()) ? 1 : 0;
    }
  }

  private static boolean isAtWork(JobStatus job) {
    JobStatus.Durable shared = job.durable();
    return job.currentRunDue() != null
        && (job.waitingFor() == null || (shared != null && shared.runningOn() != null));
  }

  /** Adds only what a job is doing or waiting for now, for one whose past is counted elsewhere. */
  public void addPresentOf(JobStatus job) {
    attention.addPresentOf(job);
    addActivityOf(job);
  }

  private void addActivityOf(JobStatus job) {
    running += isAtWork(job) ? 1 : 0;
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
    due += other.due;
    waiting += other.waiting;
    attention.add(other.attention);
    paused += other.paused;
    withGaps += other.withGaps;
    unseen += other.unseen;
    failedForGood += other.failedForGood;
    slotsToRepair += other.slotsToRepair;
    mostFailuresInARow = Math.max(mostFailuresInARow, other.mostFailuresInARow);
    repeats |= other.repeats;
    addOverdue(other.longestOverdue);
    addSuccess(other.lastSuccess);
    other.troubles.forEach(this::add);
  }
}
