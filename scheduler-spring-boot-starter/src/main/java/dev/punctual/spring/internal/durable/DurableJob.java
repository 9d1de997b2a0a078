package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Change;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.agenda.Result;
import dev.punctual.spring.internal.agenda.Step;
import dev.punctual.spring.internal.cluster.JobLocks;
import dev.punctual.spring.internal.cluster.StoreCalls;
import dev.punctual.spring.internal.cluster.StoreFailures;
import dev.punctual.spring.internal.runner.Gate;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.store.JobStore;
import dev.punctual.spring.internal.store.RunSummary;
import dev.punctual.spring.internal.store.SeriesStore;
import dev.punctual.spring.internal.support.Backoff;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One durable job on this node: its store, and the last of its gates. Each attempt that it makes is
 * a {@link DurableAttempt}, and each check of another node's attempt a {@link DeadNodeCheck}.
 */
final class DurableJob implements JobStore, Gate {
  /** Just over the time between polls, which usually bring the answer first. */
  private static final Duration FIRST_RECHECK = Duration.ofMillis(2_500);

  private static final long TOKENS = 1 << 16;

  final DurableStore store;
  final JobName name;
  final JobSettings settings;
  final JobLocks locks;

  /**
   * Its upper bits mark this job's attempts in this process, and the lower ones tell them apart.
   */
  private final long firstToken =
      ThreadLocalRandom.current().nextLong(TOKENS, Long.MAX_VALUE) & -TOKENS;

  // Set when a series is opened.
  private volatile @Nullable RowCopy copy;
  private volatile @Nullable Observer observer;

  // Written under the monitor, which is never held for a call to the store or to the observer.
  private volatile @Nullable DurableAttempt active;
  private volatile Instant heldOffUntil = Instant.MIN;
  private volatile int refusals;
  private long attempts;
  private long nextCheckNanos;

  /** Why this job's last call to a store failed, if it did. Written by whoever made the call. */
  private volatile @Nullable String error;

  /** Since when the lock store has answered; {@link Timebase#NEVER} if its last call failed. */
  private volatile long locksUpSinceNanos;

  /** Whether a change that belongs to no run is on its way. */
  private final AtomicBoolean maintaining = new AtomicBoolean();

  DurableJob(DurableStore store, JobName name, JobSettings settings, JobLocks locks) {
    this.store = store;
    this.name = name;
    this.settings = settings;
    this.locks = locks;
    this.nextCheckNanos = store.calls.nowNanos();
    this.locksUpSinceNanos = store.calls.nowNanos() - PollHistory.settlingNanos(settings.lease());
  }

  @Override
  public SeriesStore open(
      Timetable configured, Object instance, Timebase time, Observer newObserver) {
    observer = newObserver;
    RowCopy known = copy;
    if (known == null || !known.own.timetable.isSameAs(Schedules.asStored(configured))) {
      copy =
          new RowCopy(locks.id(), name, settings, configured, time, store.tables, this::rowChanged);
    }
    store.add(this);
    maintain();
    return new Shared();
  }

  @Override
  public void close() {
    store.remove(this);
  }

  RowCopy copy() {
    return requireNonNull(copy);
  }

  Instant now() {
    return copy().time.clock().instant();
  }

  Duration patience() {
    return StoreCalls.patienceFor(settings.lease());
  }

  // The row.

  boolean isOwn(JobRow.Holder holder) {
    return (holder.token() & -TOKENS) == firstToken;
  }

  /** A mark of this node's own that no run here stands for is from a call that seemed to fail. */
  void dropOwnMark(Edit edit) {
    if (edit.holder != null && isOwn(edit.holder) && !edit.holder.started()) {
      edit.apply(Event.GIVE_BACK, now());
    }
  }

  private void rowChanged(@Nullable Edit edit) {
    resume();
    Observer told = requireNonNull(observer);
    for (Change change : edit == null ? List.<Change>of() : edit.changes) {
      told.skipped(SkipReason.MISSED, change.missed());
      told.skipped(SkipReason.PAUSED, change.skippedInPause());
      store.losses.report(name, change, store.calls.nowNanos());
    }
    DurableAttempt attempt = active;
    if (attempt != null && attempt.isTakenOver()) {
      told.takenOver(attempt.plan.attempt());
    }
    if (needsWatching()) {
      store.pollSoon();
    }
    told.changed();
  }

