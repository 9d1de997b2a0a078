package dev.punctual.spring.internal.agenda;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.settings.JobSettings;
import dev.punctual.spring.internal.timetable.CronTimetable;
import dev.punctual.spring.internal.timetable.IntervalTimetable;
import dev.punctual.spring.internal.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.testing.Seeds;
import dev.punctual.spring.testing.Settings;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Plays random histories to the agenda, and checks its books against a plain list of every slot.
 */
class AgendaModelTest {
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  @Test
  void everySlotIsInExactlyOnePlaceAndEveryGapHasATrueReason() {
    Seeds.each(1_500, seed -> new History(new Random(seed)).play());
  }

  /** What the model knows of one slot. */
  private static final class Slot {
    final List<Result> results = new ArrayList<>();
    boolean wasPausedWhileOwed;
    boolean couldBeMissed;
  }

  private static final class History {
    private final Random random;
    private final JobSettings settings;
    private final Policy policy;
    private final NavigableMap<Instant, Slot> slots = new TreeMap<>();
    private Agenda agenda;
    private JobState state;
    private Instant now = START;
    private int periodSeconds = 10;
    private Instant nextToList;
    private long counted;

    History(Random random) {
      this.random = random;
      this.settings = Settings.drawn(random, random.nextBoolean());
      this.policy = new Policy(settings, random.nextLong());
      this.agenda = new Agenda(policy, now);
      Timetable schedule = random.nextBoolean() ? cron(10) : rate(10);
      this.nextToList = schedule.followsWallClock() ? now.plusSeconds(10) : now;
      this.state = JobState.startingAt(schedule, schedule.first(now));
    }

    private static Timetable cron(int seconds) {
      return CronTimetable.of("*/" + seconds + " * * * * *", ZoneOffset.UTC);
    }

    private static Timetable rate(int seconds) {
      return IntervalTimetable.rate(0, SECONDS.toNanos(seconds));
    }

    void play() {
      for (int step = 0; step < 70; step++) {
        switch (random.nextInt(12)) {
          case 0 -> apply(state.paused() ? Event.RESUME : Event.PAUSE);
          case 1 -> apply(state.paused() && random.nextBoolean() ? Event.RESUME : Event.REQUEST);
          case 2 -> pass(random.nextInt(8) == 0 ? 60_000 : 6_000);
          case 3 -> reschedule();
          case 4 -> agenda = new Agenda(policy, now);
          default ->
              work(
                  Seeds.oneOf(
                      random,
                      Result.SUCCEEDED,
                      Result.SUCCEEDED,
                      Result.FAILED,
                      Result.FAILED,
                      Result.NODE_LOST,
                      Result.STOPPED,
                      Result.DECLINED,
                      null));
        }
      }
      apply(Event.RESUME);
      Instant calm = now;
      for (int step = 0;
          state.running() != null || !state.pending().isEmpty() || !state.nextSlot().isAfter(calm);
          step++) {
        assertThat(step).as("every slot that is owed ends").isLessThan(1_000);
        work(Result.SUCCEEDED);
      }
    }

    /**
     * Ends the attempt in progress, or gives it back if there is no result. If none is, does the
     * next step.
     */
    private void work(Result result) {
      if (state.running() != null) {
        Attempt attempt = state.running().attempt();
        if (result != null && !attempt.onRequest()) {
          slots.get(attempt.slot()).results.add(result);
        }
        apply(result == null ? Event.GIVE_BACK : new Event.End(result));
        return;
      }
      Step step = agenda.next(state, now);
      if (step.due().isAfter(now)) {
        now = step.due();
      } else if (step instanceof Step.Plan plan) {
        checkMayStart(plan);
        apply(new Event.Take(plan));
        assertThat(state.running().attempt()).isEqualTo(plan.attempt());
      } else {
        JobState before = state;
        apply(Event.SETTLE);
        assertThat(state).as("settling gets somewhere").isNotEqualTo(before);
      }
    }

