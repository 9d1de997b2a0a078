package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Cause;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.Result;
import dev.punctual.spring.internal.agenda.Step;
import dev.punctual.spring.internal.cluster.HeldLock;
import dev.punctual.spring.internal.cluster.JobLocks;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.support.ThisNode;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of a durable job on this node, from the run lock to the record of its end. If it
 * cannot be taken, nothing is skipped: the slot stays in the row, for this node or another.
 */
final class DurableAttempt implements Gate.Pass {
  /** A run starts only if this node knows of every change that is older than this. */
  static final Duration FRESHNESS = Duration.ofSeconds(5);

  /** A run that ends sooner saves the statement that tells of its start. */
  private static final Duration START_NOTICE = Duration.ofMillis(200);

  private static final Duration RETRY = Duration.ofMillis(500);
  private static final int TRIES_FOR_CLAIM = 5;

  private enum Answer {
    TAKEN,
    /** It is marked, but a node on which the job is only once per cluster has the claim. */
    CLAIMED,
    /** Another node has the lock, or the store failed. */
    BUSY,
    /** The row has moved on. */
    STALE
  }

  final Step.Plan plan;
  private final DurableJob job;
  private final RowCopy copy;
  private final StoreCalls calls;
  private final Gate.Applicant run;
  private final long token;
  private final AtomicReference<@Nullable HeldLock> lock = new AtomicReference<>();

  // Written by one call to the store after the other, and read by any thread.
  private volatile @Nullable JobRow marked;
  private volatile long markedAtNanos;
  private volatile StoreCalls.@Nullable Pending notice;
  private volatile boolean over;

  DurableAttempt(DurableJob job, Gate.Applicant run, long token) {
    this.job = job;
    this.copy = job.copy();
    this.calls = job.store.calls;
    this.run = run;
    this.plan = run.plan();
    this.token = token;
  }

