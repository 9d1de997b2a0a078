package dev.punctual.spring.internal.support;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;

/**
 * Lets through one log line a minute for each topic, and counts the others. Among very many topics
 * it forgets the one that has been silent longest, whose next line then has no count.
 */
public final class LogLimit {
  private static final long QUIET_NANOS = MINUTES.toNanos(1);

  private static final int MOST_TOPICS = 10_000;

  private record Quiet(long untilNanos, long heldBack) {}

  /** In the order of their last use. Guarded by the monitor. */
  private final Map<String, Quiet> byTopic =
      new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);

  /** Returns how many lines were held back before this one, or nothing if this one must be too. */
  public synchronized OptionalLong admit(String topic, long nowNanos) {
    Quiet quiet = byTopic.get(topic);
    if (quiet != null && quiet.untilNanos() - nowNanos > 0) {
      byTopic.put(topic, new Quiet(quiet.untilNanos(), quiet.heldBack() + 1));
      return OptionalLong.empty();
    }
    byTopic.put(topic, new Quiet(nowNanos + QUIET_NANOS, 0));
    if (byTopic.size() > MOST_TOPICS) {
      byTopic.remove(byTopic.keySet().iterator().next());
    }
    return OptionalLong.of(quiet == null ? 0 : quiet.heldBack());
  }
}
