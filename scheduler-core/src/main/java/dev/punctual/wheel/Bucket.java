package dev.punctual.wheel;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The unordered entries of one tick of a wheel level, as a chain of chunks.
 *
 * <p>Arrays suit a generational collector better than a linked list of tasks: it can copy them in
 * parallel, and a removal stores only a null, which needs no card mark. The price is holes, so two
 * neighbouring chunks that are both sparse are merged. That keeps memory in proportion to the live
 * entries in any order of removal, and moves nothing when the oldest entries leave first.
 */
final class Bucket {
  /**
   * Up to this size, a bucket is cascaded at its first deadline instead of at a wake-up of its own.
   */
  static final int SMALL = 32;

  private final Level level;
  private final int position;

  /** The end of the chain, which takes the inserts. It stays when the bucket is empty. */
  private Chunk tail = new Chunk(this);

  private int size;

  /** No entry is due before this. A removal does not raise it. */
  long floorNanos;

  Bucket(Level level, int position) {
    this.level = level;
    this.position = position;
  }

  boolean isEmpty() {
    return size == 0;
  }

  /** Returns when this bucket's tick begins. */
  long startNanos() {
    return floorNanos & -level.tickNanos;
  }

  /** Returns when the entries first fit a lower level: as the tick before this one begins. */
  long ripeNanos() {
    return startNanos() - level.tickNanos;
  }

  /** Returns when a thread must be awake to start cascading this bucket. */
  long attentionNanos() {
    return size > SMALL ? ripeNanos() : floorNanos;
  }

  /** Allocates what the next {@link #add} needs. Running out of memory here changes nothing. */
  void makeRoom() {
    if (tail.used < Chunk.CAPACITY) {
      return;
    }
    if (tail.isSparse()) {
      tail.compact();
    } else {
      Chunk fresh = new Chunk(this);
      fresh.previous = tail;
      tail.next = fresh;
      tail = fresh;
    }
  }

  /** Returns whether this changed {@link #floorNanos} or {@link #attentionNanos}, which is rare. */
  boolean add(Entry entry) {
    makeRoom();
    tail.append(entry);
    if (size++ == 0) {
      level.markOccupied(position);
    } else if (entry.deadlineNanos >= floorNanos) {
      return size == SMALL + 1;
    }
    floorNanos = entry.deadlineNanos;
    return true;
  }

  void remove(Chunk chunk, int index) {
    clear(chunk, index);
    if (chunk.live == 0) {
      discard(chunk);
    } else if (chunk.live == Chunk.SPARSE && chunk != tail) {
      // Once is enough: a neighbour that turns sparse later will look at this chunk then.
      mergeWithNeighbours(chunk);
    }
  }

  /**
   * Hands one chunk's entries to the wheel and returns how many they were. Each is added to its new
   * home before it leaves this one, so running out of memory midway loses none.
   */
  int drainChunkInto(TimerWheel wheel) {
    Chunk chunk = tail.live > 0 ? tail : requireNonNull(tail.previous);
    int moved = chunk.live;
    chunk.prefetch();
    for (int i = 0; i < chunk.used; i++) {
      Entry entry = chunk.entries[i];
      if (entry != null) {
        wheel.add(entry);
        clear(chunk, i);
      }
    }
    discard(chunk);
    return moved;
  }

  void forEach(Consumer<Entry> action) {
    for (Chunk chunk = tail; chunk != null; chunk = chunk.previous) {
      for (Entry entry : chunk.entries) {
        if (entry != null) {
          action.accept(entry);
        }
      }
    }
  }

  private void clear(Chunk chunk, int index) {
    chunk.entries[index] = null;
    chunk.live--;
    if (--size == 0) {
      level.markEmpty(position);
    }
  }

  private void mergeWithNeighbours(Chunk chunk) {
    absorbIfSparse(chunk, chunk.previous);
    absorbIfSparse(chunk, chunk.next);
  }

  private void absorbIfSparse(Chunk chunk, @Nullable Chunk neighbour) {
    if (neighbour != null && neighbour != tail && neighbour.isSparse() && chunk.isSparse()) {
      chunk.absorb(neighbour);
      discard(neighbour);
    }
  }

  private void discard(Chunk emptied) {
    Chunk next = emptied.next;
    if (next == null) {
      emptied.used = 0;
      return;
    }
    next.previous = emptied.previous;
    if (emptied.previous != null) {
      emptied.previous.next = next;
    }
    // A dead chunk in the old generation would otherwise keep all its successors alive.
    emptied.previous = null;
    emptied.next = null;
  }
}
