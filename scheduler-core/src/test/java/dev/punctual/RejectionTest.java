package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class RejectionTest {
  private final VirtualTime time = Fixture.virtualTime();
  private final Scheduler.Builder oneOnly = Scheduler.builder().timeSource(time).queueCapacity(1);

  @Test
  void aFullQueueSaysSoAndRecovers() {
    Scheduler scheduler = oneOnly.build();
    Future<?> first = scheduler.schedule(NOTHING, 1, HOURS);
    assertThatThrownBy(() -> scheduler.execute(NOTHING))
        .isInstanceOf(RejectedExecutionException.class)
        .hasMessageContaining("capacity of 1");
    first.cancel(false);
    assertThat((Future<?>) scheduler.submit(NOTHING)).isNotDone();

    scheduler.shutdown();
    assertThatThrownBy(() -> scheduler.execute(NOTHING)).hasMessageContaining("shut down");
  }

  @Test
  void aRepeatingTaskKeepsItsPlaceWhileItRunsAndFreesItOnce() {
    Scheduler scheduler = oneOnly.rejectionHandler((task, reason) -> task.cancel(false)).build();
    AtomicReference<Future<?>> self = new AtomicReference<>();
    Runnable body =
        () -> {
          scheduler.execute(NOTHING);
          if (scheduler.stats().runs() == 3) {
            self.get().cancel(false);
          }
        };
    self.set(scheduler.scheduleAtFixedRate(body, 1, 1, SECONDS));
    time.advance(Duration.ofSeconds(5));
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(0, 0, 0, 0, 1, 3, 0, 0, 1, 3, 0));
    assertThat((Future<?>) scheduler.submit(NOTHING)).isNotDone();
    assertThat((Future<?>) scheduler.submit(NOTHING)).isCancelled();
  }

  @Test
  void aHandlerCanRunTheTaskItself() {
    Scheduler scheduler = oneOnly.rejectionHandler((task, reason) -> task.run()).build();
    scheduler.schedule(NOTHING, 1, HOURS);
    assertThat(Fixture.resultOf(scheduler.submit(() -> "by the caller")))
        .isEqualTo("by the caller");
    assertThat((Future<?>) scheduler.scheduleAtFixedRate(NOTHING, 0, 1, SECONDS)).isCancelled();
    assertThat(scheduler.stats()).isEqualTo(new SchedulerStats(0, 1, 0, 0, 2, 2, 1, 0, 0, 1, 0));
  }

  @Test
  void cancellingARejectedTaskReleasesItsWaiters() {
    Scheduler scheduler = oneOnly.rejectionHandler((task, reason) -> {}).build();
    scheduler.shutdown();
    TaskFuture<?> rejected = scheduler.submit(NOTHING);
    AtomicBoolean told = new AtomicBoolean();
    rejected.whenDone(() -> told.set(true));
    assertThat(rejected.cancel(false)).isTrue();
    assertThat(told).isTrue();
  }
}
