package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.Scheduler;
import dev.punctual.spring.internal.support.Timebase;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** What the tasks and jobs of one scheduler share. */
final class SchedulerContext {
  final Host host;
  final Timebase time;

  /** Runs the users' tasks, and nothing else, so that its counters are theirs. */
  final Scheduler engine;

  final Housekeeper housekeeper;
  final Executor aside;
  final Listeners listeners;
  final Set<OpenRun> openRuns = ConcurrentHashMap.newKeySet();
  final FamilyThreads familyThreads;

  /** Has a permit for each fixed delay that may fire at once. Null if there is no such limit. */
  volatile @Nullable Semaphore fixedDelayPermits;

  private volatile int mostFixedDelays = Integer.MAX_VALUE;

  // The steps of a close. The runner sets each once, and any thread reads them.
  volatile boolean closing;
  volatile boolean repeatsStopped;
  volatile boolean halted;

  SchedulerContext(
      Host host, Platform platform, Timebase time, Scheduler engine, Listeners listeners) {
    this.host = host;
    this.time = time;
    this.engine = engine;
    this.housekeeper = new Housekeeper(platform.time(), platform.aside());
    this.aside = platform.aside();
    this.listeners = listeners;
    this.familyThreads =
        new FamilyThreads(() -> Math.min(host.maxThreads(), mostFixedDelays), time);
  }

  void limitFixedDelays(@Nullable Integer limit) {
    mostFixedDelays = requireNonNullElse(limit, Integer.MAX_VALUE);
    fixedDelayPermits = limit == null ? null : new Semaphore(limit, /* fair= */ true);
  }

  /** Tells whether a job may have to wait for a thread. */
  boolean limitsThreadsOf(boolean hasFixedDelay) {
    return host.maxThreads() != Integer.MAX_VALUE || (hasFixedDelay && fixedDelayPermits != null);
  }

  /** Returns for how long the oldest task that is due has waited for a thread. */
  long overdueNanos() {
    return Math.max(engine.stats().overdueNanos(), familyThreads.longestWaitNanos());
  }

  /** Returns a copy of the open runs, the oldest first. */
  List<OpenRun> listOpenRuns() {
    return openRuns.stream().sorted(Comparator.comparingLong(run -> run.openedNanos)).toList();
  }

  boolean allowsStarts() {
    return !halted && !engine.isPaused();
  }
}
