package dev.punctual.spring.internal.cluster.common;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.support.InheritingThreads;
import dev.punctual.spring.internal.support.Uninterruptibly;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** As many threads as there are calls to a store. Each ends a second after its last call. */
public final class StorePool implements Executor {
  private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
  private final ThreadFactory factory = daemons();
  private final ExecutorService pool =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 1, SECONDS, new SynchronousQueue<>(), this::newThread);

  static ThreadFactory daemons() {
    CustomizableThreadFactory daemons = new CustomizableThreadFactory("punctual-store-");
    daemons.setDaemon(true);
    return new InheritingThreads(daemons);
  }

  /**
   * Interrupts a call that waits, as for a connection. An interrupt ends no read from a socket, and
   * would close the file of an embedded database.
   */
  static void interruptIfWaiting(Thread thread) {
    Thread.State state = thread.getState();
    if (state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING) {
      thread.interrupt();
    }
  }

  @Override
  public void execute(Runnable call) {
    pool.execute(call);
  }

  private Thread newThread(Runnable body) {
    threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    Thread thread = factory.newThread(body);
    threads.add(thread);
    return thread;
  }

  /**
   * Ends the threads, and waits up to a second for that. It joins them, because a pool counts as
   * terminated while its last thread is still alive.
   */
  public void close() {
    pool.shutdown();
    threads.remove(Thread.currentThread());
    threads.forEach(StorePool::interruptIfWaiting);
    Uninterruptibly.awaitEndOf(threads);
  }
}
