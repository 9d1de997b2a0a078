package dev.punctual.spring.internal.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.runner.Run;
import dev.punctual.spring.internal.support.Failures;
import dev.punctual.spring.jobs.JobRun;
import java.lang.ref.Cleaner;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.NameMatchMethodPointcut;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.scheduling.annotation.AbstractAsyncConfiguration;
import org.springframework.scheduling.annotation.AsyncConfigurer;

/**
 * Follows a job's call through its bean's proxy, whose aspects may skip the method or move it to
 * another thread. Any other call of the bean passes straight through.
 *
 * <pre>
 * first -&gt; beforeAsync -&gt; &#64;Async ~~&gt; afterAsync -&gt; &#64;SchedulerLock, &#64;Transactional -&gt; follow, last -&gt; method
 * </pre>
 */
final class Interceptors {
  private static final String HAND_OFF = AsyncHandOff.class.getName();
  private static final String RUN = Run.class.getName();

  private final Object bean;
  private final BooleanSupplier hasOwnAsyncHandler;

  private Interceptors(Object bean, BooleanSupplier hasOwnAsyncHandler) {
    this.bean = bean;
    this.hasOwnAsyncHandler = hasOwnAsyncHandler;
  }

  /** Advises each layer of a proxy that is open to it. No other thread has the bean yet. */
  static void install(
      Object bean, List<ScheduledMethod> methods, BooleanSupplier hasOwnAsyncHandler) {
    List<Advised> layers =
        Stream.iterate(bean, Advised.class::isInstance, AopProxyUtils::getSingletonTarget)
            .map(Advised.class::cast)
            .filter(layer -> !layer.isFrozen())
            .toList();
    if (layers.isEmpty()
        || Stream.of(layers.get(0).getAdvisors()).anyMatch(Own.class::isInstance)) {
      return;
    }
    NameMatchMethodPointcut jobs = new NameMatchMethodPointcut();
    methods.forEach(each -> jobs.addMethodName(each.method.getName()));
    Interceptors own = new Interceptors(bean, hasOwnAsyncHandler);
    for (Advised layer : layers) {
      Advisor[] advisors = layer.getAdvisors();
      for (int i = advisors.length - 1; i >= 0; i--) {
        if (advisors[i] instanceof PointcutAdvisor async
            && async.getAdvice() instanceof AsyncExecutionInterceptor) {
          Pointcut both = new ComposablePointcut(async.getPointcut()).intersection((Pointcut) jobs);
          layer.addAdvisor(i + 1, advisor(both, own::afterAsync));
          layer.addAdvisor(i, advisor(both, own::beforeAsync));
        }
      }
      layer.addAdvisor(0, advisor(jobs, own::first));
      layer.addAdvisor(advisor(jobs, Interceptors::follow));
    }
    layers.get(layers.size() - 1).addAdvisor(advisor(jobs, own::last));
  }

  /** Tells whether the failure of an {@code Async} method may go to more than Spring's log line. */
  static boolean hasOwnAsyncHandler(ListableBeanFactory beans) {
    return beans.getBeanNamesForType(AbstractAsyncConfiguration.class, false, false).length == 0
        || beans.getBeanProvider(AsyncConfigurer.class).stream()
            .anyMatch(configurer -> configurer.getAsyncUncaughtExceptionHandler() != null);
  }

  private static Advisor advisor(Pointcut pointcut, MethodInterceptor interceptor) {
    return new Own(pointcut, interceptor);
  }

  /** Marks a proxy that has been advised, as a bean may be given to the processor again. */
  @SuppressWarnings("serial")
  private static final class Own extends DefaultPointcutAdvisor {
    Own(Pointcut pointcut, MethodInterceptor interceptor) {
      super(pointcut, interceptor);
    }
  }

  private @Nullable Object first(MethodInvocation invocation) throws Throwable {
    ObservedCall call = ObservedCall.approaching(bean, invocation.getMethod());
    if (call == null) {
      return invocation.proceed();
    }
    call.intercepted = true;
    ((ProxyMethodInvocation) invocation).setUserAttribute(RUN, Run.current());
    Object result = invocation.proceed();
    if (result instanceof Future && !call.detached) {
      call.reached = true; // An aspect that is unknown here may call the method later.
    }
    return result;
  }

