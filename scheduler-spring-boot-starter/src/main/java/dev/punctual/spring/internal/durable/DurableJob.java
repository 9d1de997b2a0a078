package dev.punctual.spring.internal.durable;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Attempt;
import dev.punctual.spring.internal.agenda.Change;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.agenda.Policy;
import dev.punctual.spring.internal.agenda.Result;
import dev.punctual.spring.internal.agenda.Step;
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
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.jobs.SkipReason;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * One durable job on this node: its copy of the row, which all of its series share, and the gate
 * that takes a run.
 */
final class DurableJob implements JobStore, SeriesStore, Gate, Writer.Subject {
  private static final Backoff HOLD_OFF =
      new Backoff(Duration.ofMillis(250), Duration.ofSeconds(4));

  /** So many tries take longer than any other node's transaction should. */
  private static final int TRIES_UNTIL_BLOCKED = 5;

  final DurableStore store;
  final JobName name;
  final JobSettings settings;
  private final String id;

  // Set when a series is opened. A job that is switched off here has none, and no schedule of its
  // own.
  private volatile @Nullable Timetable own;
  private volatile @Nullable Timebase time;
  private volatile @Nullable Observer observer;
  private volatile long firstDelayNanos;
  private volatile long openedAtNanos;
  private volatile boolean closed;

  // Written under the monitor, which is never held for a call to the store or to the observer.
  private volatile @Nullable JobRow row;
  private volatile @Nullable Agenda agenda;
  private volatile @Nullable DurableAttempt active;
  private volatile Instant heldOffUntil = Instant.MIN;
  private volatile @Nullable String error;
  private volatile int refusals;
  private volatile boolean maintaining;
  private volatile @Nullable EndedRun lastRun;
  private volatile @Nullable EndedRun lastFailure;
  private long summarizedUpTo;
  private boolean doubtsCopy;
  private boolean lookedUp;
  private @Nullable ScheduleDispute dispute;

  DurableJob(DurableStore store, String id, JobName name, JobSettings settings) {
    this.store = store;
    this.id = id;
    this.name = name;
    this.settings = settings;
  }

  @Override
  public SeriesStore open(
      Timetable configured, Object instance, Timebase clocks, Observer newObserver) {
    own = ScheduleText.asStored(configured);
    firstDelayNanos = configured.firstDelayNanos();
    time = clocks;
    observer = newObserver;
    openedAtNanos = store.calls.nowNanos();
    closed = false;
    store.add(this);
    return this;
  }

  /**
   * The store keeps the job for as long as its row may name this node, since the others would wait
   * for that.
   */
  @Override
  public void close() {
    closed = true;
    store.removeIfDone(this);
    if (store.has(this)) {
      store.watch(this);
    }
  }

  boolean isDone() {
    JobRow known = row;
    return closed
        && active == null
        && !maintaining
        && (known == null
            || known.unreadable() != null
            || (error == null && !known.names(store.members.self().id())));
  }

  @Override
  public String id() {
    return id;
  }

  Instant now() {
    Timebase clocks = time;
    return clocks == null ? store.members.clock.now() : store.members.clock.nowFor(clocks.clock());
  }

  boolean goesByDatabaseClock() {
    Timebase clocks = time;
    return clocks != null && store.members.clock.replaces(clocks.clock());
  }

  /** Returns when this process got the job, which only the database's clock can tell. */
  private Instant openedAt() {
    return now().minusNanos(store.calls.nowNanos() - openedAtNanos).truncatedTo(ChronoUnit.MILLIS);
  }

  private @Nullable Instant firstSlot(Instant from) {
    Timetable schedule = requireNonNull(own);
    if (schedule.followsWallClock()) {
      return schedule.after(from);
    }
    return Collections.max(
        List.of(from, openedAt().plusNanos(firstDelayNanos).truncatedTo(ChronoUnit.MILLIS)));
  }

  // The row.

  /** Returns null until the job has been registered. */
  @Nullable JobRow row() {
    return row;
  }

