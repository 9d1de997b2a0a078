package dev.punctual.wheel;

import java.util.Arrays;
import java.util.function.Consumer;

/**
 * A 4-ary min-heap of the entries that are nearly due, ordered by deadline and then sequence.
 *
 * <p>An entry stays in one <em>seat</em> for as long as it is here, and the heap orders seat
 * numbers with copies of the deadlines. Sifting therefore touches only primitive arrays, which
 * avoids a cache miss and the collector's write barrier at each step. Not thread-safe.
 */
final class DeadlineHeap {
  private static final int ARITY = 4;
  private static final int INITIAL_CAPACITY = 16;
  private static final int RETAINED_CAPACITY = 8192;
  private static final long[] NO_DEADLINES = {};
  private static final int[] NO_NUMBERS = {};
  private static final Entry[] NO_ENTRIES = {};

  /** By position in the heap. */
  private long[] deadlines = NO_DEADLINES;

  /** By position in the heap. Past {@link #size} come the seats that are free. */
  private int[] seats = NO_NUMBERS;

  /** By seat. */
  private int[] positions = NO_NUMBERS;

  /** By seat, which each entry keeps as its index. */
  private Entry[] entries = NO_ENTRIES;

  /**
   * By seat. Jobs that share a slot have equal deadlines, and to break those ties in the entries
   * would miss the cache.
   */
  private int[] sequences = NO_NUMBERS;

  private int size;

  /** Returns the first deadline, or {@link Nanos#NEVER} if the heap is empty. */
  long earliestNanos() {
    return size == 0 ? Nanos.NEVER : deadlines[0];
  }

  /** Returns the first entry of a heap that is not empty. */
  Entry first() {
    return entries[seats[0]];
  }

  /** Allocates what the next {@link #add} needs. Running out of memory here changes nothing. */
  void makeRoom() {
    if (size == entries.length) {
      grow(Math.max(INITIAL_CAPACITY, size * 2));
    }
  }

  void add(Entry entry) {
    makeRoom();
    int seat = seats[size];
    entries[seat] = entry;
    sequences[seat] = entry.sequence;
    entry.place = null;
    entry.index = seat;
    siftUp(size, seat, entry.deadlineNanos);
    size++;
  }

  @SuppressWarnings("NullAway") // A free seat is null, and never read.
  void remove(Entry entry) {
    int freed = entry.index;
    int hole = positions[freed];
    int last = --size;
    if (hole != last) {
      int seat = seats[last];
      long deadline = deadlines[last];
      // The last entry is a leaf and most likely stays one, so the hole sinks before it is
      // compared.
      siftUp(sink(hole), seat, deadline);
    }
    seats[last] = freed;
    entries[freed] = null;
  }

  /** Lets go of the arrays that a burst left behind. */
  void trim() {
    if (size == 0 && entries.length > RETAINED_CAPACITY) {
      deadlines = NO_DEADLINES;
      seats = NO_NUMBERS;
      sequences = NO_NUMBERS;
      positions = NO_NUMBERS;
      entries = NO_ENTRIES;
    }
  }

  void forEach(Consumer<Entry> action) {
    for (int position = 0; position < size; position++) {
      action.accept(entries[seats[position]]);
    }
  }

  /** The entries come last, since their length is what says that there is room. */
  private void grow(int capacity) {
    deadlines = Arrays.copyOf(deadlines, capacity);
    positions = Arrays.copyOf(positions, capacity);
    seats = Arrays.copyOf(seats, capacity);
    sequences = Arrays.copyOf(sequences, capacity);
    for (int seat = size; seat < capacity; seat++) {
      seats[seat] = seat;
    }
    entries = Arrays.copyOf(entries, capacity);
  }

  private void siftUp(int start, int seat, long deadline) {
    int hole = start;
    while (hole > 0) {
      int parent = (hole - 1) / ARITY;
      if (!precedes(seat, deadline, parent)) {
        break;
      }
      put(hole, seats[parent], deadlines[parent]);
      hole = parent;
    }
    put(hole, seat, deadline);
  }

  /** Moves a hole down to a leaf by filling it with its first child, and returns where it ends. */
  private int sink(int start) {
    int hole = start;
    int lastParent = Math.floorDiv(size - 2, ARITY);
    while (hole <= lastParent) {
      int child = firstOf(hole * ARITY + 1);
      put(hole, seats[child], deadlines[child]);
      hole = child;
    }
    return hole;
  }

  /** Returns the first among the siblings that start at a position. */
  private int firstOf(int eldest) {
    if (eldest + ARITY <= size) {
      // The winner is a coin toss, so it is worked out from signs and not by branches.
      long leftGap = deadlines[eldest + 1] - deadlines[eldest];
      long rightGap = deadlines[eldest + 3] - deadlines[eldest + 2];
      int left = eldest + (int) (leftGap >>> 63);
      int right = eldest + 2 + (int) (rightGap >>> 63);
      long gap = deadlines[right] - deadlines[left];
      if (leftGap != 0 && rightGap != 0 && gap != 0) {
        return left + ((right - left) & (int) (gap >> 63));
      }
    }
    int first = eldest;
    for (int sibling = eldest + 1; sibling < Math.min(eldest + ARITY, size); sibling++) {
      if (precedes(seats[sibling], deadlines[sibling], first)) {
        first = sibling;
      }
    }
    return first;
  }

  private boolean precedes(int seat, long deadline, int position) {
    long other = deadlines[position];
    return deadline < other
        || (deadline == other && sequences[seat] - sequences[seats[position]] < 0);
  }

  private void put(int position, int seat, long deadline) {
    seats[position] = seat;
    deadlines[position] = deadline;
    positions[seat] = position;
  }
}
