package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.support.Failures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Function;
import net.javacrumbs.shedlock.core.LockProvider;
import org.jspecify.annotations.Nullable;

/** The gates that work through one {@link LockProvider}. */
public final class ShedLockCluster {
  private static final Duration TRIAL_PATIENCE = Duration.ofSeconds(10);

  private final Locks locks;
  private final LockNames names;
  private final boolean decorated;
  private final String remedy;

  /**
   * Creates the gates of one application.
   *
   * @param application keeps its locks apart from those of others
   * @param decorated whether the provider may need what the scheduler's task decorator sets up
   */
  public ShedLockCluster(
      LockSource source,
      String application,
      StoreCalls calls,
      ProviderCalls providerCalls,
      boolean decorated) {
    this.names = new LockNames(new StoredIds(application));
    this.locks = new Locks(source, names, calls, providerCalls);
    this.decorated = decorated;
    this.remedy = source.remedy();
  }

  /**
   * Takes a trial lock, and stops start-up if that shows that no run could ever get one. A store
   * that is only down stops nothing, since runs wait for it.
   *
   * @param decorator makes a call inside the default scheduler's task decorator
   */
  public void tryOut(Executor decorator) {
    Executor context = decorated ? decorator : Runnable::run;
    try {
      locks
          .calls
          .urgently(TRIAL_PATIENCE, () -> locks.within(context, () -> locks.tryOut(context)))
          .join();
    } catch (CompletionException thrown) {
      Throwable failure = StoreCalls.causeOf(thrown);
      if (failure instanceof SetUpException refusal) {
        throw refusal;
      }
      if (failure instanceof LinkageError) {
        throw new SetUpException(
            "ShedLock's jars do not fit together. Give shedlock-core and its provider one version, 6.10 or 7",
            failure);
      }
      if (StoreFailures.isRefusal(failure)) {
        throw StoreFailures.advise(
            failure,
            "No clustered job could run, because the database refuses the locks of "
                + locks
                + ". "
                + remedy);
      }
      Locks.LOG.warn(
          "The lock store could not be tried at start-up. Runs will wait for it: "
              + Failures.rootOf(failure));
    }
  }

  /** Returns a job's locks, and refuses the job if they could lapse during a run. */
  private JobLocks locksOf(JobName job, JobSettings settings) {
    JobLocks ofJob = new JobLocks(job, settings, locks, names);
    ofJob.refuseIfUnfit();
    return ofJob;
  }

  /** Returns what the names of a family's locks start with, if they stay in the store as rows. */
  public Optional<String> rowPrefixOf(String family) {
    return locks.leavesRows() ? Optional.of(names.ids().prefixOfFamily(family)) : Optional.empty();
  }

  /**
   * Returns the gates of a job that is once per cluster. The claim comes first, so that a node that
   * is late for an old run never holds the run lock when another needs it for a new one. A run
   * waits for its turn with both, so that it keeps its slot and no other node queues a run behind
   * it.
   */
  public List<Gate> gatesFor(JobName job, JobSettings settings, List<Gate> group) {
    JobLocks ofJob = locksOf(job, settings);
    List<Gate> gates = new ArrayList<>();
    gates.add(
        new LockGate(
            locks,
            ofJob.toString(),
            false,
            run -> new ClaimWait(run, ofJob, settings, locks, contextOf(run, settings))));
    gates.add(
        new LockGate(
            locks,
            ofJob.toString(),
            false,
            run -> new RunLockWait(run, ofJob, settings, locks, contextOf(run, settings))));
    gates.addAll(group);
    return gates;
  }

  /**
   * Returns the last gate of all durable jobs.
   *
   * @param whileNew gives the cluster for as long as some node may still run a job only once per
   *     cluster, and then null
   */
  public static Gate handoverGate(
      StoreCalls calls, Function<JobName, @Nullable ShedLockCluster> whileNew) {
    return new HandoverGate(
        run -> {
          ShedLockCluster cluster = whileNew.apply(run.job());
          return cluster == null
              ? null
              : new JobLocks(run.job(), run.settings(), cluster.locks, cluster.names);
        },
        calls);
  }

  /** Returns the gate at which a job takes turns with its group on other nodes. */
  public Gate groupGateFor(String group, JobSettings settings) {
    return new LockGate(
        locks,
        "its turn among the nodes in the exclusive group " + group,
        true,
        run -> new GroupWait(run, locks, names, group, settings.lease(), contextOf(run, settings)));
  }

  private record LockGate(
      Locks locks, String awaited, boolean isQueue, Function<Applicant, LockWait> waits)
      implements Gate {
    @Override
    public @Nullable String storeError() {
      return locks.error();
    }

    @Override
    public CompletionStage<Verdict> ask(Applicant run) {
      return waits.apply(run).start();
    }

    @Override
    public String toString() {
      return awaited;
    }
  }

  private Executor contextOf(Gate.Applicant run, JobSettings settings) {
    return decorated && !settings.isDurable() ? run.context() : Runnable::run;
  }
}
