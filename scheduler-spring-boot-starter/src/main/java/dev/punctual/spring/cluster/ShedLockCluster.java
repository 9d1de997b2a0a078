package dev.punctual.spring.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.Scheduler;
import dev.punctual.TaskFuture;
import dev.punctual.spring.ClusterLock;
import dev.punctual.spring.jobs.JobSettings;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import net.javacrumbs.shedlock.core.LockProvider;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Runs a job under its {@link RunLocks}. Every call to the store is made on a thread of its own,
 * and the job's thread waits for it only so long: a store that hangs is a store that is down.
 */
final class ShedLockCluster implements ClusterLock, DisposableBean {
  static final Log LOG = LogFactory.getLog(ShedLockCluster.class);

  private static final int MOST_CALLS_AT_ONCE = 64;

  private final Supplier<LockProvider> provider;
  private final LockNames names;
  private final Scheduler keeper;

  ShedLockCluster(Supplier<LockProvider> provider, LockNames names) {
    this.provider = provider;
    this.names = names;
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-lock-keeper-");
    daemons.setDaemon(true);
    this.keeper =
        Scheduler.builder()
            .threadFactory(daemons)
            .handOffTo(call -> daemons.newThread(call).start(), MOST_CALLS_AT_ONCE)
            .rejectionHandler((task, closed) -> task.cancel(false))
            .build();
  }

  @Override
  public @Nullable SkipReason runOnce(String job, JobSettings settings, Turn turn, Runnable run) {
    RunLocks locks = new RunLocks(job, settings, turn, provider.get(), names, keeper);
    TaskFuture<Optional<SkipReason>> asked = keeper.submit(locks::acquire);
    try {
      Optional<SkipReason> refusal = answer(asked, locks);
      if (refusal.isPresent()) {
        return refusal.get();
      }
    } catch (ExecutionException | TimeoutException | CancellationException failure) {
      LOG.error(
          "Job " + job + " skips a run, because its lock store failed",
          failure instanceof ExecutionException ? failure.getCause() : failure);
      asked.cancelIfPending();
      asked.whenDone(() -> keeper.execute(locks::giveBack));
      return SkipReason.LOCK_ERROR;
    }
    try {
      run.run();
    } finally {
      release(job, locks);
    }
    return null;
  }

  @Override
  public void destroy() throws InterruptedException {
    keeper.shutdown();
    keeper.awaitTermination(1, SECONDS);
    keeper.shutdownNow();
  }

  /** Waits, so that the job's own next run finds the lock free. */
  private void release(String job, RunLocks locks) {
    try {
      answer(keeper.submit(locks::release), locks);
    } catch (ExecutionException | TimeoutException | CancellationException failure) {
      LOG.warn("The locks of job " + job + " may stay until they expire: " + failure);
    }
  }

  /** An interrupt, such as one that a run left behind, is kept but does not cut the wait short. */
  private static <T> T answer(Future<T> call, RunLocks locks)
      throws ExecutionException, TimeoutException {
    long start = System.nanoTime();
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return call.get(locks.patienceNanos() - (System.nanoTime() - start), NANOSECONDS);
        } catch (InterruptedException later) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
