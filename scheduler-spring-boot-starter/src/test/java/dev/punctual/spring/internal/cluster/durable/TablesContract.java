package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.model.agenda.Agenda;
import dev.punctual.spring.internal.model.agenda.Asker;
import dev.punctual.spring.internal.model.agenda.Attempt;
import dev.punctual.spring.internal.model.agenda.Cause;
import dev.punctual.spring.internal.model.agenda.GapEntry;
import dev.punctual.spring.internal.model.agenda.Gaps;
import dev.punctual.spring.internal.model.agenda.JobState;
import dev.punctual.spring.internal.model.agenda.Ledger;
import dev.punctual.spring.internal.model.agenda.PastSlots;
import dev.punctual.spring.internal.model.agenda.Pause;
import dev.punctual.spring.internal.model.agenda.Policy;
import dev.punctual.spring.internal.model.agenda.Requests;
import dev.punctual.spring.internal.model.agenda.Result;
import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.model.agenda.Step;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.RunFence;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.EndedRun;
import dev.punctual.spring.internal.run.store.GuaranteeLapse;
import dev.punctual.spring.internal.run.store.SharedProgress;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * What the store expects of its tables. The sample's matrix runs this on each database too, so it
 * uses no helper of these tests.
 */
public abstract class TablesContract {
  private static final Tables.Node NODE =
      new Tables.Node("a", "host", "1", true, 2, 0, false, Map.of());
  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
  private static final Tables.RunKey FIRST = new Tables.RunKey("job", 1);

  private final Agenda agenda = new Agenda(new Policy(JobSettings.NONE, 0), NOW);

  private DataSource database;
  private Tables tables;

  /** Returns a database that has no tables. */
  protected abstract DataSource emptyDatabase();

  Tables tablesIn(DataSource source) {
    return new Database(() -> source, SchemaMode.ALWAYS).tablesOf("shop");
  }

  @BeforeEach
  void createTables() {
    database = emptyDatabase();
    tables = tablesIn(database);
  }

  @Test
  void allThatARowCanHoldComesBack() {
    Timetable cron = CronTimetable.of("0 0 3 * * MON-FRI", ZoneId.of("Europe/Berlin"));
    Timetable rate = IntervalTimetable.rate(0, HOURS.toNanos(1));
    List<Instant> slots =
        Stream.iterate(NOW, slot -> slot.plusSeconds(1)).limit(PastSlots.MOST).toList();
    List<GapEntry> gaps =
        Stream.iterate(NOW, slot -> slot.plusSeconds(1))
            .limit(Gaps.MOST)
            .map(
                slot ->
                    new GapEntry(
                        new Gap(slot, slot, 1, Gap.Reason.LOCK_ERROR),
                        slot.equals(NOW) ? rate : cron))
            .toList();
    JobState.Entry entry =
        new JobState.Entry(new Attempt(NOW, 4, Attempt.Origin.RERUN, 2, 1), Cause.RETRY, NOW);
    JobState state =
        new JobState(
            cron,
            rate,
            new Pause(false, true, 7, NOW),
            NOW,
            slots.get(1),
            slots.get(2),
            slots.get(3),
            new Requests(
                slots.get(4),
                slots,
                1_001,
                true,
                List.of(
                    new Asker(Asker.Wish.REPAIR, "größe; a b", slots),
                    new Asker(Asker.Wish.AGAIN, null, List.of(NOW)))),
            entry,
            true,
            List.of(entry, entry),
            new Ledger(gaps, gaps, List.of(new Span(NOW, slots.get(1)))));
    JobRow member =
        new JobRow(
            "member",
            5,
            new JobRow.Role(JobRow.Kind.STORED, "sync:größe"),
            state,
            9,
            new JobRow.Holder("a", true, "limit"),
            new JobRow.Challenge("b", "fixed-rate PT1S", "c", true),
            new JobRow.Past(
                8,
                7,
                2,
                slots.get(5),
                slots.get(6),
                new GuaranteeLapse(GuaranteeLapse.Cause.OTHER_DATABASE, NOW)),
            new Lookup(17L, Lookup.Concern.FAILING, 3),
            null);
    JobRow renamed =
        JobRow.of(
            "new",
            new JobRow.Role(JobRow.Kind.RENAMED, "job"),
            JobState.startingAt(IntervalTimetable.NONE, NOW, null));
    create(tables, 1);
    tables.create(
        List.of(
            new Tables.NewJob(new JobName("sync:größe", "", "sync"), member),
            new Tables.NewJob(new JobName("New.name", "", null), renamed),
            new Tables.NewJob(
                new JobName("sync", "sync", "sync"),
                JobRow.of("family", JobRow.Role.FAMILY, renamed.state()))));

    assertThat(tables.read(List.of("member", "new"))).containsExactlyInAnyOrder(member, renamed);
    assertThat(tables.members().all("sync", 9)).containsExactly(member);
    assertThat(tables.names())
        .isEqualTo(
            new Tables.Names(
                Map.of("job", "job", "new", "New.name"), Map.of("new", "job"), Set.of("sync")));
    change(tables, 1, this::take);
    change(tables, 2, edit -> edit.end(Result.FAILED, ended(Outcome.FAILURE), NOW));
    tables.delete(List.of("job", "member"));
    assertThat(tables.read(List.of("job", "member", "new"))).containsExactly(renamed);
    assertThat(tables.history().runs("job", Span.ALWAYS, 9)).isEmpty();
  }

