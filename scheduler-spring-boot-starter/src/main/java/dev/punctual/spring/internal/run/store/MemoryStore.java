package dev.punctual.spring.internal.run.store;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.agenda.Prerequisite;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.checkpoints.CheckpointStore;
import dev.punctual.spring.internal.run.checkpoints.MemoryCheckpoints;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobChange;
import dev.punctual.spring.jobs.PastRun;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a job in this process. Each of its series has a state of its own, and a command goes to
 * those that it concerns. A pause and a changed schedule also hold for a series that comes later,
 * as when a bean is made again.
 *
 * <p>The monitor guards all of it. A state is also read without.
 */
public final class MemoryStore implements JobStore {
  private static final int MOST_RUNS = 20;

  /** Two clocks cannot be read at once, so a difference as small as this is no step. */
  private static final long CLOCK_NOISE_NANOS = MILLISECONDS.toNanos(20);

  private static final CompletableFuture<?> STORED = CompletableFuture.completedFuture(null);

  private final JobSettings settings;
  private final LongSupplier seeds;

  private final Map<Object, List<MemorySeries>> byInstance = new LinkedHashMap<>(2);

  /** They have no stack traces. */
  private final Kept<PastRun> runs;

  // Most jobs never have either.
  private @Nullable Kept<JobChange> changes;
  private @Nullable MemoryCheckpoints checkpoints;

  private volatile RunSummary summary = RunSummary.NONE;
  private Ledger ofClosedSeries = Ledger.EMPTY;
  private int runsOfClosedSeries;
  private @Nullable Instant since;
  private Pause pause = Pause.NONE;
  private @Nullable Timetable changed;

  /**
   * Creates an empty store.
   *
   * @param seeds gives each series the seed of its jitter
   */
  public MemoryStore(JobSettings settings, LongSupplier seeds) {
    this.settings = settings;
    this.seeds = seeds;
    this.runs = new Kept<>(MOST_RUNS, settings, PastRun::start);
  }

  @Override
  public synchronized SeriesStore open(
      Timetable configured, Object instance, Timebase time, Observer observer) {
    List<MemorySeries> ofInstance = byInstance.computeIfAbsent(instance, any -> new ArrayList<>(1));
    MemorySeries series = new MemorySeries(configured, instance, ofInstance, time, observer);
    ofInstance.add(series);
    if (changed != null && !configured.isOneTime()) {
      series.state =
          JobState.startingAt(
              configured, series.state.since(), null); // It has no slot of its own to miss.
      boolean taken =
          ofInstance.stream()
              .anyMatch(each -> each != series && !each.state.configured().isOneTime());
      series.command(new Event.Reschedule(taken ? IntervalTimetable.NONE : changed));
      if (series.state.changed() == null) {
        series.state =
            JobState.startingAt(
                configured, series.state.since(), configured.first(series.now(time.nowNanos())));
      }
    }
    if (pause.own()) {
      series.command(Event.PAUSE);
    }
    if (pause.withFamily()) {
      series.command(new Event.PauseFamily(true, pause.familyRevision(), null));
    }
    return series;
  }

  @Override
  public boolean command(Event event, @Nullable ChangeNote note) {
    List<MemorySeries> all;
    synchronized (this) {
      all = allSeries();
      if (event instanceof Event.PauseFamily change) {
        pause = pause.following(change); // A member is told of it before its series is opened.
      }
      if (all.isEmpty()) {
        return false;
      }
      if (event instanceof Event.Reschedule reschedule) {
        changed = reschedule.schedule();
        byInstance.values().forEach(ofInstance -> reschedule(ofInstance, reschedule));
      } else if (event instanceof Event.Request || event instanceof Event.Rerun) {
        all.get(0).command(event);
      } else {
        remember(event);
        all.forEach(series -> series.command(event));
      }
      if (note != null) {
        keep(note, all.get(0));
      }
    }
    all.get(0).observer.changed();
    return true;
  }

  private void keep(ChangeNote note, MemorySeries series) {
    changes = requireNonNullElseGet(changes, () -> Kept.changes(settings));
    changes.add(note.at(series.now(series.time.nowNanos())));
  }

  /** Keeps what an event means beyond the series that there are now. */
  private void remember(Event event) {
    if (event == Event.PAUSE || event == Event.RESUME) {
      pause = pause.withOwn(event == Event.PAUSE);
    } else if (event instanceof Event.Dismiss dismiss) {
      ofClosedSeries = ofClosedSeries.dismissing(dismiss.spans());
    } else if (event instanceof Event.Repaired repaired) {
      ofClosedSeries = ofClosedSeries.repairing(repaired.slot());
    }
  }

