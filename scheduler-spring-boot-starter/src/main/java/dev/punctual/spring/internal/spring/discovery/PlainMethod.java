package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.run.runner.Run;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Modifier;
import java.util.function.Supplier;
import org.springframework.scheduling.support.ScheduledMethodRunnable;

/**
 * Calls a job's method that is not reactive. It is one of Spring's own runnables, since ShedLock
 * and tracing agents ask such a one for its method.
 */
final class PlainMethod extends ScheduledMethodRunnable {
  private final Declaration declaration;
  private final Supplier<ObservationRegistry> observations;

  /** Calls the method with no observation of its own. */
  private final Runnable unobserved;

  /** Whether {@link Interceptors} will tell the run of the call, from inside the bean's aspects. */
  private final boolean isAdvised;

  PlainMethod(
      Declaration declaration,
      ScheduledMethodRunnable checked,
      Supplier<ObservationRegistry> observations) {
    super(checked.getTarget(), checked.getMethod(), checked.getQualifier(), observations);
    this.declaration = declaration;
    this.observations = observations;
    this.isAdvised =
        Interceptors.isInstalledOn(checked.getTarget())
            && !Modifier.isStatic(checked.getMethod().getModifiers());
    this.unobserved = new ScheduledMethodRunnable(checked.getTarget(), checked.getMethod());
  }

  @Override
  public void run() {
    if (!declaration.callInRun(this::callFor)) {
      super.run();
    }
  }

  private void callFor(Run run) {
    new ObservedCall(getTarget(), getMethod(), null, observations.get())
        .makeFor(run, isAdvised ? unobserved : () -> run.work.callMethod(unobserved));
  }
}