  /** Returns the row of a job that is new, or whose row was deleted. Neither makes up anything. */
  Tables.@Nullable NewJob asNew() {
    Timetable schedule = own;
    if (schedule == null || closed) {
      return null;
    }
    Instant now = now().truncatedTo(ChronoUnit.MILLIS);
    Instant first = agenda == null ? firstSlot(openedAt()) : schedule.after(now);
    return new Tables.NewJob(
        name, settings.lease(), JobRow.of(id, JobState.startingAt(schedule, first), now));
  }

  synchronized void wasLookedUp() {
    lookedUp = true;
  }

  void notRegistered(Throwable failure) {
    if (row == null) {
      noteFailure(StoreFailures.describe(failure));
    }
  }

  /**
   * Warns of the first of several failures in a row, unless the whole database is known to be down.
   */
  private void noteFailure(String cause) {
    boolean warns;
    synchronized (this) {
      warns = error == null && store.members.error() == null;
      error = cause;
    }
    if (warns) {
      store.losses.warn(
          name,
          "The store of job " + name.shown() + " failed; its run waits: " + cause,
          store.calls.nowNanos());
    }
  }

  /** Accepts a row from a query, unless the copy is newer. */
  void see(JobRow read) {
    synchronized (this) {
      if (row != null && read.revision() <= row.revision()) {
        return;
      }
      keep(read);
    }
    changed();
  }

  @Override
  public void written(@Nullable JobRow locked, @Nullable Edit edit) {
    synchronized (this) {
      // A poll may have brought a later row meanwhile. If the copy is still the later one next
      // time, a backup was restored.
      boolean isOlder = locked != null && row != null && locked.revision() < row.revision();
      if (!isOlder || doubtsCopy) {
        keep(locked);
      } else {
        doubtsCopy = true;
      }
      if (edit != null && summarizedUpTo == edit.before.past().lastRun()) {
        edit.ended.forEach(this::summarize);
      }
    }
    Observer told = observer;
    for (Change change : edit == null ? List.<Change>of() : edit.changes) {
      if (told != null) {
        told.skipped(SkipReason.MISSED, change.missed());
        told.skipped(SkipReason.PAUSED, change.skippedInPause());
      }
      store.losses.report(name, change, store.calls.nowNanos());
    }
    if (edit != null) {
      store.losses.report(name, edit);
    }
    changed();
  }

  private void keep(@Nullable JobRow newer) {
    row = newer;
    doubtsCopy = false;
    heldOffUntil = Instant.MIN;
    refusals = 0;
    error = newer == null ? null : newer.unreadable();
    if (agenda == null && newer != null) {
      // Every node has the same seed, or the one that drew the least jitter would always win.
      agenda = new Agenda(new Policy(settings, id.hashCode(), firstDelayNanos), openedAt());
    }
  }

  /** Tells the series, and has the polls attend to the job if it needs them. */
  void changed() {
    JobRow known = row;
    DurableAttempt attempt = active;
    Observer told = observer;
    if (known != null && attempt != null && told != null && attempt.isTakenOver(known)) {
      told.takenOver(attempt.plan.attempt());
    }
    if (needsAttention()) {
      store.watch(this);
    }
    if (told != null) {
      told.changed();
    }
  }

  @Override
  public Edit edit(JobRow locked) {
    synchronized (this) {
      if (agenda == null) {
        keep(locked);
      }
    }
    return new Edit(locked, agenda(), now());
  }

  // What the polls attend to.

  synchronized boolean needsAttention() {
    JobRow known = row;
    if (closed) {
      return store.has(this);
    }
    if (known == null) {
      return own != null || !lookedUp; // A job that is switched off here makes no row.
    }
    return known.unreadable() == null
        && (isBehind() || (known.holder() != null && active == null) || isDisputed(known));
  }

  private boolean isDisputed(JobRow known) {
    Timetable schedule = own;
    return schedule == null
        ? !known.challenge().switchedOff()
        : !known.challenge().equals(JobRow.Challenge.NONE)
            || !schedule.isSameAs(known.state().configured());
  }

  /** Tells whether the row has a run that the summary does not know of. */
  synchronized boolean isBehind() {
    JobRow known = row;
    return known != null && own != null && known.past().lastRun() != summarizedUpTo;
  }

  private void summarize(long number, EndedRun run) {
    summarizedUpTo = number;
    lastRun = run.withoutStackTrace();
    lastFailure = run.isFailure() ? run : lastFailure;
  }

