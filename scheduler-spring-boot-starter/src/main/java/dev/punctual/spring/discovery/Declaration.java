package dev.punctual.spring.discovery;

import dev.punctual.spring.runner.Instance;
import dev.punctual.spring.runner.Run;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.annotation.Scheduled;

/** One {@code Scheduled} annotation of one instance of a bean, on its way to a scheduler. */
final class Declaration {
  final ScheduledMethod method;
  final Scheduled annotation;

  /** Shared by the annotations of one method of the instance. */
  final Instance instance;

  private final Supplier<JobCatalog> catalog;

  /** Whether a Punctual scheduler runs it. */
  private volatile boolean booked;

  Declaration(
      ScheduledMethod method,
      Scheduled annotation,
      Instance instance,
      Supplier<JobCatalog> catalog) {
    this.method = method;
    this.annotation = annotation;
    this.instance = instance;
    this.catalog = catalog;
  }

  JobCatalog catalog() {
    return catalog.get();
  }

  void markBooked() {
    booked = true;
  }

  /** Tells whether the job needs the cluster's lock, and runs where nothing would take it. */
  boolean isUnlocked() {
    return !booked && catalog().isClustered(method);
  }

  IllegalStateException refusal() {
    return ClusterGuard.refusal(
        catalog().nameOf(method),
        "runs on a scheduler that is not Punctual's",
        "Move it to Punctual");
  }

  /**
   * Returns the run that is calling the method, or null if it is called in some other way.
   *
   * @throws IllegalStateException if that would run a once-per-cluster job without its lock
   */
  @Nullable Run callingRun() {
    Run run = Run.current();
    if (run != null && run.awaitsCallOf(instance)) {
      return run;
    }
    if (isUnlocked()) {
      throw refusal();
    }
    return null;
  }
}
