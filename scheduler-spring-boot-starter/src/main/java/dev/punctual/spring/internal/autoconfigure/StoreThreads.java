package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StorePool;
import dev.punctual.spring.internal.cluster.durable.DurableStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The time and the threads of the calls to the stores. Each store has threads of its own. This is
 * where a test's virtual time comes in.
 */
final class StoreThreads {
  private final @Nullable VirtualTime virtualTime;

  // Guarded by the monitor.
  private final List<StoreCalls> made = new ArrayList<>();
  private boolean started = true;

  StoreThreads(@Nullable VirtualTime virtualTime) {
    this.virtualTime = virtualTime;
  }

  boolean isOnVirtualTime() {
    return virtualTime != null;
  }

  /**
   * Returns the time between polls of an idle node. A test that passes a month would otherwise make
   * a million queries.
   */
  Duration idlePoll() {
    return isOnVirtualTime() ? Duration.ofHours(1) : DurableStore.POLL;
  }

  synchronized StoreCalls newCalls() {
    StoreCalls calls =
        virtualTime != null
            ? new StoreCalls(virtualTime, Runnable::run)
            : new StoreCalls(TimeSource.system(), new StorePool());
    calls.setStarted(started);
    made.add(calls);
    return calls;
  }

  synchronized void setStarted(boolean isStarted) {
    started = isStarted;
    made.forEach(calls -> calls.setStarted(isStarted));
  }

  void close() {
    List<StoreCalls> all;
    synchronized (this) {
      all = List.copyOf(made);
    }
    all.forEach(StoreCalls::close);
  }
}