  /** Tells whether the job waits for something that only a poll can show. */
  boolean needsWatching() {
    JobRow row = copy().row();
    return row == null
        || refusals > 0
        || (row.holder() != null && active == null)
        || row.disputedAt() != null;
  }

  private synchronized void resume() {
    heldOffUntil = Instant.MIN;
    refusals = 0;
    error = null;
  }

  /**
   * This node could not do what was due, and leaves it for twice as long each time unless the row
   * changes.
   */
  private synchronized void holdOff() {
    Duration first = error != null ? Duration.ofSeconds(1) : FIRST_RECHECK;
    heldOffUntil = now().plus(new Backoff(first, settings.lease().dividedBy(3)).after(++refusals));
  }

  /** Makes the changes that belong to no run, if there are any. It does not wait for them. */
  void maintain() {
    JobRow row = copy().row();
    if (row == null) {
      inBackground(store.calls::inOrder, () -> copy().read());
      return;
    }
    Predicate<Edit> dispute =
        edit ->
            copy()
                .own
                .settleDispute(
                    edit, now(), store.idlePoll, () -> store.isSteady(OwnSchedule.DISPUTE));
    if (dispute.test(copy().editOf(row))) {
      // A dispute must be answered in time, however many jobs wait to be registered.
      inBackground(store.calls::urgently, () -> copy().change(dispute));
    } else if (isCheckDue(row)) {
      inBackground(store.calls::inOrder, () -> DeadNodeCheck.run(this));
    }
  }

  /** Another node's run is checked six times a lease, unless it is over within moments. */
  private synchronized boolean isCheckDue(JobRow row) {
    JobState.Entry running = row.state().running();
    long nowNanos = store.calls.nowNanos();
    if (running == null
        || active != null
        || nowNanos - nextCheckNanos < 0
        || now().isBefore(running.time().plus(FIRST_RECHECK))) {
      return false;
    }
    nextCheckNanos = nowNanos + settings.lease().dividedBy(6).toNanos();
    return true;
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void inBackground(
      BiFunction<Duration, Supplier<Boolean>, CompletableFuture<Boolean>> lane, Runnable call) {
    if (!maintaining.compareAndSet(false, true)) {
      return;
    }

    lane.apply(
            patience(),
            () -> {
              call.run();
              return true;
            })
        .whenComplete(
            (done, failure) -> {
              if (failure != null) {
                failed(failure);
              }
              maintaining.set(false);
              requireNonNull(observer).changed();
            });
  }

  private void settle() {
    if (store.polls.error() != null || heldOffUntil.isAfter(now())) {
      return;
    }
    inBackground(
        store.calls::inOrder,
        () -> {
          holdOff(); // Any change to the row ends this.
          if (copy().change(edit -> isClockRight(edit.state) && edit.apply(Event.SETTLE, now()))
                  == null
              && !isDueToSettle()) {
            resume();
          }
        });
  }

  private boolean isDueToSettle() {
    JobRow row = copy().row();
    return row != null
        && copy().agenda.next(row.state(), now()) instanceof Step.Settle step
        && !step.due().isAfter(now());
  }

  /** To a node whose own clock is far behind, every next slot would seem to lie too far ahead. */
  private boolean isClockRight(JobState state) {
    return !Agenda.isAheadOfTime(state, now())
        || Agenda.isAheadOfTime(state, store.tables.databaseTime());
  }

  // One attempt.

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    DurableAttempt attempt;
    synchronized (this) {
      if (active != null) {
        return CompletableFuture.completedFuture(new Withdrawal());
      }
      attempt = new DurableAttempt(this, run, firstToken + (attempts++ % TOKENS));
      active = attempt;
    }
    return attempt.start();
  }

  /**
   * This node has no attempt any more.
   *
   * @param refused whether it could not make one, and should not try again at once
   */
  void attemptEnded(boolean refused) {
    synchronized (this) {
      active = null;
      if (refused) {
        holdOff();
      }
    }
    if (refused) {
      store.pollSoon();
    }
    requireNonNull(observer).changed();
  }

