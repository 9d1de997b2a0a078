package dev.punctual;

import org.jspecify.annotations.Nullable;

/** A small array of entries, one link in the chain of a {@link Slot}. Removal leaves a hole. */
final class Chunk {
  static final int CAPACITY = 64;

  final Slot slot;
  final @Nullable Entry[] entries = new Entry[CAPACITY];
  @Nullable Chunk previous;
  @Nullable Chunk next;

  /** Cells handed out so far, holes included. */
  int used;

  int live;

  Chunk(Slot slot) {
    this.slot = slot;
  }

  boolean isSparse() {
    return live <= CAPACITY / 4;
  }

  void append(Entry entry) {
    entry.place = this;
    entry.index = used;
    entries[used++] = entry;
    live++;
  }

  /** Closes the holes. */
  void compact() {
    int end = used;
    used = 0;
    live = 0;
    takeEntries(this, end);
  }

  /** Takes over all entries of another chunk. Both must be sparse. */
  void absorb(Chunk other) {
    compact();
    takeEntries(other, other.used);
  }

  private void takeEntries(Chunk source, int end) {
    for (int i = 0; i < end; i++) {
      Entry entry = source.entries[i];
      if (entry != null) {
        source.entries[i] = null;
        append(entry);
      }
    }
  }
}
