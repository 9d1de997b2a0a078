package dev.punctual.spring.cluster;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.Scheduler;
import dev.punctual.spring.ClusterLock;
import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.util.function.Supplier;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Takes two locks for a run. The {@link Claim} says that this node has this run, and outlives it.
 * The run lock says that the job is running, and is renewed for as long as it does.
 *
 * <p>The claim comes first, so that a node that is late for an old run never holds the run lock
 * when another needs it for a new one.
 */
final class ShedLockCluster implements ClusterLock, DisposableBean {
  static final Log LOG = LogFactory.getLog(ShedLockCluster.class);

  private static final Duration DEFAULT_LEASE = Duration.ofSeconds(30);

  private final Supplier<LockProvider> provider;
  private final LockNames names;

  /** Calls to the store can hang, so they get threads of their own, away from jobs and timeouts. */
  private final Scheduler keeper;

  ShedLockCluster(Supplier<LockProvider> provider, LockNames names) {
    this.provider = provider;
    this.names = names;
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-lock-keeper-");
    daemons.setDaemon(true);
    this.keeper =
        Scheduler.builder()
            .threads(0)
            .maxThreads(16)
            .threadFactory(daemons)
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  @Override
  public @Nullable SkipReason runOnce(String job, JobSettings settings, Turn turn, Runnable run) {
    Duration lease = leaseOf(settings);
    Claim claim = claimFor(turn, settings, lease);
    HeldLock claimed = null;
    HeldLock running;
    try {
      if (claim != null) {
        if (!claim.isCurrent().getAsBoolean()) {
          return SkipReason.MISSED;
        }
        claimed = take(job, claim, lease);
        if (claimed == null) {
          return SkipReason.LOCKED;
        }
        // The store may have taken so long to answer that an earlier claim of this run expired.
        if (!claim.isCurrent().getAsBoolean()) {
          claimed.giveBack();
          return SkipReason.MISSED;
        }
      }
      running = take(job, names.run(job), lease, Duration.ZERO);
    } catch (RuntimeException failure) {
      LOG.error("Job " + job + " skips a run, because its lock store failed", failure);
      if (claimed != null) {
        claimed.giveBack();
      }
      return SkipReason.LOCK_ERROR;
    }
    if (running == null) {
      // The node that is still running may end in time to take this run itself.
      if (claimed != null) {
        claimed.giveBack();
      }
      return SkipReason.LOCKED;
    }
    try {
      running.keepAlive();

      run.run();
    } finally {
      release(job, settings, turn, claimed, running);
    }
    return null;
  }

  @Override
  public void destroy() throws InterruptedException {
    keeper.shutdown();
    keeper.awaitTermination(1, SECONDS);
    keeper.shutdownNow();
  }

  private static Duration leaseOf(JobSettings settings) {
    return requireNonNullElse(settings.lockAtMostFor(), DEFAULT_LEASE);
  }

  private static @Nullable Claim claimFor(Turn turn, JobSettings settings, Duration lease) {
    if (turn instanceof Slot slot) {
      return Claim.of(slot, settings.lockAtLeastFor());
    }
    return turn instanceof Period period
        ? Claim.of(period, settings.lockAtLeastFor(), lease)
        : null;
  }

  /** An interrupt that the run left behind would make a connection pool refuse these calls. */
  private void release(
      String job, JobSettings settings, Turn turn, @Nullable HeldLock claimed, HeldLock running) {
    boolean interrupted = Thread.interrupted();
    try {
      if (claimed != null) {
        claimed.release();
      }
      if (turn instanceof Period period && period.fromEnd()) {
        claimTheDelay(job, settings, new Period(period.period(), Duration.ZERO, true));
      }
      running.release();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * A run that outlasted its claim takes a new one, or another node would start without the delay.
   */
  private void claimTheDelay(String job, JobSettings settings, Period delay) {
    Duration lease = leaseOf(settings);
    try {
      HeldLock claimed = take(job, Claim.of(delay, settings.lockAtLeastFor(), lease), lease);
      if (claimed != null) {
        claimed.release();
      }
    } catch (RuntimeException failure) {
      LOG.warn("Job " + job + " may next run on another node without its delay: " + failure);
    }
  }

  private @Nullable HeldLock take(String job, Claim claim, Duration lease) {
    Duration atMost = claim.hold().compareTo(lease) > 0 ? claim.hold() : lease;
    return take(job, names.claim(job, claim.schedule(), claim.row()), atMost, claim.hold());
  }

  private @Nullable HeldLock take(String job, String name, Duration atMost, Duration atLeast) {
    long askedAtNanos = System.nanoTime();
    return provider
        .get()
        .lock(new LockConfiguration(ClockProvider.now(), name, atMost, atLeast))
        .map(lock -> new HeldLock(job, lock, atMost, askedAtNanos, keeper))
        .orElse(null);
  }
}
