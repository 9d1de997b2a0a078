package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.timetable.OneOffTimetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.internal.run.runner.Gate;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Futures;
import dev.punctual.spring.jobs.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/**
 * One attempt of a durable job on this node, from its taking to the record of its end. If it cannot
 * be taken, nothing is skipped: the slot stays in the row, for this node or another.
 */
final class DurableAttempt implements Gate.Pass, RunFence {

  /** After this, a run that has been taken is given back, since another node may have a thread. */
  private static final Duration LONGEST_WAIT_FOR_THREAD = Duration.ofSeconds(5);

  private static final Backoff RETRY = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

  private static final Backoff WAIT_FOR_PLACE =
      new Backoff(Duration.ofMillis(10), Duration.ofSeconds(1));

  final Step.Plan plan;
  private final @Nullable RunLimit limit;
  private final RowCopy job;
  private final RowCopies store;
  private final Runnable whenEnded;
  private final Instant joinedAt;

  // Written by one transaction after the other, and read by any thread.
  /** The number of its run, or 0 unless it has been taken. */
  private volatile long number;

  private volatile long takenAtNanos;

  /**
   * Says why the last try found no place under the limit. Null unless the attempt waits for one.
   */
  private volatile @Nullable String obstacle;

  private volatile StoreCalls.@Nullable Pending waitForThread;
  private volatile boolean hasWaitedTooLong;

  private volatile boolean started;
  private volatile boolean ending;

  /** Whether a transaction of the job's may have locked the run's row, or stored its end. */
  private volatile boolean wasFenced;

  private volatile boolean usesCheckpoint;

  private volatile GuaranteeLapse.@Nullable Cause lapse;

  DurableAttempt(
      RowCopy job, Step.Plan plan, @Nullable RunLimit limit, Instant joinedAt, Runnable whenEnded) {
    this.limit = limit;
    this.joinedAt = joinedAt;
    this.whenEnded = whenEnded;
    this.job = job;
    this.store = job.store;
    this.plan = plan;
  }

  /**
   * Takes the attempt in the job's row, and asks again for as long as only its limit is in the way.
   */
  CompletionStage<Gate.Verdict> take(CompletableFuture<?> unwanted, Predicate<JobRow> mayTake) {
    CompletableFuture<Gate.Verdict> verdict = new CompletableFuture<>();
    tryToTake(edit -> !unwanted.isDone() && mayTake.test(edit.before), 1, verdict);
    return verdict;
  }

  private void tryToTake(
      Predicate<Edit> isWanted, int tries, CompletableFuture<Gate.Verdict> verdict) {
    takenAtNanos = store.calls.nowNanos();
    Futures.whenDone(
        job.writeUnder(limit, (edit, limits) -> take(edit, limits, isWanted)),
        (answer, failure) -> {
          if (answer == Writer.Answer.DONE && number > 0) {
            limitWaitForThread();
            verdict.complete(this);
          } else if (answer == Writer.Answer.DONE && obstacle != null) {
            store.calls.after(
                WAIT_FOR_PLACE.after(tries), () -> tryToTake(isWanted, tries + 1, verdict));
          } else {
            // A failure has become the job's store error by now.
            Futures.runLoggingFailure(whenEnded);
            verdict.complete(new Gate.Withdrawal());
          }
        });
  }

  /** The members of a family wait in line for their threads, and only a few are taken ahead. */
  private void limitWaitForThread() {
    if (job.name.family() == null) {
      waitForThread =
          store.calls.after(
              LONGEST_WAIT_FOR_THREAD,
              () -> {
                hasWaitedTooLong = true;
                job.changed();
              });
    }
  }

  private void endWaitForThread() {
    StoreCalls.Pending pending = waitForThread;
    if (pending != null) {
      pending.cancel();
    }
  }

  private void take(Edit edit, LimitCounter limits, Predicate<Edit> isWanted) {
    boolean isThere = isWanted.test(edit) && Agenda.allows(edit.state, plan);
    String found =
        isThere && limit != null
            ? limits.take(limit, edit, job.name.shown(), job.settings.lease())
            : null;
    obstacle = found;
    number =
        isThere && found == null && edit.take(plan, store.members.self(), limit) ? edit.runs() : 0;
  }

  /** Says whose turn the attempt waits for, or returns null unless its limit is in the way. */
  @Nullable String awaitedTurn() {
    String known = obstacle;
    return known == null || limit == null
        ? null
        : "its turn among the nodes in " + limit.subject() + known;
  }

  boolean isEnding() {
    return ending;
  }

  boolean isTaken() {
    return number > 0;
  }

  private boolean isIn(JobRow.@Nullable Holder holder, long runs) {
    return holder != null && runs == number && holder.node().equals(store.members.self().id());
  }

  /** A takeover records the lost run, which a row that was deleted and made anew does not. */
  boolean isTakenOver(JobRow row) {
    return isTaken()
        && !ending
        && !isIn(row.holder(), row.runs())
        && row.past().lastRun() >= number;
  }

  @Override
  public boolean isValid() {
    JobRow row = job.row();
    // The taking has read the job's own row, but not that of its family.
    boolean isFresh =
        (job.isFresh() || store.calls.nowNanos() - takenAtNanos < Membership.FRESHNESS.toNanos())
            && (job.name.family() == null || store.members.isFresh());
    return row != null
        && isIn(row.holder(), row.runs())
        && !job.isDormant(row)
        && !Agenda.isHeldByPause(job.stateOf(row), plan.attempt(), plan.cause())
        && !row.state().stopping()
        && !isMoved(row.state())
        && !hasWaitedTooLong
        && isFresh;
  }

