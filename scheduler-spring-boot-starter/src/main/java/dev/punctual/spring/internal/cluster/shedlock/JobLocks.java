package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.support.Timebase;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The locks of one job. The <em>run lock</em> says that the job is running, and is renewed for as
 * long as it does. A {@link Claim} says that this node has one run, and outlives it. Methods that
 * take a lock wait for the store, and return null if it is taken.
 */
final class JobLocks {

  final JobName job;
  private final JobSettings settings;
  private final Locks locks;

  private final String id;

  JobLocks(JobName job, JobSettings settings, Locks locks) {
    this.job = job;
    this.settings = settings;
    this.locks = locks;
    this.id = locks.names.runLock(job);
  }

  /** Says what a run waits for while the store is slow. */
  @Override
  public String toString() {
    return "its lock store, " + locks;
  }

  @Nullable HeldLock takeRunLock(Executor context) {
    requireLasting(context);
    HeldLock held = take(id, settings.lease(), Duration.ZERO, context);
    return held == null ? null : held.keptAlive();
  }

  /** Finds out now, if start-up could not, whether the provider is fit for the job. */
  void requireLasting(Executor context) {
    if (settings.lockAtMostFor() == null && locks.canKeepLocksAlive() == null) {
      locks.within(context, () -> locks.tryOut(context));
    }
    refuseIfUnfit();
  }

  /** Tells whether the provider is known to let the job's lock lapse during a run. */
  boolean isUnfit() {
    return settings.lockAtMostFor() == null && Boolean.FALSE.equals(locks.canKeepLocksAlive());
  }

  /** Tells whether this node is still trying to give a claim back, and would find it taken. */
  boolean isReturning(Claim claim) {
    return locks.unreleased.containsKey(nameOf(claim));
  }

  /** Tells whether this node is still trying to release the run lock, and would find it taken. */
  boolean isReleasing() {
    return locks.unreleased.containsKey(id);
  }

  private String nameOf(Claim claim) {
    return claim.row() == Claim.NO_ROW
        ? LockNames.claimOfOneOff(id, claim.schedule())
        : LockNames.claim(id, claim.schedule(), claim.row());
  }

  void refuseIfUnfit() {
    if (isUnfit()) {
      throw new SetUpException(
          "Job "
              + job.shown()
              + " is once-per-cluster, but "
              + locks
              + " cannot extend a lock, so a run of over 30s could overlap the next. Set punctual.jobs."
              + job.shared()
              + ".lock-at-most-for above its longest run");
    }
  }

  /** Returns the claim of a first attempt at a slot, and null for any other run. */
  @Nullable Claim claimOf(Gate.Applicant run) {
    return run.plan().cause() == Cause.SLOT
        ? claimOf(run, run.plan().due(), settings.lockAtLeastFor())
        : null;
  }

  Claim claimOf(Gate.Applicant run, Instant due, @Nullable Duration override) {
    if (run.plan().schedule() instanceof CronTimetable cron) {
      return Claim.of(cron, run.run().slot(), override);
    }
    if (run.plan().schedule() instanceof OneOffTimetable once) {
      return Claim.of(once);
    }
    long periodNanos = run.plan().schedule().periodNanos();
    Duration period = periodNanos == Timebase.NEVER ? null : Duration.ofNanos(periodNanos);
    return Claim.of(period, due, run.time().clock().instant(), override, settings.lease());
  }

  /**
   * Tells whether a claim is worth taking in two steps: for a lease, and then for its whole hold.
   */
  boolean canConfirm(Claim claim, Clock clock) {
    return locks.isExtensible() && claim.holdFrom(clock.instant()).compareTo(settings.lease()) > 0;
  }

  /**
   * Takes a claim.
   *
   * @param provisional whether to take it for one lease only, until it is confirmed
   */
  @Nullable Taken take(Claim claim, Clock clock, Executor context, boolean provisional) {
    Duration hold = provisional ? settings.lease() : claim.holdFrom(clock.instant());
    // Some providers refuse a short lock. With the others, a claim ends by itself and needs no
    // call.
    boolean exact = locks.isExtensible();
    Duration atMost = exact ? hold : Collections.max(List.of(hold, settings.lease()));
    HeldLock held = take(nameOf(claim), atMost, hold, context);
    return held == null ? null : new Taken(held, exact);
  }

  private @Nullable HeldLock take(
      String name, Duration atMost, Duration atLeast, Executor context) {
    return HeldLock.take(
        locks, new HeldLock.Terms("job " + job.shown(), name, atMost, atLeast, context));
  }

  /** A claim that this node has. */
  record Taken(HeldLock lock, boolean endsByItself) {
    /** Leaves it for the rest of its hold. */
    CompletableFuture<Void> keep() {
      return endsByItself ? CompletableFuture.completedFuture(null) : lock.release();
    }

    CompletableFuture<Void> giveBack() {
      return lock.giveBack();
    }
  }
}
