package dev.punctual.spring.internal.spring.control;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.Scheduler;
import dev.punctual.SchedulerStats;
import dev.punctual.TimeSource;
import dev.punctual.spring.internal.run.runner.RunListener;
import dev.punctual.spring.internal.spring.scheduler.Schedulers;
import dev.punctual.spring.internal.support.InheritingThreads;
import dev.punctual.spring.internal.support.LogLimit;
import dev.punctual.spring.internal.support.Uninterruptibly;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobListener;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/**
 * Tells the application's {@link JobListener} beans what happens, each through a queue and a thread
 * of its own. The queues are there before the beans, which may well need {@code Jobs} themselves,
 * so that no event of start-up is lost.
 */
public final class JobListeners
    implements RunListener,
        SmartInitializingSingleton,
        SmartLifecycle,
        DisposableBean,
        AopInfrastructureBean {
  private static final Log LOG = LogFactory.getLog(JobListener.class);
  private static final int MOST_WAITING = 10_000;
  private static final Duration TIME_TO_FINISH = Duration.ofSeconds(5);

  private final ListableBeanFactory beans;
  private final TimeSource time;
  private final List<Mailbox> mailboxes;
  private final LogLimit limit = new LogLimit();
  private volatile boolean running;

  public JobListeners(ListableBeanFactory beans, Schedulers schedulers, TimeSource time) {
    this.beans = beans;
    this.time = time;
    this.mailboxes =
        Stream.of(beans.getBeanNamesForType(JobListener.class, false, false))
            .map(Mailbox::new)
            .toList();
    if (!mailboxes.isEmpty()) {
      schedulers.subscribe(scheduler -> scheduler.listeners().add(this));
    }
  }

  @Override
  public void recorded(String job, PastRun run) {
    post(listener -> listener.runEnded(job, run));
  }

  @Override
  public void lost(String job, Gap gap) {
    post(listener -> listener.gapOpened(job, gap));
  }

  void changed(String job, String action, @Nullable String user) {
    post(listener -> listener.changed(job, action, user));
  }

  private void post(Consumer<JobListener> event) {
    mailboxes.forEach(mailbox -> mailbox.queue.execute(() -> mailbox.deliver(event)));
  }

  @Override
  public void afterSingletonsInstantiated() {
    mailboxes.forEach(Mailbox::open);
  }

  @Override
  public void start() {
    running = true;
  }

  /** The runs have ended by now, and the beans are still there to be told of that. */
  @Override
  public void stop() {
    running = false;
    long endNanos = System.nanoTime() + TIME_TO_FINISH.toNanos();
    while (mailboxes.stream().anyMatch(Mailbox::isBusy) && endNanos - System.nanoTime() > 0) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(10));
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }

  @Override
  public int getPhase() {
    return ExecutorConfigurationSupport.DEFAULT_PHASE - 3;
  }

  @Override
  public void destroy() {
    for (Mailbox mailbox : mailboxes) {
      int untold = mailbox.queue.shutdownNow().size();
      Uninterruptibly.awaitEndOf(mailbox.queue);
      if (untold > 0) {
        LOG.warn(
            "The listener "
                + mailbox.name
                + " is not told of "
                + untold
                + " events, because the application closes");
      }
    }
  }

  private final class Mailbox {
    final String name;
    final Scheduler queue;
    private volatile @Nullable JobListener listener;

    Mailbox(String name) {
      CustomizableThreadFactory threads = new CustomizableThreadFactory("punctual-listener-");
      threads.setDaemon(true);
      this.name = name;
      this.queue =
          Scheduler.builder()
              .timeSource(time)
              .threadFactory(new InheritingThreads(threads))
              .threads(1)
              .maxThreads(1)
              .queueCapacity(MOST_WAITING)
              .rejectionHandler((task, refusal) -> drop(task))
              .build();
      queue.pause();
    }

    void open() {
      listener = beans.getBean(name, JobListener.class);
      queue.resume();
    }

    /** On a test's virtual time there is no thread to wait for. */
    boolean isBusy() {
      SchedulerStats stats = queue.stats();
      return stats.threads() > 0 && stats.pending() + stats.running() > 0;
    }

    void deliver(Consumer<JobListener> event) {
      try {
        event.accept(requireNonNull(listener));
      } catch (Throwable failure) {
        LOG.error("The listener " + name + " failed", failure);
      }
    }

    private void drop(Future<?> event) {
      event.cancel(false);
      if (!queue.isShutdown()) {
        limit
            .admit(name, time.nanoTime())
            .ifPresent(
                earlier ->
                    LOG.warn(
                        "The listener "
                            + name
                            + " is not told of "
                            + (earlier + 1)
                            + " events, because "
                            + MOST_WAITING
                            + " are waiting for it. It may be hanging"));
      }
    }
  }
}
