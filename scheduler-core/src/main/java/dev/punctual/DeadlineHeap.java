package dev.punctual;

import java.util.Arrays;
import java.util.function.Consumer;

/**
 * A 4-ary min-heap of the entries that are nearly due, ordered by deadline and then sequence.
 *
 * <p>Deadlines are copied to an array of their own, so that choosing among four children reads one
 * cache line and no entry. Each entry knows its index, so removal needs no search. Not thread-safe.
 */
final class DeadlineHeap {
  private static final int ARITY = 4;
  private static final int INITIAL_CAPACITY = 16;
  private static final int RETAINED_CAPACITY = 8192;
  private static final long[] NO_DEADLINES = {};
  private static final Entry[] NO_ENTRIES = {};

  private long[] deadlines = NO_DEADLINES;
  private Entry[] entries = NO_ENTRIES;
  private int size;

  /** Returns the first deadline, or {@link Nanos#NEVER} if the heap is empty. */
  long earliestNanos() {
    return size == 0 ? Nanos.NEVER : deadlines[0];
  }

  /** Returns the first entry of a heap that is not empty. */
  Entry first() {
    return entries[0];
  }

  /** Allocates what the next {@link #add} needs. Running out of memory here changes nothing. */
  void makeRoom() {
    if (size == entries.length) {
      int capacity = Math.max(INITIAL_CAPACITY, size * 2);
      long[] grownDeadlines = Arrays.copyOf(deadlines, capacity);
      entries = Arrays.copyOf(entries, capacity);
      deadlines = grownDeadlines;
    }
  }

  void add(Entry entry) {
    makeRoom();
    entry.place = null;
    siftUp(size, entry, entry.deadlineNanos);
    size++;
  }

  @SuppressWarnings("NullAway") // Cells at and past size are null, and never read.
  void remove(Entry entry) {
    int hole = entry.index;
    Entry last = entries[--size];
    long lastDeadline = deadlines[size];
    entries[size] = null;
    if (hole == size) {
      return;
    }
    if (hole > 0 && precedes(last, lastDeadline, (hole - 1) / ARITY)) {
      siftUp(hole, last, lastDeadline);
    } else {
      siftDown(hole, last, lastDeadline);
    }
  }

  /** Lets go of the arrays that a burst left behind. */
  void trim() {
    if (size == 0 && entries.length > RETAINED_CAPACITY) {
      deadlines = NO_DEADLINES;
      entries = NO_ENTRIES;
    }
  }

  void forEach(Consumer<Entry> action) {
    for (int i = 0; i < size; i++) {
      action.accept(entries[i]);
    }
  }

  private void siftUp(int start, Entry entry, long deadline) {
    int hole = start;
    while (hole > 0) {
      int parent = (hole - 1) / ARITY;
      if (!precedes(entry, deadline, parent)) {
        break;
      }
      put(hole, entries[parent], deadlines[parent]);
      hole = parent;
    }
    put(hole, entry, deadline);
  }

  private void siftDown(int start, Entry entry, long deadline) {
    int hole = start;
    int lastParent = Math.floorDiv(size - 2, ARITY);
    while (hole <= lastParent) {
      int child = firstChild(hole);
      if (precedes(entry, deadline, child)) {
        break;
      }
      put(hole, entries[child], deadlines[child]);
      hole = child;
    }
    put(hole, entry, deadline);
  }

  private int firstChild(int parent) {
    int best = parent * ARITY + 1;
    int end = Math.min(best + ARITY, size);
    for (int child = best + 1; child < end; child++) {
      if (precedes(entries[child], deadlines[child], best)) {
        best = child;
      }
    }
    return best;
  }

  private boolean precedes(Entry entry, long deadline, int index) {
    long other = deadlines[index];
    return deadline < other || (deadline == other && entry.sequence - entries[index].sequence < 0);
  }

  private void put(int index, Entry entry, long deadline) {
    entries[index] = entry;
    deadlines[index] = deadline;
    entry.index = index;
  }
}
