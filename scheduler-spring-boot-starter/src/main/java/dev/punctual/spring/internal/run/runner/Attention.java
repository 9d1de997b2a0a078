package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.JobStatus;
import java.util.EnumMap;
import java.util.Map;

/** How many jobs need somebody's attention. Each counts once, by its worst trouble. */
public final class Attention {
  private final Map<Trouble, Long> byWorst = new EnumMap<>(Trouble.class);
  private long acknowledged;

  /** Tells whether somebody has paused a job that fails, and nothing worse is wrong with it. */
  public static boolean isAcknowledged(JobStatus job) {
    return job.paused() && Trouble.worstOf(job) == Trouble.FAILING;
  }

  public long count(Trouble worst) {
    return Math.max(0, byWorst.getOrDefault(worst, 0L));
  }

  public long acknowledged() {
    return acknowledged;
  }

  public void add(Trouble worst, long jobs) {
    byWorst.merge(worst, jobs, Long::sum);
  }

  public void acknowledge(long jobs) {
    acknowledged += jobs;
  }

  void add(JobStatus job) {
    Trouble worst = Trouble.worstOf(job);
    if (isAcknowledged(job)) {
      acknowledged++;
    } else if (worst != null) {
      add(worst, 1);
    }
  }

  /** Adds a job that is already counted if it fails or has gaps, and that may now be worse off. */
  void addPresentOf(JobStatus job) {
    Trouble worst = Trouble.worstOf(job);
    if (worst == null || worst.compareTo(Trouble.FAILING) >= 0) {
      return;
    }
    add(worst, 1);
    if (job.failing() && job.paused()) {
      acknowledged = Math.max(0, acknowledged - 1);
    } else if (job.failing() || Trouble.GAPS.affects(job)) {
      add(job.failing() ? Trouble.FAILING : Trouble.GAPS, -1);
    }
  }

  void add(Attention other) {
    other.byWorst.forEach(this::add);
    acknowledged += other.acknowledged;
  }
}
