package dev.punctual.spring.internal.spring.discovery;

import java.lang.reflect.Method;
import org.springframework.context.event.ApplicationContextEvent;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;

/** Takes the place of Spring's processor to schedule nothing, and can still be injected. */
public final class IdleProcessor extends ScheduledAnnotationBeanPostProcessor {
  @Override
  protected void processScheduled(Scheduled scheduled, Method method, Object bean) {}

  /** This is where Spring would ask each {@code SchedulingConfigurer} for its tasks. */
  @Override
  public void onApplicationEvent(ApplicationContextEvent event) {}
}