  private static JobRow create(Tables tables, int hours) {
    JobRow row =
        JobRow.of(
            "job",
            JobRow.Role.JOB,
            JobState.startingAt(IntervalTimetable.rate(0, HOURS.toNanos(hours)), NOW, NOW));
    tables.create(List.of(new Tables.NewJob(new JobName("job", "job", null), row)));
    return tables.read(List.of("job", "absent")).get(0);
  }

  private void change(Tables tables, long number, Consumer<Edit> change) {
    tables.inTransaction(
        transaction -> {
          Edit edit = new Edit(transaction.lockJobs(List.of("job")).get(0), agenda, NOW);
          change.accept(edit);
          transaction.store(List.of(edit), NODE.id(), number);
          return true;
        });
  }

  private void take(Edit edit) {
    assertThat(edit.take((Step.Plan) agenda.next(edit.state, NOW), NODE, null)).isTrue();
  }

  private static EndedRun ended(Outcome outcome) {
    return new EndedRun(
        NOW, NOW, "host", 1, false, null, outcome, Duration.ZERO, Duration.ZERO, null, null);
  }

  private boolean hold(Tables tables, EndedRun success) {
    RunFence.Hold hold =
        new TransactionTemplate(new DataSourceTransactionManager(database))
            .execute(
                status -> tables.holdRun(database, FIRST, NODE, Duration.ofSeconds(30), success));
    assertThat(hold).isNotEqualTo(RunFence.Hold.ELSEWHERE);
    return hold == RunFence.Hold.HELD;
  }

  @Test
  void aLateRenewalAndASecondCreationChangeNothing() {
    tables.renew(NODE, 0);
    tables.renew(new Tables.Node("a", "host", "1", true, 1, 0, true, Map.of()), 0);
    assertThat(tables.listNodes(List.of()).nodes())
        .map(Tables.SeenNode::node)
        .containsExactly(NODE);
    create(tables, 1);
    assertThat(create(tables, 2).state().configured()).hasToString("fixed-rate 1h");
  }

  @Test
  void aChangeIsFoundByItsNodeAndNumber() {
    tables.renew(NODE, 0);
    long revision = create(tables, 1).revision();
    change(tables, 7, this::take);
    assertThat(tables.listNodes(List.of()).nodes())
        .map(Tables.SeenNode::lastChange)
        .containsExactly(7L);
    assertThat(tables.changedBy("a", 7)).isEmpty();
    assertThat(tables.changedBy("a", 6))
        .singleElement()
        .returns(revision + 1, JobRow::revision)
        .returns(new JobRow.Holder("a", false, null), JobRow::holder);
  }