  private @Nullable Object beforeAsync(MethodInvocation invocation) throws Throwable {
    ObservedCall call = ObservedCall.approaching(bean, invocation.getMethod());
    if (call == null || call.detached) {
      return invocation.proceed();
    }
    AsyncHandOff handOff = new AsyncHandOff(requireNonNull(Run.current()), invocation);
    ((ProxyMethodInvocation) invocation).setUserAttribute(HAND_OFF, handOff);
    call.detached = true;
    try {
      return invocation.proceed();
    } catch (Throwable rejected) {
      call.detached = false;
      handOff.callOff(null);
      throw rejected;
    }
  }

  @SuppressWarnings("try")
  private @Nullable Object afterAsync(MethodInvocation invocation) throws Throwable {
    if (!(((ProxyMethodInvocation) invocation).getUserAttribute(HAND_OFF)
        instanceof AsyncHandOff handOff)) {
      return invocation.proceed();
    }
    if (!handOff.begin()) {
      return null;
    }
    Throwable failure = null;
    try (JobRun.Scope scope = handOff.run.enterAsGuest()) {
      Object result = invocation.proceed();
      if (result instanceof Future<?> future) {
        await(future);
      }
      return result;
    } catch (Throwable thrown) {
      failure = thrown;
      if (Future.class.isAssignableFrom(invocation.getMethod().getReturnType())
          || hasOwnAsyncHandler.getAsBoolean()) {
        throw thrown;
      }
      return null; // Spring would only log it a second time, and without the job's name.
    } finally {
      handOff.part.end(failure);
    }
  }

  /** Takes the run along, if some other aspect has gone on with the call on another thread. */
  private static @Nullable Object follow(MethodInvocation invocation) throws Throwable {
    if (!(((ProxyMethodInvocation) invocation).getUserAttribute(RUN) instanceof Run run)
        || run == Run.current()) {
      return invocation.proceed();
    }
    Run.Part visit = run.visit();
    if (visit == null) {
      if (run.isGated()) {
        throw Refusals.outsideRun(run.identity().job());
      }
      return invocation.proceed();
    }
    return visit.endWith(invocation::proceed);
  }

  /** An aspect that retries would otherwise take a timeout for one more failure, and start over. */
  private @Nullable Object last(MethodInvocation invocation) throws Throwable {
    if (((ProxyMethodInvocation) invocation).getUserAttribute(RUN) instanceof Run run
        && run.stopCause() != null) {
      throw Failures.refuseAfterStop("The method is not entered, because its run was stopped");
    }
    ObservedCall call = ObservedCall.approaching(bean, invocation.getMethod());
    if (call != null) {
      call.reached = true;
    }
    return ((ProxyMethodInvocation) invocation).getUserAttribute(RUN) instanceof Run run
        ? run.method.call(invocation::proceed)
        : invocation.proceed();
  }

  /** Spring's interceptor is about to wait on this thread too. */
  private static void await(Future<?> future) throws Throwable {
    try {
      future.get();
    } catch (ExecutionException failed) {
      throw requireNonNullElse(failed.getCause(), failed);
    } catch (InterruptedException stopped) {
      future.cancel(true);
      throw stopped;
    }
  }

  /** The part of a run that an {@code Async} executor has been given. */
  private static final class AsyncHandOff {
    /** An executor may discard a task in silence, and the run must not keep its lock for ever. */
    private static final Cleaner DISCARDED = Cleaner.create();

    final Run run;
    final Run.Part part;
    private final AtomicBoolean queued = new AtomicBoolean(true);
    private final Cleaner.Cleanable cleanable;

    private final CompletableFuture<Optional<Throwable>> calledOff = new CompletableFuture<>();

    @SuppressWarnings("FutureReturnValueIgnored")
    AsyncHandOff(Run run, MethodInvocation task) {
      this.run = run;
      run.allowOverlap();
      Run.Part detached = run.detach(() -> callOff(null));
      this.part = detached;
      calledOff.thenAccept(cause -> detached.end(cause.orElse(null)));
      this.cleanable =
          DISCARDED.register(
              task,
              () -> {
                if (queued.get()) {
                  callOff(new RejectedExecutionException("The @Async executor discarded the run"));
                }
              });
    }

    /** Returns false if the run was stopped while it was queued. */
    boolean begin() {
      boolean wanted = queued.getAndSet(false);
      cleanable.clean();
      return wanted;
    }

    void callOff(@Nullable Throwable cause) {
      if (queued.getAndSet(false)) {
        calledOff.complete(Optional.ofNullable(cause));
      }
    }
  }
}