  synchronized void summarize(JobRow.Past past, Map<Tables.RunKey, EndedRun> runs) {
    summarizedUpTo = past.lastRun();
    lastRun = runs.get(new Tables.RunKey(id, past.lastRun()));
    lastFailure = runs.get(new Tables.RunKey(id, past.lastFailure()));
  }

  /**
   * Ends a run whose node is gone, and takes part in a dispute. It does not wait for the database.
   */
  void maintain() {
    JobRow known = row;
    if (known == null || known.unreadable() != null) {
      return;
    }
    Edit trial = edit(known);
    repair(trial, null, known.runs());
    if (trial.changesAnything()) {
      boolean endsRun = known.holder() != null && trial.holder == null;
      inBackground(endsRun, (edit, run) -> repair(edit, run, endsRun ? known.runs() : 0));
    } else if (!closed && isDisputed(known)) {
      dispute().warn(known, own);
    }
  }

  /**
   * Makes the changes that no run of this node stands for.
   *
   * @param lockedRun the number of the run whose row the transaction was asked to lock
   */
  private void repair(Edit edit, @Nullable Outcome outcome, long lockedRun) {
    JobRow.Holder holder = edit.holder;
    if (holder != null && edit.runs() == lockedRun && own != null) {
      if (!holder.node().equals(store.members.self().id())) {
        if (store.members.isGone(holder.node(), settings.lease())) {
          endLostRun(edit, holder, outcome == Outcome.SUCCESS);
        }
      } else if (active == null) {
        edit.giveBack(); // It was taken by a transaction whose answer was lost.
      }
    }
    if (closed) {
      dispute().withdraw(edit, own, false);
    } else if (isDisputed(edit.before)
        && (store.isReady() || edit.state.configured().equals(own))) {
      dispute().move(edit, own, this::firstSlot);
    }
  }

  /**
   * How long a run that was lost went on is not known. A success that it has committed stays as it
   * was stored.
   */
  private void endLostRun(Edit edit, JobRow.Holder holder, boolean succeeded) {
    JobState.Entry lost = requireNonNull(edit.state.running());
    Attempt attempt = lost.attempt();
    String node = store.members.nameOf(holder.node());
    String message =
        "Node " + node + " lost its lease and recorded no end. It died, or was frozen or cut off";
    EndedRun run =
        new EndedRun(
            attempt.slot(),
            lost.time(),
            node,
            attempt.number(),
            attempt.onRequest(),
            Outcome.FAILURE,
            Duration.ZERO,
            Duration.ZERO,
            new PastRun.Failure("NodeLost", message, null),
            null);
    edit.end(
        succeeded ? Result.SUCCEEDED : Result.NODE_LOST,
        succeeded ? run.asSuccess() : run,
        edit.now());
    if (succeeded) {
      edit.ended.clear();
    }
  }

