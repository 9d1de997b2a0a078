package dev.punctual.wheel;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A priority queue of deadlines with O(1) insert and removal for all but the nearest: a
 * hierarchical wheel in front of a small heap. It knows no thread and no clock; time is an
 * argument.
 *
 * <p>Most timers are cancelled long before they are due, so far ones are only sorted into buckets.
 * A tick is 64 times longer on each level than on the one below, and the top level spans all 63
 * bits. An entry goes to the lowest level whose ring reaches it from the <em>cursor</em>, or to the
 * heap if it lies in the cursor's lowest tick or the next.
 *
 * <p>A ring has 128 buckets and so spans two ticks of its parent. That is what lets a bucket be
 * cascaded early and in pieces: it is <em>ripe</em> for the whole tick before its own, during which
 * all its entries fit the level below and no insert can land in it.
 *
 * <p>The invariant is that the cursor is before the start of every occupied bucket. The cursor may
 * lag the real time by any amount; entries then start higher up and are cascaded once more. Exact
 * order comes from the heap, whose first entry is released only if it precedes all that the wheel
 * holds. Entries that are due when they arrive wait in a {@link Lane} beside it.
 */
public final class TimerWheel {
  private static final int LOWEST_SHIFT = 20;
  private static final int LEVEL_BITS = 6;
  private static final int LEVELS = 7;

  /** About how many entries one call of {@link #cascade} moves, which bounds a lock hold. */
  private static final int BATCH = 256;

  /** About how many entries a core's own cache can hold. */
  static final int MOST_IN_CACHE = 1 << 17;

  private final DeadlineHeap heap = new DeadlineHeap();
  private final Lane lane = new Lane();
  private final DeferredRemovals deferred = new DeferredRemovals();
  private final @Nullable Level[] levels = new Level[LEVELS];
  private long cursorNanos;

  /** Nothing in the buckets is due before this. */
  private long floorNanos = Nanos.NEVER;

  /** When {@link #cascade} should next be called. Never after {@link #floorNanos}. */
  private long attentionNanos = Nanos.NEVER;

  /** Returns a time before which no entry is due and no cascading is needed. */
  public long nextDueNanos() {
    return Math.min(earliestNanos(), attentionNanos);
  }

  /** Allocates what adding an entry with this deadline needs, so that the add cannot fail. */
  public void makeRoom(long deadlineNanos) {
    Bucket bucket = bucketFor(deadlineNanos);
    if (bucket == null) {
      heap.makeRoom();
    } else {
      bucket.makeRoom();
    }
  }

  /**
   * Adds an entry and returns when a thread must be awake on its account, or {@link Nanos#NEVER} if
   * an earlier entry of its bucket has seen to that. Running out of memory here changes nothing.
   */
  public long add(Entry entry) {
    long deadline = entry.deadlineNanos;
    Bucket bucket = bucketFor(deadline);
    if (bucket == null) {
      heap.add(entry);
      return deadline;
    }
    if (!bucket.add(entry)) {
      return Nanos.NEVER;
    }
    long attention = bucket.attentionNanos();
    floorNanos = Math.min(floorNanos, deadline);
    attentionNanos = Math.min(attentionNanos, attention);
    return attention;
  }

  /** Adds an entry that is already due, more quickly than {@link #add} would. */
  public long addDue(Entry entry) {
    return lane.offer(entry) ? entry.deadlineNanos : add(entry);
  }

  /** Takes over due entries that {@linkplain Lane#follow follow} the last in this wheel's lane. */
  public void addAllDue(Lane entries) {
    lane.takeAll(entries);
  }

  public boolean isLaneEmpty() {
    return lane.first() == null;
  }

  /** Tells whether an entry waits in the lane, and behind another. */
  public boolean isBehindInLane(Entry entry) {
    return entry.place instanceof Lane.Segment && lane.first() != entry;
  }

  /**
   * Tells whether an entry can be given this deadline where it is. A bucket only promises that none
   * of its entries is due before some time, and each finds its place anew when that is cascaded.
   */
  public boolean mayStay(Entry entry, long deadlineNanos) {
    return deadlineNanos >= entry.deadlineNanos && isInBucket(entry);
  }

  public void remove(Entry entry) {
    if (entry.place instanceof Chunk chunk) {
      chunk.remove(entry);
    } else if (entry.place instanceof Lane.Segment segment) {
      entry.place = null;
      lane.remove(segment, entry.index);
    } else {
      heap.remove(entry);
    }
  }

