package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.run.runner.ClusterLocks;
import dev.punctual.spring.internal.run.runner.Gate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts the gates of ShedLock's locks among the other gates of a job.
 *
 * <pre>
 * once per cluster:  claim, run lock, the node's queue,                                  group lock
 * durable:                            the node's queue, the job's row, (claim, run lock), group lock
 * </pre>
 *
 * <p>A durable job needs the group lock only if some node may run a job of its group only once per
 * cluster. It needs the two in brackets only in its first day, when old nodes may still run the job
 * itself in that way. It has its turn in its group by then, so it withdraws if the run lock stays
 * taken. No two runs therefore wait for each other for long.
 *
 * <p>The claim comes before the run lock, so that a node that is late for an old run never holds
 * the run lock when another needs it for a new one. A run waits for its group with both, so that it
 * keeps its slot and no other node queues a run behind it.
 */
public final class ShedLockGates implements ClusterLocks {
  private final LockStoreFinder stores;
  private final Predicate<String> isSetUpWithOncePerClusterJob;

  /** The keys of the groups in which this node has a job that is only once per cluster. */
  private final Set<String> groupsWithOncePerClusterJob = ConcurrentHashMap.newKeySet();

  /** By the key of each group, one name for each durable job or family in it. */
  private final Map<String, Map<String, JobName>> durableJobsByGroup = new ConcurrentHashMap<>();

  /** All durable jobs share it, since there may be very many. Guarded by the monitor. */
  private @Nullable Gate handover;

  /**
   * Creates it, with no connection.
   *
   * @param isSetUpWithOncePerClusterJob tells whether the settings put a job that is only once per
   *     cluster into a group, even one that this node does not run
   */
  public ShedLockGates(LockStoreFinder stores, Predicate<String> isSetUpWithOncePerClusterJob) {
    this.stores = stores;
    this.isSetUpWithOncePerClusterJob = isSetUpWithOncePerClusterJob;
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
      JobName job, JobSettings settings, List<Gate> others, Predicate<JobName> isNewlyDurable) {
    String property = settings.clusterPropertyOf(job.shared());
    return settings.isDurable()
        ? gatesOfDurableJob(property, job, settings.group(), others, isNewlyDurable)
        : gatesOfOncePerClusterJob(stores.open(property), job, settings, others);
  }

  private List<Gate> gatesOfOncePerClusterJob(
      Locks locks, JobName job, JobSettings settings, List<Gate> others) {
    JobLocks ofJob = new JobLocks(job, settings, locks);
    ofJob.refuseIfUnfit();
    Optional.ofNullable(job.family()).ifPresent(stores::sweepLocksOfFamily);
    List<Gate> gates = new ArrayList<>();
    gates.add(
        new LockGate(
            ofJob.toString(),
            /* isQueue= */ false,
            run -> new ClaimWait(run, ofJob, locks),
            locks::error));
    gates.add(
        new LockGate(
            ofJob.toString(),
            /* isQueue= */ false,
            run -> new RunLockWait(run, ofJob, locks),
            locks::error));
    gates.addAll(others);
    String group = settings.group();
    if (group != null) {
      groupsWithOncePerClusterJob.add(JobNames.key(group));
      gates.add(
          new LockGate(
              turnIn(group),
              /* isQueue= */ true,
              run -> new GroupWait(run, locks, LockWait.Need.REQUIRED),
              locks::error));
    }
    return gates;
  }

  private synchronized List<Gate> gatesOfDurableJob(
      String property,
      JobName job,
      @Nullable String group,
      List<Gate> others,
      Predicate<JobName> isNewlyDurable) {
    if (stores.hadStoreAtStartUp() || (group != null && hasOncePerClusterJob(group))) {
      stores.open(property);
    }
    if (handover == null) {
      handover =
          new LockGate(
              "a node on which the job is not yet durable",
              /* isQueue= */ true,
              run -> {
                Locks locks = locksOfOldNodes();
                return locks != null && isNewlyDurable.test(run.job())
                    ? new HandoverWait(run, locks)
                    : null;
              },
              () -> null);
    }
    List<Gate> gates = new ArrayList<>(others);

    gates.add(handover);
    if (group != null) {
      gates.add(groupGateOfDurableJob(job, group, isNewlyDurable));
    }
    return gates;
  }

  /**
   * Returns the gate at which a durable job takes turns with the jobs of its group that only lock.
   */
  private Gate groupGateOfDurableJob(JobName job, String group, Predicate<JobName> isNewlyDurable) {
    Map<String, JobName> neighbours =
        durableJobsByGroup.computeIfAbsent(JobNames.key(group), key -> new ConcurrentHashMap<>());
    neighbours.put(job.shared(), job);
    Supplier<Optional<Locks>> required =
        () -> Optional.ofNullable(stores.opened()).filter(locks -> hasOncePerClusterJob(group));
    Supplier<Optional<Locks>> ofOldNodes =
        () ->
            Optional.ofNullable(locksOfOldNodes())
                .filter(locks -> neighbours.values().stream().anyMatch(isNewlyDurable));
    return new LockGate(
        turnIn(group),
        /* isQueue= */ true,
        run ->
            required
                .get()
                .map(locks -> new GroupWait(run, locks, LockWait.Need.REQUIRED))
                .or(
                    () ->
                        ofOldNodes
                            .get()
                            .map(locks -> new GroupWait(run, locks, LockWait.Need.BEST_EFFORT)))
                .orElse(null),
        () -> required.get().map(Locks::error).orElse(null));
  }

  private boolean hasOncePerClusterJob(String group) {
    return groupsWithOncePerClusterJob.contains(JobNames.key(group))
        || isSetUpWithOncePerClusterJob.test(group);
  }

  /** Returns null if no old node can be using a lock store, or if that is known to be down. */
  private @Nullable Locks locksOfOldNodes() {
    Locks locks = stores.opened();
    return locks != null && locks.isWorthAsking() && stores.hadStoreAtStartUp() ? locks : null;
  }

  private static String turnIn(String group) {
    return "its turn among the nodes in the exclusive group " + group;
  }

  @Override
  public void close() {
    stores.close();
  }
}