  private synchronized ScheduleDispute dispute() {
    if (dispute == null) {
      dispute = new ScheduleDispute(name, settings.lease(), store.members);
    }
    return dispute;
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  private void inBackground(boolean locksRun, Writer.Operation operation) {
    synchronized (this) {
      if (maintaining || heldOffUntil.isAfter(now()) || store.members.error() != null) {
        return;
      }
      maintaining = true;
    }
    store
        .writer
        .write(this, locksRun, operation)
        .whenComplete(
            (answer, failure) -> {
              noteResult(answer, failure);
              maintaining = false;
              changed();
            });
  }

  /**
   * After a change that could not be made, the job waits twice as long each time, or until its row
   * changes.
   */
  void noteResult(Writer.@Nullable Answer answer, @Nullable Throwable failure) {
    if (answer == Writer.Answer.DONE || answer == Writer.Answer.NO_ROW) {
      return;
    }
    synchronized (this) {
      heldOffUntil = now().plus(HOLD_OFF.after(++refusals));
    }
    if (failure != null) {
      noteFailure(StoreFailures.describe(failure));
      store.pollSoon();
      inBackgroundLater();
    } else if (refusals >= TRIES_UNTIL_BLOCKED) {
      noteFailure(
          "Its row is locked by a transaction that does not end, as of a node that has fallen silent");
    }
  }

  /** A transaction that failed may have been stored, which only another one can find out. */
  private void inBackgroundLater() {
    store.calls.after(
        HOLD_OFF.after(refusals + 1),
        () -> {
          if (error != null && active == null && store.has(this)) {
            inBackground(false, (edit, run) -> {});
            if (error != null && !maintaining) {
              inBackgroundLater();
            }
          }
        });
  }

  // The gate.

  @Override
  public CompletionStage<Verdict> ask(Applicant run) {
    DurableAttempt attempt = new DurableAttempt(this, run.plan());
    synchronized (this) {
      if (active != null) {
        return CompletableFuture.completedFuture(new Withdrawal());
      }
      active = attempt;
    }
    store.attemptBegan();
    return attempt.take(run.unwanted());
  }

  void attemptEnded() {
    active = null;
    store.attemptEnded();
    changed();
  }

  @Override
  public @Nullable String storeError() {
    return store.members.error() != null ? store.members.error() : error;
  }

  @Override
  public String toString() {
    return "its database";
  }

  // The store of the job.

  @Override
  public boolean command(Event event) {
    new Commands(this).apply(event);
    return true;
  }

  @Override
  public List<Gap> gaps() {
    JobRow known = row;
    return known == null ? List.of() : known.state().gaps();
  }

  @Override
  public RunSummary summary() {
    JobRow known = row;
    return known == null
        ? RunSummary.NONE
        : new RunSummary(
            lastRun, lastFailure, known.past().lastSuccess(), known.past().failuresInARow());
  }

  @Override
  public List<PastRun> history() {
    return new Commands(this).history();
  }

  @Override
  public JobStatus.Durable sharedStatus() {
    JobRow known = row;
    return known == null || known.holder() == null
        ? new JobStatus.Durable(null, null)
        : new JobStatus.Durable(
            store.members.nameOf(known.holder().node()),
            requireNonNull(known.state().running()).time());
  }

  @Override
  public JobStore renewed() {
    return this;
  }

  // The store of each of its series.

  @Override
  public Agenda agenda() {
    return requireNonNull(agenda);
  }

  @Override
  public @Nullable JobState state() {
    JobRow known = row;
    return known == null || known.unreadable() != null ? null : known.state();
  }

  @Override
  public Timetable schedule() {
    JobState state = state();
    return state == null ? requireNonNull(own) : state.schedule();
  }

  @Override
  public Instant now(long nowNanos) {
    return now();
  }

  /**
   * What was owed before this process started waits until the application is ready, and for the
   * initial delay.
   */
  @Override
  public Instant notBefore(Step step) {
    JobRow known = row;
    if (active != null
        || maintaining
        || store.members.error() != null
        || known == null
        || known.challenge().switchedOff()) {
      return Instant.MAX;
    }
    Instant opened = agenda().joinedAt();
    if (step instanceof Step.Plan plan
        && plan.attempt().slot().isBefore(opened)
        && known.created().isBefore(opened)) {
      return store.isReady()
          ? Collections.max(List.of(heldOffUntil, opened.plusNanos(firstDelayNanos)))
          : Instant.MAX;
    }
    return heldOffUntil;
  }

  @Override
  public boolean isHeldBack(Step step) {
    return storeError() == null && notBefore(step).isAfter(now());
  }

  @Override
  public boolean outlastsProcess() {
    return true;
  }

  @Override
  public void settle() {
    inBackground(false, (edit, run) -> edit.apply(Event.SETTLE));
  }

  @Override
  public boolean allows(Step.Plan plan) {
    DurableAttempt attempt = active;
    JobState state = state();
    return (attempt != null && attempt.plan.equals(plan))
        || (state != null && Agenda.allows(state, plan));
  }

  /** The run's gate has taken it in the row. */
  @Override
  public boolean start(Step.Plan plan, long nowNanos) {
    DurableAttempt attempt = active;
    return attempt != null && attempt.plan.equals(plan) && attempt.isTaken();
  }

  @Override
  public CompletableFuture<?> end(
      Step.Plan plan, Result result, @Nullable EndedRun run, long endNanos) {
    return requireNonNull(active)
        .end(result, run, now().minusNanos(requireNonNull(time).nowNanos() - endNanos));
  }

  @Override
  public boolean closeIfOver() {
    return false;
  }

  @Override
  public void closeSeries() {}
}
