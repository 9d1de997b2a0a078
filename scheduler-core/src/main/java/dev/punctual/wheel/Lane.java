package dev.punctual.wheel;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Entries that arrive in the order in which they are due, as tasks with no delay do, and so need no
 * sorting. They wait in a chain of short arrays, and a removal leaves a hole. Not thread-safe.
 */
final class Lane {
  private static final int CAPACITY = 64;

  /** One link of the chain. It leaves when it is empty, unless it is the last. */
  static final class Segment {
    private final @Nullable Entry[] entries = new Entry[CAPACITY];
    private @Nullable Segment previous;
    private @Nullable Segment next;

    /** The cells from start up to end are in use, and the one at start is no hole. */
    private int start;

    private int end;
  }

  private Segment head = new Segment();
  private Segment tail = head;
  private long lastNanos;

  /** Returns the first entry, or null if there is none. */
  @Nullable Entry first() {
    return head.start == head.end ? null : head.entries[head.start];
  }

  /** Appends an entry unless that would break the order. Running out of memory changes nothing. */
  boolean offer(Entry entry) {
    if (entry.deadlineNanos < lastNanos) {
      return false;
    }
    if (tail.end == CAPACITY) {
      Segment fresh = new Segment();
      fresh.previous = tail;
      tail.next = fresh;
      tail = fresh;
    }
    lastNanos = entry.deadlineNanos;
    entry.place = tail;
    entry.index = tail.end;
    tail.entries[tail.end++] = entry;
    return true;
  }

  void remove(Segment segment, int index) {
    segment.entries[index] = null;
    while (segment.start < segment.end && segment.entries[segment.start] == null) {
      segment.start++;
    }
    if (segment.start == segment.end) {
      unlink(segment);
    }
  }

  void forEach(Consumer<Entry> action) {
    for (Segment segment = head; segment != null; segment = segment.next) {
      for (Entry entry : segment.entries) {
        if (entry != null) {
          action.accept(entry);
        }
      }
    }
  }

  private void unlink(Segment emptied) {
    Segment next = emptied.next;
    if (next == null) {
      emptied.start = 0;
      emptied.end = 0;
      return;
    }
    next.previous = emptied.previous;
    if (emptied.previous == null) {
      head = next;
    } else {
      emptied.previous.next = next;
    }
    // A dead segment in the old generation would otherwise keep all its successors alive.
    emptied.previous = null;
    emptied.next = null;
  }
}
