package dev.punctual.spring.guarantees;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.PunctualJob;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.core.annotation.Order;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.util.Assert;
import org.springframework.util.ReflectionUtils;

/** The ways in which people write a job that charges. Each job is hourly, and named {@code pay}. */
public final class Shapes {
  public static final String HOURLY = "0 0 * * * *";
  public static final List<String> TENANTS = List.of("one", "three", "two");

  private Shapes() {}

  @Retention(RetentionPolicy.RUNTIME)
  @PunctualJob(name = "pay", durable = true)
  @Scheduled(cron = HOURLY)
  public @interface Pay {}

  /** Runs some work once for each tenant. */
  static void forEachTenant(Runnable work) {
    for (String tenant : TENANTS) {
      Till.TENANT.set(tenant);
      try {
        work.run();
      } finally {
        Till.TENANT.remove();
      }
    }
  }

  public static class Service {
    @Autowired Till till;

    @Transactional
    public void charge() {
      till.charge();
    }
  }

  public static class Thin {
    @Autowired Service service;

    @Pay
    public void pay() {
      service.charge();
    }
  }

  public static class WithTransaction {
    @Autowired Till till;

    @Transactional
    @Pay
    public void pay() {
      till.charge();
    }
  }

  public static class WithoutTransaction {
    @Autowired Till till;

    @Pay
    public void pay() {
      till.charge();
    }
  }

  public static class Handed {
    @Autowired Service service;

    @Async
    @Pay
    public Future<Void> pay() {
      service.charge();
      return CompletableFuture.completedFuture(null);
    }
  }

  /** Spring schedules such a bean itself, and not its proxy. */
  public static class InjectsItself extends WithTransaction {
    @Autowired InjectsItself self;
  }

  /** H2, and some drivers of MariaDB, let such a transaction write. */
  public static class ReadOnly extends WithTransaction {
    @Override
    @Pay
    @Transactional(readOnly = true)
    public void pay() {
      till.charge();
    }
  }

  /** Its bean has a proxy, which a call of the method does not pass. */
  public static class Static {
    private static volatile Till till;

    @SuppressWarnings("StaticAssignmentInConstructor") // One node works at a time.
    Static(Till own) {
      till = own;
    }

    @Transactional
    public void makesAProxy() {}

    @Pay
    public static void pay() {
      till.charge();
    }
  }

  public static class Family {
    Family(Jobs jobs, Service service) {
      jobs.family("pay", key -> service.charge()).put("one", JobSchedule.cron(HOURLY));
    }
  }

  @Aspect
  @Order(0)
  public static class TenantAspect {
    @Around("execution(* pay())")
    public void each(ProceedingJoinPoint call) {
      forEachTenant(
          () -> {
            try {
              call.proceed();
            } catch (Throwable failure) {
              ReflectionUtils.rethrowRuntimeException(failure);
            }
          });
    }
  }

  public static class TenantDecorator implements ThreadPoolTaskSchedulerCustomizer {
    @Override
    public void customize(ThreadPoolTaskScheduler scheduler) {
      scheduler.setTaskDecorator(task -> () -> forEachTenant(task));
    }
  }

  @Aspect
  @Order(0)
  public static class RetryAspect {
    @Around("execution(* pay())")
    public Object twice(ProceedingJoinPoint call) throws Throwable {
      try {
        return call.proceed();
      } catch (RuntimeException failure) {
        return call.proceed();
      }
    }
  }

  @Aspect
  @Order(0)
  public static class SwallowingAspect {
    @Around("execution(* pay())")
    public Object quietly(ProceedingJoinPoint call) throws Throwable {
      try {
        return call.proceed();
      } catch (RuntimeException failure) {
        return null;
      }
    }
  }

  /** Fails once when the method has returned, as an audit may. */
  @Aspect
  @Order(1)
  public static class FailsOnceAfterwards {
    private final AtomicBoolean failed = new AtomicBoolean();

    @Around("execution(* pay())")
    public void audited(ProceedingJoinPoint call) throws Throwable {
      call.proceed();
      Assert.state(failed.getAndSet(true), "The audit fails");
    }
  }

  /** Sends a run to another target than the default one, as a tenant's aspect does. */
  @Aspect
  @Order(0)
  public static class RoutingAspect {
    static final ThreadLocal<String> ROUTE = new ThreadLocal<>();

    @Around("execution(* pay())")
    public Object routed(ProceedingJoinPoint call) throws Throwable {
      ROUTE.set("routed");
      try {
        return call.proceed();
      } finally {
        ROUTE.remove();
      }
    }
  }

  /** Returns a router for {@link RoutingAspect}, whose usual target may be null. */
  public static DataSource router(DataSource usual, DataSource routed) {
    AbstractRoutingDataSource router =
        new AbstractRoutingDataSource() {
          @Override
          protected Object determineCurrentLookupKey() {
            return RoutingAspect.ROUTE.get();
          }
        };
    router.setTargetDataSources(Map.of("routed", routed));
    if (usual != null) {
      router.setDefaultTargetDataSource(usual);
    }
    router.afterPropertiesSet();
    return router;
  }
}
