package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ScheduledFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.Trigger;

/**
 * A Punctual scheduler that is no {@code Executor}; {@link SchedulerBean} says when that matters.
 * It is public so that an aspect can proxy it, and is no API.
 */
public class PlainTaskScheduler
    implements TaskScheduler,
        ApplicationContextAware,
        InitializingBean,
        DisposableBean,
        SmartLifecycle,
        ApplicationListener<ContextClosedEvent> {
  private final PunctualTaskScheduler scheduler;

  PlainTaskScheduler(PunctualTaskScheduler scheduler) {
    this.scheduler = scheduler;
    scheduler.setBeanName(Schedulers.DEFAULT_NAME);
  }

  @Override
  public Clock getClock() {
    return scheduler.getClock();
  }

  @Override
  public @Nullable ScheduledFuture<?> schedule(Runnable task, Trigger trigger) {
    return scheduler.schedule(task, trigger);
  }

  @Override
  public ScheduledFuture<?> schedule(Runnable task, Instant startTime) {
    return scheduler.schedule(task, startTime);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Instant startTime, Duration period) {
    return scheduler.scheduleAtFixedRate(task, startTime, period);
  }

  @Override
  public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, Duration period) {
    return scheduler.scheduleAtFixedRate(task, period);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(
      Runnable task, Instant startTime, Duration delay) {
    return scheduler.scheduleWithFixedDelay(task, startTime, delay);
  }

  @Override
  public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, Duration delay) {
    return scheduler.scheduleWithFixedDelay(task, delay);
  }

  @Override
  public void setApplicationContext(ApplicationContext context) {
    scheduler.setApplicationContext(context);
  }

  @Override
  public void afterPropertiesSet() {
    scheduler.afterPropertiesSet();
  }

  @Override
  public void start() {
    scheduler.start();
  }

  @Override
  public void stop() {
    scheduler.stop();
  }

  @Override
  public void stop(Runnable callback) {
    scheduler.stop(callback);
  }

  @Override
  public boolean isRunning() {
    return scheduler.isRunning();
  }

  @Override
  public int getPhase() {
    return scheduler.getPhase();
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    scheduler.onApplicationEvent(event);
  }

  @Override
  public void destroy() {
    scheduler.destroy();
  }
}
