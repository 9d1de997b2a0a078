package dev.punctual.spring.internal.cluster.durable;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one transaction does to one job: to its row, and to the rows of its runs. */
public final class Edit {
  /** The latest failure is kept too, however old it is. */
  public static final int MOST_RUNS = 100;

  public final JobRow before;

  /** The run that is taken, by the name of its node. It has no outcome yet. */
  public @Nullable String takenBy;

  /** The runs whose ends are to be stored, by their numbers. */
  public final Map<Long, EndedRun> ended = new HashMap<>(2);

  /** The numbers of the runs whose rows are to go. */
  public final List<Long> deleted = new ArrayList<>(0);

  /** The keys of the checkpoints that no attempt will go on from. */
  public final List<Long> spentCheckpoints = new ArrayList<>(0);

  /** The commands that it carries out, for the job's changes. */
  public final List<ChangeNote> notes = new ArrayList<>(0);

  /** Whether the other nodes read it in their next poll. A stored member is found by its time. */
  public boolean isAnnounced = true;

  /** Whether it is stored even if it changes nothing. */
  boolean isForced;

  /**
   * False if the run that it ends is known to have no checkpoint, which saves a crowd the deletes.
   */
  boolean mayHaveCheckpoint = true;

  /** Asks the database about the run in progress. */
  BooleanSupplier hasMovedCheckpoint = () -> false;

  private boolean forgetsAllCheckpoints;

  final List<Change> changes = new ArrayList<>(1);

  /** The earlier edits of this node whose answers were lost, and that this one has found stored. */
  List<Edit> confirmed = List.of();

  /** The runs that have ended with this edit, also one whose own transaction has stored that. */
  final List<EndedRun> recorded = new ArrayList<>(1);

  JobRow.Role role;
  JobState state;
  JobRow.@Nullable Holder holder;
  JobRow.Challenge challenge;

  private final Agenda agenda;
  private final Instant now;
  private long runs;
  JobRow.Past past;

  Edit(JobRow before, Agenda agenda, Instant now) {
    this.before = before;
    this.agenda = agenda;
    this.now = now.truncatedTo(ChronoUnit.MILLIS);
    this.role = before.role();
    this.state = before.state();
    this.holder = before.holder();
    this.challenge = before.challenge();
    this.runs = before.runs();
    this.past = before.past();
  }

  public Instant now() {
    return now;
  }

  long runs() {
    return runs;
  }

  void apply(Event event) {
    apply(event, now);
  }

  void apply(Event event, Instant time) {
    Change change = agenda.apply(state, event, time.truncatedTo(ChronoUnit.MILLIS));
    changes.add(change);
    if (mayHaveCheckpoint && (state.running() != null || !state.pending().isEmpty())) {
      state
          .openAttempts()
          .filter(attempt -> !change.state().needsCheckpointOf(attempt))
          .forEach(this::spendCheckpointOf);
    }
    state = change.state();
    if (role.kind() == JobRow.Kind.STORED && state.isFinishedOneOff()) {
      role = new JobRow.Role(JobRow.Kind.FINISHED, role.of());
    }
  }

  private void spendCheckpointOf(Attempt attempt) {
    if (!spentCheckpoints.contains(attempt.checkpointKey())) {
      spentCheckpoints.add(attempt.checkpointKey());
    }
  }

  /** Tells whether {@link #deletesCheckpoint} may be true of any. */
  public boolean deletesCheckpoints() {
    return forgetsAllCheckpoints || !spentCheckpoints.isEmpty();
  }

  /**
   * Tells whether a checkpoint is to go. A put may delete more than the {@link #spentCheckpoints}.
   */
  public boolean deletesCheckpoint(long key) {
    return spentCheckpoints.contains(key)
        || (forgetsAllCheckpoints
            && state.openAttempts().noneMatch(open -> open.checkpointKey() == key));
  }

  /** Gives a planned attempt to a node, and returns false if it is no longer there to be taken. */
  boolean take(Step.Plan plan, Tables.Node node, @Nullable RunLimit limit) {
    if (!Agenda.allows(state, plan)) {
      return false;
    }
    if (state.requests().startsAfresh(plan.attempt())) {
      spendCheckpointOf(plan.attempt());
    }
    apply(new Event.Take(plan));
    holder = new JobRow.Holder(node.id(), false, limit == null ? null : limit.id());
    takenBy = node.name();
    runs++;
    forget(runs - MOST_RUNS - 1);
    return true;
  }

  void giveBack() {
    endUnstarted(Event.GIVE_BACK);
  }

  /** Ends the run of a one-off that has been given another time before that run started. */
  void drop() {
    endUnstarted(Event.DROP);
  }

  private void endUnstarted(Event how) {
    apply(how);
    holder = null;
    deleted.add(runs);
  }

  /**
   * Ends the run in progress.
   *
   * @param run null if there is nothing for the history
   */
  void end(Result result, @Nullable EndedRun run, Instant time) {
    if (mayHaveCheckpoint && result == Result.SUCCEEDED) {
      spendCheckpointOf(requireNonNull(state.running()).attempt());
    }
    apply(new Event.End(result), time);
    holder = null;
    if (run == null) {
      deleted.add(runs);
      return;
    }
    long earlierFailure = past.lastFailure();
    ended.put(runs, run);
    recorded.add(run);
    past = past.after(runs, run);
    if (earlierFailure < runs - MOST_RUNS) {
      forget(earlierFailure);
    }
  }