  CompletionStage<Gate.Verdict> start() {
    return ask(this::take, 0);
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private CompletableFuture<Gate.Verdict> ask(Supplier<Answer> call, int triesForClaim) {
    Supplier<Answer> unlessGivenUp =
        () -> {
          try {
            return call.get();
          } finally {
            if (over) {
              unlock();
            }
          }
        };
    return calls
        .inOrder(job.patience(), unlessGivenUp)
        .exceptionally(
            failure -> {
              job.failed(failure);
              return Answer.BUSY;
            })
        .thenCompose(
            answer ->
                switch (answer) {
                  case TAKEN -> CompletableFuture.<Gate.Verdict>completedFuture(this);
                  case CLAIMED -> claimLater(triesForClaim + 1);
                  case BUSY, STALE ->
                      close(answer == Answer.BUSY).thenApply(closed -> new Gate.Withdrawal());
                });
  }

  private Answer take() {
    if (run.unwanted().isDone() || job.store.polls.error() != null) {
      return Answer.STALE;
    }
    HeldLock held = job.locks.takeRunLock(Runnable::run);
    job.lockAnswered();
    if (held == null) {
      return Answer.BUSY;
    }
    lock.set(held);
    markedAtNanos = calls.nowNanos();
    Edit mark = copy.change(this::mark);
    if (mark == null || over) {
      return Answer.STALE;
    }
    marked = mark.after();
    // If a durable node has taken this slot before, the claim may be that node's.
    boolean takenBefore = plan.attempt().slot().equals(mark.before.state().lastTaken());
    return plan.cause() != Cause.SLOT || claim() || takenBefore ? Answer.TAKEN : Answer.CLAIMED;
  }

  private boolean mark(Edit edit) {
    job.dropOwnMark(edit);
    if (over || !edit.apply(new Event.Take(plan), job.now())) {
      return false;
    }
    edit.holder = new JobRow.Holder(ThisNode.NAME, token, false);
    return true;
  }

  /** In doubt the run takes place, since it holds the run lock and may be repeated but not lost. */
  private boolean claim() {
    try {
      return job.locks.claimFromPlainNodes(run);
    } catch (RuntimeException failure) {
      DurableStore.LOG.debug("Job " + job.name.shown() + " runs without a claim", failure);
      return true;
    }
  }

  /**
   * The node that has the claim gives it back if it has not run the slot, as it then finds the run
   * lock taken.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  private CompletableFuture<Gate.Verdict> claimLater(int tries) {
    if (tries > TRIES_FOR_CLAIM) {
      return CompletableFuture.completedFuture(new Gate.Refusal(SkipReason.LOCKED));
    }
    CompletableFuture<Gate.Verdict> verdict = new CompletableFuture<>();
    calls.after(
        JobLocks.GIVING_BACK.dividedBy(TRIES_FOR_CLAIM),
        () ->
            ask(() -> claim() ? Answer.TAKEN : Answer.CLAIMED, tries)
                .thenAccept(verdict::complete));
    return verdict;
  }

  boolean isMarked() {
    return marked != null;
  }

  /** A takeover records the lost run, which a row that was deleted and made anew does not. */
  boolean isTakenOver() {
    JobRow mark = marked;
    JobRow row = copy.row();
    return !over
        && mark != null
        && row != null
        && !row.isHeldWith(token)
        && row.lastRun() > mark.lastRun();
  }

  @Override
  public boolean isValid() {
    JobRow row = copy.row();
    HeldLock held = lock.get();
    if (row == null || !row.isHeldWith(token) || held == null || !held.isHeld()) {
      return false;
    }
    long nowNanos = calls.nowNanos();
    long ageNanos = Math.min(nowNanos - markedAtNanos, nowNanos - job.store.polls.knownUpToNanos());
    return !Agenda.isHeldByPause(row.state(), plan.attempt(), plan.cause())
        && ageNanos < FRESHNESS.toNanos();
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // It only shortens the wait of a pause.
  public void started() {
    JobRow.Holder started = new JobRow.Holder(ThisNode.NAME, token, true);
    notice =
        calls.after(
            START_NOTICE,
            () ->
                calls.urgently(
                    job.patience(), () -> over ? null : whileMine(edit -> edit.holder = started)));
  }

  @Override
  public JobRun.Scope enter() {
    return HeldLock.announce();
  }

  /** Records the end, and then releases the run lock. */
  CompletableFuture<?> end(Result result, @Nullable EndedRun ended, Instant end) {
    over = true;
    StoreCalls.Pending pending = notice;
    if (pending != null) {
      pending.cancel();
    }
    CompletableFuture<Void> recorded = new CompletableFuture<>();
    Consumer<Edit> change =
        edit -> {
          edit.run = ended;
          edit.apply(new Event.End(result), end);
        };
    record(change, result, true, recorded);
    return recorded.thenCompose(done -> close(false));
  }

  /** Tries for as long as it takes. The run lock is kept meanwhile, so that no node takes over. */
  @SuppressWarnings("FutureReturnValueIgnored")
  private void record(
      Consumer<Edit> change, Result result, boolean first, CompletableFuture<Void> recorded) {
    calls
        .urgently(job.patience(), () -> whileMine(change))
        .whenComplete(
            (stored, failure) -> {
              if (failure != null) {
                job.failed(failure);
                calls.after(RETRY, () -> record(change, result, false, recorded));
                return;
              }
              job.answered();
              if (stored != null && result == Result.STOPPED) {
                DeadNodeCheck.report(job, stored);
              } else if (stored == null && first) {
                DurableStore.LOG.warn(
                    "The end of the run of job "
                        + job.name.shown()
                        + " for "
                        + plan.attempt().slot()
                        + " is not recorded, because another node has taken it over");
              }
              recorded.complete(null);
            });
  }

  /** If this fails, the mark stays, and this node takes the run again or another takes it over. */
  @Override
  public CompletionStage<?> giveBack() {
    if (over) {
      return CompletableFuture.completedFuture(null);
    }
    over = true;
    return calls
        .urgently(job.patience(), () -> whileMine(edit -> edit.apply(Event.GIVE_BACK, job.now())))
        .handle((stored, failure) -> true)
        .thenCompose(done -> close(true));
  }

  /** Returns the edit, or null if the attempt has ended or is no longer this node's. */
  private @Nullable Edit whileMine(Consumer<Edit> change) {
    return copy.change(
        edit -> {
          if (!edit.before.isHeldWith(token)) {
            return false;
          }
          change.accept(edit);
          return true;
        });
  }

  private CompletableFuture<Void> close(boolean holdOff) {
    over = true;
    return unlock().thenRun(() -> job.attemptEnded(holdOff));
  }

  private CompletableFuture<Void> unlock() {
    HeldLock held = lock.getAndSet(null);
    return held == null ? CompletableFuture.completedFuture(null) : held.release();
  }
}
