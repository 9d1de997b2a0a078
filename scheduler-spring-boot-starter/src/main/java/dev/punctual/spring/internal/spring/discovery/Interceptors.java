package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.run.runner.JobCode;
import dev.punctual.spring.internal.run.runner.MethodCall;
import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobRun;
import java.lang.ref.Cleaner;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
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
import org.springframework.aop.SpringProxy;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.interceptor.AsyncExecutionInterceptor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.ComposablePointcut;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.NameMatchMethodPointcut;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.AbstractAsyncConfiguration;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.AsyncConfigurer;

/**
 * Follows a job's call through its bean's proxy, whose aspects may skip the method or move it to
 * another thread. Any other call of the bean passes straight through.
 *
 * <pre>
 * first -&gt; beforeAsync -&gt; &#64;Async ~~&gt; afterAsync -&gt; &#64;SchedulerLock, &#64;Transactional -&gt; follow, last -&gt; method
 * </pre>
 *
 * <p>Between any two of the application's aspects, {@code betweenAspects} looks for a failure.
 */
final class Interceptors {
  private static final String HAND_OFFS = AsyncHandOff.class.getName();
  private static final String RUN = Run.class.getName();
  private static final String CALL = ObservedCall.class.getName();

  private final Object bean;
  private final BooleanSupplier hasOwnAsyncHandler;

  private Interceptors(Object bean, BooleanSupplier hasOwnAsyncHandler) {
    this.bean = bean;
    this.hasOwnAsyncHandler = hasOwnAsyncHandler;
  }

