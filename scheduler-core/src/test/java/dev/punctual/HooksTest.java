package dev.punctual;

import static dev.punctual.Fixture.NOTHING;
import static dev.punctual.Fixture.resultOf;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The listener and the decorator, well behaved and not. */
class HooksTest {
  @RegisterExtension final LogCapture log = new LogCapture();
  private final VirtualTime time = Fixture.virtualTime();
  private final Scheduler.Builder builder = Scheduler.builder().timeSource(time);
  private final List<String> events = new ArrayList<>();

  /** Records every event, and then throws. */
  private final class HostileListener implements SchedulerListener {
    private void record(String event) {
      events.add(event);
      throw new AssertionError("listener");
    }

    @Override
    public void beforeRun(TaskFuture<?> task, long latenessNanos) {
      record("late " + latenessNanos);
    }

    @Override
    public void afterRun(TaskFuture<?> task, long durationNanos, Throwable failure) {
      record("took " + durationNanos + " " + failure);
    }

    @Override
    public void cancelled(TaskFuture<?> task) {
      record("cancelled");
    }

    @Override
    public void rejected(TaskFuture<?> task) {
      record("rejected");
    }
  }

  @Test
  void theListenerSeesEveryEventAndItsFailuresHarmNothing() {
    Scheduler scheduler = builder.listener(new HostileListener()).build();
    Future<?> slow = scheduler.schedule(() -> time.advance(Duration.ofNanos(7)), 10, NANOSECONDS);
    scheduler.schedule(ExecutorContract::explode, 12, NANOSECONDS);
    scheduler.submit(NOTHING).cancel(false);
    time.advance(Duration.ofSeconds(1));
    scheduler.shutdown();
    assertThatThrownBy(() -> scheduler.execute(NOTHING))
        .isInstanceOf(RejectedExecutionException.class);

    resultOf(slow);
    assertThat(events)
        .containsExactly(
            "cancelled",
            "late 0",
            "took 7 null",
            "late 5",
            "took 0 java.lang.IllegalStateException: boom",
            "rejected");
    assertThat(log.lines).hasSameSizeAs(events);
  }

  @Test
  void anErrorEndsOnlyItsOwnTaskAndIsLogged() {
    Scheduler scheduler = builder.build();
    Runnable hostile =
        new Runnable() {
          @Override
          public void run() {
            throw new StackOverflowError("deep");
          }

          @Override
          public String toString() {
            return ExecutorContract.explode().toString();
          }
        };
    Future<?> periodic = scheduler.scheduleAtFixedRate(hostile, 0, 1, SECONDS);
    Future<?> next = scheduler.submit(NOTHING);
    time.advance(Duration.ofSeconds(5));
    assertThatThrownBy(periodic::get).hasCauseInstanceOf(StackOverflowError.class);
    resultOf(next);
    assertThat(log.lines).singleElement().asString().contains("will not run again", "deep");
  }

  @Test
  void theDecoratorWrapsEachBodyOnceAndResultsPassThrough() {
    UnaryOperator<Runnable> decorator =
        body -> {
          events.add("wrap");
          return () -> {
            events.add("run");
            body.run();
          };
        };
    Scheduler scheduler = builder.decorator(decorator).build();
    scheduler.scheduleAtFixedRate(NOTHING, 0, 1, SECONDS);
    Future<String> value = scheduler.submit(() -> "value");
    Future<String> checked = scheduler.submit(() -> Files.readString(Path.of("no such file")));
    time.advance(Duration.ofSeconds(1));

    assertThat(events).containsExactly("wrap", "wrap", "wrap", "run", "run", "run", "run");
    assertThat(resultOf(value)).isEqualTo("value");
    assertThatThrownBy(checked::get).hasCauseInstanceOf(IOException.class);
  }

  @Test
  void aDecoratorThatThrowsFailsOnlyThatSubmit() {
    Scheduler scheduler =
        builder
            .queueCapacity(1)
            .decorator(body -> body == NOTHING ? body : (Runnable) ExecutorContract.explode())
            .build();
    assertThatThrownBy(() -> scheduler.submit(() -> 1)).hasMessage("boom");
    Future<?> next = scheduler.submit(NOTHING);
    time.advance(Duration.ZERO);
    resultOf(next);
  }

  @Test
  void aDecoratorThatSkipsACallableFailsItsFuture() {
    Future<?> future = builder.decorator(body -> NOTHING).build().submit(() -> 1);
    time.advance(Duration.ZERO);
    assertThatThrownBy(future::get).hasMessageContaining("without running the task");
  }
}
