package dev.punctual.spring.internal.cluster.shedlock;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.cluster.common.StoreFailures;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One run's turn in an exclusive group, among the nodes. Each node sends one run at a time.
 *
 * <p>A run must hold the lock of the next in line before it asks for the group's. So a node whose
 * run has just ended cannot take the group again ahead of one that is waiting.
 */
final class GroupWait extends LockWait {
  private static final Backoff PAUSES = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

  private final HeldLock.Terms nextInLine;
  private final HeldLock.Terms group;
  private final AtomicReference<@Nullable HeldLock> placeInLine = new AtomicReference<>();
  private final AtomicReference<@Nullable HeldLock> turn = new AtomicReference<>();

  // Touched by one try after the other.
  private int tries;
  private boolean warned;

  GroupWait(Gate.Applicant run, Locks locks, Need need) {
    super(run, locks, need);
    String name = requireNonNull(run.settings().group());
    Duration lease = run.settings().lease();
    String owner = "the exclusive group " + name;

    this.nextInLine =
        new HeldLock.Terms(owner, locks.names.nextInGroup(name), lease, Duration.ZERO, context);
    this.group = new HeldLock.Terms(owner, locks.names.group(name), lease, Duration.ZERO, context);
  }

  @Override
  Optional<Gate.Verdict> tryOnce() {
    if (turn.get() == null && !(take(placeInLine, nextInLine) && take(turn, group))) {
      return Optional.empty();
    }
    Futures.logFailure(release(placeInLine));
    return Optional.of(this);
  }

  /** Asks for a lock, and keeps it renewed if it gets it. */
  private boolean take(AtomicReference<@Nullable HeldLock> into, HeldLock.Terms terms) {
    return hold(
        into,
        () ->
            Optional.ofNullable(HeldLock.take(store, terms)).map(HeldLock::keptAlive).orElse(null));
  }

  /** A random part keeps the nodes from always asking in the same order. */
  @Override
  Duration pauseAfter(@Nullable Throwable failure) {
    if (failure != null && !warned) {
      warned = true;
      Locks.LOG.warn(
          "The lock store of "
              + group.owner()
              + " failed; asking again: "
              + StoreFailures.describe(failure));
    }
    long nanos = PAUSES.after(++tries).toNanos();
    return Duration.ofNanos(ThreadLocalRandom.current().nextLong(nanos / 2, nanos));
  }

  @Override
  public boolean isValid() {
    return isHeld(turn);
  }

  @Override
  public CompletableFuture<Void> giveBack() {
    return CompletableFuture.allOf(release(turn), release(placeInLine));
  }
}
