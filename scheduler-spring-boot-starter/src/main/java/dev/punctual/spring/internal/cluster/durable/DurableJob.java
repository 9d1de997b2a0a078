package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.agenda.Prerequisite;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.run.store.JobStore;
import dev.punctual.spring.internal.run.store.Kept;
import dev.punctual.spring.internal.run.store.SeriesStore;
import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.PastRun;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One durable job on this node: its copy of the row, as the store of its series. */
class DurableJob extends RowCopy implements JobStore, SeriesStore {
  final RowGate gate;

  private final Part part;
  private final @Nullable DurableFamily family;

  /** Null unless the job comes after another. */
  private final @Nullable RequestDelay requestDelay;

  // Set when a series is opened. A job that is disabled here has none, and only a clock.
  private volatile @Nullable Clock fixedClock;
  private volatile @Nullable Timetable declared;
  private volatile @Nullable Timebase time;
  private volatile @Nullable Observer observer;
  private volatile long firstDelayNanos;
  private volatile long openedAtNanos;
  private volatile boolean closed;
  private volatile Runnable whenChanged = () -> {};

  // Written under the monitor.
  private volatile @Nullable Agenda agenda;

  private @Nullable RowRepairs repairs;

  DurableJob(
      RowCopies store,
      String id,
      JobName name,
      JobSettings settings,
      Part part,
      @Nullable DurableFamily family,
      @Nullable RunLimit limit) {
    super(store, id, name, settings);
    this.gate = new RowGate(this, limit);
    this.part = part;
    this.family = family;
    this.requestDelay = settings.after() == null ? null : new RequestDelay();
  }

  /** Follows the row with no series. */
  void follow(Clock ofScheduler) {
    join(ofScheduler, store.calls.nowNanos());
    store.add(this);
  }

  /** Gives the job its clock, and the time since which this process has had it. */
  final void join(Clock ofScheduler, long sinceNanos) {
    fixedClock = ofScheduler;
    openedAtNanos = sinceNanos;
    closed = false;
  }

  @Override
  public SeriesStore open(
      Timetable configured, Object instance, Timebase clocks, Observer newObserver) {
    firstDelayNanos = configured.firstDelayNanos();
    attach(ScheduleText.asStored(configured), clocks, newObserver);
    store.clockOfJobs = clocks.clock();
    follow(clocks.clock());
    return this;
  }

  /** Makes this the store of a series. */
  final void attach(Timetable schedule, Timebase clocks, Observer newObserver) {
    declared = schedule;
    time = clocks;
    observer = newObserver;
  }

  /** Lets no further run be taken, and returns true, unless the row may name this node. */
  final synchronized boolean closeIfIdle() {
    JobRow known = row();
    closed |=
        !gate.hasAttempt()
            && !isInDoubt()
            && (known == null || !known.names(store.members.self().id()));
    return closed;
  }

