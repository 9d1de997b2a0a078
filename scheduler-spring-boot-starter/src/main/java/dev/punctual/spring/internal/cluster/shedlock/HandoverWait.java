package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Clock;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a job that has just become durable apart from the nodes on which it is still only once per
 * cluster. The run, which its node has already taken, also takes the slot's claim and the run lock.
 *
 * <p>A claim that is taken may also be what a durable node has left of an earlier slot, if clocks
 * disagree. So a durable node takes a marker beside each claim, and only a claim with no marker
 * counts as the sign that another node has the slot.
 */
final class HandoverWait extends LockWait {
  /**
   * A node that has a claim, and then finds the run lock taken, gives the claim back within this.
   */
  private static final Duration PAUSE = Duration.ofSeconds(1);

  private final JobLocks locks;
  private final AtomicReference<JobLocks.@Nullable Taken> claim = new AtomicReference<>();
  private final AtomicReference<JobLocks.@Nullable Taken> marker = new AtomicReference<>();
  private final AtomicReference<@Nullable HeldLock> runLock = new AtomicReference<>();
  private final AtomicInteger tries = new AtomicInteger();

  HandoverWait(Gate.Applicant run, Locks store) {
    super(run, store, Need.BEST_EFFORT);
    this.locks = new JobLocks(run.job(), run.settings(), store);
  }

  @Override
  Optional<Gate.Verdict> tryOnce() {
    boolean isFirstTry = tries.incrementAndGet() == 1;
    Clock clock = run.time().clock();
    // A claim counts from the slot, so that neither jitter nor a wait makes it reach into the next.
    Claim wanted = locks.claimOf(run, run.run().slot(), null);
    if (run.plan().cause() == Cause.SLOT && clock.instant().isBefore(wanted.end())) {
      if (take(claim, wanted)) {
        // The marker of an earlier slot may outlast its claim by a moment.
        if (!take(marker, wanted.marker()) && isFirstTry) {
          return Optional.empty();
        }
      } else if (!locks.isTaken(wanted.marker())) {
        return isFirstTry ? Optional.empty() : Optional.of(refusal());
      }
    }
    if (hold(runLock, () -> locks.takeRunLock(context))) {
      return Optional.of(this);
    }
    // Whoever has the run lock may be waiting for the group that this run has.
    return isFirstTry || run.settings().group() == null
        ? Optional.empty()
        : Optional.of(new Gate.Withdrawal());
  }

  private boolean take(AtomicReference<JobLocks.@Nullable Taken> place, Claim wanted) {
    if (place.get() == null) {
      place.set(locks.take(wanted, run.time().clock(), context, /* provisional= */ false));
    }
    return place.get() != null;
  }

  /**
   * A node that gave this slot back may have kept its claim, and then nobody knows whether it has
   * run.
   */
  private Gate.Refusal refusal() {
    return new Gate.Refusal(run.plan().wasTakenBefore() ? SkipReason.MISSED : SkipReason.LOCKED);
  }

  @Override
  Duration pauseAfter(@Nullable Throwable failure) {
    return PAUSE;
  }

  @Override
  public CompletableFuture<Void> release() {
    return leave(JobLocks.Taken::keep);
  }

  @Override
  public CompletableFuture<Void> giveBack() {
    return leave(JobLocks.Taken::giveBack);
  }

  private CompletableFuture<Void> leave(Function<JobLocks.Taken, CompletableFuture<Void>> ending) {
    Stream<CompletableFuture<Void>> ofClaims =
        Stream.of(claim, marker)
            .map(place -> place.getAndSet(null))
            .filter(Objects::nonNull)
            .map(ending);
    return CompletableFuture.allOf(
        Stream.concat(ofClaims, Stream.of(release(runLock))).toArray(CompletableFuture<?>[]::new));
  }
}
