package dev.punctual.spring.internal.run.runner;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.support.Failures;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/**
 * Lets a Java agent wrap a repeating task as it would on Spring's scheduler. OpenTelemetry's does
 * that on entry to the methods of {@link ThreadPoolTaskScheduler} itself, which Punctual overrides.
 * So each task goes through such a method here, and is taken out again in place of being scheduled.
 */
@SuppressWarnings("serial")
final class AgentHook extends ThreadPoolTaskScheduler {
  private static final AgentHook INSTANCE = new AgentHook();

  /** Guarded by this object's monitor. */
  private @Nullable Runnable passedOn;

  /** It is never given a task, and so never starts a thread. */
  private final ScheduledExecutorService catcher =
      new ScheduledThreadPoolExecutor(0) {
        @Override
        @SuppressWarnings("NullAway") // Nobody reads the future.
        public ScheduledFuture<?> scheduleAtFixedRate(
            Runnable task, long initialDelay, long period, TimeUnit unit) {
          passedOn = task;
          return null;
        }
      };

  private AgentHook() {
    setErrorHandler(AgentHook::failed);
  }

  static Runnable wrap(Runnable task) {
    return INSTANCE.passThrough(task);
  }

  @Override
  public ScheduledExecutorService getScheduledExecutor() {
    return catcher;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nothing is scheduled, so there is no future.
  private synchronized Runnable passThrough(Runnable task) {
    scheduleAtFixedRate(task, Duration.ofSeconds(1));
    Runnable wrapped = requireNonNull(passedOn);
    passedOn = null;
    return wrapped;
  }

  /**
   * The agent calls an error handler inside the task's span, so the failure is logged from here.
   */
  private static void failed(Throwable failure) {
    OpenRun run = OpenRun.current();
    if (run == null) {
      Failures.<RuntimeException>rethrow(failure);
    } else {
      run.endCall(failure);
    }
  }
}
