package dev.punctual.spring.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.Scheduler;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.settings.JobSettings;
import dev.punctual.spring.timetable.CronTimetable;
import dev.punctual.spring.timetable.Timebase;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;

/**
 * The two locks of one run. The {@link Claim} says that this node has this run, and outlives it.
 * The run lock says that the job is running, and is renewed for as long as it does.
 *
 * <p>The claim comes first, so that a node that is late for an old run never holds the run lock
 * when another needs it for a new one. Methods are called one after the other, on the keeper's
 * threads.
 */
final class RunLocks {
  private static final Duration DEFAULT_LEASE = Duration.ofSeconds(30);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

  private final String job;
  private final String storedName;
  private final JobSettings settings;
  private final Gate.Applicant run;
  private final LockProvider provider;
  private final LockNames names;
  private final Scheduler keeper;
  private final Duration lease;

  private @Nullable HeldLock claimed;
  private @Nullable HeldLock running;

  RunLocks(
      String job,
      String storedName,
      JobSettings settings,
      Gate.Applicant run,
      LockProvider provider,
      LockNames names,
      Scheduler keeper) {
    this.job = job;
    this.settings = settings;
    this.storedName = storedName;
    this.run = run;
    this.provider = provider;
    this.names = names;
    this.keeper = keeper;
    this.lease = requireNonNullElse(settings.lockAtMostFor(), DEFAULT_LEASE);
  }

  /**
   * Returns how long to wait for the store. A lock that took longer would have little lease left.
   */
  long patienceNanos() {
    return Collections.min(List.of(lease.dividedBy(2), LONGEST_WAIT)).toNanos();
  }

  /** Takes both locks, or says why not. If it throws, call {@link #giveBack}. */
  Optional<SkipReason> acquire() {
    Claim claim = run.run().onRequest() ? null : claimOf(run.sinceSlot());
    if (claim != null) {
      if (!claim.isCurrent().getAsBoolean()) {
        return tooLate();
      }
      claimed = take(claim);
      if (claimed == null) {
        return Optional.of(SkipReason.LOCKED);
      }
      // The store may have taken so long to answer that an earlier claim of this run expired.
      if (!claim.isCurrent().getAsBoolean()) {
        giveBack();
        return tooLate();
      }
    }
    running = take(names.run(storedName), lease, Duration.ZERO);
    if (running == null) {
      giveBack(); // The node that is still running may end in time to take this run itself.
      return Optional.of(SkipReason.LOCKED);
    }
    running.keepAlive();
    return Optional.empty();
  }

  /** Frees what was taken for a run that did not happen. */
  void giveBack() {
    if (running != null) {
      running.release();
    }
    if (claimed != null) {
      claimed.giveBack();
    }
  }

  /** Ends a run. Its claim stays for the rest of its hold. */
  void release() {
    HeldLock runLock = requireNonNull(running);
    runLock.stopRenewing();
    try {
      if (claimed != null) {
        claimed.release();
      }
      // A run that outlasted its claim takes a new one, or another node would start with no delay.
      if (claimed != null && run.timetable().isFixedDelay()) {
        HeldLock delay = take(claimOf(Duration.ZERO));
        if (delay != null) {
          delay.release();
        }
      }
    } finally {
      runLock.release();
    }
  }

  private Optional<SkipReason> tooLate() {
    ShedLockCluster.LOG.warn(
        "Job "
            + job
            + " skips a run that this node reached too late to know whether another has made it");
    return Optional.of(SkipReason.MISSED);
  }

  private Claim claimOf(Duration sinceSlot) {
    if (run.timetable() instanceof CronTimetable cron) {
      return Claim.of(cron, run.run().slot(), run.time().clock(), settings.lockAtLeastFor());
    }
    long periodNanos = run.timetable().periodNanos();
    Duration period = periodNanos == Timebase.NEVER ? null : Duration.ofNanos(periodNanos);
    return Claim.of(period, sinceSlot, settings.lockAtLeastFor(), lease);
  }

  private @Nullable HeldLock take(Claim claim) {
    Duration atMost = Collections.max(List.of(claim.hold(), lease));
    return take(names.claim(storedName, claim.schedule(), claim.row()), atMost, claim.hold());
  }

  private @Nullable HeldLock take(String name, Duration atMost, Duration atLeast) {
    long askedAtNanos = System.nanoTime();
    return provider
        .lock(new LockConfiguration(ClockProvider.now(), name, atMost, atLeast))
        .map(lock -> new HeldLock(job, lock, atMost, askedAtNanos, keeper))
        .orElse(null);
  }
}
