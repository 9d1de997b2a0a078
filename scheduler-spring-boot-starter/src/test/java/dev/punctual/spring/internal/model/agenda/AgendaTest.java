package dev.punctual.spring.internal.model.agenda;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.testing.Settings;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Single rules, with no clock, thread or store. Times are seconds since midnight. */
class AgendaTest {
  private static final Instant MIDNIGHT = Instant.parse("2030-01-01T00:00:00Z");
  private static final Timetable HOURLY = CronTimetable.of("0 0 * * * *", ZoneOffset.UTC);

  private Agenda agenda;
  private JobState state;

  private static Instant at(long second) {
    return MIDNIGHT.plusSeconds(second);
  }

  private void start(Timetable schedule, Object... settings) {
    agenda = new Agenda(new Policy(Settings.of(settings), 1), MIDNIGHT);
    state = JobState.startingAt(schedule, MIDNIGHT, schedule.first(MIDNIGHT));
  }

  private Change apply(long second, Event event) {
    Change change = agenda.apply(state, event, at(second));
    state = change.state();
    return change;
  }

  private Step.Plan take(long second) {
    Step.Plan plan = (Step.Plan) agenda.next(state, at(second));
    assertThat(plan.due()).isBeforeOrEqualTo(at(second));
    apply(second, new Event.Take(plan));
    return plan;
  }

  private void run(long second, Result result) {
    take(second);
    apply(second, new Event.End(result));
  }

  private static Gap gap(long first, long last, long slots, Gap.Reason reason) {
    return new Gap(at(first), at(last), slots, reason);
  }

  @Test
  void aSlotThatWasAskedForWaitsForItsMethodsOwnLock() {
    start(HOURLY);
    apply(1, new Event.Rerun(List.of(at(0))));
    run(1, Result.METHOD_LOCKED);
    assertThat(take(11).attempt()).isEqualTo(Attempt.first(at(0), Attempt.Origin.RERUN));
  }

  @Test
  void aFamilysPauseThatComesLateUndoesNoResume() {
    start(HOURLY);
    apply(1, new Event.PauseFamily(false, 2, null));
    apply(2, new Event.PauseFamily(true, 1, null));
    assertThat(state.paused()).isFalse();
  }

  @Test
  void aPauseThatIsOverBeforeTheJitterIsLosesNothing() {
    start(CronTimetable.of("0 0 3 * * *", ZoneOffset.UTC), "jitter", Duration.ofHours(2));
    Instant due = agenda.next(state, MIDNIGHT).due();
    assertThat(due).isAfter(at(10_861));

    apply(10_860, Event.PAUSE);
    apply(10_861, Event.RESUME);

    assertThat(agenda.next(state, at(10_861)).due()).isEqualTo(due);
    assertThat(state.gaps()).isEmpty();
  }

  @Test
  void aRetryFollowsAResumeUnlessTheNextSlotHasComeDue() {
    start(HOURLY, "retries", 9);
    run(3_600, Result.FAILED);
    apply(3_601, Event.PAUSE);
    apply(5_000, Event.RESUME);
    assertThat(take(5_000).attempt().number()).isEqualTo(2);

    apply(5_000, new Event.End(Result.FAILED));
    apply(5_001, Event.PAUSE);
    apply(7_300, Event.RESUME);

    assertThat(state.gaps())
        .containsExactly(
            gap(7_200, 7_200, 1, Gap.Reason.PAUSED), gap(3_600, 3_600, 1, Gap.Reason.FAILED));
    assertThat(agenda.next(state, at(7_300)).due()).isEqualTo(at(10_800));
  }

  @Test
  void aPauseWithinOneLongRunCausesNoBurst() {
    start(IntervalTimetable.rate(0, SECONDS.toNanos(10)));
    take(0);
    apply(1, Event.PAUSE);
    apply(604, Event.RESUME);
    apply(605, new Event.End(Result.SUCCEEDED));

    assertThat(agenda.next(state, at(605)).due()).isEqualTo(at(610));
    assertThat(state.gaps()).containsExactly(gap(10, 600, 60, Gap.Reason.PAUSED));
  }

  @Test
  void aFixedDelayThatIsSetDuringARunCountsFromItsEnd() {
    start(IntervalTimetable.delay(0, SECONDS.toNanos(10)));
    take(0);
    apply(1, new Event.Reschedule(IntervalTimetable.delay(0, SECONDS.toNanos(20))));
    apply(100, new Event.End(Result.SUCCEEDED));

    assertThat(agenda.next(state, at(100)).due()).isEqualTo(at(120));
  }