  @Test
  void rowsThatChangeInDifferentWaysAreStoredTogether() {
    JobRow row = create(tables, 1);
    JobRow other = JobRow.of("other", JobRow.Role.JOB, row.state());
    tables.create(List.of(new Tables.NewJob(new JobName("other", "other", null), other)));
    List<JobRow> meant =
        tables.inTransaction(
            transaction -> {
              List<Edit> edits =
                  Stream.of("job", "other")
                      .map(id -> transaction.lockJobs(List.of(id)).get(0))
                      .map(locked -> new Edit(locked, agenda, NOW))
                      .toList();
              take(edits.get(0));
              edits.get(1).putMember("other", IntervalTimetable.rate(0, HOURS.toNanos(2)));
              transaction.store(edits, NODE.id(), 1);
              return edits.stream().map(Edit::after).toList();
            });
    assertThat(tables.read(List.of("job", "other"))).containsExactlyInAnyOrderElementsOf(meant);
  }

  @Test
  void aLimitKeepsItsWaiterAndCountsARunUntilItsEnd() {
    create(tables, 1);
    Tables.LimitRow row = new Tables.LimitRow("limit", new Tables.Waiter("b", "other", NOW));
    tables.createLimit("limit");
    tables.inTransaction(
        open -> {
          open.storeLimits(List.of(row));
          return true;
        });
    tables.createLimit("limit");
    List<Tables.LimitRow> locked =
        tables.inTransaction(open -> open.lockLimits(List.of("limit", "absent")));
    assertThat(locked).containsExactly(row);

    change(
        tables,
        1,
        edit ->
            edit.take(
                (Step.Plan) agenda.next(edit.state, NOW), NODE, new RunLimit("limit", "", 1)));
    assertThat(occupantsOf("limit")).containsExactly(new Tables.Occupant("job", "job", "a", NOW));
    assertThat(occupantsOf("other")).isEmpty();

    change(tables, 2, edit -> edit.end(Result.FAILED, ended(Outcome.FAILURE), NOW));
    assertThat(occupantsOf("limit")).isEmpty();
  }

  private List<Tables.Occupant> occupantsOf(String limit) {
    return tables.inTransaction(open -> open.occupantsOf(limit));
  }

  @Test
  void theTextOfAFailureStaysText() {
    create(tables, 1);
    PastRun.Failure failure = new PastRun.Failure("NULL", " {\"a\", 'b'} \\ ? %s ", "one\n\ttwo");
    EndedRun run =
        new EndedRun(
            NOW,
            NOW,
            "host",
            1,
            false,
            null,
            Outcome.FAILURE,
            Duration.ZERO,
            Duration.ZERO,
            failure,
            "");
    change(tables, 1, this::take);
    change(tables, 2, edit -> edit.end(Result.FAILED, run, NOW));
    assertThat(tables.endedRuns(List.of(FIRST)).get(FIRST).error()).isEqualTo(failure);
  }

  @Test
  void lockedRowsAreLeftOutAndATransactionThatFailsStoresNothing() {
    create(tables, 1);
    change(tables, 1, this::take);
    assertThatThrownBy(
            () ->
                tables.inTransaction(
                    first -> {
                      Edit edit = new Edit(first.lockJobs(List.of("job")).get(0), agenda, NOW);
                      assertThat(first.lockRuns(List.of(FIRST)))
                          .containsEntry(FIRST, Optional.empty());
                      tables.inTransaction(
                          second -> {
                            assertThat(second.lockJobs(List.of("job"))).isEmpty();
                            assertThat(second.existingJobs(List.of("job", "absent")))
                                .containsExactly("job");
                            assertThat(second.lockRuns(List.of(FIRST))).isEmpty();
                            return assertThat(second.existingRuns(List.of(FIRST)))
                                .containsExactly(FIRST);
                          });
                      edit.giveBack();
                      first.store(List.of(edit), "a", 2);
                      throw new IllegalStateException("It fails");
                    }))
        .hasMessage("It fails");
    assertThat(tables.read(List.of("job")).get(0).holder()).isNotNull();
  }

