package dev.punctual.spring.internal.scheduler;

import dev.punctual.SchedulerStats;
import dev.punctual.spring.internal.discovery.JobCatalog;
import dev.punctual.spring.internal.runner.Host;
import dev.punctual.spring.internal.runner.Listeners;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** A {@code PunctualTaskScheduler}, as the rest of the starter sees it. */
public interface ManagedScheduler extends Host {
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

  int idleThreads();

  default SchedulerStats stats() {
    return target().runner().engine().stats();
  }
}
