package dev.punctual.wheel;

import org.jspecify.annotations.Nullable;

/**
 * What the wheel and the heap know of a task. Every field is guarded by the owning shard's lock.
 */
public class Entry {
  public long deadlineNanos;

  /**
   * Breaks ties between equal deadlines. It wraps and is compared by difference, which holds while
   * fewer than 2^31 inserts lie between two entries that are due in the same nanosecond.
   */
  public int sequence;

  /** The position in the chunk or segment or, if there is none, the seat in the heap. */
  public int index;

  /**
   * The {@link Chunk} or the segment of the {@link Lane} that holds this entry, or null in the
   * heap. A running task is in none and keeps its thread here, which is what lets a one-shot task
   * fit 48 bytes.
   */
  public @Nullable Object place;
}
