package dev.punctual.spring.internal.spring.discovery;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.run.runner.Run;
import dev.punctual.spring.internal.run.runner.Work;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.JobRun;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Method;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.scheduling.SchedulingAwareRunnable;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Flux;

/**
 * Runs a job that returns a publisher, or is a suspending function, by subscribing to it. As in
 * Spring, a method is asked for its publisher once, and only a fixed delay waits for the end.
 */
final class ReactiveMethod implements SchedulingAwareRunnable {
  private static final Log LOG = LogFactory.getLog(ReactiveMethod.class);
  private static final ClassLoader LOADER = ReactiveMethod.class.getClassLoader();
  private static final boolean REACTOR =
      ClassUtils.isPresent("reactor.core.publisher.Flux", LOADER);
  private static final boolean COROUTINES =
      ClassUtils.isPresent("kotlinx.coroutines.reactor.MonoKt", LOADER);

  private final Declaration declaration;
  private final Object bean;
  private final Method method;
  private final Supplier<ObservationRegistry> observations;
  private final boolean hasFixedDelay;

  /** Null for a suspending function, which is called for each run. */
  private final @Nullable Publisher<?> publisher;

  private final Set<Subscribed> live = ConcurrentHashMap.newKeySet();

  ReactiveMethod(
      Declaration declaration,
      Object bean,
      Method method,
      Supplier<ObservationRegistry> observations) {
    this.declaration = declaration;
    this.bean = bean;
    this.method = method;
    this.observations = observations;
    Scheduled annotation = declaration.annotation;
    this.hasFixedDelay = annotation.fixedDelay() > 0 || !annotation.fixedDelayString().isBlank();
    this.publisher = KotlinDetector.isSuspendingFunction(method) ? null : askForPublisher();
  }

  /** A method that is reactive but not fit to be scheduled is left to Spring, which says why. */
  static boolean isReactive(Method method) {
    if (KotlinDetector.isSuspendingFunction(method)) {
      return COROUTINES && method.getParameterCount() == 1;
    }
    ReactiveAdapter adapter = adapterFor(method);
    return adapter != null
        && adapter.getDescriptor().isDeferred()
        && method.getParameterCount() == 0;
  }

  @Override
  public void run() {
    if (!declaration.callInRun(this::subscribeFor)) {
      runElsewhere(new ObservedCall(bean, method, null, observations.get()));
    }
  }

  private void subscribeFor(Run run) {
    ObservedCall call = new ObservedCall(bean, method, null, observations.get());
    if (!hasFixedDelay && !run.hasFixedDelay()) {
      run.allowOverlap();
    }
    call.reached = true; // Aspects act on the publisher, where they cannot be followed.
    call.makeFor(
        run,
        () -> {
          Subscribed subscribed = new Subscribed();
          Work.Part part = run.work.detach(subscribed::cancel);
          subscribed.whenEnded(
              failure ->
                  part.end(
                      failure instanceof Cancelled && run.stopCause() != null ? null : failure));
          subscribe(subscribed, call, run);
        });
  }

  /** On a scheduler that is not Punctual's, nothing else waits for the end or reports it. */
  private void runElsewhere(ObservedCall call) {
    CountDownLatch ended = new CountDownLatch(1);
    Subscribed subscribed = new Subscribed();
    subscribed.whenEnded(
        failure -> {
          if (failure != null && !(failure instanceof Cancelled)) {
            LOG.error("The scheduled method " + this + " failed", failure);
          }
          ended.countDown();
          call.ended(failure);
        });
    subscribe(subscribed, call, null);
    try {
      if (hasFixedDelay) {
        ended.await();
      }
    } catch (InterruptedException stopped) {
      subscribed.cancel();
      Thread.currentThread().interrupt();
    }
  }

  private void subscribe(Subscribed subscribed, ObservedCall call, @Nullable Run run) {
    live.add(subscribed);
    subscribed.whenEnded(failure -> live.remove(subscribed));
    try {
      Publisher<?> source = publisher != null ? publisher : Coroutine.of(method, bean, run);
      (REACTOR ? ReactorContext.around(source, call, run) : source).subscribe(subscribed);
    } catch (Throwable fatal) {
      subscribed.onError(fatal);
    }
  }

  /** The bean is being destroyed. */
  void cancelAll() {
    live.forEach(Subscribed::cancel);
  }

  @Override
  public String getQualifier() {
    return declaration.annotation.scheduler();
  }

  @Override
  public String toString() {
    return bean.getClass().getName() + "." + method.getName();
  }

  private Publisher<?> askForPublisher() {
    Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(invocable);
    return requireNonNull(adapterFor(method))
        .toPublisher(ReflectionUtils.invokeMethod(invocable, bean));
  }

  private static @Nullable ReactiveAdapter adapterFor(Method method) {
    return ReactiveAdapterRegistry.getSharedInstance().getAdapter(method.getReturnType());
  }

  /** Apart from the rest, so that it is loaded only where there is Reactor. */
  private static final class ReactorContext {
    /** Where Micrometer's context propagation looks for the current observation. */
    private static final String OBSERVATION = "micrometer.observation";

    static Publisher<?> around(Publisher<?> source, ObservedCall call, @Nullable Run run) {
      JobRun identity = run == null ? null : run.work.identity;
      return Flux.from(source)
          .contextWrite(
              context ->
                  context.put(OBSERVATION, call.observation()).putNonNull(JobRun.class, identity));
    }
  }

  /** Ends a subscription that was cancelled from this side. */
  @SuppressWarnings("serial")
  private static final class Cancelled extends RuntimeException {
    Cancelled() {
      super("The subscription was cancelled before it was complete");
    }
  }

  /** One subscription, which ends once: complete, with an error, or cancelled. */
  private static final class Subscribed implements Subscriber<Object> {
    private final CompletableFuture<Subscription> subscription = new CompletableFuture<>();
    private final CompletableFuture<Optional<Throwable>> end = new CompletableFuture<>();

    void whenEnded(Consumer<@Nullable Throwable> action) {
      Futures.logFailure(end.thenAccept(failure -> action.accept(failure.orElse(null))));
    }

    /** A publisher that has not yet answered is cancelled when it does. */
    void cancel() {
      Futures.logFailure(subscription.thenAccept(Subscription::cancel));
      onError(new Cancelled());
    }

    @Override
    public void onSubscribe(Subscription granted) {
      subscription.complete(granted);
      granted.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(Object ignored) {}

    @Override
    public void onError(Throwable failure) {
      end.complete(Optional.of(failure));
    }

    @Override
    public void onComplete() {
      end.complete(Optional.empty());
    }
  }
}
