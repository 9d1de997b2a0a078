package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.any;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Change;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Settings;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The transactions of one node, on a job that has a run. */
class WriterTest implements Writer.Subject {
  private static final Tables.Node NODE = new Tables.Node("a", "a", "1", true);

  @RegisterExtension final Logs logs = new Logs();

  private final VirtualTime time = Apps.midnight();
  private final Instant now = time.clock().instant();
  private final Agenda agenda = new Agenda(new Policy(Settings.of("durable", true), 0), now);
  private final MemoryTables tables = new MemoryTables(time.clock());
  private final Queue<Runnable> unmade = new ArrayDeque<>();
  private final StoreCalls calls = new StoreCalls(time, unmade::add);
  private final Writer writer =
      new Writer(
          tables,
          calls,
          new Membership(tables, calls, NODE, time.clock()),
          mock(LimitCounter.LocalJobs.class));
  private Duration timeToLock = Duration.ZERO;
  private Edit stored;

  @Override
  public String id() {
    return "job";
  }

  @Override
  public Edit edit(JobRow row) {
    time.advance(timeToLock);
    return new Edit(row, agenda, now);
  }

  @Override
  public void written(JobRow known, JobRow row, Edit edit) {
    stored = edit;
  }

  /** The transaction is stored, but only after the wait for it has ended. */
  private void writeTooSlowly(Writer.Operation operation) {
    assertThat(
            write(
                (edit, run) -> {
                  operation.apply(edit, run);
                  time.advance(Duration.ofSeconds(11));
                }))
        .isCompletedExceptionally();
  }

  private CompletableFuture<Writer.Answer> write(Writer.Operation operation) {
    CompletableFuture<Writer.Answer> answer = writer.write(this, true, operation);
    unmade.remove().run();
    return answer;
  }

  @Override
  public JobRow row() {
    return tables.read(List.of(id())).get(0);
  }

  @BeforeEach
  void takeARun() {
    JobRow row =
        JobRow.of(
            id(),
            JobRow.Role.JOB,
            JobState.startingAt(IntervalTimetable.rate(0, HOURS.toNanos(1)), now, now));
    tables.create(List.of(new Tables.NewJob(new JobName(id(), id(), null), row)));
    write((edit, run) -> edit.take((Step.Plan) agenda.next(edit.state, now), NODE, null)).join();
  }

  @Test
  void aRunThatIsCommittingIsNotEnded() {
    CompletableFuture<Writer.Answer> answer =
        tables.inTransaction(
            ofRun -> {
              ofRun.lockRuns(List.of(row().latestRun()));
              return write((edit, run) -> edit.end(Result.NODE_LOST, null, now));
            });
    assertThat(answer).isCompletedWithValue(Writer.Answer.LOCKED);
    assertThat(row().holder()).isNotNull();
  }

  @Test
  void aTransactionThatWasGivenUpOnBeforeItHadItsRowsChangesNothing() {
    timeToLock = Duration.ofSeconds(11);
    assertThat(write((edit, run) -> edit.apply(Event.PAUSE))).isCompletedExceptionally();
    assertThat(row().state().paused()).isFalse();
  }

  @Test
  void onlyAfterAFailureIsARowThatHasNotChangedAnnouncedAgain() {
    write((edit, run) -> {}).join();
    assertThat(tables.changedBy(NODE.id(), 1)).isEmpty();
    writeTooSlowly((edit, run) -> edit.apply(Event.PAUSE));
    write((edit, run) -> {}).join();
    assertThat(tables.changedBy(NODE.id(), 3)).hasSize(1);
  }

  @Test
  void anEndThatWasNotStoredIsNotTakenForThatOfTheNodeThatTookOver() {
    EndedRun success =
        new EndedRun(
            now,
            now,
            "a",
            1,
            false,
            null,
            Outcome.SUCCESS,
            Duration.ZERO,
            Duration.ZERO,
            null,
            null);
    tables.refusesToCommit = true;
    assertThat(write((edit, run) -> edit.end(Result.SUCCEEDED, success, now)))
        .isCompletedExceptionally();
    tables.refusesToCommit = false;
    for (Consumer<Edit> ofOther :
        List.<Consumer<Edit>>of(
            edit -> LostRuns.end(edit, "a", null), edit -> edit.apply(Event.PAUSE))) {
      Edit edit = edit(row());
      ofOther.accept(edit);
      tables.inTransaction(
          open -> {
            open.store(List.of(edit), "b", 1);
            return true;
          });
    }
    write((edit, run) -> {}).join();
    assertThat(stored.confirmed).isEmpty();
  }

  @Test
  void anEditWhoseAnswerWasLostIsReportedOnceByTheNextThatIsAnswered() {
    writeTooSlowly((edit, run) -> edit.end(Result.FAILED, null, now));
    writeTooSlowly((edit, run) -> {});
    write((edit, run) -> {}).join();
    assertThat(stored.confirmed).flatMap(edit -> edit.changes).flatMap(Change::lost).hasSize(1);
    write((edit, run) -> edit.apply(Event.PAUSE)).join();
    assertThat(stored.confirmed).isEmpty();
  }

  @Test
  void aJobThatThrowsWhenItIsToldOfItsChangeKeepsNoOtherOfItsBatchFromAnAnswer() {
    Writer.Subject broken = mock(Writer.Subject.class);
    when(broken.id()).thenReturn("broken");
    doThrow(new IllegalStateException("a bug")).when(broken).written(any(), any(), any());
    writer.write(this, false, (edit, run) -> {}); // The next two wait behind it, as one batch.
    CompletableFuture<Writer.Answer> ofBroken = writer.write(broken, false, (edit, run) -> {});
    CompletableFuture<Writer.Answer> ofOther = writer.write(this, false, (edit, run) -> {});

    unmade.remove().run();
    unmade.remove().run();

    assertThat(ofBroken).isCompletedWithValue(Writer.Answer.NO_ROW);
    assertThat(ofOther).isCompletedWithValue(Writer.Answer.DONE);
    assertThat(logs.errors()).hasSize(1);
  }
}
