package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.spring.scheduler.ManagedScheduler;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.SmartInitializingSingleton;

/**
 * Gives each scheduler that has no size of its own a limit that leaves the application half of its
 * connections, and logs which limit applies. With half, every run can also get the second
 * connection of a {@code REQUIRES_NEW} call, so runs cannot deadlock on the pool.
 */
final class ThreadLimits implements SmartInitializingSingleton, AopInfrastructureBean {
  private static final Log LOG = LogFactory.getLog(PunctualAutoConfiguration.class);

  private final Schedulers schedulers;

  /** Null if the application has no JDBC. */
  private final @Nullable ConnectionPools pools;

  /** The last line about each scheduler, by its name. */
  private final Map<String, String> logged = new ConcurrentHashMap<>();

  private volatile boolean started;

  ThreadLimits(Schedulers schedulers, @Nullable ConnectionPools pools) {
    this.schedulers = schedulers;
    this.pools = pools;
    schedulers.subscribe(this::limit);
  }

  @Override
  public void afterSingletonsInstantiated() {
    Runnable limitAll = () -> schedulers.all().forEach(this::limit);
    if (pools != null) {
      pools.startReading(limitAll);
    }
    started = true;
    limitAll.run();
  }

  private void limit(ManagedScheduler scheduler) {
    ConnectionPools.Size pool = pools == null ? null : pools.smallest().orElse(null);
    Integer share =
        pool == null
            ? null
            : Math.max(1, Math.min(ManagedScheduler.DEFAULT_MAX_POOL_SIZE, pool.connections() / 2));
    scheduler.setDefaultLimit(share);
    String line =
        "Scheduler '"
            + scheduler.name()
            + "' uses "
            + (scheduler.handsOff()
                ? describeHandOff(scheduler, pool, share)
                : describePool(scheduler, pool));
    if (started && !line.equals(logged.put(scheduler.name(), line))) {
      LOG.info(line);
    }
  }

  private static String describePool(
      ManagedScheduler scheduler, ConnectionPools.@Nullable Size pool) {
    int size = scheduler.maxPoolSize();
    String threads = "up to " + size + (size == 1 ? " thread" : " threads");
    if (scheduler.hasOwnLimit()) {
      return threads + ", as the application has set";
    }
    return threads
        + (pool == null
            ? ", which is the default"
            : ", because "
                + pool
                + ", and jobs get half as many threads, from 1 to "
                + ManagedScheduler.DEFAULT_MAX_POOL_SIZE)
        + ". To change that, set "
        + scheduler.limitSetting();
  }

  private static String describeHandOff(
      ManagedScheduler scheduler, ConnectionPools.@Nullable Size pool, @Nullable Integer share) {
    if (scheduler.hasOwnLimit()) {
      return "a thread for each run, up to the concurrency limit that the application has set";
    }
    return "a thread for each run"
        + (pool == null
            ? ""
            : ". Jobs with a fixed delay get up to " + share + " at once, because " + pool)
        + ". To limit all runs, set "
        + scheduler.limitSetting();
  }
}
