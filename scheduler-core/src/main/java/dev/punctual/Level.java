package dev.punctual;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One ring of a {@link TimerWheel}: 128 slots, made on first use, and a bitmap of the occupied. */
final class Level {
  static final int SLOTS = 128;
  private static final int MASK = SLOTS - 1;

  final long tickNanos;
  private final int shift;
  private final @Nullable Slot[] slots = new Slot[SLOTS];
  private final long[] occupied = new long[SLOTS / Long.SIZE];

  Level(int shift) {
    this.shift = shift;
    this.tickNanos = 1L << shift;
  }

  Slot slotFor(long deadlineNanos) {
    int position = positionOf(deadlineNanos);
    Slot slot = slots[position];
    if (slot == null) {
      slot = new Slot(this, position);
      slots[position] = slot;
    }
    return slot;
  }

  void markOccupied(int position) {
    occupied[position / Long.SIZE] |= 1L << position;
  }

  void markEmpty(int position) {
    occupied[position / Long.SIZE] &= ~(1L << position);
  }

  /** Returns the first occupied slot after the cursor, going round the ring. */
  @Nullable Slot firstAfter(long cursorNanos) {
    int from = positionOf(cursorNanos);
    int word = from / Long.SIZE;
    long bits = occupied[word] & (-1L << from);
    if (bits == 0) {
      word = occupied[word ^ 1] == 0 ? word : word ^ 1;
      bits = occupied[word];
    }
    return bits == 0 ? null : slots[word * Long.SIZE + Long.numberOfTrailingZeros(bits)];
  }

  /**
   * Returns when this level next needs a thread, given its first slot. Only the slot right after it
   * can need one sooner: any later slot ripens after the first has ended.
   */
  long attentionNanos(Slot first) {
    Slot following = slots[(positionOf(first.floorNanos) + 1) & MASK];
    return following == null || following.isEmpty()
        ? first.attentionNanos()
        : Math.min(first.attentionNanos(), following.attentionNanos());
  }

  void forEach(Consumer<Entry> action) {
    for (Slot slot : slots) {
      if (slot != null && !slot.isEmpty()) {
        slot.forEach(action);
      }
    }
  }

  private int positionOf(long timeNanos) {
    return (int) (timeNanos >> shift) & MASK;
  }
}