  /**
   * Removes an entry that will never be added again.
   *
   * @param size how many entries the wheel holds
   */
  public void discard(Entry entry, long size) {
    if (size > MOST_IN_CACHE && isInBucket(entry)) {
      deferred.add(entry);
    } else {
      deferred.sweep();
      remove(entry);
    }
  }

  /**
   * Returns the first of all entries if it is due by the given time and no cascade must precede.
   */
  public @Nullable Entry firstDue(long timeNanos) {
    if (!hasFirstDue(timeNanos)) {
      return null;
    }
    Entry queued = lane.first();
    if (queued == null || heap.earliestNanos() < queued.deadlineNanos) {
      return heap.first();
    }
    boolean tie = heap.earliestNanos() == queued.deadlineNanos;
    return tie && heap.first().sequence - queued.sequence < 0 ? heap.first() : queued;
  }

  /** Tells whether {@link #firstDue} may be withholding a due entry until more is cascaded. */
  public boolean mayHideDue(long nowNanos) {
    return floorNanos <= nowNanos && floorNanos != Nanos.NEVER;
  }

  /** Moves a bounded number of entries towards the heap, and stops early once one can be run. */
  public void cascade(long nowNanos) {
    if (attentionNanos > nowNanos) {
      return;
    }
    deferred.sweep();
    int moved = 0;
    Bucket ripe = survey(nowNanos);
    while (ripe != null && moved < BATCH && !hasFirstDue(nowNanos)) {
      while (!ripe.isEmpty() && moved < BATCH) {
        moved += ripe.drainChunkInto(this);
      }
      ripe = survey(nowNanos);
    }
  }

  /** Lets go of the memory that a burst of near entries left behind. */
  public void trim() {
    heap.trim();
  }

  public void forEach(Consumer<Entry> action) {
    deferred.sweep();
    heap.forEach(action);
    lane.forEach(action);
    for (Level level : levels) {
      if (level != null) {
        level.forEach(action);
      }
    }
  }

  /** With an empty lane, any place is a chunk. To ask for its class would miss the cache. */
  private boolean isInBucket(Entry entry) {
    return entry.place != null && (isLaneEmpty() || entry.place instanceof Chunk);
  }

  /** Returns the first deadline outside the buckets. */
  private long earliestNanos() {
    Entry queued = lane.first();
    return Math.min(heap.earliestNanos(), queued == null ? Nanos.NEVER : queued.deadlineNanos);
  }

  private boolean hasFirstDue(long timeNanos) {
    long earliest = earliestNanos();
    return earliest <= timeNanos && earliest < floorNanos;
  }

  /** Returns the bucket for a deadline, or null if it belongs in the heap. */
  private @Nullable Bucket bucketFor(long deadlineNanos) {
    long tick = deadlineNanos >> LOWEST_SHIFT;
    long cursorTick = cursorNanos >> LOWEST_SHIFT;
    if (tick - cursorTick <= 1) {
      return null;
    }
    int height = 0;
    while (tick - cursorTick >= Level.BUCKETS) {
      tick >>= LEVEL_BITS;
      cursorTick >>= LEVEL_BITS;
      height++;
    }
    Level level = levels[height];
    if (level == null) {
      level = new Level(LOWEST_SHIFT + height * LEVEL_BITS);
      levels[height] = level;
    }
    return level.bucketFor(deadlineNanos);
  }

  /** Advances the cursor, tightens both bounds, and returns the most urgent ripe bucket. */
  private @Nullable Bucket survey(long nowNanos) {
    long firstStart = Nanos.NEVER;
    long floor = Nanos.NEVER;
    long attention = Nanos.NEVER;
    Bucket urgent = null;
    for (Level level : levels) {
      Bucket first = level == null ? null : level.firstAfter(cursorNanos);
      if (level == null || first == null) {
        continue;
      }
      firstStart = Math.min(firstStart, first.startNanos());
      floor = Math.min(floor, first.floorNanos);
      attention = Math.min(attention, level.attentionNanos(first));
      if (first.ripeNanos() <= nowNanos
          && (urgent == null || first.startNanos() < urgent.startNanos())) {
        urgent = first;
      }
    }
    // If the cursor stops short of now, the bucket that stops it starts first and is ripe:
    // `urgent`.
    cursorNanos = Math.max(cursorNanos, Math.min(nowNanos, firstStart - 1));
    floorNanos = floor;
    // Cascading ahead of time must not look more urgent than the due tasks of other shards.
    attentionNanos = Math.max(attention, Math.min(nowNanos, floor));
    return urgent;
  }
}
