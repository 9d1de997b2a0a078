package dev.punctual.spring.internal.run.runner;

import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * The listeners of one scheduler. One that arrives late is told of the jobs that came before it,
 * and one that throws is logged and affects nothing else.
 */
public final class Listeners {
  private static final Log LOG = LogFactory.getLog(Listeners.class);

  /** A job, as far as its listeners know it. */
  public interface Member {
    /** Returns the name under which it is set up and measured: its family's, or its own. */
    String sharedName();

    JobStatus status();

    boolean isOneOffMember();
  }

  /** By the name under which they are measured. The map is guarded by the monitor. */
  private final Map<String, Set<Member>> jobs = new LinkedHashMap<>();

  /** Replaced under the monitor, and read without it. */
  private volatile RunListener[] listeners = {};

  public synchronized void add(RunListener listener) {
    jobs.forEach((name, members) -> listener.added(name, statusOf(members)));
    RunListener[] grown = Arrays.copyOf(listeners, listeners.length + 1);
    grown[grown.length - 1] = listener;
    listeners = grown;
  }

  public synchronized void added(Member job) {
    boolean isFirst = !jobs.containsKey(job.sharedName());
    Set<Member> members =
        jobs.computeIfAbsent(job.sharedName(), name -> ConcurrentHashMap.newKeySet(1));
    members.add(job);
    if (isFirst) {
      tell(listener -> listener.added(job.sharedName(), statusOf(members)));
    }
  }

  /**
   * A family stays known when a one-off leaves it, or its meters would go before anybody had read
   * them.
   */
  public synchronized void removed(Member job) {
    Set<Member> members = jobs.get(job.sharedName());
    if (members != null && members.remove(job) && members.isEmpty() && !job.isOneOffMember()) {
      jobs.remove(job.sharedName());
      tell(listener -> listener.removed(job.sharedName()));
    }
  }

  private static Supplier<Stream<JobStatus>> statusOf(Set<Member> members) {
    return () -> members.stream().map(Member::status);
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