  /** Tells whether the attempt is for a one-off that has since been given another time. */
  private boolean isMoved(JobState state) {
    return plan.schedule() instanceof OneOffTimetable
        && plan.attempt().isScheduled()
        && !state.schedule().isSameAs(plan.schedule());
  }

  @Override
  public void started(long waitedForThreadNanos) {
    started = true;
    endWaitForThread();
    Optional.ofNullable(job.row()).ifPresent(this::answerPause);
  }

  /** A node that has paused the job waits until this run has been given back, or has started. */
  void answerPause(JobRow row) {
    JobRow.Holder holder = row.holder();
    if (started
        && !ending
        && row.state().pause().own()
        && holder != null
        && !holder.started()
        && isIn(holder, row.runs())) {
      job.writeInBackground(
          /* locksRun= */ false,
          (edit, run) -> {
            if (isIn(edit.holder, edit.runs())) {
              edit.holder = new JobRow.Holder(holder.node(), true, holder.limit());
            }
          });
    }
  }

  Tables.RunKey key() {
    return new Tables.RunKey(job.id(), number);
  }

  CheckpointStore checkpoints() {
    wasFenced = true;
    usesCheckpoint = true;
    return new StoredCheckpoints(
        job,
        new CheckpointTables.Keeper(
            key(), plan.attempt().checkpointKey(), store.members.self(), job.settings.lease()));
  }

  @Override
  public RunFence fence() {
    return this;
  }

  @Override
  public Hold hold(Object dataSource, @Nullable EndedRun end) {
    wasFenced = true;
    return store.tables.holdRun(dataSource, key(), store.members.self(), job.settings.lease(), end);
  }

  @Override
  public @Nullable GuaranteeLapse earlierLapse() {
    JobRow row = job.row();
    return row == null ? null : row.past().lapse();
  }

  @Override
  public boolean isFromBeforeStart(GuaranteeLapse earlier) {
    return earlier.seenAt().isBefore(joinedAt);
  }

  @Override
  public void noteLapse(GuaranteeLapse.Cause cause) {
    if (cause != GuaranteeLapse.Cause.CALLED_AGAIN) {
      lapse = requireNonNullElse(lapse, cause);
      return;
    }
    lapse = cause;
    AtomicBoolean isOwn = new AtomicBoolean();
    new Commands(job)
        .apply(
            (edit, run) -> {
              isOwn.set(isIn(edit.holder, edit.runs()));
              edit.noteLapse(cause);
            });
    Assert.state(
        isOwn.get(), "The method is not called again, because another node has taken its run over");
  }

  /**
   * The job's own transaction may have stored a success, even if the answer to its commit was lost.
   */
  CompletableFuture<?> end(Result result, @Nullable EndedRun ended, Instant time) {
    ending = true;
    endWaitForThread();
    store.members.progress.remove(key());
    AtomicBoolean found = new AtomicBoolean();
    return record(
            (edit, stored) -> {
              if (isIn(edit.holder, edit.runs())) {
                found.set(true);
                end(
                    edit,
                    lapse == GuaranteeLapse.Cause.CALLED_AGAIN ? null : stored,
                    result,
                    ended,
                    time);
              }
            })
        .thenRun(
            () -> {
              if (!found.get()) {
                DurableLog.LOG.warn(
                    "The end of the run of job "
                        + job.name.shown()
                        + " for "
                        + plan.attempt().slot()
                        + " is not recorded from here, because another node has taken it over");
              }
            });
  }

  private void end(
      Edit edit,
      @Nullable Outcome committed,
      Result result,
      @Nullable EndedRun ended,
      Instant time) {
    edit.mayHaveCheckpoint = usesCheckpoint || plan.cause() != Cause.SLOT;
    boolean succeeded =
        ended != null && (committed == Outcome.SUCCESS || result == Result.SUCCEEDED);
    GuaranteeLapse.Cause seen = lapse;
    if (seen != null) {
      edit.noteLapse(seen);
    } else if (succeeded) {
      edit.forgetOldLapse();
    }
    if (ended != null && succeeded) {
      edit.end(Result.SUCCEEDED, ended.asSuccess(), time);
    } else {
      // A failure that was committed with its work is not tried again.
      edit.end(committed == Outcome.FAILURE ? Result.FAILED_FOR_GOOD : result, ended, time);
    }
  }

  @Override
  public CompletionStage<?> giveBack() {
    if (ending) {
      return CompletableFuture.completedFuture(null);
    }
    // It does not wait for a store that is down. The job gives back a run of this node's that has
    // no attempt.
    ending = true;
    endWaitForThread();
    return job.write(
            /* locksRun= */ false,
            (edit, run) -> {
              if (!isIn(edit.holder, edit.runs())) {
                return;
              }
              if (isMoved(edit.state)) {
                edit.drop();
              } else {
                edit.giveBack();
              }
            })
        .handle(
            (answer, failure) -> {
              whenEnded.run();
              return true;
            });
  }

  private CompletableFuture<?> record(Writer.Operation operation) {
    CompletableFuture<Void> recorded = new CompletableFuture<>();
    record(operation, 1, recorded);
    return recorded;
  }

  /**
   * Tries for as long as it takes. The node's lease is renewed meanwhile, so that no other takes
   * over.
   */
  private void record(Writer.Operation operation, int tries, CompletableFuture<Void> recorded) {
    Futures.whenDone(
        job.write(/* locksRun= */ wasFenced, operation),
        (answer, failure) -> {
          if (failure != null || (answer != Writer.Answer.DONE && job.row() != null)) {
            store.calls.after(RETRY.after(tries), () -> record(operation, tries + 1, recorded));
          } else {
            whenEnded.run();
            recorded.complete(null);
          }
        });
  }
}
