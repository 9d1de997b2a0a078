package dev.punctual.spring.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.Scheduler;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.runner.Gate;
import dev.punctual.spring.settings.JobSettings;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import net.javacrumbs.shedlock.core.LockProvider;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.util.ClassUtils;

/**
 * Gives each {@code once-per-cluster} job a gate, at which a run takes its {@link RunLocks}. Every
 * call to the store is made on a thread of its own, and a run waits for it only so long: a store
 * that hangs is a store that is down.
 */
public final class ShedLockCluster implements Gate.Factory, DisposableBean, AopInfrastructureBean {
  static final Log LOG = LogFactory.getLog(ShedLockCluster.class);

  private static final int MOST_CALLS_AT_ONCE = 64;

  private final Supplier<LockProvider> provider;
  private final LockNames names;
  private final Scheduler keeper;

  /** Takes the name that keeps this application's locks apart from those of others. */
  public ShedLockCluster(Supplier<LockProvider> provider, String application) {
    this.provider = provider;
    this.names = new LockNames(application);
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-lock-keeper-");
    daemons.setDaemon(true);
    this.keeper =
        Scheduler.builder()
            .threadFactory(daemons)
            .handOffTo(call -> daemons.newThread(call).start(), MOST_CALLS_AT_ONCE)
            // A lock that arrives after the close is still given back, by the thread that got it.
            .rejectionHandler((task, closed) -> task.run())
            .build();
  }

  @Override
  public @Nullable Gate gateFor(String job, String storedName, JobSettings settings) {
    return settings.clustered() ? new LockGate(job, storedName, settings, provider.get()) : null;
  }

  @Override
  public void destroy() throws InterruptedException {
    keeper.shutdown();
    keeper.awaitTermination(1, SECONDS);
    keeper.shutdownNow();
  }

  private final class LockGate implements Gate {
    private final String job;
    private final String storedName;
    private final JobSettings settings;
    private final LockProvider store;

    LockGate(String job, String storedName, JobSettings settings, LockProvider store) {
      this.job = job;
      this.storedName = storedName;
      this.settings = settings;
      this.store = store;
    }

    @Override
    public CompletionStage<Verdict> ask(Applicant run) {
      RunLocks locks = new RunLocks(job, storedName, settings, run, store, names, keeper);
      CompletableFuture<Verdict> answer = new CompletableFuture<>();
      keeper.execute(() -> acquire(locks, run, answer));
      return bounded(answer, locks, run);
    }

    private void acquire(RunLocks locks, Applicant run, CompletableFuture<Verdict> answer) {
      if (answer.isDone()) {
        return;
      }
      boolean delivered = false;
      try {
        Optional<SkipReason> refusal = locks.acquire();
        delivered =
            answer.complete(
                refusal.isPresent() ? new Refusal(refusal.get()) : new Held(locks, run));
      } catch (RuntimeException failure) {
        answer.completeExceptionally(failure);
      } finally {
        if (!delivered) {
          locks.giveBack();
        }
      }
    }

    @Override
    public String toString() {
      return "its lock store, " + ClassUtils.getUserClass(store).getName();
    }

    private final class Held implements Pass {
      private final RunLocks locks;
      private final Applicant run;

      Held(RunLocks locks, Applicant run) {
        this.locks = locks;
        this.run = run;
      }

      @Override
      public CompletionStage<?> release() {
        return unlock(locks::release);
      }

      @Override
      public CompletionStage<?> giveBack() {
        return unlock(locks::giveBack);
      }

      private CompletionStage<?> unlock(Runnable call) {
        return bounded(CompletableFuture.runAsync(call, keeper), locks, run)
            .whenComplete(
                (done, failure) -> {
                  if (failure != null) {
                    LOG.warn("The locks of job " + job + " may stay until they expire: " + failure);
                  }
                });
      }
    }
  }

  /** Fails a call that takes too long. Virtual time would run on meanwhile, so there it waits. */
  private static <T> CompletableFuture<T> bounded(
      CompletableFuture<T> call, RunLocks locks, Gate.Applicant run) {
    CompletableFuture<T> bounded = call.orTimeout(locks.patienceNanos(), NANOSECONDS);
    if (run.time().isVirtual()) {
      bounded.handle((result, failure) -> true).join();
    }
    return bounded;
  }
}
