package dev.punctual.spring;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;

/** A clock that starts at the wall clock's time, and then follows the monotonic one. */
final class SteadyClock extends Clock {
  private final Backend backend;
  private final Instant atZero;
  private final ZoneId zone;

  SteadyClock(Backend backend) {
    this(
        backend,
        backend.clock().instant().minusNanos(backend.nowNanos()),
        backend.clock().getZone());
  }

  private SteadyClock(Backend backend, Instant atZero, ZoneId zone) {
    this.backend = backend;
    this.atZero = atZero;
    this.zone = zone;
  }

  @Override
  public ZoneId getZone() {
    return zone;
  }

  @Override
  public Clock withZone(ZoneId other) {
    return new SteadyClock(backend, atZero, other);
  }

  @Override
  public Instant instant() {
    return atZero.plusNanos(backend.nowNanos());
  }
}