  void noteLapse(GuaranteeLapse.Cause cause) {
    past = past.withLapse(new GuaranteeLapse(cause, now));
  }

  /** A run has succeeded with no lapse. That outweighs one from before this process had the job. */
  void forgetOldLapse() {
    GuaranteeLapse lapse = past.lapse();
    if (lapse != null && lapse.seenAt().isBefore(agenda.joinedAt())) {
      past = past.withLapse(null);
    }
  }

  /**
   * Tells whether the run in progress has called its method again, after it may have stored an end.
   */
  boolean hasVoidedEnd() {
    GuaranteeLapse lapse = past.lapse();
    return lapse != null
        && lapse.cause() == GuaranteeLapse.Cause.CALLED_AGAIN
        && !lapse.seenAt().isBefore(requireNonNull(state.running()).time());
  }

  /**
   * Makes the row a stored member's. One that was removed, or has finished, keeps nothing of its
   * past but its changes, and the runs that {@code keep-runs} asks for.
   */
  void putMember(String name, Timetable schedule) {
    if (state.isFinishedOneOff() && schedule.isSameAs(state.configured())) {
      return;
    }
    if (role.kind() == JobRow.Kind.REMOVED || role.kind() == JobRow.Kind.FINISHED) {
      apply(new Event.StartAfresh(schedule));
      LongStream.concat(
              LongStream.of(past.lastFailure()),
              LongStream.rangeClosed(runs - MOST_RUNS, holder == null ? runs : runs - 1))
          .filter(number -> number > 0 && !agenda.settings().keepsOldRuns())
          .distinct()
          .forEach(deleted::add);
      forgetsAllCheckpoints = runs > 0;
      past = JobRow.Past.NONE;
    } else if (!schedule.isSameAs(state.configured())) {
      apply(new Event.Configure(schedule, schedule.firstWhenSetAt(now)));
    }
    role =
        new JobRow.Role(state.isFinishedOneOff() ? JobRow.Kind.FINISHED : JobRow.Kind.STORED, name);
  }

  void removeMember() {
    if (role.kind() == JobRow.Kind.STORED) {
      role = new JobRow.Role(JobRow.Kind.REMOVED, role.of());
    }
  }

  /** Tells whether the edit has put slots into gaps. */
  boolean losesSlots() {
    return changes.stream().anyMatch(change -> !change.lost().isEmpty());
  }

  private void forget(long number) {
    if (number > 0 && number != past.lastFailure() && !agenda.settings().keepsOldRuns()) {
      deleted.add(number);
    }
  }

  /**
   * Finds out whether an edit whose answer was lost has been stored. If another node has changed
   * the row since, only the end of a run still shows that.
   *
   * @param storedEnd gives a run as it is stored
   */
  void follow(Edit inDoubt, Function<Tables.RunKey, @Nullable EndedRun> storedEnd) {
    JobRow meant = inDoubt.after();
    EndedRun end = inDoubt.ended.get(meant.past().lastRun());
    boolean wasStored =
        before.equals(meant)
            || (end != null
                && before.past().lastRun() >= meant.past().lastRun()
                && isSameEnd(
                    end, storedEnd.apply(new Tables.RunKey(before.id(), meant.past().lastRun()))));
    confirmed =
        wasStored && inDoubt.changesAnything()
            ? Stream.concat(inDoubt.confirmed.stream(), Stream.of(inDoubt)).toList()
            : inDoubt.confirmed;
  }

  private static boolean isSameEnd(EndedRun own, @Nullable EndedRun stored) {
    return stored != null
        && stored.outcome() == own.outcome()
        && MICROSECONDS.convert(stored.duration()) == MICROSECONDS.convert(own.duration());
  }

  boolean changesAnything() {
    return isForced
        || !notes.isEmpty()
        || !state.equals(before.state())
        || !Objects.equals(holder, before.holder())
        || !challenge.equals(before.challenge())
        || !role.equals(before.role())
        || !past.equals(before.past())
        || runs != before.runs()
        || !lookup().equals(before.lookup());
  }

  Lookup lookup() {
    return switch (role.kind()) {
      case STORED -> Lookup.ofMember(state, past, agenda, now);
      case REMOVED, FINISHED ->
          role.equals(before.role()) && before.lookup().dueAt() != null
              ? before.lookup()
              : Lookup.ofFormerMember(now, agenda.settings());
      case JOB, FAMILY, RENAMED -> Lookup.NONE;
    };
  }

  /**
   * It goes by the time, so that it repeats none that a database has lost by going back in time.
   */
  private long nextRevision() {
    return Math.max(before.revision() + 1, now.toEpochMilli());
  }

  public JobRow after() {
    return new JobRow(
        before.id(), nextRevision(), role, state, runs, holder, challenge, past, lookup(), null);
  }
}
