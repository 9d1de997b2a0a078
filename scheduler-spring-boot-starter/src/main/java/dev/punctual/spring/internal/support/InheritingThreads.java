package dev.punctual.spring.internal.support;

import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * Makes threads that descend from the thread that created this factory, whichever thread asks for
 * them. So they have the application's inheritable thread-locals and context class loader, and
 * never those of a request that happened to need a thread.
 *
 * <p>Java copies these only from the thread that constructs a new one. So an unstarted thread, the
 * heir, keeps the copy. When a thread is needed, the heir is started, constructs that thread and
 * the next heir, and ends.
 */
public final class InheritingThreads implements ThreadFactory {
  private final Thread ancestor = Thread.currentThread();
  private final ThreadFactory factory;

  // Guarded by the monitor, whose holder lends them to the heir from its start to its end.
  private Thread heir = newHeir();
  private Runnable errand = () -> {};

  public InheritingThreads(ThreadFactory factory) {
    this.factory = factory;
  }

  @Override
  public synchronized @Nullable Thread newThread(Runnable body) {
    if (Thread.currentThread() == ancestor) {
      heir = newHeir(); // The ancestor may have set more since, as a bean does during start-up.
      return factory.newThread(body);
    }
    if (heir.getState() != Thread.State.NEW) {
      heir = newHeir(); // The last one ended with no successor, as it may when memory runs out.
    }
    Thread current = heir;
    CompletableFuture<Thread> made =
        CompletableFuture.supplyAsync(
            () -> {
              heir = newHeir();
              return factory.newThread(body);
            },
            making -> {
              errand = making;
              current.start();
            });
    Uninterruptibly.await(ChronoUnit.FOREVER.getDuration(), nanos -> current.join());
    return made.join();
  }

  private Thread newHeir() {
    return new Thread(() -> errand.run(), "punctual-thread-maker");
  }
}
