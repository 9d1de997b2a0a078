package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.spring.properties.PropertyReader;
import dev.punctual.spring.internal.spring.properties.PunctualProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.task.SimpleAsyncTaskSchedulerBuilder;
import org.springframework.boot.task.ThreadPoolTaskSchedulerBuilder;
import org.springframework.context.ApplicationContext;

/** Configures the default scheduler through the builder that Boot would have used for its own. */
final class SchedulerFactory {
  private static final String POOL_SIZE = "spring.task.scheduling.pool.size";
  private static final int FIRST_JAVA_WITH_VIRTUAL_THREADS = 21;

  private SchedulerFactory() {}

  static PlainTaskScheduler createPlain(ApplicationContext context) {
    return new PlainTaskScheduler(create(context));
  }

  static PunctualTaskScheduler create(ApplicationContext context) {
    // The limit must hold from the first task, which a bean may schedule while it is being made.
    context.getBeanProvider(ThreadLimits.class).getIfAvailable();
    Binder binder = Binder.get(context.getEnvironment());
    PunctualProperties.Pool pool = context.getBean(PropertyReader.class).properties().pool();
    boolean virtual =
        binder.bind("spring.threads.virtual.enabled", Boolean.class).orElse(false)
            && Runtime.version().feature() >= FIRST_JAVA_WITH_VIRTUAL_THREADS;
    // With virtual threads there is no pool, and Boot ignores its size.
    Integer size = virtual ? null : binder.bind(POOL_SIZE, Integer.class).orElse(null);
    PunctualProperties.positive(POOL_SIZE, size);
    PunctualTaskScheduler scheduler =
        size == null ? new WithoutBootsDefaultSize() : new PunctualTaskScheduler();
    scheduler.setKeepAlive(pool.keepAlive());
    if (pool.queueCapacity() != null) {
      scheduler.setQueueCapacity(pool.queueCapacity());
    }
    if (pool.maxSize() != null) {
      if (size != null && pool.maxSize() < size) {
        throw new InvalidConfigurationPropertyValueException(
            "punctual.pool.max-size",
            pool.maxSize(),
            "It must be at least " + POOL_SIZE + ", which is " + size + ".");
      }
      scheduler.setMaxPoolSize(pool.maxSize());
    }
    if (virtual) {
      SimpleAsyncTaskSchedulerBuilder builder =
          context
              .getBeanProvider(SimpleAsyncTaskSchedulerBuilder.class)
              .getIfUnique(() -> new SimpleAsyncTaskSchedulerBuilder().virtualThreads(true));
      builder.configure(new ThreadPerRun(scheduler)).install();
    } else {
      context
          .getBeanProvider(ThreadPoolTaskSchedulerBuilder.class)
          .getIfUnique(ThreadPoolTaskSchedulerBuilder::new)
          .configure(scheduler);
    }
    return scheduler;
  }

  /**
   * Boot's builder passes on its default size of 1 as if the user had asked for a serial pool. Like
   * every bean that an aspect may match, it is public and not final.
   */
  @SuppressWarnings("serial")
  public static class WithoutBootsDefaultSize extends PunctualTaskScheduler {
    private boolean builderHasSpoken;

    @Override
    public void setPoolSize(int poolSize) {
      if (builderHasSpoken || poolSize != 1) {
        super.setPoolSize(poolSize);
      }
      builderHasSpoken = true;
    }

    @Override
    public void initialize() {
      builderHasSpoken = true;
      super.initialize();
    }
  }
}
