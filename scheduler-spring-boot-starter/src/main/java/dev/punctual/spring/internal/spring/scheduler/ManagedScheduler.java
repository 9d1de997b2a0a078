package dev.punctual.spring.internal.spring.scheduler;

import dev.punctual.SchedulerStats;
import dev.punctual.spring.internal.run.runner.Host;
import dev.punctual.spring.internal.run.runner.Listeners;
import dev.punctual.spring.internal.spring.discovery.JobCatalog;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** A {@code PunctualTaskScheduler}, as the rest of the starter sees it. */
public interface ManagedScheduler extends Host {
  int DEFAULT_MAX_POOL_SIZE = 16;

  /** Returns its runner and its error handler. */
  JobCatalog.Target target();

  Shutdown shutdown();

  /** Returns the listeners, which stay when the scheduler is initialized again. */
  Listeners listeners();

  /** Returns the bean itself. */
  ThreadPoolTaskScheduler bean();

  int corePoolSize();

  int maxPoolSize();

  void setMaxPoolSize(int size);

  /** Tells whether runs go to an executor, as with virtual threads, in place of a pool. */
  boolean handsOff();

  /** Tells whether the application has set how many runs there may be at once. */
  boolean hasOwnLimit();

  /**
   * Sets the limit that holds unless the application has set one, or takes null to remove it. With
   * a hand-off it covers only fixed delays, since Spring's own scheduler limits no other task
   * there.
   */
  void setDefaultLimit(@Nullable Integer threads);

  /** Names what the application sets to change the limit. */
  String limitSetting();

  int idleThreads();

  default SchedulerStats stats() {
    return target().runner().engine().stats();
  }

  /** Returns for how long the oldest task that is due has waited for a thread. */
  default long overdueNanos() {
    return target().runner().overdueNanos();
  }
}