    private void checkMayStart(Step.Plan plan) {
      listSlots();
      Attempt attempt = plan.attempt();
      if (!attempt.onRequest()) {
        assertThat(state.paused()).as("paused").isFalse();
        assertThat(slots).as("the slots that have come").containsKey(attempt.slot());
        assertThat(slots.get(attempt.slot()).results)
            .hasSize(attempt.number() - 1)
            .doesNotContain(Result.SUCCEEDED);
      }
      assertThat(attempt.failures()).isLessThanOrEqualTo(settings.retryCount());
      if (plan.cause() == Cause.SLOT && settings.startLimit() != null) {
        assertThat(attempt.slot().plus(settings.startLimit())).isAfterOrEqualTo(now);
      }
    }

    private void pass(int mostMillis) {
      now = now.plusMillis(random.nextInt(mostMillis));
    }

    private void reschedule() {
      int seconds = Seeds.oneOf(random, 12, 15, 20);
      Timetable schedule = random.nextBoolean() ? cron(seconds) : rate(seconds);
      if (random.nextInt(3) > 0 || schedule.isSameAs(state.schedule())) {
        return;
      }
      listSlots();
      slots.values().forEach(slot -> slot.couldBeMissed = true);
      periodSeconds = seconds;
      nextToList =
          schedule.followsWallClock()
              ? Instant.ofEpochSecond((now.getEpochSecond() / seconds + 1) * seconds)
              : now.plusSeconds(seconds);
      apply(new Event.Reschedule(schedule));
    }

    private void listSlots() {
      while (!nextToList.isAfter(now)) {
        slots.put(nextToList, new Slot());
        nextToList = nextToList.plusSeconds(periodSeconds);
      }
    }

    private void apply(Event event) {
      listSlots();
      if (state.paused()) {
        slots.forEach((time, slot) -> slot.wasPausedWhileOwed |= gapOf(time) == null);
      }
      Change change = agenda.apply(state, event, now);
      state = change.state();
      counted += change.lost().stream().mapToLong(Gap::slots).sum();
      if (state.gaps().size() < Gaps.MOST) {
        checkBooks();
      }
    }

    private Gap gapOf(Instant slot) {
      return state.gaps().stream()
          .filter(gap -> !slot.isBefore(gap.first()) && !slot.isAfter(gap.last()))
          .findAny()
          .orElse(null);
    }

    private void checkBooks() {
      slots.forEach(
          (time, slot) -> {
            Gap gap = gapOf(time);
            long open =
                Stream.concat(Stream.ofNullable(state.running()), state.pending().stream())
                    .filter(
                        entry ->
                            !entry.attempt().onRequest() && entry.attempt().slot().equals(time))
                    .count();
            long places =
                open
                    + (time.isBefore(state.nextSlot()) ? 0 : 1)
                    + (gap == null ? 0 : 1)
                    + (slot.results.contains(Result.SUCCEEDED) ? 1 : 0);
            if (places != 1 || (gap != null && !isTrue(gap.reason(), slot))) {
              throw new AssertionError(
                  time + " had " + slot.results + ", and is in " + places + " places of " + state);
            }
          });
      long inGaps = 0;
      for (Gap gap : state.gaps()) {
        assertThat(slots.subMap(gap.first(), true, gap.last(), true).size()).isEqualTo(gap.slots());
        Instant next = slots.higherKey(gap.last());
        if (next != null && !slots.get(gap.last()).couldBeMissed && gapOf(next) != null) {
          assertThat(gapOf(next).reason())
              .as("neighbours of one reason are one gap")
              .isNotEqualTo(gap.reason());
        }
        inGaps += gap.slots();
      }
      assertThat(inGaps).isEqualTo(counted);
    }

    private boolean isTrue(Gap.Reason reason, Slot slot) {
      Result last = slot.results.isEmpty() ? null : slot.results.get(slot.results.size() - 1);
      return switch (reason) {
        case FAILED -> last == Result.FAILED || last == Result.NODE_LOST;
        case STOPPED -> last == Result.STOPPED;
        case DECLINED -> last == Result.DECLINED;
        case PAUSED -> last == null && slot.wasPausedWhileOwed;
        case MISSED ->
            last == null
                && (settings.missedRuns() != MissedRuns.CATCH_UP
                    || settings.startLimit() != null
                    || slot.couldBeMissed
                    || slot.wasPausedWhileOwed);
        case LOCK_ERROR -> false;
      };
    }
  }
}
