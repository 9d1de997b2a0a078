package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.TimeSource;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StorePool;
import dev.punctual.spring.internal.cluster.durable.DurableStore;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.beans.factory.DisposableBean;

/**
 * The time and the threads of the calls to the stores. This is where a test's virtual time comes
 * in.
 */
final class StoreThreads implements DisposableBean, AopInfrastructureBean {
  final StoreCalls calls;
  final boolean byHand;

  /**
   * The time between polls of an idle node. A test that passes a month would otherwise make a
   * million queries.
   */
  final Duration idlePoll;

  StoreThreads(@Nullable VirtualTime virtualTime) {
    byHand = virtualTime != null;
    calls =
        virtualTime != null
            ? new StoreCalls(virtualTime, Runnable::run)
            : new StoreCalls(TimeSource.system(), new StorePool());
    idlePoll = byHand ? Duration.ofHours(1) : DurableStore.POLL;
  }

  @Override
  public void destroy() {
    calls.close();
  }
}