  /** Advises each layer of a proxy that is open to it. No other thread has the bean yet. */
  static void install(
      Object bean, List<ScheduledMethod> methods, BooleanSupplier hasOwnAsyncHandler) {
    if (!(bean instanceof Advised)) {
      return;
    }
    List<Advised> layers = layersOf(bean).filter(layer -> !layer.isFrozen()).toList();
    if (layers.isEmpty() || isInstalledOn(bean)) {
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
        if (i > 0) {
          layer.addAdvisor(i, advisor(jobs, Interceptors::betweenAspects));
        }
      }
      layer.addAdvisor(0, advisor(jobs, own::first));
      layer.addAdvisor(advisor(jobs, Interceptors::follow));
    }
    layers.get(layers.size() - 1).addAdvisor(advisor(jobs, Interceptors::last));
  }

  private static Stream<Advised> layersOf(Object bean) {
    return Stream.iterate(bean, Advised.class::isInstance, AopProxyUtils::getSingletonTarget)
        .map(Advised.class::cast);
  }

  private static Stream<Advisor> advisorsOf(Object bean) {
    return layersOf(bean).flatMap(layer -> Stream.of(layer.getAdvisors()));
  }

  static boolean isInstalledOn(Object bean) {
    return bean instanceof Advised && advisorsOf(bean).anyMatch(Own.class::isInstance);
  }

  /** Describes a job's method, with the advice that a call of it passes. */
  static JobCode codeOf(Object bean, Method method) {
    Class<?> type = ScheduledMethods.typeOf(bean);
    List<Object> advice =
        advisorsOf(bean)
            .filter(advisor -> !Modifier.isStatic(method.getModifiers()))
            .filter(
                advisor ->
                    !(advisor instanceof PointcutAdvisor some)
                        || (some.getPointcut().getClassFilter().matches(type)
                            && some.getPointcut().getMethodMatcher().matches(method, type)))
            .<Object>map(Advisor::getAdvice)
            .toList();
    boolean isAsync = advice.stream().anyMatch(AsyncExecutionInterceptor.class::isInstance);
    return new JobCode(type, method, advice, obstacleTo(bean, method, isAsync));
  }

  /** Returns why no transaction can be put around all of a method's work, or null if one can. */
  private static @Nullable String obstacleTo(Object bean, Method method, boolean isAsync) {
    if (KotlinDetector.isSuspendingFunction(method)
        || (!Future.class.isAssignableFrom(method.getReturnType())
            && ReactiveAdapterRegistry.getSharedInstance().getAdapter(method.getReturnType())
                != null)) {
      return "Its method is reactive, and a transaction cannot follow its work from thread to thread; make it a plain method that blocks";
    }
    if (!isAsync
        && (AnnotatedElementUtils.hasAnnotation(method, Async.class)
            || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class))) {
      return "Its method is @Async, but not through a proxy that Punctual can follow; remove @Async, or use @EnableAsync in its default mode";
    }
    if (!isAsync
        && (Future.class.isAssignableFrom(method.getReturnType())
            || CompletionStage.class.isAssignableFrom(method.getReturnType()))) {
      return "Its method returns a future, whose work may go on after a transaction has ended; wait for that work in the method, and return nothing";
    }
    if (bean instanceof SpringProxy
        && (!isInstalledOn(bean)
            || layersOf(bean).anyMatch(Advised::isFrozen)
            || (AopUtils.isCglibProxy(bean) && Modifier.isFinal(method.getModifiers())))) {
      return "Its method is final or its bean's proxy is frozen, so Punctual cannot get inside the bean's aspects; move the method to a bean that has no proxy";
    }
    return null;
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
    Run run = Run.current();
    if (run == null
        || !(run.work.call() instanceof ObservedCall call)
        || !isOnItsWay(call, run, invocation.getMethod())) {
      return invocation.proceed();
    }
    call.intercepted = true;
    ((ProxyMethodInvocation) invocation).setUserAttribute(RUN, run);
    ((ProxyMethodInvocation) invocation).setUserAttribute(CALL, call);
    Object result = invocation.proceed();
    if (result instanceof Future && !call.detached) {
      call.reached = true; // An aspect that is unknown here may call the method later.
    }
    return result;
  }

  /** A call that the method makes of itself is not the job's, and nor is a reactive one. */
  private boolean isOnItsWay(ObservedCall call, Run run, Method method) {
    return call.bean == bean
        && call.method.getName().equals(method.getName())
        && (call.intercepted || !call.reached)
        && !run.work.method.isInProgress();
  }

  private @Nullable Object beforeAsync(MethodInvocation invocation) throws Throwable {
    Run run = Run.current();
    // Behind an earlier hand-off, as through a second proxy, the call has its own thread already.
    if (run == null
        || !(((ProxyMethodInvocation) invocation).getUserAttribute(CALL)
            instanceof ObservedCall call)
        || (call.detached && !run.work.isCalledBy(Thread.currentThread()))) {
      return invocation.proceed();
    }
    AsyncHandOff handOff = new AsyncHandOff(run, invocation);
    handOffsOf(invocation).add(handOff);
    call.detached = true;
    try {
      return invocation.proceed();
    } catch (Throwable rejected) {
      call.detached = false;
      handOffsOf(invocation).remove(handOff);
      handOff.callOff(null);
      throw rejected;
    }
  }

  @SuppressWarnings("try")
  private @Nullable Object afterAsync(MethodInvocation invocation) throws Throwable {
    AsyncHandOff handOff = handOffsOf(invocation).poll();
    if (handOff == null) {
      return invocation.proceed();
    }
    if (!handOff.begin()) {
      return null;
    }
    Throwable failure = null;
    try (JobRun.Scope scope = handOff.run.work.enterAsGuest()) {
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

  /**
   * An aspect that proceeds several times makes copies of its invocation, which share this queue.
   */
  @SuppressWarnings("unchecked")
  private static Queue<AsyncHandOff> handOffsOf(MethodInvocation invocation) {
    ProxyMethodInvocation attributes = (ProxyMethodInvocation) invocation;
    if (attributes.getUserAttribute(HAND_OFFS) == null) {
      attributes.setUserAttribute(HAND_OFFS, new ConcurrentLinkedQueue<>());
    }
    return (Queue<AsyncHandOff>) requireNonNull(attributes.getUserAttribute(HAND_OFFS));
  }

  /** Takes the run along, if some other aspect has gone on with the call on another thread. */
  private static @Nullable Object follow(MethodInvocation invocation) throws Throwable {
    if (!(((ProxyMethodInvocation) invocation).getUserAttribute(RUN) instanceof Run run)
        || run == Run.current()) {
      return invocation.proceed();
    }
    Work.Part visit = run.work.joinFromAnotherThread();
    if (visit == null) {
      if (run.isGated()) {
        throw Refusals.outsideRun(run.work.identity.job());
      }
      return invocation.proceed();
    }
    return visit.endWith(invocation::proceed);
  }

  private static @Nullable Object last(MethodInvocation invocation) throws Throwable {
    ProxyMethodInvocation attributes = (ProxyMethodInvocation) invocation;
    if (!(attributes.getUserAttribute(RUN) instanceof Run run
        && attributes.getUserAttribute(CALL) instanceof ObservedCall call)) {
      return invocation.proceed();
    }
    call.reached = true;
    return notingFailure(
        run, () -> run.work.callMethod((MethodCall<Throwable>) invocation::proceed));
  }

  /** An aspect that calls the method again after it has seen a failure is retrying. */
  private static @Nullable Object betweenAspects(MethodInvocation invocation) throws Throwable {
    return ((ProxyMethodInvocation) invocation).getUserAttribute(RUN) instanceof Run run
        ? notingFailure(run, invocation::proceed)
        : invocation.proceed();
  }

  private static @Nullable Object notingFailure(Run run, MethodCall<Throwable> call)
      throws Throwable {
    try {
      return call.call();
    } catch (Throwable failure) {
      run.work.method.aspectSawFailure = true;
      throw failure;
    }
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
    final Work.Part part;
    private final AtomicBoolean queued = new AtomicBoolean(true);
    private final Cleaner.Cleanable cleanable;

    private final CompletableFuture<Optional<Throwable>> calledOff = new CompletableFuture<>();

    AsyncHandOff(Run run, MethodInvocation task) {
      this.run = run;
      run.allowOverlap();
      Work.Part detached = run.work.detach(() -> callOff(null));
      this.part = detached;
      Futures.logFailure(calledOff.thenAccept(cause -> detached.end(cause.orElse(null))));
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
