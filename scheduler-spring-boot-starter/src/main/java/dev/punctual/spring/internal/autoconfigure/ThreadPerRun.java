package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.spring.properties.PunctualProperties;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;
import org.springframework.util.ErrorHandler;

/**
 * Receives what Boot and the user's customizers would set on Spring's virtual-thread scheduler,
 * passes it on to Punctual's, and then makes a thread for each run. Its own scheduling is never
 * used.
 */
@SuppressWarnings("serial")
final class ThreadPerRun extends SimpleAsyncTaskScheduler {
  private final PunctualTaskScheduler scheduler;
  private @Nullable Executor target;

  ThreadPerRun(PunctualTaskScheduler scheduler) {
    this.scheduler = scheduler;
  }

  void install() {
    int limit = isThrottleActive() ? getConcurrencyLimit() : Integer.MAX_VALUE;
    PunctualProperties.positive("spring.task.scheduling.simple.concurrency-limit", limit);
    scheduler.setClock(getClock());
    scheduler.setPhase(getPhase());
    scheduler.setThreadNamePrefix("punctual-dispatcher-");
    scheduler.setHandOff(target != null ? target : run -> newThread(run).start(), limit);
  }

  @Override
  public void setErrorHandler(ErrorHandler errorHandler) {
    scheduler.setErrorHandler(errorHandler);
  }

  @Override
  public void setTaskDecorator(TaskDecorator taskDecorator) {
    scheduler.setTaskDecorator(taskDecorator);
  }

  @Override
  public void setTaskTerminationTimeout(long millis) {
    scheduler.setWaitForTasksToCompleteOnShutdown(millis > 0);
    scheduler.setAwaitTerminationMillis(millis);
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void setTargetTaskExecutor(Executor executor) {
    target = executor == this ? null : executor;
  }
}
