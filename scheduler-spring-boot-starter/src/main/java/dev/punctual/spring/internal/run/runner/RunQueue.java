package dev.punctual.spring.internal.run.runner;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.punctual.spring.internal.support.Futures;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * Lets so many runs through at a time, in the order in which they ask. Its monitor guards its
 * state.
 */
public final class RunQueue implements Gate {
  private static final int PLACES_BEFORE_THREADS = 16;
  private static final int MOST_EARNED = 240;
  private static final long SOON_NANOS = SECONDS.toNanos(2);

  private final String awaited;
  private final int places;
  private final boolean untilStart;
  private final Set<Place> waiting = new LinkedHashSet<>();
  private int taken;

  /** The places beyond the usual ones, which runs have earned by starting soon. */
  private int earned;

  private boolean granting;
  private volatile @Nullable String lastGranted;

  private RunQueue(String awaited, int places, boolean untilStart) {
    this.awaited = awaited;
    this.places = places;
    this.untilStart = untilStart;
  }

  /** Returns the queue of an exclusive group, in which a run keeps the only place until it ends. */
  public static RunQueue ofGroup(String name) {
    return new RunQueue("its turn in the exclusive group " + name, 1, false);
  }

  /** Returns the queue of a family that has a cap, in which a run keeps its place until it ends. */
  public static RunQueue ofFamily(String name, int places) {
    return new RunQueue("its turn in the family " + name, places, false);
  }

  /**
   * Returns a queue that lets only so many runs go on to wait for a thread as will soon have one.
   * It widens with each run that soon gets one, however slow its database is, and narrows again
   * when one does not or none waits.
   */
  public static RunQueue beforeThreads() {
    return new RunQueue("a thread", PLACES_BEFORE_THREADS, true);
  }

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    Place place = new Place(run.run().job());
    synchronized (this) {
      waiting.add(place);
    }
    grant();
    Futures.logFailure(run.unwanted().thenRun(() -> withdraw(place)));
    return place.answer;
  }

  private void withdraw(Place place) {
    synchronized (this) {
      if (!waiting.remove(place)) {
        return;
      }
    }
    place.answer.complete(new Withdrawal());
  }

  /** A run may give its place back at once, so this loops where it would otherwise recurse. */
  private void grant() {
    synchronized (this) {
      if (granting) {
        return;
      }
      granting = true;
    }
    for (Place next = nextInLine(); next != null; next = nextInLine()) {
      next.answer.complete(next);
    }
  }

  private synchronized @Nullable Place nextInLine() {
    granting = taken < places + earned && !waiting.isEmpty();
    if (!granting) {
      return null;
    }
    Place first = waiting.iterator().next();
    waiting.remove(first);
    taken++;
    lastGranted = first.job;
    return first;
  }

  @Override
  public boolean isQueue() {
    return true;
  }

  @Override
  public String toString() {
    return untilStart || lastGranted == null
        ? awaited
        : awaited + ", behind job " + lastGranted + " on this node";
  }

  private final class Place implements Pass {
    final CompletableFuture<Verdict> answer = new CompletableFuture<>();
    final String job;
    private boolean left;

    Place(String job) {
      this.job = job;
    }

    @Override
    public void started(long waitedForThreadNanos) {
      if (untilStart) {
        synchronized (RunQueue.this) {
          boolean soon = waitedForThreadNanos < SOON_NANOS;
          earned = soon && !waiting.isEmpty() ? Math.min(MOST_EARNED, earned + 1) : 0;
        }
        leave();
      }
    }

    /** The next run is then taken in the transaction that records this one's end. */
    @Override
    public void workEnded() {
      leave();
    }

    @Override
    public CompletionStage<?> giveBack() {
      leave();
      return CompletableFuture.completedFuture(null);
    }

    private void leave() {
      synchronized (RunQueue.this) {
        taken -= left ? 0 : 1;
        left = true;
      }
      grant();
    }
  }
}
