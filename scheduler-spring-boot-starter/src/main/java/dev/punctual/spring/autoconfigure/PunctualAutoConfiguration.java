package dev.punctual.spring.autoconfigure;

import dev.punctual.spring.PunctualTaskScheduler;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskSchedulingAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Fallback;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Primary;

/**
 * Declares Punctual as the {@code taskScheduler}. It must come after Boot's executor, which backs
 * off for any other {@code Executor} and would take {@code @Async} with it.
 */
@AutoConfiguration(
    before = TaskSchedulingAutoConfiguration.class,
    after = {TaskExecutionAutoConfiguration.class, PunctualJobsAutoConfiguration.class})
public final class PunctualAutoConfiguration {
  PunctualAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @SchedulerBean.When(SchedulerBean.IN_PLACE_OF_BOOTS)
  static final class InPlaceOfBoots {
    @Bean
    @Lazy(false)
    PunctualTaskScheduler taskScheduler(ApplicationContext context) {
      return SchedulerFactory.create(context);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @SchedulerBean.When(SchedulerBean.FALLBACK)
  static final class AsFallback {
    @Bean
    @Lazy(false)
    @Fallback
    PunctualTaskScheduler taskScheduler(ApplicationContext context) {
      return SchedulerFactory.create(context);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @SchedulerBean.When(SchedulerBean.PLAIN)
  static final class Plain {
    /** Primary, so that an injection point that had one candidate does not now fail on two. */
    @Bean
    @Lazy(false)
    @Primary
    PlainTaskScheduler taskScheduler(ApplicationContext context) {
      return new PlainTaskScheduler(SchedulerFactory.create(context));
    }
  }
}
