package dev.punctual;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SmallHeapTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"overload", "submit", "worker", "task"})
  void theSchedulerOutlivesAShortageOfMemory(String scenario) throws Exception {
    Path output = folder.resolve("output");
    Process child =
        ChildJvm.of("24m", Scenarios.class, scenario).redirectOutput(output.toFile()).start();
    try {
      child.waitFor(80, SECONDS);
      assertThat(Files.readString(output)).contains("survived " + scenario);
    } finally {
      child.destroyForcibly();
    }
  }

  static final class Scenarios {
    private static final LongAdder ran = new LongAdder();
    private static final Runnable COUNT = ran::increment;
    private static Object[] ballast;

    private Scenarios() {}

    public static void main(String[] args) throws Exception {
      Scheduler scheduler =
          Scheduler.builder()
              .queueCapacity(args[0].equals("overload") ? 10_000 : 10_000_000)
              .build();
      try {
        Fixture.resultOf(scheduler.submit(Fixture.NOTHING));
        long accepted =
            switch (args[0]) {
              case "overload" -> overload(scheduler);
              case "submit" -> submitUntilFull(scheduler);
              case "task" -> failWhileFull(scheduler);
              default -> starveTheWorker(scheduler);
            };
        Fixture.spinUntil(() -> scheduler.stats().pending() + scheduler.stats().running() == 0);
        Fixture.resultOf(scheduler.schedule(Fixture.NOTHING, 10, MILLISECONDS));
        assertThat(ran.sum()).isPositive().isEqualTo(accepted);
        System.out.println("survived " + args[0]);
      } finally {
        scheduler.shutdownNow();
      }
    }

    /** A million tasks would need twice the heap. */
    private static long overload(Scheduler scheduler) {
      scheduler.pause();
      long accepted = 0;
      for (int i = 0; i < 1_000_000; i++) {
        try {
          scheduler.schedule(COUNT, 10, MILLISECONDS);
          accepted++;
        } catch (RejectedExecutionException expected) {
          assertThat(accepted).isEqualTo(10_000);
        }
      }
      scheduler.resume();
      return accepted;
    }

    private static long submitUntilFull(Scheduler scheduler) {
      ballast = new Object[] {new byte[10_000_000]};
      scheduler.pause();
      long accepted = 0;
      for (int failures = 0; failures < 5; ) {
        try {
          scheduler.schedule(COUNT, accepted % 1_000, MILLISECONDS);
          accepted++;
        } catch (OutOfMemoryError expected) {
          failures++;
        }
      }
      ballast = null;
      assertThat(scheduler.stats().pending()).isEqualTo(accepted);
      scheduler.resume();
      return accepted;
    }

    /** Cascading and re-arming both need memory, and here there is none when they are due. */
    private static long starveTheWorker(Scheduler scheduler) throws InterruptedException {
      scheduler.pause();
      int timers = 20_000;
      for (int i = 0; i < timers; i++) {
        scheduler.schedule(COUNT, 200_000 + i * 40L, MICROSECONDS);
      }
      AtomicInteger ticks = new AtomicInteger();
      Future<?> ticker =
          scheduler.scheduleWithFixedDelay(ticks::incrementAndGet, 0, 3, MILLISECONDS);
      scheduler.resume();
      scheduler.pause();
      Thread.sleep(1);
      for (int size = 1 << 16; size > 0; size /= 4) {
        fillWith(size);
      }
      scheduler.resume();
      Thread.sleep(1_500);
      ballast = null;
      int before = ticks.get();
      Fixture.spinUntil(() -> ticks.get() > before + 3);
      ticker.cancel(false);
      return timers;
    }

    /** The failure cannot even be logged, as the heap stays full until its future is complete. */
    private static long failWhileFull(Scheduler scheduler) throws InterruptedException {
      scheduler.schedule(COUNT, 1, SECONDS);
      Runnable hog =
          () -> {
            for (int size = 1 << 16; size > 0; size /= 4) {
              fillWith(size);
            }
            while (ballast != null) {
              ballast = new Object[] {ballast};
            }
          };
      Thread.sleep(1);
      Future<?> future = scheduler.scheduleAtFixedRate(hog, 200, 200, MILLISECONDS);
      for (int i = 0; i < 2_000 && !future.isDone(); i++) {
        Thread.sleep(10);
      }
      ballast = null;
      assertThatThrownBy(() -> future.get(1, SECONDS)).hasCauseInstanceOf(OutOfMemoryError.class);
      return 1;
    }

    private static void fillWith(int size) {
      boolean room = true;
      while (room) {
        try {
          Object[] link = new Object[size];
          link[0] = ballast;
          ballast = link;
        } catch (OutOfMemoryError full) {
          room = false;
        }
      }
    }
  }
}