  final boolean isClosed() {
    return closed;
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

  @Override
  boolean isDone() {
    JobRow known = row();
    return closed
        && !gate.hasAttempt()
        && (known == null
            || known.unreadable() != null
            || (!isInDoubt() && !known.names(store.members.self().id())));
  }

  @Override
  Instant now() {
    return store.members.clock.nowFor(clock());
  }

  @Override
  boolean runsHere() {
    return part == Part.WORKER && !closed;
  }

  @Override
  boolean hasRunInProgress() {
    DurableAttempt attempt = gate.attempt();
    return attempt != null && !attempt.isEnding();
  }

  @Override
  boolean goesByDatabaseClock() {
    return store.members.clock.replaces(clock());
  }

  private Clock clock() {
    Timebase clocks = time;
    return clocks != null ? clocks.clock() : requireNonNull(fixedClock);
  }

  /** Returns the schedule that this node has for the job, or null if it is disabled. */
  @Nullable Timetable own(JobRow known) {
    return declared;
  }

  @Override
  boolean isDormant(JobRow known) {
    return known.challenge().switchedOff() || known.role().kind() == JobRow.Kind.RENAMED;
  }

  /** Returns when this process got the job, which only the database's clock can tell. */
  private Instant openedAt() {
    return now().minusNanos(store.calls.nowNanos() - openedAtNanos).truncatedTo(ChronoUnit.MILLIS);
  }

  @Nullable Instant firstSlot(Instant from) {
    Timetable schedule = requireNonNull(declared);
    if (schedule.followsWallClock()) {
      return schedule.firstWhenSetAt(from);
    }
    return Collections.max(
        List.of(from, openedAt().plusNanos(firstDelayNanos).truncatedTo(ChronoUnit.MILLIS)));
  }

  // The row.

  @Override
  boolean needsRow() {
    return declared != null;
  }

  /** Neither a job that is new nor one whose row was deleted makes up anything. */
  @Override
  Tables.@Nullable NewJob asNew() {
    Timetable schedule = declared;
    if (closed || schedule == null || part != Part.WORKER) {
      return null;
    }
    return newRow(
        JobRow.Role.JOB,
        schedule,
        agenda == null
            ? firstSlot(openedAt())
            : schedule.after(now().truncatedTo(ChronoUnit.MILLIS)));
  }

  @Override
  public Edit edit(JobRow locked) {
    Edit edit = new Edit(locked, agenda(), now());
    Event.PauseFamily ofFamily = pauseToFollow(locked);
    if (ofFamily != null) {
      edit.apply(ofFamily);
    }
    return edit;
  }

  /** A family's pause changes only the family's row. A member's follows with its next edit. */
  private Event.@Nullable PauseFamily pauseToFollow(JobRow known) {
    Event.PauseFamily latest = family == null ? null : family.pause();
    return latest != null && latest.concerns(known.state()) ? latest : null;
  }

  @Override
  final JobState stateOf(JobRow known) {
    Event.PauseFamily ofFamily = pauseToFollow(known);
    return ofFamily == null
        ? known.state()
        : agenda().apply(known.state(), ofFamily, now()).state();
  }

  /** The changes to a row that another deploy has made a stored member's are not announced. */
  @Override
  boolean needsReading() {
    JobRow known = row();
    return super.needsReading()
        || (showsLatestRuns()
            && known != null
            && known.isMember()
            && known.holder() != null
            && !gate.hasAttempt());
  }

  @Override
  void report(Edit edit) {
    Observer told = observer;
    if (told != null) {
      edit.recorded.forEach(told::recorded);
      edit.changes.forEach(told::applied);
    }
    edit.changes.forEach(change -> store.log.report(name, change, store.calls.nowNanos()));
    store.log.report(name, edit);
  }

  @Override
  void changed() {
    if (!gate.hasAttempt() && !closed) {
      followRename();
    }
    JobRow known = row();
    DurableAttempt attempt = gate.attempt();
    Observer told = observer;
    if (known != null && requestDelay != null) {
      requestDelay.see(known.state().requests(), now());
    }
    if (known != null && attempt != null && told != null && attempt.isTakenOver(known)) {
      told.takenOver(attempt.plan.attempt());
    }
    if (known != null && attempt != null) {
      attempt.answerPause(known);
    }
    super.changed();
    if (told != null) {
      told.changed();
    } else {
      whenChanged.run();
    }
  }

  // The changes that no run of this node stands for.

  @Override
  boolean needsRepair(JobRow known) {
    if (closed) {
      return store.has(this);
    }
    return (part == Part.WORKER && known.holder() != null && !gate.hasAttempt())
        || part.disputes(known, own(known));
  }

  @Override
  void repairInBackground(JobRow known) {
    repairs().makeInBackground(known);
  }

  private synchronized RowRepairs repairs() {
    if (repairs == null) {
      repairs = new RowRepairs(this, part);
    }
    return repairs;
  }

  // The store of the job.

  @Override
  public boolean command(Event event, @Nullable ChangeNote note) {
    new Commands(this).apply(event, note);
    return true;
  }

  @Override
  public List<Instant> repair(List<Instant> slots, ChangeNote note) {
    Commands commands = new Commands(this);
    return commands.await(
        "the slots may not have been asked for", () -> commands.repair(slots, note));
  }

  @Override
  public Ledger ledger() {
    JobRow known = row();
    if (known == null) {
      return Ledger.EMPTY;
    }
    // The slots that have passed in a pause are shown before any node has stored that.
    JobState state = stateOf(known);
    return (state.paused() ? agenda().apply(state, Event.SETTLE, now()).state() : state).ledger();
  }

  @Override
  public <T> T atomically(Supplier<T> work) {
    return gate.isLimited() ? store.writer.inOneBatch(work) : work.get();
  }

  @Override
  public @Nullable GuaranteeLapse lapse() {
    JobRow known = row();
    return known == null ? null : known.past().lapse();
  }

  @Override
  public List<PastRun> history() {
    return new Commands(this).history(Span.ALWAYS, Edit.MOST_RUNS);
  }

  @Override
  public List<PastRun> history(Span slots) {
    return new Commands(this).history(slots, Kept.MOST + 1);
  }

  @Override
  public List<JobChange> changes(int limit) {
    return new Commands(this).changes(limit);
  }

  @Override
  public @Nullable String checkpointOf(Attempt attempt) {
    return new Commands(this)
        .query(
            "its checkpoint cannot be read",
            () ->
                Optional.ofNullable(store.tables.checkpoints().peek(id(), attempt.checkpointKey())))
        .orElse(null);
  }

  @Override
  public Prerequisite asPrerequisite() {
    JobState state = state();
    return state == null ? Prerequisite.UNKNOWN : new Prerequisite(List.of(state), state.ledger());
  }

  @Override
  public void whenChanged(Runnable listener) {
    whenChanged = listener;
  }

  @Override
  public JobStatus.Durable sharedStatus() {
    JobRow known = row();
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

  /** It is first asked for once the row has been read, and so the database's time is known. */
  @Override
  public Agenda agenda() {
    if (agenda == null) {
      synchronized (this) {
        // Every node has the same seed, or the one that drew the least jitter would always win.
        agenda =
            requireNonNullElse(
                agenda,
                new Agenda(
                    new Policy(settings, id().hashCode(), firstDelayNanos),
                    openedAt(),
                    this::prerequisite));
      }
    }
    return agenda;
  }

  private Prerequisite prerequisite() {
    Observer asked = observer;
    return asked == null ? Prerequisite.UNKNOWN : asked.prerequisite();
  }

  @Override
  public @Nullable JobState state() {
    JobRow known = row();
    return known == null || known.unreadable() != null || (declared == null && isDormant(known))
        ? null
        : stateOf(known);
  }

  @Override
  public Timetable schedule() {
    JobState state = state();
    return state == null ? requireNonNull(declared) : state.schedule();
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
    JobRow known = row();
    if (part != Part.WORKER
        || gate.hasAttempt()
        || known == null
        || isDormant(known)
        || gate.isLeftToOlderRelease()
        || (family != null && !family.isSwitchedOn())) {
      return Instant.MAX;
    }
    Instant earliest =
        requestDelay != null && step instanceof Step.Plan plan
            ? Collections.max(
                List.of(
                    heldOffUntil(),
                    requestDelay.endFor(plan.attempt(), known.state().requests(), now())))
            : heldOffUntil();
    Instant opened = agenda().joinedAt();
    if (step instanceof Step.Plan plan
        && plan.attempt().slot().isBefore(opened)
        && known.state().since().isBefore(opened)) {
      Instant delayed = plan.attempt().isRerun() ? opened : opened.plusNanos(firstDelayNanos);
      return store.isReady() ? Collections.max(List.of(earliest, delayed)) : Instant.MAX;
    }
    return step instanceof Step.Settle
        ? Collections.max(List.of(heldOffUntil(), step.due().plus(doubtOfPause(stateOf(known)))))
        : earliest;
  }

  /** A node that is no worker learns that a step has been taken only from a later poll. */
  @Override
  public boolean isHeldBack(Step step) {
    if (part != Part.WORKER) {
      return Optional.ofNullable(row()).filter(this::isDormant).isPresent()
          || step.due().plus(Membership.FRESHNESS).isAfter(now());
    }
    return storeError() == null && notBefore(step).isAfter(now());
  }

  @Override
  public boolean outlastsProcess() {
    return true;
  }

  @Override
  public void settle() {
    if (part == Part.WORKER) {
      writeInBackground(
          false,
          (edit, run) -> edit.apply(Event.SETTLE, edit.now().minus(doubtOfPause(edit.state))));
    }
  }

  /** A family may have been resumed so long ago without this node's knowing. */
  private static Duration doubtOfPause(JobState state) {
    return state.pause().withFamily() && !state.pause().own()
        ? Membership.FRESHNESS
        : Duration.ZERO;
  }

  @Override
  public boolean allows(Step.Plan plan) {
    DurableAttempt attempt = gate.attempt();
    JobState state = state();
    return (attempt != null && attempt.plan.equals(plan))
        || (state != null && Agenda.allows(state, plan));
  }

  /** The run's gate has taken it in the row. */
  @Override
  public boolean start(Step.Plan plan, long nowNanos) {
    DurableAttempt attempt = gate.attempt();
    return attempt != null && attempt.plan.equals(plan) && attempt.isTaken();
  }

  @Override
  public CheckpointStore checkpointsOf(Attempt attempt) {
    return requireNonNull(gate.attempt()).checkpoints();
  }

  @Override
  public void shareProgress(Supplier<JobStatus.Progress> progress) {
    store.poller.shareProgress(requireNonNull(gate.attempt()).key(), progress, this::now);
  }

  @Override
  public @Nullable SharedProgress sharedProgress() {
    JobRow known = row();
    return known == null || known.holder() == null
        ? null
        : store.members.progressOf(known.holder().node(), known.latestRun());
  }

  @Override
  public CompletableFuture<?> end(
      Step.Plan plan, Result result, @Nullable EndedRun run, long endNanos) {
    return requireNonNull(gate.attempt())
        .end(result, run, now().minusNanos(requireNonNull(time).nowNanos() - endNanos));
  }

  /**
   * A one-off that has run lets go of its row, so that another node can give the job another time.
   */
  @Override
  public boolean closeIfOver() {
    JobState state = state();
    boolean isOver =
        state != null && state.isFinishedOneOff() && state.configured().equals(declared);
    if (isOver) {
      close();
    }
    return isOver;
  }

  @Override
  public void closeSeries() {}
}
