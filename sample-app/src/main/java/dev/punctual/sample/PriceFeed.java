package dev.punctual.sample;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Fetches prices from a pretend supplier, who is sometimes slow and can be made to hang. */
@Component
class PriceFeed {
  private final AtomicBoolean hangNext = new AtomicBoolean();

  @Scheduled(fixedRate = 2, timeUnit = TimeUnit.SECONDS)
  void refresh() throws InterruptedException {
    if (hangNext.getAndSet(false)) {
      Thread.sleep(Long.MAX_VALUE);
    }
    Thread.sleep(ThreadLocalRandom.current().nextInt(6) == 0 ? 3_000 : 40);
  }

  void hangNextRefresh() {
    hangNext.set(true);
  }
}
