package dev.punctual.sample;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.stereotype.Service;

/**
 * Holds an item for a shopper until it is paid or its time runs out: one timer each, mostly
 * cancelled.
 */
@Service
class Reservations {
  private final TaskScheduler scheduler;
  private final Duration holdTime;
  private final Map<Long, Future<?>> expiries = new ConcurrentHashMap<>();
  private final AtomicLong lastId = new AtomicLong();
  private final AtomicLong paid = new AtomicLong();
  private final AtomicLong expired = new AtomicLong();

  Reservations(TaskScheduler scheduler, @Value("${shop.hold-time}") Duration holdTime) {
    this.scheduler = scheduler;
    this.holdTime = holdTime;
  }

  long reserve() {
    long id = lastId.incrementAndGet();
    Instant end = scheduler.getClock().instant().plus(holdTime);
    expiries.computeIfAbsent(id, fresh -> scheduler.schedule(() -> expire(id), end));
    return id;
  }

  /** Returns false if the reservation has expired. */
  boolean pay(long id) {
    Future<?> expiry = expiries.remove(id);
    if (expiry == null) {
      return false;
    }
    expiry.cancel(false);
    paid.incrementAndGet();
    return true;
  }

  long paid() {
    return paid.get();
  }

  long expired() {
    return expired.get();
  }

  private void expire(long id) {
    if (expiries.remove(id) != null) {
      expired.incrementAndGet();
    }
  }
}
