package dev.punctual.spring.internal.observe.metrics;

import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;

/** Gives each scheduler its meters in each registry, once. */
public final class PunctualMeterBinder
    implements MeterBinder, SmartInitializingSingleton, AopInfrastructureBean {
  private final Schedulers schedulers;
  private final ObjectProvider<MeterRegistry> applicationRegistry;
  private final Set<MeterRegistry> bound = ConcurrentHashMap.newKeySet();

  public PunctualMeterBinder(
      Schedulers schedulers, ObjectProvider<MeterRegistry> applicationRegistry) {
    this.schedulers = schedulers;
    this.applicationRegistry = applicationRegistry;
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    if (bound.add(registry)) {
      schedulers.subscribe(
          scheduler -> scheduler.listeners().add(new SchedulerMeters(scheduler, registry)));
    }
  }

  /**
   * Without the actuator nothing else would call the binder, and under lazy initialization not in
   * time.
   */
  @Override
  public void afterSingletonsInstantiated() {
    applicationRegistry.ifUnique(this::bindTo);
  }
}
