package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.run.runner.BeanInstance;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.springframework.scheduling.annotation.Scheduled;

/** One {@code Scheduled} annotation of one instance of a bean, on its way to a scheduler. */
final class Declaration {
  final ScheduledMethod method;
  final Scheduled annotation;

  /** The bean, behind its proxy if it has one. */
  final Object bean;

  /** Shared by the annotations of one method of the instance. */
  final BeanInstance instance;

  private final Supplier<JobCatalog> catalog;

  /** Whether a Punctual scheduler runs it. */
  private volatile boolean registered;

  Declaration(
      ScheduledMethod method,
      Scheduled annotation,
      Object bean,
      BeanInstance instance,
      Supplier<JobCatalog> catalog) {
    this.method = method;
    this.annotation = annotation;
    this.bean = bean;
    this.instance = instance;
    this.catalog = catalog;
  }

  JobCatalog catalog() {
    return catalog.get();
  }

  void markRegistered() {
    registered = true;
  }

  /** Tells whether the job needs the cluster's lock, and runs where nothing would take it. */
  boolean isUnlocked() {
    return !registered && catalog().isClustered(method);
  }

  IllegalStateException refusal() {
    String job = catalog().nameOf(method);
    return Refusals.unlocked(
        job,
        catalog().settingsOf(method).own(),
        "runs on a scheduler that is not Punctual's",
        "Move it to Punctual");
  }

  /**
   * Does the method's work in the run that is waiting for it, whichever thread a wrapper has
   * brought the call to. Returns false if there is no such run.
   *
   * @throws IllegalStateException if the caller would then run a once-per-cluster job unlocked
   */
  boolean callInRun(Consumer<Run> work) {
    Run run = instance.awaitingRun();
    if (run != null && run == Run.current()) {
      work.accept(run);
      return true;
    }
    Work.Part visit = run == null ? null : run.work.joinFromAnotherThread();
    if (run != null && visit != null) {
      visit.endWith(
          () -> {
            work.accept(run);
            return null;
          });
      return true;
    }
    if (catalog().isClustered(method)) {
      throw registered ? Refusals.outsideRun(catalog().nameOf(method)) : refusal();
    }
    return false;
  }
}
