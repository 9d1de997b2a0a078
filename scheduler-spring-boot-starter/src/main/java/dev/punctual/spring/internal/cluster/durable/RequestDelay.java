package dev.punctual.spring.internal.cluster.durable;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Requests;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Holds back a past slot that somebody has asked of a job which comes after another. The same slot
 * may just have been asked of that other job, on another node, and this node must first have had
 * the time to read that.
 */
final class RequestDelay {
  /** When each slot that waits may start. Guarded by the monitor. */
  private final Map<Instant, Instant> ends = new HashMap<>();

  synchronized void see(Requests requests, Instant now) {
    ends.keySet().retainAll(Set.copyOf(requests.slots()));
    requests.slots().forEach(slot -> endOf(slot, now));
  }

  /** Returns the time before which an attempt must not be taken. */
  synchronized Instant endFor(Attempt attempt, Requests requests, Instant now) {
    return requests.slots().contains(attempt.slot()) && !requests.startsAfresh(attempt)
        ? endOf(attempt.slot(), now)
        : Instant.MIN;
  }

  private Instant endOf(Instant slot, Instant now) {
    return ends.computeIfAbsent(slot, any -> now.plus(Membership.FRESHNESS));
  }
}
