package dev.punctual;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledFuture;
import org.junit.jupiter.api.Test;

class VirtualTimeTest {
  private final VirtualTime time = Fixture.virtualTime();
  private final Scheduler scheduler = Scheduler.builder().timeSource(time).build();

  @Test
  void tasksRunOnTheCallerWithBothClocksAtTheirDeadline() {
    Future<String> seen =
        scheduler.schedule(
            () -> time.clock().instant() + " " + scheduler.inSchedulerThread(), 1, HOURS);
    time.advance(Duration.ofHours(1).minusNanos(1));
    assertThat(seen).isNotDone();
    time.advance(Duration.ofDays(1));
    assertThat(seen).isDone();
    assertThat(Fixture.resultOf(seen)).isEqualTo("2030-01-01T01:00:00Z true");
    assertThat(scheduler.inSchedulerThread()).isFalse();
    assertThat(scheduler.stats().threads()).isZero();
  }

  @Test
  void schedulersThatShareItRunInOneOrder() {
    List<String> order = new ArrayList<>();
    scheduler.scheduleAtFixedRate(() -> order.add("first"), 2, 2, SECONDS);
    time.advance(Duration.ofSeconds(1));
    Scheduler second = Scheduler.builder().timeSource(time).build();
    second.scheduleAtFixedRate(() -> order.add("second"), 2, 2, SECONDS);
    time.parkNanos(SECONDS.toNanos(4));
    assertThat(order).containsExactly("first", "second", "first", "second");
  }

  @Test
  void settingTheWallClockRunsNothing() {
    ScheduledFuture<?> future = scheduler.schedule(Fixture.NOTHING, 2, SECONDS);
    time.advance(Duration.ofSeconds(1));
    time.setWallClock(Instant.parse("2040-01-01T00:00:00Z"));
    assertThat(ZonedDateTime.now(time.clock().withZone(ZoneOffset.ofHours(2))))
        .hasToString("2040-01-01T02:00+02:00");
    assertThat(future.getDelay(SECONDS)).isEqualTo(1);
  }

  @Test
  void aListenerSeesTheWallClockThatWasSetAndHearsOfNoAdvance() {
    List<Instant> seen = new ArrayList<>();
    time.whenWallClockIsSet(() -> seen.add(time.clock().instant()));
    time.advance(Duration.ofDays(1));
    time.setWallClock(Instant.EPOCH);
    assertThat(seen).containsExactly(Instant.EPOCH);
  }

  @Test
  void interruptsPassNeitherToATaskNorFromIt() {
    Future<Boolean> inherited = scheduler.submit(() -> Thread.currentThread().isInterrupted());
    Thread.currentThread().interrupt();
    time.advance(Duration.ZERO);
    assertThat(Thread.interrupted()).isTrue();
    assertThat(Fixture.resultOf(inherited)).isFalse();

    scheduler.execute(() -> Thread.currentThread().interrupt());
    time.advance(Duration.ZERO);
    assertThat(Thread.interrupted()).isFalse();
  }

  @Test
  void virtualTimeGoesNeitherBackNorPastItsRange() {
    assertThatThrownBy(() -> time.advance(Duration.ofSeconds(-1))).hasMessageContaining("PT-1S");
    assertThatThrownBy(() -> time.advance(Duration.ofDays(200_000))).hasMessageContaining("292");
  }

  @Test
  void closeDoesNotWaitForTimeThatWillNotPass() {
    Future<?> future = scheduler.schedule(Fixture.NOTHING, 1, HOURS);
    scheduler.close();
    assertThat(future).isCancelled();
  }
}
