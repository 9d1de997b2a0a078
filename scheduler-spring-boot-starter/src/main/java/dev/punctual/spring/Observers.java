package dev.punctual.spring;

import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.SkipReason;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The observers of one scheduler. One that arrives late is told of the jobs that came before it.
 */
final class Observers implements JobObserver {
  private final Map<String, Supplier<JobStatus>> jobs = new LinkedHashMap<>();

  /** Replaced under the monitor, and read without it. */
  private volatile JobObserver[] observers = {};

  synchronized void add(JobObserver observer) {
    jobs.forEach(observer::added);
    JobObserver[] grown = Arrays.copyOf(observers, observers.length + 1);
    grown[grown.length - 1] = observer;
    observers = grown;
  }

  @Override
  public synchronized void added(String job, Supplier<JobStatus> status) {
    if (jobs.putIfAbsent(job, status) == null) {
      for (JobObserver observer : observers) {
        observer.added(job, status);
      }
    }
  }

  @Override
  public synchronized void removed(String job) {
    if (jobs.remove(job) != null) {
      for (JobObserver observer : observers) {
        observer.removed(job);
      }
    }
  }

  @Override
  public void started(String job, long latenessNanos) {
    for (JobObserver observer : observers) {
      observer.started(job, latenessNanos);
    }
  }

  @Override
  public void finished(String job, Outcome outcome, long durationNanos) {
    for (JobObserver observer : observers) {
      observer.finished(job, outcome, durationNanos);
    }
  }

  @Override
  public void skipped(String job, SkipReason reason, long runs) {
    for (JobObserver observer : observers) {
      observer.skipped(job, reason, runs);
    }
  }

  @Override
  public synchronized void closed() {
    for (JobObserver observer : observers) {
      observer.closed();
    }
    observers = new JobObserver[0];
  }
}
