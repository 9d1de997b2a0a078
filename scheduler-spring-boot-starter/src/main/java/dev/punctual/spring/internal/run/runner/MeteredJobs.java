package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.internal.support.LatestTime;
import dev.punctual.spring.jobs.JobStatus;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The jobs in memory that share a set of meters: one job, or the members of a family. A reading
 * looks only at those that have changed since the last, or were running or in trouble then. So its
 * cost does not grow with the members that wait for their time.
 */
public final class MeteredJobs {
  /** A job, as far as its meters know it. */
  public interface Member {
    /** Returns the name under which it is set up and measured: its family's, or its own. */
    String sharedName();

    JobStatus status();

    @Nullable Instant lastSuccess();

    boolean isOneOffMember();

    /** Tells whether its state is in a database. */
    boolean isStored();

    /** Adds what only its meters show: its next slot, and for how long that has been due. */
    default void addSlotsTo(JobTotals totals) {}

    /** Tells whether it is in its family's line for a thread, or has come through that. */
    default boolean hasAskedForThread() {
      return false;
    }

    /** Sets what is called after each change that bears on its status. That takes no lock. */
    void whenChanged(Consumer<Member> listener);
  }

  /** Whether its jobs are kept in a database. */
  final boolean isDurable;

  /** Each job, and whether it came with a schedule that repeats. */
  private final Map<Member, Boolean> all = new ConcurrentHashMap<>(1);

  private final Set<Member> worthReading = ConcurrentHashMap.newKeySet(1);
  private final Consumer<Member> noteChange = worthReading::add;

  /** That of any member, also of one that has left. */
  private final LatestTime lastSuccess = new LatestTime();

  /** How many of the members of a family are no one-offs. */
  private final AtomicInteger repeatingMembers = new AtomicInteger();

  MeteredJobs(boolean isDurable) {
    this.isDurable = isDurable;
  }

  void add(Member job) {
    boolean repeats = !job.isOneOffMember();
    if (all.putIfAbsent(job, repeats) == null && repeats) {
      repeatingMembers.incrementAndGet();
    }
    worthReading.add(job);
    job.whenChanged(noteChange);
  }

  /** Returns whether the job was the last. */
  boolean remove(Member job) {
    lastSuccess.offer(job.lastSuccess());
    worthReading.remove(job);
    Boolean repeated = all.remove(job);
    if (Boolean.TRUE.equals(repeated)) {
      repeatingMembers.decrementAndGet();
    }
    return repeated != null && all.isEmpty();
  }

  /** Returns totals in which the members that are quiet count only by their last success. */
  synchronized JobTotals read() {
    // One is always read, since an outage of the store or a stop of the scheduler changes no job.
    all.keySet().stream().findAny().ifPresent(worthReading::add);
    JobTotals totals = new JobTotals();
    for (Member job : List.copyOf(worthReading)) {
      worthReading.remove(job);
      if (all.containsKey(job)) {
        JobStatus status = job.status();
        totals.add(status);
        job.addSlotsTo(totals);
        if (status.currentRunDue() != null
            || job.hasAskedForThread()
            || status.failuresInARow() > 0
            || status.failedForGood()
            || !Trouble.of(status).isEmpty()) {
          worthReading.add(job);
        }
      }
    }
    lastSuccess.offer(totals.lastSuccess);
    totals.addSuccess(lastSuccess.get());
    totals.repeats |= all.size() > 1 && repeatingMembers.get() > 0;
    return totals;
  }
}
