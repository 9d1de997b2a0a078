package dev.punctual.spring.internal.spring.discovery;

import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.jobs.JobRun;
import io.micrometer.observation.NullObservation;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.DefaultScheduledTaskObservationConvention;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;
import org.springframework.scheduling.support.ScheduledTaskObservationConvention;
import org.springframework.scheduling.support.ScheduledTaskObservationDocumentation;
import org.springframework.util.ClassUtils;

/**
 * One call of a job's code, observed as Spring observes a scheduled method, but until the real end
 * of the work.
 */
final class ObservedCall implements Work.Call {
  static final Method RUN = ClassUtils.getMethod(Runnable.class, "run");

  private static final ScheduledTaskObservationConvention CONVENTION =
      new DefaultScheduledTaskObservationConvention();

  final Object bean;
  final Method method;

  /** Whether the call has entered the bean's proxy, and whether it has come out at the method. */
  volatile boolean intercepted;

  volatile boolean reached;

  /** Whether an aspect has taken the method to another thread. */
  volatile boolean detached;

  private final ObservationRegistry registry;
  private final Observation observation;

  /** Starts the observation, as the root of a trace. A task that is no method gives its name. */
  @SuppressWarnings("try")
  ObservedCall(Object bean, Method method, @Nullable String name, ObservationRegistry registry) {
    this.bean = bean;
    this.method = method;
    this.registry = registry;
    // A decorator may have restored the trace of whoever scheduled the job, long ago.
    try (Observation.Scope outside =
        registry.getCurrentObservation() == null
            ? Observation.Scope.NOOP
            : new NullObservation(registry).start().openScope()) {
      this.observation =
          ScheduledTaskObservationDocumentation.TASKS_SCHEDULED_EXECUTION
              .observation(
                  null,
                  name == null ? CONVENTION : named(name),
                  () -> new ScheduledTaskObservationContext(bean, method),
                  registry)
              .parentObservation(null)
              .start();
    }
  }

  /** Does the job's work, or starts it, as this run's call. */
  @SuppressWarnings("try")
  void makeFor(Run run, Runnable work) {
    observation.highCardinalityKeyValue("punctual.job", run.work.identity.job());
    try (JobRun.Scope scope = enterTrace()) {
      run.work.called(this);
      work.run();
    }
  }

  Observation observation() {
    return observation;
  }

  @Override
  public JobRun.Scope enterTrace() {
    return registry.isNoop() ? () -> {} : observation.openScope()::close;
  }

  @Override
  public boolean wasDeclined() {
    return intercepted && !reached;
  }

  @Override
  public void ended(@Nullable Throwable failure) {
    if (failure != null) {
      observation.error(failure);
    } else if (observation.getContext() instanceof ScheduledTaskObservationContext context) {
      context.setComplete(true);
    }
    observation.stop();
  }

  private static ScheduledTaskObservationConvention named(String name) {
    return new DefaultScheduledTaskObservationConvention() {
      @Override
      public String getContextualName(ScheduledTaskObservationContext context) {
        return "task " + name;
      }
    };
  }
}
