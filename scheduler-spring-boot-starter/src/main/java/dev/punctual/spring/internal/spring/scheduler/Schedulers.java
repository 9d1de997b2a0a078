package dev.punctual.spring.internal.spring.scheduler;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.spring.discovery.ClusterGuard;
import dev.punctual.spring.internal.support.Failures;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.Ordered;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/**
 * The Punctual schedulers of one application context, which add themselves.
 *
 * <p>It also brackets their close. It is told of the close before any other listener, so that no
 * job starts while those run. And it stops one phase after the schedulers and waits for their runs,
 * which Spring would give up on at its own timeout, or not wait for at all in a stopped context.
 */
public final class Schedulers
    implements ApplicationListener<ContextClosedEvent>,
        Ordered,
        SmartLifecycle,
        AopInfrastructureBean {
  /** The name of the bean that runs the jobs that name no other. */
  public static final String DEFAULT_NAME = "taskScheduler";

  private final ApplicationContext context;
  private final List<ManagedScheduler> schedulers = new CopyOnWriteArrayList<>();
  private final List<Consumer<ManagedScheduler>> subscribers = new ArrayList<>();
  private final ClusterGuard guard;
  private volatile boolean closing;

  /** Creates the list for a context. */
  public Schedulers(ApplicationContext context, ClusterGuard guard) {
    this.context = context;
    this.guard = guard;
  }

  public ClusterGuard guard() {
    return guard;
  }

  /** Returns the schedulers that have been initialized. */
  public List<ManagedScheduler> all() {
    return Collections.unmodifiableList(schedulers);
  }

  /** Calls back for each scheduler that there is, and for each that comes later. */
  public synchronized void subscribe(Consumer<ManagedScheduler> subscriber) {
    subscribers.add(subscriber);
    schedulers.forEach(subscriber);
  }

  /**
   * Makes a call inside the default scheduler's task decorator, if there is one, and waits for it.
   */
  public void runDecorated(Runnable call) {
    FutureTask<?> once = new FutureTask<>(call, null);
    TaskDecorator decorator = findDefault().map(ManagedScheduler::decorator).orElse(null);
    if (decorator != null) {
      decorator.decorate(once).run();
    }
    once.run(); // This does nothing unless the decorator has dropped the call, or put it off.
    try {
      once.get();
    } catch (ExecutionException failed) {
      Failures.<RuntimeException>rethrow(requireNonNull(failed.getCause()));
    } catch (InterruptedException givenUp) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("The task decorator did not end the call in time", givenUp);
    }
  }

  private Optional<ManagedScheduler> findDefault() {
    return schedulers.stream()
        .min(Comparator.comparing(scheduler -> !scheduler.name().equals(DEFAULT_NAME)));
  }

  public synchronized void add(ManagedScheduler scheduler) {
    if (!schedulers.contains(scheduler)) {
      schedulers.add(scheduler);
      subscribers.forEach(subscriber -> subscriber.accept(scheduler));
    }
  }

  public synchronized void remove(ManagedScheduler scheduler) {
    schedulers.remove(scheduler);
  }

  public ManagedScheduler getDefault() {
    if (context.containsLocalBean(DEFAULT_NAME)) {
      context.getBean(DEFAULT_NAME); // It may be lazy, or not made yet.
    }
    return findDefault()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "No Punctual scheduler is running: punctual.enabled is false, or the application has a scheduler of its own"));
  }

  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    if (event.getApplicationContext() == context) {
      closing = true;
      schedulers.forEach(scheduler -> scheduler.shutdown().drain());
    }
  }

  /** On an event multicaster's thread, jobs would go on starting while the context closes. */
  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public int getPhase() {
    return ExecutorConfigurationSupport.DEFAULT_PHASE - 1;
  }

  /** Has something to stop only when the context closes. */
  @Override
  public boolean isRunning() {
    return closing;
  }

  @Override
  public void start() {}

  @Override
  public void stop() {
    for (ManagedScheduler scheduler : schedulers) {
      if (scheduler.bean().getPhase() > getPhase() && scheduler.shutdown().hasBegun()) {
        scheduler.shutdown().awaitRuns();
      }
    }
  }
}