  @Test
  void theFailuresOfAFixedDelayAreOneGapUntilASuccessPartsThem() {
    start(IntervalTimetable.delay(0, SECONDS.toNanos(10)));
    run(0, Result.FAILED);
    run(13, Result.FAILED);
    run(23, Result.SUCCEEDED);
    run(33, Result.FAILED);

    assertThat(state.gaps())
        .containsExactly(gap(33, 33, 1, Gap.Reason.FAILED), gap(0, 10, 2, Gap.Reason.FAILED));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void afterAClockThatWasAYearAheadTheJobGoesOnFromTheTrueTime(boolean cron) {
    start(
        cron ? HOURLY : IntervalTimetable.rate(HOURS.toNanos(1), HOURS.toNanos(1)),
        "missedRuns",
        MissedRuns.RUN_ONCE);
    run(DAYS.toSeconds(365), Result.FAILED);

    assertThat(agenda.next(state, at(7_200))).isEqualTo(new Step.Settle(at(7_200)));
    assertThat(apply(7_200, Event.SETTLE).correctedClock()).isTrue();

    assertThat(agenda.next(state, at(7_200)).due()).isEqualTo(at(10_800));
    assertThat(state.gaps()).containsExactly(gap(3_600, 7_200, 2, Gap.Reason.MISSED));
  }

  @Test
  void aClockThatIsPutRightLosesNoSlotOfTheNextHours() {
    start(CronTimetable.of("0 0 3 * * *", ZoneOffset.UTC));
    state = JobState.startingAt(state.configured(), MIDNIGHT, at(86_400 + 10_800));

    apply(7_200, new Event.ClockStep(-HOURS.toNanos(10)));

    assertThat(agenda.next(state, at(7_200)).due()).isEqualTo(at(10_800));
  }

  @Test
  void slotsPastTheirLimitAreCountedThoughALaterOneIsDue() {
    start(IntervalTimetable.rate(0, SECONDS.toNanos(10)), "startWithin", Duration.ofSeconds(15));

    assertThat(agenda.next(state, at(31))).isInstanceOf(Step.Settle.class);
    assertThat(apply(31, Event.SETTLE).missed()).isEqualTo(2);
  }

  @Test
  void anyNumberOfClosesHandARunOverButOnlyThreeLostNodesDo() {
    start(HOURLY);
    IntStream.range(0, 9).forEach(close -> run(3_600, Result.STOPPED));
    IntStream.range(0, 3).forEach(loss -> run(3_600, Result.NODE_LOST));
    assertThat(state.gaps()).isEmpty();

    run(3_600, Result.NODE_LOST);

    assertThat(state.gaps()).containsExactly(gap(3_600, 3_600, 1, Gap.Reason.FAILED));
  }

  @Test
  void aMethodsOwnLockMakesAGapOfAFirstAttemptAndAnyOtherWait() {
    start(HOURLY, "durable", true);
    run(3_600, Result.METHOD_LOCKED);
    run(7_200, Result.NODE_LOST);
    run(7_200, Result.METHOD_LOCKED);

    assertThat(agenda.next(state, at(7_200)).due()).isEqualTo(at(7_210));
    run(7_210, Result.SUCCEEDED);
    assertThat(state.gaps()).containsExactly(gap(3_600, 3_600, 1, Gap.Reason.DECLINED));
  }

  @Test
  void aLongInitialDelayIsNoSignOfAWrongClock() {
    start(IntervalTimetable.rate(DAYS.toNanos(10), HOURS.toNanos(1)));

    assertThat(agenda.next(state, MIDNIGHT).due()).isEqualTo(MIDNIGHT.plus(Duration.ofDays(10)));
  }

  @Test
  void aYearOfMissedSlotsIsCountedTruly() {
    start(
        CronTimetable.of("*/5 * * * * *", ZoneId.of("Europe/Berlin")),
        "missedRuns",
        MissedRuns.RUN_ONCE);
    long year = DAYS.toSeconds(365);

    assertThat(take(year).attempt().slot()).isEqualTo(at(year));
    assertThat(state.gaps()).containsExactly(gap(5, year - 5, year / 5 - 1, Gap.Reason.MISSED));
  }

  @Test
  void aRequestToAPausedJobDoesNotStartTheRunThatItsNodeLost() {
    start(HOURLY);
    run(3_600, Result.NODE_LOST);
    apply(3_601, Event.PAUSE);
    apply(3_602, Event.REQUEST);

    assertThat(take(3_602).cause()).isEqualTo(Cause.REQUEST);
    apply(3_603, new Event.End(Result.SUCCEEDED));
    assertThat(agenda.next(state, at(3_603))).isInstanceOf(Step.Settle.class);

    apply(3_604, Event.RESUME);
    assertThat(take(3_604).attempt())
        .isEqualTo(new Attempt(at(3_600), 2, Attempt.Origin.SCHEDULE, 0, 1));
  }

  @Test
  void aSlotThatAnotherNodeHasIsNoGapAndPartsTwo() {
    start(HOURLY);
    run(3_600, Result.LOCK_ERROR);
    run(7_200, Result.LOCKED);
    run(10_800, Result.LOCK_ERROR);

    assertThat(state.gaps()).map(Gap::first).containsExactly(at(10_800), at(3_600));
  }

  @Test
  void everyGapIsKept() {
    start(HOURLY);
    for (int hour = 1; hour <= 300; hour++) {
      run(hour * 3_600L, hour % 2 == 0 ? Result.FAILED : Result.SUCCEEDED);
    }

    assertThat(state.gaps())
        .hasSize(150)
        .startsWith(gap(1_080_000, 1_080_000, 1, Gap.Reason.FAILED));
  }

  @Test
  void aSlotFromBeforeThisProcessIsLeftToOtherNodesForALease() {
    start(HOURLY, "missedRuns", MissedRuns.SKIP);
    agenda = new Agenda(new Policy(Settings.of("missedRuns", MissedRuns.SKIP), 1), at(3_601));

    assertThat(apply(3_602, Event.SETTLE).missed()).isZero();
    assertThat(agenda.next(state, at(3_602))).isEqualTo(new Step.Settle(at(3_630)));
    assertThat(apply(3_630, Event.SETTLE).missed()).isEqualTo(1);
  }
}
