package dev.punctual.spring.internal.spring.discovery;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import net.javacrumbs.shedlock.core.LockProvider;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.Trigger;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.support.CronTrigger;

/** Wrappers, decorators and aspects that take a job to another thread, or keep it from running. */
class OtherThreadsTest {
  private static final String CLUSTERED = "punctual.defaults.once-per-cluster=true";

  @RegisterExtension final Logs logs = new Logs();
  private final Store store = Store.quick();
  private final List<String> seen = new CopyOnWriteArrayList<>();

  public static class Billing {
    @Autowired Runnable body;

    @Scheduled(fixedRate = 3_600_000)
    public void run() {
      body.run();
    }
  }

  private ApplicationContextRunner app() {
    Runnable body =
        () ->
            seen.add(
                JobRun.current().map(JobRun::job).orElse("no run")
                    + ", locks: "
                    + store.runLocks());
    return Apps.scheduling(CLUSTERED)
        .withBean(LockProvider.class, () -> store)
        .withBean(Runnable.class, () -> body)
        .withBean(Billing.class);
  }

  private static SchedulingConfigurer wrapping(UnaryOperator<Runnable> wrapper) {
    return registrar -> {
      ProxyFactory proxy = new ProxyFactory(registrar.getScheduler());
      proxy.addAdvice(
          (MethodInterceptor)
              call -> {
                if (call.getArguments().length > 0
                    && call.getArguments()[0] instanceof Runnable task) {
                  call.getArguments()[0] = wrapper.apply(task);
                }
                return call.proceed();
              });
      registrar.setScheduler(proxy.getProxy());
    };
  }

  private static BeanPostProcessor advising(MethodInterceptor aspect) {
    return new BeanPostProcessor() {
      @Override
      public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof Billing)) {
          return bean;
        }
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.addAdvice(aspect);
        return proxy.getProxy();
      }
    };
  }

  private static JobStatus afterOneRun(ApplicationContext context) {
    Jobs jobs = context.getBean(Jobs.class);
    eventually(
        () -> jobs.list().get(0).lastRun() != null || jobs.list().get(0).counts().skipped() > 0);
    return jobs.list().get(0);
  }

  private void assertOneLockedSuccess(ApplicationContextRunner app) {
    app.run(
        context ->
            assertThat(afterOneRun(context).counts())
                .isEqualTo(new JobStatus.Counts(1, 0, 0, 0, 0)));
    assertThat(seen).containsExactly("Billing.run, locks: 1");
  }

  @Test
  void aWrapperThatWaitsForAnotherThreadIsFollowed() {
    assertOneLockedSuccess(
        app()
            .withBean(
                SchedulingConfigurer.class,
                () -> wrapping(task -> () -> CompletableFuture.runAsync(task).join())));
  }

  @Test
  void anAspectThatWaitsForAnotherThreadIsFollowed() {
    MethodInterceptor limiter =
        call -> {
          FutureTask<Object> elsewhere =
              new FutureTask<>(
                  () -> {
                    try {
                      return call.proceed();
                    } catch (Throwable failure) {
                      throw new ExecutionException(failure);
                    }
                  });
          new Thread(elsewhere).start();
          return elsewhere.get();
        };
    assertOneLockedSuccess(app().withBean(BeanPostProcessor.class, () -> advising(limiter)));
  }

  @Test
  void aDecoratorThatDoesNotWaitForItsOtherThreadIsFollowed() {
    TaskDecorator later =
        task -> () -> CompletableFuture.delayedExecutor(50, MILLISECONDS).execute(task);
    assertOneLockedSuccess(app().withBean(TaskDecorator.class, () -> later));
  }

  @Test
  void aClusteredMethodThatIsCalledAfterItsRunHasEndedRefusesToRun() {
    CompletableFuture<Runnable> kept = new CompletableFuture<>();
    app()
        .withBean(SchedulingConfigurer.class, () -> wrapping(task -> () -> kept.complete(task)))
        .run(
            context -> {
              afterOneRun(context);
              assertThatThrownBy(resultOf(kept)::run)
                  .hasMessageContaining("Billing.run is once-per-cluster");
            });
    assertThat(seen).isEmpty();
  }

  @Test
  void aWrapperThatReplacesTheTriggerOfAClusteredJobStopsStartUp() {
    SchedulingConfigurer shifting =
        registrar -> {
          ProxyFactory proxy = new ProxyFactory(registrar.getScheduler());
          proxy.addAdvice(
              (MethodInterceptor)
                  call -> {
                    if (call.getArguments().length > 1
                        && call.getArguments()[1] instanceof Trigger) {
                      call.getArguments()[1] = new CronTrigger("@yearly");
                    }
                    return call.proceed();
                  });
          registrar.setScheduler(proxy.getProxy());
        };
    app()
        .withBean(Probe.CronJob.class)
        .withBean(SchedulingConfigurer.class, () -> shifting)
        .run(
            context ->
                assertThat(Apps.failureOf(context))
                    .contains("CronJob.run", "has replaced its trigger"));
  }

  @Test
  void aRunWhoseMethodAnAspectDoesNotCallIsSkippedAsDeclined() {
    app()
        .withBean(BeanPostProcessor.class, () -> advising(call -> null))
        .run(
            context -> {
              assertThat(afterOneRun(context).lastRun()).isNull();
              assertThat(Apps.skipped(context, "declined")).isEqualTo(1);
            });
  }
}
