package dev.punctual.spring.internal.durable;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** How this node's polls of the database have gone. Times are on the clock of the store's calls. */
final class PollHistory {
  /** Somewhat more than the time between two polls. No lease can lapse in a shorter silence. */
  private static final long SILENCE_NANOS = SECONDS.toNanos(3);

  /** How long the pool of another node may take to notice that the database is back. */
  private static final long RECOVERY_NANOS = SECONDS.toNanos(10);

  private static final int MOST_SILENCES = 64;

  /** A time for which no poll came back. One that failed counts as endless. */
  private record Silence(long endNanos, long lengthNanos) {}

  // Guarded by the monitor.
  private final Deque<Silence> silences = new ArrayDeque<>();
  private long answeredAtNanos;

  private volatile long askedAtNanos;
  private volatile @Nullable String error;

  /** What was before this node started is unknown, and so counts as an outage. */
  PollHistory(long nowNanos) {
    answeredAtNanos = nowNanos;
    askedAtNanos = nowNanos - DAYS.toNanos(1);
    silences.add(new Silence(nowNanos, Long.MAX_VALUE));
  }

  /** Returns why the last poll failed, or null if it did not. */
  @Nullable String error() {
    return error;
  }

  /** Returns a time before which no change was made that this node has not seen. */
  long knownUpToNanos() {
    return askedAtNanos;
  }

  synchronized void answered(long askedNanos, long nowNanos) {
    long lengthNanos = error != null ? Long.MAX_VALUE : nowNanos - answeredAtNanos;
    if (lengthNanos > SILENCE_NANOS) {
      silences.addFirst(new Silence(nowNanos, lengthNanos));
      if (silences.size() > MOST_SILENCES) {
        silences.removeLast();
      }
    }
    answeredAtNanos = nowNanos;
    askedAtNanos = askedNanos;
    error = null;
  }

  synchronized void failed(String cause) {
    error = cause;
  }

  static long settlingNanos(Duration lease) {
    return Math.max(NANOSECONDS.convert(lease), RECOVERY_NANOS);
  }

  /**
   * Tells whether a node that is alive would have its lock by now. After an outage in which leases
   * may have lapsed, it needs time to take that again, or to record the end of its run.
   */
  synchronized boolean isSteady(Duration lease, long nowNanos) {
    long harmlessNanos = NANOSECONDS.convert(lease) / 3 * 2;
    return error == null
        && nowNanos - answeredAtNanos <= harmlessNanos
        && silences.stream()
            .noneMatch(
                silence ->
                    silence.lengthNanos() > harmlessNanos
                        && nowNanos - silence.endNanos() < settlingNanos(lease));
  }
}
