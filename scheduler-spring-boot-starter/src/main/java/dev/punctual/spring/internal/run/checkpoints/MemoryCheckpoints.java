package dev.punctual.spring.internal.run.checkpoints;

import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Gaps;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The checkpoints of a job that is kept in this process. The monitor guards them. */
public final class MemoryCheckpoints {
  /** The instances of a prototype bean share their slots, but not their work. */
  private record Entry(String position, BooleanSupplier isOwnerOpen, Object owner) {}

  /** By {@link Attempt#checkpointKey}, the oldest first. */
  private final Map<Long, Entry> entries = new LinkedHashMap<>(0);

  /**
   * Returns the store for an attempt of an instance, which another inherits once that has closed.
   */
  public CheckpointStore of(Attempt attempt, Object instance, BooleanSupplier isOpen) {
    return new CheckpointStore() {
      @Override
      public @Nullable String read() {
        Entry entry = get(attempt.checkpointKey());
        return entry == null || (entry.owner() != instance && entry.isOwnerOpen().getAsBoolean())
            ? null
            : entry.position();
      }

      @Override
      public Sink alone() {
        return (position, hasMoved) ->
            put(attempt.checkpointKey(), new Entry(position, isOpen, instance));
      }
    };
  }

  public @Nullable String positionOf(Attempt attempt) {
    Entry entry = get(attempt.checkpointKey());
    return entry == null ? null : entry.position();
  }

  private synchronized @Nullable Entry get(long key) {
    return entries.get(key);
  }

  private synchronized void put(long key, Entry entry) {
    entries.put(key, entry);
    if (entries.size() > Gaps.MOST) {
      entries.remove(entries.keySet().iterator().next());
    }
  }

  public synchronized void forget(Attempt attempt) {
    entries.remove(attempt.checkpointKey());
  }
}
