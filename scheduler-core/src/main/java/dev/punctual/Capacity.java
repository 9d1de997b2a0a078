package dev.punctual;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * The places of a bounded queue. A one-shot task holds one until it is claimed or cancelled, and a
 * repeating task until it ends. This is the only counter that submitters share, so an unbounded
 * scheduler has none.
 */
final class Capacity {
  final int limit;
  private final AtomicInteger taken = new AtomicInteger();

  Capacity(int limit) {
    this.limit = limit;
  }

  boolean tryTake() {
    return taken.getAndUpdate(count -> count < limit ? count + 1 : count) < limit;
  }

  void release() {
    taken.decrementAndGet();
  }
}
