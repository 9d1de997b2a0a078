package dev.punctual.wheel;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One ring of a {@link TimerWheel}: 128 buckets, made on first use, and a bitmap of the occupied.
 */
final class Level {
  static final int BUCKETS = 128;
  private static final int MASK = BUCKETS - 1;

  final long tickNanos;
  private final int shift;
  private final @Nullable Bucket[] buckets = new Bucket[BUCKETS];
  private final long[] occupied = new long[BUCKETS / Long.SIZE];

  Level(int shift) {
    this.shift = shift;
    this.tickNanos = 1L << shift;
  }

  Bucket bucketFor(long deadlineNanos) {
    int position = positionOf(deadlineNanos);
    Bucket bucket = buckets[position];
    if (bucket == null) {
      bucket = new Bucket(this, position);
      buckets[position] = bucket;
    }
    return bucket;
  }

  void markOccupied(int position) {
    occupied[position / Long.SIZE] |= 1L << position;
  }

  void markEmpty(int position) {
    occupied[position / Long.SIZE] &= ~(1L << position);
  }

  /** Returns the first occupied bucket after the cursor, going round the ring. */
  @Nullable Bucket firstAfter(long cursorNanos) {
    int from = positionOf(cursorNanos);
    int word = from / Long.SIZE;
    long bits = occupied[word] & (-1L << from);
    if (bits == 0) {
      word = occupied[word ^ 1] == 0 ? word : word ^ 1;
      bits = occupied[word];
    }
    return bits == 0 ? null : buckets[word * Long.SIZE + Long.numberOfTrailingZeros(bits)];
  }

  /**
   * Returns when this level next needs a thread, given its first bucket. Only the bucket right
   * after it can need one sooner: any later bucket ripens after the first has ended.
   */
  long attentionNanos(Bucket first) {
    Bucket following = buckets[(positionOf(first.floorNanos) + 1) & MASK];
    return following == null || following.isEmpty()
        ? first.attentionNanos()
        : Math.min(first.attentionNanos(), following.attentionNanos());
  }

  void forEach(Consumer<Entry> action) {
    for (Bucket bucket : buckets) {
      if (bucket != null && !bucket.isEmpty()) {
        bucket.forEach(action);
      }
    }
  }

  private int positionOf(long timeNanos) {
    return (int) (timeNanos >> shift) & MASK;
  }
}
