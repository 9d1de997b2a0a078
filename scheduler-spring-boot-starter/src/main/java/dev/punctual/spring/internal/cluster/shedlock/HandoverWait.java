package dev.punctual.spring.internal.cluster.shedlock;

import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.jobs.SkipReason;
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
 * disagree. So a durable node takes a marker before each claim, and only a claim with no marker
 * counts as the sign that an old node has the slot.
 */
final class HandoverWait extends LockWait {
  /**
   * A node that has a claim, and then finds the run lock taken, gives the claim back within this.
   */
  private static final Duration PAUSE = Duration.ofSeconds(1);

  /**
   * Whoever has the run lock may be waiting for the group that this run has, so this run gives way.
   */
  private static final int MOST_TRIES_FOR_RUN_LOCK_IN_GROUP = 5;

  private final JobLocks locks;
  private final AtomicReference<JobLocks.@Nullable Taken> claim = new AtomicReference<>();
  private final AtomicReference<JobLocks.@Nullable Taken> marker = new AtomicReference<>();
  private final AtomicReference<@Nullable HeldLock> runLock = new AtomicReference<>();
  private final AtomicInteger claimRefusals = new AtomicInteger();
  private final AtomicInteger runLockRefusals = new AtomicInteger();

  HandoverWait(Gate.Applicant run, Locks store) {
    super(run, store, Need.BEST_EFFORT);
    this.locks = new JobLocks(run.job(), run.settings(), store);
  }

  @Override
  Optional<Gate.Verdict> tryOnce() {
    // A claim counts from the slot, so that neither jitter nor a wait makes it reach into the next.
    Claim wanted = locks.claimOf(run, run.run().slot(), null);
    if (run.plan().cause() == Cause.SLOT && run.time().clock().instant().isBefore(wanted.end())) {
      boolean hasMarker = take(marker, wanted.marker());
      if (hasMarker && !take(claim, wanted)) {
        return claimRefusals.incrementAndGet() == 1 ? Optional.empty() : Optional.of(refusal());
      }
      if (!hasMarker && run.plan().wasTakenBefore()) {
        return Optional.of(refusal());
      }
    }
    if (locks.isUnfit() || hold(runLock, () -> locks.takeRunLock(context))) {
      return Optional.of(this);
    }
    return run.settings().group() != null
            && runLockRefusals.incrementAndGet() >= MOST_TRIES_FOR_RUN_LOCK_IN_GROUP
        ? Optional.of(new Gate.Withdrawal())
        : Optional.empty();
  }

  private boolean take(AtomicReference<JobLocks.@Nullable Taken> holder, Claim wanted) {
    if (holder.get() == null) {
      holder.set(locks.take(wanted, run.time().clock(), context, /* provisional= */ false));
    }
    return holder.get() != null;
  }

  /**
   * Counts the slot as an old node's. If a durable node has had it and given it back, that node may
   * have left the lock. Nobody then knows whether the slot has run, so it goes into a gap.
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
            .map(holder -> holder.getAndSet(null))
            .filter(Objects::nonNull)
            .map(ending);
    return CompletableFuture.allOf(
        Stream.concat(ofClaims, Stream.of(release(runLock))).toArray(CompletableFuture<?>[]::new));
  }
}
