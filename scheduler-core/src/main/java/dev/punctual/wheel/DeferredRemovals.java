package dev.punctual.wheel;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Entries that have been given up, and still stand in their chunks. Among very many timers, taking
 * one out misses the cache twice. A batch of them misses it all at once, for little more than one.
 */
final class DeferredRemovals {
  private static final int BATCH = 32;

  private final @Nullable Entry[] entries = new Entry[BATCH];
  private int count;

  /** Never read. It keeps the compiler from dropping the loads of {@link #prefetch}. */
  int prefetched;

  void add(Entry entry) {
    entries[count++] = entry;
    if (count == BATCH) {
      sweep();
    }
  }

  /** Takes them all out. */
  void sweep() {
    if (count == 0) {
      return;
    }
    prefetch();
    for (int i = 0; i < count; i++) {
      Entry entry = requireNonNull(entries[i]);
      entries[i] = null;
      ((Chunk) requireNonNull(entry.place)).remove(entry);
    }
    count = 0;
  }

  @SuppressWarnings("NullAway") // The cells below the count hold entries that are in chunks.
  private void prefetch() {
    int sum = 0;
    for (int i = 0; i < count; i++) {
      Chunk chunk = (Chunk) entries[i].place;
      sum += chunk.live + chunk.entries.length;
    }
    for (int i = 0; i < count; i++) {
      sum += ((Chunk) entries[i].place).entries[entries[i].index] == null ? 0 : 1;
    }
    prefetched = sum;
  }
}
