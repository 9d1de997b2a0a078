package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * The listeners of one scheduler. One that arrives late is told of the jobs that came before it,
 * and one that throws is logged and affects nothing else.
 */
public final class Listeners {
  private static final Log LOG = LogFactory.getLog(Listeners.class);

  /** By the name under which they are measured. The map is guarded by the monitor. */
  private final Map<String, MeteredJobs> jobs = new LinkedHashMap<>();

  /** The families whose members are stored, by their names. Guarded by the monitor. */
  private final Map<String, Supplier<JobTotals>> storedFamilies = new LinkedHashMap<>();

  /** Replaced under the monitor, and read without it. */
  private volatile RunListener[] listeners = {};

  public synchronized void add(RunListener listener) {
    jobs.forEach((name, members) -> listener.added(name, members.isDurable, members::read));
    storedFamilies.forEach((name, totals) -> listener.added(name, /* isDurable= */ true, totals));
    RunListener[] grown = Arrays.copyOf(listeners, listeners.length + 1);
    grown[grown.length - 1] = listener;
    listeners = grown;
  }

  public synchronized void added(MeteredJobs.Member job) {
    MeteredJobs known = jobs.get(job.sharedName());
    if (known != null) {
      known.add(job);
      return;
    }
    MeteredJobs members = new MeteredJobs(job.isStored());
    members.add(job);
    jobs.put(job.sharedName(), members);
    tell(listener -> listener.added(job.sharedName(), members.isDurable, members::read));
  }

  /** A family whose members are stored is known for good, whichever of them this node holds. */
  public synchronized void addedStoredFamily(String name, Supplier<JobTotals> totals) {
    storedFamilies.put(name, totals);
    tell(listener -> listener.added(name, /* isDurable= */ true, totals));
  }

  /**
   * A family stays known when a one-off leaves it, or its meters would go before anybody had read
   * them.
   */
  public synchronized void removed(MeteredJobs.Member job) {
    MeteredJobs members = jobs.get(job.sharedName());
    if (members != null && members.remove(job) && !job.isOneOffMember()) {
      jobs.remove(job.sharedName());
      tell(listener -> listener.removed(job.sharedName()));
    }
  }

  void started(String job, long latenessNanos) {
    tell(listener -> listener.started(job, latenessNanos));
  }

  void ended(String job, Outcome outcome, long durationNanos, boolean repeats) {
    tell(listener -> listener.ended(job, outcome, durationNanos, repeats));
  }

  void skipped(String job, SkipReason reason, long runs) {
    tell(listener -> listener.skipped(job, reason, runs));
  }

  void recorded(String job, PastRun run) {
    tell(listener -> listener.recorded(job, run));
  }

  void lost(String job, Gap gap) {
    tell(listener -> listener.lost(job, gap));
  }

  synchronized void closed() {
    tell(RunListener::closed);
    listeners = new RunListener[0];
  }

  private void tell(Consumer<RunListener> event) {
    for (RunListener listener : listeners) {
      try {
        event.accept(listener);
      } catch (RuntimeException failure) {
        LOG.error("A listener of the scheduler failed: " + listener, failure);
      }
    }
  }
}
