package dev.punctual.spring.internal.model.agenda;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.MissedRuns;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.testing.Seeds;
import dev.punctual.spring.testing.Settings;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Plays random histories to the agenda, and checks its accounting against a plain list of every
 * slot.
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
    final List<Result> ofReruns = new ArrayList<>();
    boolean wasStopped;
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
    private boolean hasWaitedForARun;

    History(Random random) {
      this.random = random;
      this.settings = Settings.drawn(random, random.nextBoolean());
      this.policy = new Policy(settings, random.nextLong());
      this.agenda = new Agenda(policy, now);
      Timetable schedule = random.nextBoolean() ? cron(10) : rate(10);
      this.nextToList = schedule.followsWallClock() ? now.plusSeconds(10) : now;
      this.state = JobState.startingAt(schedule, now, schedule.first(now));
    }

    private static Timetable cron(int seconds) {
      return CronTimetable.of("*/" + seconds + " * * * * *", ZoneOffset.UTC);
    }

    private static Timetable rate(int seconds) {
      return IntervalTimetable.rate(0, SECONDS.toNanos(seconds));
    }

    void play() {
      for (int step = 0; step < 70; step++) {
        switch (random.nextInt(14)) {
          case 5 -> backfill();
          case 6 -> stop();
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
          state.running() != null
              || !state.pending().isEmpty()
              || state.backfill() != null
              || !state.nextSlot().isAfter(calm);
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
          Slot slot = slots.get(attempt.slot());
          (attempt.isRerun() ? slot.ofReruns : slot.results).add(result);
          counted -= attempt.isRerun() && result == Result.SUCCEEDED ? 1 : 0;
        }
        if (result != null || state.stopping()) {
          hasWaitedForARun = !attempt.isRerun() && state.backfill() != null;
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
      if (attempt.isRerun()) {
        assertThat(
                gapOf(attempt.slot()) != null
                    || state.openAttempts().anyMatch(open -> open.slot().equals(attempt.slot())))
            .as("it has no success")
            .isTrue();
        slots.get(attempt.slot()).wasStopped |= gapOf(attempt.slot()) == null;
        assertThat(state.requests().slots())
            .as("the order")
            .allMatch(slot -> attempt.number() > 1 || !slot.isBefore(attempt.slot()));
        assertThat(
                state.paused()
                    || policy.due(state.schedule(), state.nextSlot()).isAfter(now)
                    || plan.cause() == Cause.TAKEOVER
                    || isLeftToOthers()
                    || hasWaitedForARun)
            .as("no regular slot is due, or it has let one go first")
            .isTrue();
      } else if (!attempt.onRequest()) {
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

    /** Under {@code skip}, a slot from before this process started is not this one's to run. */
    private boolean isLeftToOthers() {
      return settings.missedRuns() == MissedRuns.SKIP
          && state.nextSlot().isBefore(agenda.joinedAt());
    }

    /** Asks for a part of a gap, or for a slot that is still owed. */
    private void backfill() {
      listSlots();
      if (state.gaps().isEmpty() || random.nextInt(5) == 0) {
        apply(new Event.Rerun(slots.tailMap(state.nextSlot()).keySet().stream().limit(1).toList()));
        return;
      }
      Gap gap = state.gaps().get(random.nextInt(state.gaps().size()));
      List<Instant> meant =
          slots.subMap(gap.first(), true, gap.last(), true).keySet().stream()
              .skip(random.nextInt((int) gap.slots()))
              .limit(3)
              .toList();
      List<Instant> found =
          new PastSlots(List.of(state), state.ledger(), now)
              .between(meant.get(0), meant.get(meant.size() - 1));
      assertThat(found).isEqualTo(meant);
      apply(new Event.Rerun(found));
    }

    private void stop() {
      if (random.nextInt(3) == 0) {
        state
            .openAttempts()
            .filter(attempt -> !attempt.onRequest())
            .forEach(attempt -> slots.get(attempt.slot()).wasStopped = true);
        apply(Event.STOP);
        assertThat(state.pending()).isEmpty();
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
      counted +=
          change.lost().stream()
              .filter(lost -> gapOf(lost.first()) == null)
              .mapToLong(Gap::slots)
              .sum();
      assertThat(!state.stopping() || change.state().pending().isEmpty())
          .as("nothing follows a stop")
          .isTrue();
      state = change.state();
      if (state.gaps().size() < Gaps.MOST) {
        checkEverySlot();
      }
    }

    private Gap gapOf(Instant slot) {
      return state.gaps().stream()
          .filter(gap -> !slot.isBefore(gap.first()) && !slot.isAfter(gap.last()))
          .findAny()
          .orElse(null);
    }

    private void checkEverySlot() {
      slots.forEach(
          (time, slot) -> {
            Gap gap = gapOf(time);
            long open =
                Stream.concat(Stream.ofNullable(state.running()), state.pending().stream())
                    .filter(
                        entry ->
                            entry.attempt().isScheduled() && entry.attempt().slot().equals(time))
                    .count();
            long places =
                open
                    + (time.isBefore(state.nextSlot()) ? 0 : 1)
                    + (gap == null ? 0 : 1)
                    + Collections.frequency(slot.results, Result.SUCCEEDED)
                    + Collections.frequency(slot.ofReruns, Result.SUCCEEDED);
            boolean succeeded =
                slot.results.contains(Result.SUCCEEDED) || slot.ofReruns.contains(Result.SUCCEEDED);
            if (places != 1
                || state.lacksSuccess(time) == succeeded
                || (gap != null && !isTrue(gap.reason(), slot))) {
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
      List<Result> ends = Stream.concat(Stream.ofNullable(last), slot.ofReruns.stream()).toList();
      return switch (reason) {
        case FAILED -> ends.contains(Result.FAILED) || ends.contains(Result.NODE_LOST);
        case STOPPED -> slot.wasStopped;
        case DECLINED -> ends.contains(Result.DECLINED);
        case PAUSED -> last == null && slot.wasPausedWhileOwed;
        case MISSED ->
            last == null
                && (settings.missedRuns() != MissedRuns.CATCH_UP
                    || settings.startLimit() != null
                    || slot.couldBeMissed
                    || slot.wasPausedWhileOwed);
        case LOCK_ERROR, BLOCKED -> false;
      };
    }
  }
}
