package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;

/** Lets through one log line a minute for each topic, and counts the others. */
public final class LogLimit {
  private static final long QUIET_NANOS = MINUTES.toNanos(1);

  private record Quiet(long untilNanos, long heldBack) {}

  /** Guarded by the monitor. */
  private final Map<String, Quiet> byTopic = new HashMap<>();

  /** Returns how many lines were held back before this one, or nothing if this one must be too. */
  public synchronized OptionalLong admit(String topic, long nowNanos) {
    Quiet quiet = byTopic.get(topic);
    if (quiet != null && quiet.untilNanos() - nowNanos > 0) {
      byTopic.put(topic, new Quiet(quiet.untilNanos(), quiet.heldBack() + 1));
      return OptionalLong.empty();
    }
    byTopic.values().removeIf(old -> old.heldBack() == 0 && old.untilNanos() - nowNanos <= 0);
    byTopic.put(topic, new Quiet(nowNanos + QUIET_NANOS, 0));
    return OptionalLong.of(quiet == null ? 0 : quiet.heldBack());
  }
}