  private List<MemorySeries> allSeries() {
    return byInstance.values().stream().flatMap(List::stream).toList();
  }

  /**
   * One series of an instance gets the new schedule, in place of all that repeat. A run at start-up
   * stays.
   */
  private static void reschedule(List<MemorySeries> ofInstance, Event.Reschedule event) {
    List<MemorySeries> repeating =
        ofInstance.stream().filter(each -> !each.state.configured().isOneTime()).toList();
    Event next = event;
    for (MemorySeries series : repeating.isEmpty() ? ofInstance : repeating) {
      series.wasRescheduled |= event.schedule() != null;
      series.command(next);
      next = event.schedule() == null ? event : new Event.Reschedule(IntervalTimetable.NONE);
    }
  }

  @Override
  public List<Instant> repair(List<Instant> slots, ChangeNote note) {
    MemorySeries first;
    List<Instant> wanted;
    synchronized (this) {
      if (byInstance.isEmpty()) {
        return List.of();
      }
      first = allSeries().get(0);
      wanted = slots.stream().filter(first.state.withLedger(ledger())::lacksSuccess).toList();
      if (!wanted.isEmpty()) {
        first.command(note.toRepair(wanted));
        keep(note.about(wanted), first);
      }
    }
    first.observer.changed();
    return wanted;
  }

  @Override
  public synchronized Ledger ledger() {
    Ledger own =
        allSeries().stream()
            .map(series -> series.state.ledger())
            .reduce(ofClosedSeries, Ledger::plus);
    // Other nodes may have run any slot from before this process started.
    return settings.isOnlyOncePerCluster()
        ? new Ledger(own.gaps(), own.dismissed(), List.of(Span.ALWAYS))
        : own;
  }

  @Override
  public synchronized <T> T atomically(Supplier<T> work) {
    return work.get();
  }

  @Override
  public RunSummary summary() {
    return summary;
  }

  @Override
  public List<PastRun> history() {
    return runs.list(any -> true, MOST_RUNS);
  }

  @Override
  public List<PastRun> history(Span slots) {
    return runs.list(run -> slots.contains(run.slot()), Kept.MOST);
  }

  @Override
  public synchronized List<JobChange> changes(int limit) {
    return changes == null ? List.of() : changes.list(any -> true, limit);
  }

  @Override
  public synchronized @Nullable String checkpointOf(Attempt attempt) {
    return checkpoints == null ? null : checkpoints.positionOf(attempt);
  }

  @Override
  public synchronized Prerequisite asPrerequisite() {
    return since == null || runsOfClosedSeries > 0
        ? Prerequisite.UNKNOWN
        : new Prerequisite(allSeries().stream().map(series -> series.state).toList(), ledger());
  }

  @Override
  public JobStore renewed() {
    return new MemoryStore(settings, seeds);
  }

  private void record(EndedRun run) {
    summary = summary.after(run);
    runs.add(run.withoutStackTrace());
  }

  /**
   * The state of one series. Its times are read from the monotonic clock, and look like the wall
   * clock's. The two are compared before each run, so a cron is never early. When the wall clock is
   * set, what counts elapsed time is moved along with it.
   */
  private final class MemorySeries implements SeriesStore {
    private final Agenda agenda;
    private final Object instance;
    private final List<MemorySeries> ofInstance;
    private final Timebase time;
    private final Observer observer;

    private volatile JobState state;

    /** How far the wall clock was ahead of the monotonic one when the state last followed it. */
    private volatile long wallLeadNanos;

    /**
     * A job that runs once does not finish after this, so that it can be given another schedule.
     */
    private boolean wasRescheduled;

    private volatile boolean closed;

    MemorySeries(
        Timetable configured,
        Object instance,
        List<MemorySeries> ofInstance,
        Timebase time,
        Observer observer) {
      this.instance = instance;
      this.ofInstance = ofInstance;
      this.time = time;
      this.observer = observer;
      this.wallLeadNanos = time.wallLeadNanos();
      Instant now = time.monotonicInstant(time.nowNanos() + wallLeadNanos);
      this.agenda =
          new Agenda(new Policy(settings, seeds.getAsLong()), now, observer::prerequisite);
      since = requireNonNullElse(since, now);
      this.state = JobState.startingAt(configured, since, configured.first(now));
    }

    @Override
    public Agenda agenda() {
      return agenda;
    }

    @Override
    public JobState state() {
      return state;
    }

    @Override
    public Timetable schedule() {
      return state.schedule();
    }

