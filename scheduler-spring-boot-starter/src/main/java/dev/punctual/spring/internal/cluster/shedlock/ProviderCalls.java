package dev.punctual.spring.internal.cluster.shedlock;

import java.util.Optional;
import java.util.concurrent.Executor;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;

/** How the calls to a lock provider are made. Tests on virtual time have a way of their own. */
interface ProviderCalls {
  /** On the calling thread, with locks that end by the store's clock. */
  ProviderCalls DIRECT = new ProviderCalls() {};

  /** Returns what makes a call within a context, and waits for it. */
  default Executor within(Executor context) {
    return context;
  }

  /**
   * Asks for a lock.
   *
   * @param context makes any later call that the lock's holder does not make itself
   */
  default Optional<SimpleLock> lock(
      LockProvider provider, LockConfiguration request, Executor context) {
    return provider.lock(request);
  }

  /** The application closes. */
  default void close() {}
}
