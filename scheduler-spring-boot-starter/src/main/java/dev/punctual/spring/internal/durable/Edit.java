package dev.punctual.spring.internal.durable;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.Change;
import dev.punctual.spring.internal.agenda.Event;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.store.RunSummary;
import dev.punctual.spring.jobs.Gap;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A change to a row, and what goes with it if the change is stored. */
final class Edit {
  final JobRow before;
  final List<Change> changes = new ArrayList<>();

  JobState state;
  @Nullable Instant disputedAt;
  JobRow.@Nullable Holder holder;

  /** The run to add to the history. */
  @Nullable EndedRun run;

  private final Agenda agenda;

  Edit(JobRow before, List<Gap> gaps, Agenda agenda) {
    this.before = before;
    this.agenda = agenda;
    this.state = before.state().withGaps(gaps);
    this.disputedAt = before.disputedAt();
    this.holder = before.holder();
  }

  /** Returns whether the event changed anything. */
  boolean apply(Event event, Instant now) {
    JobState earlier = state;
    Change change = agenda.apply(state, event, now.truncatedTo(ChronoUnit.MILLIS));
    changes.add(change);
    state = change.state();
    holder = state.running() == null ? null : holder;
    return !state.equals(earlier);
  }

  JobRow after() {
    RunSummary past = new RunSummary(null, null, before.lastSuccess(), before.failuresInARow());
    past = run == null ? past : past.after(run);
    long lastRun = before.lastRun() + (run == null ? 0 : 1);
    return new JobRow(
        before.revision() + 1,
        state.withGaps(List.of()),
        disputedAt,
        holder,
        lastRun,
        past.lastFailure() == null ? before.lastFailure() : lastRun,
        past.failuresInARow(),
        past.lastSuccess() == null ? null : past.lastSuccess().truncatedTo(ChronoUnit.MILLIS));
  }
}
