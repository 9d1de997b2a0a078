package dev.punctual.spring.testing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.punctual.VirtualTime;
import dev.punctual.spring.jobs.JobRun;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Scheduled;

/** The body of a job under test: it records each run, and does whatever the test tells it to. */
public class Probe {
  public final List<Long> startSeconds = new CopyOnWriteArrayList<>();
  public final List<String> wallTimes = new CopyOnWriteArrayList<>();
  public final List<JobRun> identities = new CopyOnWriteArrayList<>();
  public final CompletableFuture<Thread> thread = new CompletableFuture<>();
  public volatile IntConsumer action = run -> {};

  @Autowired(required = false)
  public VirtualTime time;

  private final AtomicInteger runs = new AtomicInteger();

  public static final class RateJob extends Probe {
    @Scheduled(fixedRate = 10_000)
    void run() {
      record();
    }
  }

  public static final class DelayJob extends Probe {
    @Scheduled(fixedDelay = 10_000)
    void run() {
      record();
    }
  }

  public static final class CronJob extends Probe {
    @Scheduled(cron = "*/10 * * * * *")
    void run() {
      record();
    }
  }

  public static final class FastJob extends Probe {
    @Scheduled(fixedRate = 10)
    void run() {
      record();
    }
  }

  /** Blocks in each run until the gate is opened. */
  public static class Gated extends Probe {
    public final CountDownLatch gate = new CountDownLatch(1);
    public final List<String> events = new CopyOnWriteArrayList<>();

    public Gated() {
      action = run -> events.add(Apps.waitFor(gate) ? "finished" : "interrupted");
    }
  }

  public static final class SlowJob extends Gated implements DisposableBean {
    @Scheduled(fixedRate = 100)
    void run() {
      record();
    }

    @Override
    public void destroy() {
      events.add("destroyed");
    }
  }

  public final int runs() {
    return runs.get();
  }

  public final void firstRunTakes(long seconds) {
    action = run -> time.advance(Duration.ofSeconds(run == 1 ? seconds : 0));
  }

  public final void failsUpTo(int lastRun) {
    action =
        run -> {
          if (run <= lastRun) {
            throw new IllegalStateException("run " + run + " fails");
          }
        };
  }

  /** Returns each run as the second of its slot and its attempt, such as 10#2. */
  public final List<String> attempts() {
    Instant start = Apps.midnight().clock().instant();
    return identities.stream()
        .map(run -> Duration.between(start, run.slot()).toSeconds() + "#" + run.attempt())
        .toList();
  }

  public final void record() {
    if (time != null) {
      startSeconds.add(NANOSECONDS.toSeconds(time.nanoTime()));
      wallTimes.add(OffsetDateTime.now(time.clock()).toString());
    }
    JobRun.current().ifPresent(identities::add);
    int run = runs.incrementAndGet();
    thread.complete(Thread.currentThread());
    action.accept(run);
  }
}
