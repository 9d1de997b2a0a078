package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.common.StoredIds;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;

class HeldLockTest {
  private final VirtualTime time = new VirtualTime(ZonedDateTime.parse("2030-01-01T00:00:00Z"));

  @Test
  void aRenewalThatFailsAfterALongWaitIsTriedAgainAtOnce() {
    List<Long> renewalSeconds = new ArrayList<>();
    SimpleLock slowToFail =
        new SimpleLock() {
          @Override
          public void unlock() {}

          @Override
          public Optional<SimpleLock> extend(Duration atMost, Duration atLeast) {
            renewalSeconds.add(NANOSECONDS.toSeconds(time.nanoTime()));
            if (renewalSeconds.size() == 1) {
              time.advance(Duration.ofSeconds(10));
              throw new IllegalStateException("timed out");
            }
            return Optional.of(this);
          }
        };
    ExtensibleLockProvider provider = request -> Optional.of(slowToFail);
    Locks locks =
        new Locks(
            LockSource.of(provider),
            new LockNames(new StoredIds("shop")),
            new StoreCalls(time, Runnable::run),
            ProviderCalls.DIRECT,
            false);
    HeldLock.take(
            locks,
            new HeldLock.Terms("job", "lock", Duration.ofSeconds(30), Duration.ZERO, Runnable::run))
        .keptAlive();

    time.advance(Duration.ofSeconds(35));

    assertThat(renewalSeconds).containsExactly(10L, 20L, 30L);
  }
}