    @Override
    public Instant now(long nowNanos) {
      return time.monotonicInstant(nowNanos + wallLeadNanos);
    }

    @Override
    public void followClock() {
      synchronized (MemoryStore.this) {
        long stepNanos = time.wallLeadNanos() - wallLeadNanos;
        if (Math.abs(stepNanos) > CLOCK_NOISE_NANOS) {
          wallLeadNanos += stepNanos;
          apply(new Event.ClockStep(stepNanos), now(time.nowNanos()));
        } else if (state.schedule().followsWallClock()) {
          wallLeadNanos += stepNanos;
        }
      }
    }

    @Override
    public void settle() {
      synchronized (MemoryStore.this) {
        apply(Event.SETTLE, now(time.nowNanos()));
      }
    }

    @Override
    public boolean allows(Step.Plan plan) {
      return Agenda.allows(state, plan);
    }

    @Override
    public boolean start(Step.Plan plan, long nowNanos) {
      synchronized (MemoryStore.this) {
        if (!allows(plan)) {
          return false;
        }
        if (checkpoints != null && state.requests().startsAfresh(plan.attempt())) {
          checkpoints.forget(plan.attempt());
        }
        apply(new Event.Take(plan), now(nowNanos));

        return true;
      }
    }

    @Override
    public CheckpointStore checkpointsOf(Attempt attempt) {
      synchronized (MemoryStore.this) {
        checkpoints = requireNonNullElseGet(checkpoints, MemoryCheckpoints::new);
        return checkpoints.of(attempt, instance, () -> !closed);
      }
    }

    @Override
    public CompletableFuture<?> end(
        Step.Plan plan, Result result, @Nullable EndedRun run, long endNanos) {
      synchronized (MemoryStore.this) {
        if (run != null) {
          record(run);
          observer.recorded(run);
        } else if (result == Result.LOCKED || result == Result.METHOD_LOCKED) {
          summary = summary.outdated();
        }
        JobState.Entry running = state.running();
        Instant now = now(endNanos);
        if (running == null || !running.attempt().equals(plan.attempt())) {
          apply(new Event.LateEnd(plan.attempt(), result), now);
        } else {
          runsOfClosedSeries -= closed ? 1 : 0;
          apply(new Event.End(result), now);
          for (int i = 0; i < ofInstance.size(); i++) {
            MemorySeries other = ofInstance.get(i);
            if (other != this && !plan.attempt().isRerun()) {
              other.apply(new Event.OtherRunEnded(running.time()), other.now(endNanos));
            }
          }
        }
        if (plan.attempt().isRerun() && result == Result.SUCCEEDED) {
          Event repaired = new Event.Repaired(plan.attempt().slot());
          remember(repaired);
          allSeries().forEach(series -> series.command(repaired));
        }

        if (checkpoints != null
            && (result == Result.SUCCEEDED
                || (result != Result.CONTINUES
                    && !state.withLedger(ledger()).needsCheckpointOf(plan.attempt())))) {
          checkpoints.forget(plan.attempt());
        }
        if (closed) {
          abandon();
        }
      }
      return STORED;
    }

    @Override
    public boolean closeIfOver() {
      if (!state.isOver()) {
        return false;
      }
      synchronized (MemoryStore.this) {
        if (state.isOver() && !wasRescheduled) {
          closeSeries();
        }
        return closed;
      }
    }

    @Override
    public void closeSeries() {
      synchronized (MemoryStore.this) {
        if (closed) {
          return;
        }
        closed = true;
        runsOfClosedSeries += state.running() == null ? 0 : 1;
        Requests asked = state.requests();
        ofInstance.remove(this);
        if (ofInstance.isEmpty()) {
          byInstance.remove(instance);
        }
        abandon();
        byInstance.values().stream().findFirst().ifPresent(others -> others.get(0).inherit(asked));
      }
    }

    private void inherit(Requests asked) {
      if (asked.extraRun() != null) {
        command(Event.REQUEST);
      }
      command(new Event.Rerun(asked.slots()));
    }

    /** Hands what is lost with this series to the job. */
    private void abandon() {
      apply(Event.ABANDON, now(time.nowNanos()));
      ofClosedSeries = ofClosedSeries.plus(state.ledger());
      state = state.withLedger(Ledger.EMPTY);
    }

    private void command(Event event) {
      followClock();
      apply(event, now(time.nowNanos()));
    }

    private void apply(Event event, Instant now) {
      Change change = agenda.apply(state, event, now);
      state = change.state();
      observer.applied(change);
    }
  }
}
