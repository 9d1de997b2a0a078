package dev.punctual.spring.internal.runner;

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
  private final String awaited;
  private final boolean untilStart;
  private final Set<Place> waiting = new LinkedHashSet<>();
  private int free;
  private boolean granting;

  private RunQueue(String awaited, int places, boolean untilStart) {
    this.awaited = awaited;
    this.free = places;
    this.untilStart = untilStart;
  }

  /** Returns the queue of an exclusive group, in which a run keeps the only place until it ends. */
  public static RunQueue ofGroup(String name) {
    return new RunQueue("its turn in the exclusive group " + name, 1, false);
  }

  /** Returns a queue that lets only so many runs go on to wait for a thread. */
  public static RunQueue beforeThreads(int places) {
    return new RunQueue("a thread", places, true);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  public CompletionStage<Verdict> ask(Applicant run) {
    Place place = new Place();
    synchronized (this) {
      waiting.add(place);
    }
    grant();
    run.unwanted().thenRun(() -> withdraw(place));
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
    granting = free > 0 && !waiting.isEmpty();
    if (!granting) {
      return null;
    }
    Place first = waiting.iterator().next();
    waiting.remove(first);
    free--;
    return first;
  }

  @Override
  public boolean isQueue() {
    return true;
  }

  @Override
  public String toString() {
    return awaited;
  }

  private final class Place implements Pass {
    final CompletableFuture<Verdict> answer = new CompletableFuture<>();
    private boolean left;

    @Override
    public void started() {
      if (untilStart) {
        leave();
      }
    }

    @Override
    public CompletionStage<?> giveBack() {
      leave();
      return CompletableFuture.completedFuture(null);
    }

    private void leave() {
      synchronized (RunQueue.this) {
        free += left ? 0 : 1;
        left = true;
      }
      grant();
    }
  }
}