  // How the stores are.

  /** The database is back. */
  void recovered() {
    resume();
    requireNonNull(observer).changed();
  }

  void answered() {
    error = null;
  }

  void lockAnswered() {
    answered();
    locksUpSinceNanos = Math.min(locksUpSinceNanos, store.calls.nowNanos());
  }

  void failed(Throwable failure) {
    if (error == null && store.polls.error() == null) {
      DurableStore.LOG.warn(
          "The store of job "
              + name.shown()
              + " failed; its run waits: "
              + StoreFailures.describe(failure));
    }
    error = StoreFailures.describe(failure);
    locksUpSinceNanos = Timebase.NEVER;
    store.pollSoon();
  }

  /**
   * Tells whether a free run lock shows that its holder is dead, and not that the store was away.
   */
  boolean mayTakeOver() {
    return store.isSteady(settings.lease())
        && locksUpSinceNanos
            <= store.calls.nowNanos() - PollHistory.settlingNanos(settings.lease());
  }

  // What is shown, and asked.

  @Override
  public @Nullable String storeError() {
    return store.polls.error() != null ? store.polls.error() : error;
  }

  @Override
  public boolean command(Event event) {
    new Commands(this).apply(event);
    return true;
  }

  @Override
  public List<Gap> gaps() {
    return copy == null ? List.of() : copy().gaps();
  }

  @Override
  public RunSummary summary() {
    JobRow row = copy == null ? null : copy().row();
    if (row == null) {
      return RunSummary.NONE;
    }
    RowCopy.Past past = copy().past();
    return new RunSummary(
        past.lastRun(), past.lastFailure(), row.lastSuccess(), row.failuresInARow());
  }

  @Override
  public List<PastRun> history() {
    return new Commands(this).history();
  }

  @Override
  public JobStatus.Durable sharedStatus() {
    JobRow row = copy == null ? null : copy().row();
    return row == null || row.holder() == null
        ? new JobStatus.Durable(null, null)
        : new JobStatus.Durable(row.holder().node(), requireNonNull(row.state().running()).time());
  }

  @Override
  public JobStore renewed() {
    return this;
  }

  @Override
  public String toString() {
    return "its database";
  }

  /** All series of the job have the one row. */
  private final class Shared implements SeriesStore {
    @Override
    public Agenda agenda() {
      return copy().agenda;
    }

    @Override
    public @Nullable JobState state() {
      JobRow row = copy().row();
      if (row == null || row.holder() == null || active != null) {
        return row == null ? null : row.state();
      }
      Edit view = copy().editOf(row);
      dropOwnMark(view);
      return view.state;
    }

    @Override
    public Timetable schedule() {
      JobRow row = copy().row();
      return row == null ? copy().own.timetable : row.state().schedule();
    }

    @Override
    public Instant now(long nowNanos) {
      return DurableJob.this.now();
    }

    @Override
    public Instant notBefore() {
      return active != null || maintaining.get() || store.polls.error() != null
          ? Instant.MAX
          : heldOffUntil;
    }

    @Override
    public boolean isContested() {
      return refusals > 0 && refusals < 3 && error == null;
    }

    @Override
    public boolean outlastsProcess() {
      return true;
    }

    @Override
    public void settle() {
      DurableJob.this.settle();
    }

    @Override
    public boolean allows(Step.Plan plan) {
      DurableAttempt attempt = active;
      JobState state = state();
      return (attempt != null && attempt.plan.equals(plan))
          || (state != null && Agenda.allows(state, plan));
    }

    /** The run's last gate has marked it in the row. */
    @Override
    public boolean start(Step.Plan plan, long nowNanos) {
      DurableAttempt attempt = active;
      return attempt != null && attempt.plan.equals(plan) && attempt.isMarked();
    }

    @Override
    public CompletableFuture<?> end(
        Step.Plan plan, Result result, @Nullable EndedRun run, long endNanos) {
      Instant end = DurableJob.this.now().minusNanos(copy().time.nowNanos() - endNanos);
      return requireNonNull(active).end(result, run, end);
    }

    @Override
    public boolean closeIfOver() {
      return false;
    }

    @Override
    public void close() {}
  }
}
