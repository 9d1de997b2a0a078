package dev.punctual.sample;

import dev.punctual.spring.jobs.JobRun;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Sends the stock levels to a pretend warehouse, which is often busy. Retries are in the YAML. */
@Component
class Warehouse {
  private final AtomicLong slots = new AtomicLong();

  @Scheduled(fixedRate = 15, timeUnit = TimeUnit.SECONDS)
  void sync() throws InterruptedException {
    Thread.sleep(150);
    if (JobRun.current().orElseThrow().attempt() == 1 && slots.getAndIncrement() % 2 == 1) {
      throw new PretendFailure("The warehouse is busy (503)");
    }
  }
}
