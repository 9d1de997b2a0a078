package dev.punctual;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RepeatingTest {
  @RegisterExtension final LogCapture log = new LogCapture();
  private final VirtualTime time = Fixture.virtualTime();
  private final AtomicLong reportedMissed = new AtomicLong();
  private final Scheduler scheduler =
      Scheduler.builder()
          .timeSource(time)
          .listener(
              new SchedulerListener() {
                @Override
                public void missed(TaskFuture<?> task, long runs) {
                  reportedMissed.addAndGet(runs);
                }
              })
          .build();
  private final List<Long> startSeconds = new ArrayList<>();

  private void record() {
    startSeconds.add(NANOSECONDS.toSeconds(time.nanoTime()));
  }

  @Test
  void aHundredYearTimerLeavesNoGapInAMonthOfTicks() {
    Future<?> far = scheduler.schedule(Fixture.NOTHING, 36_525, DAYS);
    scheduler.scheduleAtFixedRate(this::record, 10, 10, SECONDS);
    time.advance(Duration.ofDays(30));
    assertThat(startSeconds)
        .isEqualTo(LongStream.rangeClosed(1, 259_200).map(i -> i * 10).boxed().toList());
    assertThat(far).isNotDone();
  }

  @ParameterizedTest
  @CsvSource({
    "CATCH_UP, 35, '[0, 35, 35, 35, 40, 50]', 0",
    "RUN_ONCE, 35, '[0, 35, 40, 50]', 2",
    "SKIP, 35, '[0, 40, 50]', 3",
    "SKIP, 30, '[0, 30, 40, 50]', 2"
  })
  void missedRunsFollowThePolicyAndKeepTheRhythm(
      MissedRuns policy, int firstRunSeconds, String starts, long missed) {
    Runnable slowOnce =
        () -> {
          record();
          time.advance(Duration.ofSeconds(startSeconds.size() == 1 ? firstRunSeconds : 0));
        };
    scheduler.scheduleAtFixedRate(slowOnce, 0, 10, SECONDS, policy);
    time.advance(Duration.ofSeconds(50));
    assertThat(startSeconds).hasToString(starts);
    assertThat(scheduler.stats().missed()).isEqualTo(missed);
    assertThat(reportedMissed).hasValue(missed);
  }

  @ParameterizedTest
  @EnumSource(names = {"RUN_ONCE", "SKIP"})
  void aStallIsFollowedByOneRun(MissedRuns policy) {
    scheduler.schedule(() -> time.advance(Duration.ofSeconds(34)), 1, SECONDS);
    scheduler.scheduleAtFixedRate(this::record, 0, 10, SECONDS, policy);
    time.advance(Duration.ofSeconds(40));
    assertThat(startSeconds).containsExactly(0L, 35L, 40L);
  }

  @Test
  void aComputedRhythmEndsOnANegativeDelay() {
    Iterator<Long> delays = List.of(SECONDS.toNanos(1), 0L, SECONDS.toNanos(4), -1L).iterator();
    TaskFuture<?> future =
        scheduler.scheduleRepeating(this::record, 2, SECONDS, ended -> delays.next());
    time.advance(Duration.ofMinutes(1));
    assertThat(startSeconds).containsExactly(2L, 3L, 3L, 7L);
    assertThat(future.isPeriodic()).isTrue();
    assertThat((Object) Fixture.resultOf(future)).isNull();
  }

  @Test
  void aComputedRhythmIsToldWhenTheRunEndedOnTheTimeSourcesScale() {
    time.advance(Duration.ofSeconds(3));
    long minute = MINUTES.toNanos(1);
    Scheduler.builder()
        .timeSource(time)
        .build()
        .scheduleRepeating(this::record, 0, SECONDS, ended -> minute - ended % minute);
    time.advance(Duration.ofMinutes(2));
    assertThat(startSeconds).containsExactly(3L, 60L, 120L);
  }

  @Test
  void aRhythmThatThrowsFailsTheFuture() {
    Future<?> future =
        scheduler.scheduleRepeating(
            this::record, 0, SECONDS, ended -> (long) ExecutorContract.explode());
    time.advance(Duration.ZERO);
    assertThatThrownBy(future::get).hasRootCauseMessage("boom");
    assertThat(log.lines).singleElement().asString().contains("will not run again");
  }

  @Test
  void reschedulingDuringARunMovesOnlyTheNextOne() {
    AtomicReference<TaskFuture<?>> self = new AtomicReference<>();
    Runnable body =
        () -> {
          record();
          if (startSeconds.size() == 1) {
            self.get().reschedule(3, SECONDS);
          }
        };
    self.set(scheduler.scheduleAtFixedRate(body, 0, 10, SECONDS));
    time.advance(Duration.ofSeconds(25));
    assertThat(startSeconds).containsExactly(0L, 3L, 13L, 23L);
  }
}
