package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.run.runner.Gate;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The gate that takes a durable job's run in its row. It lets one attempt through at a time. */
final class RowGate implements Gate {
  private final DurableJob job;
  private final RowCopies store;
  private final @Nullable RunLimit limit;

  /** Set under the job's monitor, so that a job which has closed gets none. */
  private volatile @Nullable DurableAttempt active;

  RowGate(DurableJob job, @Nullable RunLimit limit) {
    this.job = job;
    this.store = job.store;
    this.limit = limit;
  }

  /** Returns the attempt that is being taken, is running or is being recorded. */
  @Nullable DurableAttempt attempt() {
    return active;
  }

  boolean hasAttempt() {
    return active != null;
  }

  /** Tells whether the job is in an exclusive group, or under a cap. */
  boolean isLimited() {
    return limit != null;
  }

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    DurableAttempt attempt =
        new DurableAttempt(job, run.plan(), limit, job.agenda().joinedAt(), this::attemptEnded);
    synchronized (job) {
      if (active != null || job.isClosed()) {
        return CompletableFuture.completedFuture(new Withdrawal());
      }
      active = attempt;
    }
    store.poller.attemptBegan();
    if (job.name.family() != null && !store.members.isFresh()) {
      // Its own row would not show a pause of its family.
      job.holdOff();
      attemptEnded();
      return CompletableFuture.completedFuture(new Withdrawal());
    }
    return attempt.take(
        run.unwanted(), locked -> !job.isDormant(locked) && !isLeftToOlderRelease());
  }

  /** Release 0.3.0 keeps a group in another way, and could not read a gap that is blocked. */
  boolean isLeftToOlderRelease() {
    return (limit != null || job.settings.after() != null) && store.members.hasOlderWorker();
  }

  private void attemptEnded() {
    active = null;
    store.poller.attemptEnded();
    job.changed();
  }

  @Override
  public boolean isQueue() {
    return awaitedTurn() != null;
  }

  @Override
  public @Nullable String storeError() {
    return job.storeError();
  }

  @Override
  public String toString() {
    return requireNonNullElse(awaitedTurn(), "its database");
  }

  private @Nullable String awaitedTurn() {
    DurableAttempt attempt = active;
    return attempt == null ? null : attempt.awaitedTurn();
  }
}
