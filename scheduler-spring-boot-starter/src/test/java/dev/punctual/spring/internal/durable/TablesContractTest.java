package dev.punctual.spring.internal.durable;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.spring.internal.agenda.Agenda;
import dev.punctual.spring.internal.agenda.JobState;
import dev.punctual.spring.internal.agenda.Policy;
import dev.punctual.spring.internal.agenda.Result;
import dev.punctual.spring.internal.agenda.Step;
import dev.punctual.spring.internal.database.Database;
import dev.punctual.spring.internal.settings.JobName;
import dev.punctual.spring.internal.settings.SchemaMode;
import dev.punctual.spring.internal.store.EndedRun;
import dev.punctual.spring.internal.timetable.IntervalTimetable;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.jobs.PastRun;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Outage;
import dev.punctual.spring.testing.Settings;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** What the store expects of its tables, in memory and in SQL. */
class TablesContractTest {
  private static final Tables.Node NODE = new Tables.Node("a", "host", "1", true, 2, 0, false);
  private static final Instant NOW = Node.at(0);
  private static final Tables.RunKey FIRST = new Tables.RunKey("job", 1);

  private static final Outage DATABASE = new Outage();
  private final Agenda agenda = new Agenda(new Policy(Settings.of("durable", true), 0), NOW);

  static Stream<Tables> tables() {
    DATABASE.sql().execute("drop all objects");
    return Stream.of(
        new MemoryTables(Clock.systemUTC()),
        new Database(() -> DATABASE, SchemaMode.ALWAYS).tablesOf("shop"));
  }

  private static JobRow create(Tables tables, int hours) {
    JobRow row =
        JobRow.of(
            "job",
            JobRow.Role.JOB,
            JobState.startingAt(IntervalTimetable.rate(0, HOURS.toNanos(hours)), NOW, NOW));
    tables.create(
        List.of(new Tables.NewJob(new JobName("job", "job", null), Duration.ofSeconds(30), row)),
        0);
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
    assertThat(edit.take((Step.Plan) agenda.next(edit.state, NOW), NODE)).isTrue();
  }

  private static EndedRun ended(Outcome outcome) {
    return new EndedRun(
        NOW, NOW, "host", 1, false, outcome, Duration.ZERO, Duration.ZERO, null, null);
  }

  private static boolean hold(Tables tables, EndedRun success) {
    return new TransactionTemplate(new DataSourceTransactionManager(DATABASE))
        .execute(status -> tables.holdRun(DATABASE, FIRST, success));
  }

  @ParameterizedTest
  @MethodSource("tables")
  void aLateRenewalAndASecondCreationChangeNothing(Tables tables) {
    tables.renew(NODE);
    tables.renew(new Tables.Node("a", "host", "1", true, 1, 0, true));
    assertThat(tables.census().nodes()).map(Tables.SeenNode::node).containsExactly(NODE);
    create(tables, 1);
    assertThat(create(tables, 2).state().configured()).hasToString("fixed-rate 1h");
  }

  @ParameterizedTest
  @MethodSource("tables")
  void aChangeIsFoundByItsNodeAndNumber(Tables tables) {
    tables.renew(NODE);
    long revision = create(tables, 1).revision();
    change(tables, 7, this::take);
    assertThat(tables.census().nodes()).map(Tables.SeenNode::lastChange).containsExactly(7L);
    assertThat(tables.changedBy("a", 7)).isEmpty();
    assertThat(tables.changedBy("a", 6))
        .singleElement()
        .returns(revision + 1, JobRow::revision)
        .returns(new JobRow.Holder("a", false), JobRow::holder);
  }

  @ParameterizedTest
  @MethodSource("tables")
  void lockedRowsAreLeftOutAndATransactionThatFailsStoresNothing(Tables tables) {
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

  @ParameterizedTest
  @MethodSource("tables")
  void aRunStoresItsSuccessOnce(Tables tables) {
    create(tables, 1);
    assertThat(hold(tables, null)).isFalse();
    change(tables, 1, this::take);
    assertThat(hold(tables, null)).isTrue();
    assertThat(tables.history("job")).isEmpty();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isTrue();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isFalse();
    assertThat(hold(tables, null)).isTrue();
    assertThat(tables.history("job")).map(PastRun::outcome).containsExactly(Outcome.SUCCESS);
  }

  @ParameterizedTest
  @MethodSource("tables")
  void aRunThatAnotherHasEndedCannotBeHeld(Tables tables) {
    create(tables, 1);
    change(tables, 1, this::take);
    change(tables, 2, edit -> edit.end(Result.NODE_LOST, ended(Outcome.FAILURE), NOW));
    assertThat(hold(tables, null)).isFalse();
    assertThat(hold(tables, ended(Outcome.SUCCESS))).isFalse();
    assertThat(tables.endedRuns(List.of(FIRST)).get(FIRST).outcome()).isEqualTo(Outcome.FAILURE);
  }
}
