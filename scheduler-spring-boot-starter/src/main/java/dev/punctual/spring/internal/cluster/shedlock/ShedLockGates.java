package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.ClusterLocks;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.Gate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;

/**
 * Puts the gates of ShedLock's locks among the other gates of a job.
 *
 * <pre>
 * once per cluster:  claim, run lock, [the node's queue,                  group lock]
 * durable:                            [the node's queue, the group's row, group lock], take, handover
 * </pre>
 *
 * <p>The brackets hold the gates of an exclusive group, which every run passes in the same order.
 * No run waits for a run lock while it has any of them, so no two runs can wait for each other.
 *
 * <p>The claim comes before the run lock, so that a node that is late for an old run never holds
 * the run lock when another needs it for a new one. A run waits for its group with both, so that it
 * keeps its slot and no other node queues a run behind it.
 */
public final class ShedLockGates implements ClusterLocks, DisposableBean, AopInfrastructureBean {
  private final LockStoreFinder stores;
  private final Predicate<String> isSetUpWithLockedJob;

  /** The keys of the groups in which this node has a job that is only once per cluster. */
  private final Set<String> groupsWithLockedJob = ConcurrentHashMap.newKeySet();

  /** All durable jobs share it, since there may be very many. Guarded by the monitor. */
  private @Nullable Gate handover;

  /**
   * Creates it, with no connection.
   *
   * @param isSetUpWithLockedJob tells whether the settings put a job that is only once per cluster
   *     into a group, even one that this node does not run
   */
  public ShedLockGates(LockStoreFinder stores, Predicate<String> isSetUpWithLockedJob) {
    this.stores = stores;
    this.isSetUpWithLockedJob = isSetUpWithLockedJob;
  }

  @Override
  public void require(String property) {
    stores.open(property);
  }

  @Override
  public boolean hasOwnProvider() {
    return stores.hasOwnProvider();
  }

  @Override
  public List<Gate> addLocks(
      JobName job,
      JobSettings settings,
      List<Gate> ofGroup,
      List<Gate> ofStore,
      Predicate<JobName> isNewlyDurable) {
    String property = "punctual.jobs." + job.shared() + "." + settings.clusterSwitch();
    return settings.isDurable()
        ? gatesOfDurableJob(property, settings.group(), ofGroup, ofStore, isNewlyDurable)
        : gatesOfLockedJob(stores.open(property), job, settings, ofGroup);
  }

  private List<Gate> gatesOfLockedJob(
      Locks locks, JobName job, JobSettings settings, List<Gate> ofGroup) {
    JobLocks ofJob = new JobLocks(job, settings, locks);
    ofJob.refuseIfUnfit();
    Optional.ofNullable(job.family()).ifPresent(stores::sweepLocksOfFamily);
    List<Gate> gates = new ArrayList<>();
    gates.add(
        new LockGate(
            ofJob.toString(), false, run -> new ClaimWait(run, ofJob, locks), locks::error));
    gates.add(
        new LockGate(
            ofJob.toString(), false, run -> new RunLockWait(run, ofJob, locks), locks::error));
    gates.addAll(ofGroup);
    String group = settings.group();
    if (group != null) {
      groupsWithLockedJob.add(JobNames.key(group));
      gates.add(
          new LockGate(
              turnIn(group),
              true,
              run -> new GroupWait(run, locks, LockWait.Need.REQUIRED),
              locks::error));
    }
    return gates;
  }

  private synchronized List<Gate> gatesOfDurableJob(
      String property,
      @Nullable String group,
      List<Gate> ofGroup,
      List<Gate> ofStore,
      Predicate<JobName> isNewlyDurable) {
    if (stores.hadStoreAtStartUp() || (group != null && hasLockedJob(group))) {
      stores.open(property);
    }
    if (handover == null) {
      handover =
          new LockGate(
              "a node on which the job is not yet durable",
              true,
              run ->
                  isHandingOver(run, isNewlyDurable)
                      ? new HandoverWait(run, requireNonNull(stores.opened()))
                      : null,
              () -> null);
    }
    List<Gate> gates = new ArrayList<>(ofGroup);
    if (group != null) {
      gates.add(groupGateOfDurableJob(group, isNewlyDurable));
    }
    gates.addAll(ofStore);
    gates.add(handover);
    return gates;
  }

  /** A durable job takes its group's lock only while some other job of the group may go by that. */
  private Gate groupGateOfDurableJob(String group, Predicate<JobName> isNewlyDurable) {
    return new LockGate(
        turnIn(group),
        true,
        run -> {
          Locks locks = stores.opened();
          if (locks != null && hasLockedJob(group)) {
            return new GroupWait(run, locks, LockWait.Need.REQUIRED);
          }
          return locks != null && isHandingOver(run, isNewlyDurable)
              ? new GroupWait(run, locks, LockWait.Need.BEST_EFFORT)
              : null;
        },
        () ->
            Optional.ofNullable(stores.opened())
                .filter(locks -> hasLockedJob(group))
                .map(Locks::error)
                .orElse(null));
  }

  private boolean hasLockedJob(String group) {
    return groupsWithLockedJob.contains(JobNames.key(group)) || isSetUpWithLockedJob.test(group);
  }

  /**
   * A lock store that is known to be down is not waited for, since its locks are only a precaution.
   */
  private boolean isHandingOver(Gate.Applicant run, Predicate<JobName> isNewlyDurable) {
    Locks locks = stores.opened();
    return locks != null
        && locks.error() == null
        && stores.hadStoreAtStartUp()
        && isNewlyDurable.test(run.job());
  }

  private static String turnIn(String group) {
    return "its turn among the nodes in the exclusive group " + group;
  }

  @Override
  public void destroy() {
    stores.close();
  }
}