  @Test
  void aRunStoresItsSuccessOnce() {
    create(tables, 1);
    assertThat(hold(tables, null)).isFalse();
    change(tables, 1, this::take);
    assertThat(hold(tables, null)).isTrue();
    assertThat(tables.history().runs("job", Span.ALWAYS, 9)).isEmpty();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isTrue();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isFalse();
    assertThat(hold(tables, null)).isTrue();
    assertThat(tables.history().runs("job", Span.ALWAYS, 9))
        .map(PastRun::outcome)
        .containsExactly(Outcome.SUCCESS);
  }

  @Test
  void aRunThatAnotherHasEndedCannotBeHeld() {
    create(tables, 1);
    change(tables, 1, this::take);
    change(tables, 2, edit -> edit.end(Result.NODE_LOST, ended(Outcome.FAILURE), NOW));
    assertThat(hold(tables, null)).isFalse();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isFalse();
    assertThat(tables.endedRuns(List.of(FIRST)).get(FIRST).outcome()).isEqualTo(Outcome.FAILURE);
  }

  @Test
  void aCheckpointIsWrittenOnlyWhileItsRunIsHeldAndGoesWithTheSuccess() {
    tables.renew(NODE, 0);
    create(tables, 1);
    change(tables, 1, this::take);
    CheckpointTables checkpoints = tables.checkpoints();
    CheckpointTables.Keeper first =
        new CheckpointTables.Keeper(FIRST, NOW.toEpochMilli(), NODE, Duration.ofSeconds(30));
    Supplier<Boolean> hasMoved = () -> tables.inTransaction(open -> open.hasMovedCheckpoint(FIRST));
    assertThat(checkpoints.read(first)).isNull();
    assertThat(checkpoints.write(first, "same", false)).isTrue();
    assertThat(hasMoved.get()).isFalse();
    String longest = "ß".repeat(4_000);
    assertThat(checkpoints.write(first, longest, true)).isTrue();
    assertThat(hasMoved.get()).isTrue();

    change(tables, 2, edit -> edit.end(Result.NODE_LOST, ended(Outcome.FAILURE), NOW));
    assertThat(checkpoints.write(first, "too late", true)).isFalse();
    change(tables, 3, this::take);
    assertThat(checkpoints.peek("job", NOW.toEpochMilli())).isEqualTo(longest);
    change(tables, 4, edit -> edit.end(Result.SUCCEEDED, ended(Outcome.SUCCESS), NOW));
    assertThat(checkpoints.peek("job", NOW.toEpochMilli())).isNull();
  }

  @Test
  void aNodesProgressAndAJobsChangesComeBack() {
    tables.renew(NODE, 0);
    Tables.Node busy =
        new Tables.Node(
            "a",
            "host",
            "1",
            true,
            3,
            0,
            false,
            Map.of(FIRST, new SharedProgress(new JobStatus.Progress(1, Long.MAX_VALUE), NOW)));
    tables.renew(busy, 0);
    assertThat(tables.listNodes(List.of()).nodes())
        .map(Tables.SeenNode::node)
        .containsExactly(busy);

    create(tables, 1);
    ChangeNote pause = new ChangeNote("pause", "größe", "");
    ChangeNote run = new ChangeNote("run", null, "its slot");
    change(tables, 1, edit -> edit.notes.addAll(List.of(pause, run)));
    assertThat(tables.history().changes("job", 9)).containsExactly(run.at(NOW), pause.at(NOW));
    tables.delete(List.of("job"));
    assertThat(tables.history().changes("job", 9)).isEmpty();
  }
}
