package dev.punctual;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Drives the whole scheduler and a sorted set with the same random operations, in virtual time. */
class SchedulerModelTest {
  @RegisterExtension final LogCapture log = new LogCapture();

  private enum Kind {
    ONCE,
    RATE,
    DELAY
  }

  private static final class Timer {
    int id;
    Kind kind;
    long period;
    long cost;
    int failsInRun;
    long nominal;
    long deadline;
    long order;
    int runs;
    String fate = "pending";
    TaskFuture<?> future;
  }

  /** The specification: a sorted set, with no wheel, no shards and no bounds. */
  private static final class Model {
    final TreeSet<Timer> queue =
        new TreeSet<>(
            Comparator.<Timer>comparingLong(t -> t.deadline).thenComparingLong(t -> t.order));
    final List<String> runs = new ArrayList<>();
    final List<Timer> accepted = new ArrayList<>();
    long now;
    long order;
    long rejected;
    boolean shutdown;
    boolean paused;

    void enqueue(Timer timer, long nominal) {
      timer.nominal = nominal;
      timer.deadline = Math.max(nominal, now);
      timer.order = order++;
      queue.add(timer);
    }

    boolean cancel(Timer timer) {
      boolean pending = queue.remove(timer);
      if (pending) {
        timer.fate = "cancelled";
      }
      return pending;
    }

    void advance(long nanos) {
      long end = now + nanos;
      while (!paused && !queue.isEmpty() && queue.first().deadline <= end) {
        Timer timer = queue.pollFirst();
        now = Math.max(now, timer.deadline);
        runs.add(timer.id + "@" + now);
        now += timer.cost;
        if (++timer.runs == timer.failsInRun) {
          timer.fate = "failed";
        } else if (timer.kind == Kind.ONCE) {
          timer.fate = "succeeded";
        } else {
          enqueue(timer, (timer.kind == Kind.RATE ? timer.nominal : now) + timer.period);
        }
      }
      now = Math.max(now, end);
    }

    long count(String fate) {
      return accepted.stream().filter(timer -> timer.fate.equals(fate)).count();
    }

    SchedulerStats stats() {
      long overdue = queue.isEmpty() ? 0 : Math.max(0, now - queue.first().deadline);
      return new SchedulerStats(
          0,
          queue.size(),
          0,
          overdue,
          accepted.size(),
          rejected,
          count("succeeded"),
          count("failed"),
          count("cancelled"),
          runs.size(),
          0);
    }
  }

  private static final class Trial {
    final Random random;
    final int bits;
    final int capacity;
    final VirtualTime time = Fixture.virtualTime();
    final Scheduler scheduler;
    final Model model = new Model();
    final List<String> runs = new ArrayList<>();

    Trial(long seed) {
      random = new Random(seed);
      bits = 10 + random.nextInt(42);
      capacity = random.nextInt(3) == 0 ? 30 : Integer.MAX_VALUE;
      scheduler = Scheduler.builder().timeSource(time).queueCapacity(capacity).build();
    }

    void run() {
      for (int step = 0; step < 400; step++) {
        int action = random.nextInt(400);
        if (action < 190) {
          long delay = Seeds.anyMagnitude(random, bits) - 1;
          for (int i = action < 3 ? 80 : 1; i > 0; i--) {
            schedule(delay);
          }
        } else if (action < 290) {
          cancelOrMove(action < 260);
        } else if (action < 390) {
          long nanos = Seeds.anyMagnitude(random, bits);
          time.advance(Duration.ofNanos(nanos));
          model.advance(nanos);
        } else if (action < 399) {
          pause(action < 392);
        } else if (step > 200) {
          shutdown(random.nextBoolean());
        }
        assertThat(scheduler.stats()).isEqualTo(model.stats());
        assertThat(scheduler.isTerminated()).isEqualTo(model.shutdown && model.queue.isEmpty());
      }
      assertThat(runs).isEqualTo(model.runs);
      for (Timer timer : model.accepted) {
        assertThat(timer.future.toString())
            .contains(timer.fate.equals("pending") ? "due in" : timer.fate);
      }
    }

    void schedule(long delay) {
      Timer timer = new Timer();
      timer.id = model.accepted.size();
      timer.kind =
          random.nextInt(4) > 0 ? Kind.ONCE : random.nextBoolean() ? Kind.RATE : Kind.DELAY;
      timer.period = 1 + Seeds.anyMagnitude(random, bits);
      timer.cost = random.nextInt(8) == 0 ? Seeds.anyMagnitude(random, bits) : 0;
      timer.failsInRun = 1 + random.nextInt(12);
      if (model.shutdown || model.queue.size() >= capacity) {
        assertThatThrownBy(() -> submit(timer, delay))
            .isInstanceOf(RejectedExecutionException.class);
        model.rejected++;
      } else {
        timer.future = submit(timer, delay);
        model.accepted.add(timer);
        model.enqueue(timer, model.now + Math.max(0, delay));
      }
    }

    TaskFuture<?> submit(Timer timer, long delay) {
      AtomicInteger count = new AtomicInteger();
      Runnable body =
          () -> {
            runs.add(timer.id + "@" + time.nanoTime());
            time.advance(Duration.ofNanos(timer.cost));
            if (count.incrementAndGet() == timer.failsInRun) {
              throw new IllegalStateException("planned");
            }
          };
      return switch (timer.kind) {
        case ONCE -> scheduler.schedule(body, delay, NANOSECONDS);
        case RATE -> scheduler.scheduleAtFixedRate(body, delay, timer.period, NANOSECONDS);
        case DELAY -> scheduler.scheduleWithFixedDelay(body, delay, timer.period, NANOSECONDS);
      };
    }

    void cancelOrMove(boolean cancel) {
      if (model.accepted.isEmpty()) {
        return;
      }
      Timer timer = model.accepted.get(random.nextInt(model.accepted.size()));
      if (cancel) {
        assertThat(timer.future.cancel(random.nextBoolean())).isEqualTo(model.cancel(timer));
        return;
      }
      long delay = Seeds.anyMagnitude(random, bits);
      boolean pending = model.queue.remove(timer);
      assertThat(timer.future.reschedule(delay, NANOSECONDS)).isEqualTo(pending);
      if (pending) {
        model.enqueue(timer, model.now + delay);
        assertThat(timer.future.getDelay(NANOSECONDS)).isEqualTo(delay);
      }
    }

    void pause(boolean paused) {
      model.paused = paused;
      if (paused) {
        scheduler.pause();
      } else {
        scheduler.resume();
      }
      assertThat(scheduler.isPaused()).isEqualTo(paused);
    }

    void shutdown(boolean now) {
      if (now) {
        assertThat(scheduler.shutdownNow()).hasSameSizeAs(model.queue);
      } else {
        scheduler.shutdown();
      }
      model.shutdown = true;
      List.copyOf(model.queue).stream()
          .filter(timer -> now || timer.kind != Kind.ONCE)
          .forEach(model::cancel);
    }
  }

  @Test
  void runsOrderAndStatisticsAgreeWithTheModel() {
    Seeds.forEach(300, seed -> new Trial(seed).run());
  }
}
