package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static dev.punctual.spring.testing.Apps.waitFor;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ApplicationContext;

/** Runs that have to wait: for their exclusive group, or for so long that they are missed. */
class TurnsTest {
  private static final JobSchedule HOURLY = JobSchedule.fixedRate(Duration.ofHours(1));
  private static final String GROUP = "punctual.defaults.exclusive-group=billing";

  private final List<String> started = new CopyOnWriteArrayList<>();
  private final CountDownLatch gate = new CountDownLatch(1);

  /** Adds a job, and returns once its first run has reached the group. */
  private Future<?> add(ApplicationContext context, String name) {
    Jobs jobs = context.getBean(Jobs.class);
    Future<?> job =
        jobs.schedule(
            name,
            HOURLY,
            () -> {
              started.add(name);
              waitFor(gate);
            });
    eventually(
        () ->
            jobs.get(name).state() == JobStatus.State.RUNNING
                || jobs.get(name).counts().skipped() > 0);
    eventually(
        () ->
            context.getBean(PunctualTaskScheduler.class).getStats().running() == 1
                && !started.isEmpty());
    return job;
  }

  @Test
  void jobsOfAGroupRunOneAtATimeInTheOrderOfTheirArrivalAndWaitWithNoThread() {
    Apps.scheduling(
            GROUP,
            "punctual.jobs.c.exclusive-group=BILLING",
            "punctual.jobs.other.exclusive-group=")
        .run(
            context -> {
              Stream.of("a", "d", "c", "b").forEach(name -> add(context, name));
              Probe other = new Probe();
              context.getBean(Jobs.class).schedule("other", HOURLY, other::record);
              resultOf(other.thread);
              assertThat(started).containsExactly("a");
              gate.countDown();
              eventually(() -> started.size() == 4);
              assertThat(started).containsExactly("a", "d", "c", "b");
            });
  }

  @Test
  void aRunLeavesTheLineWhenItIsPausedOrCancelledOrTooLate() {
    Apps.scheduling(GROUP, "punctual.jobs.late.start-within=200ms")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Stream.of("first", "paused", "late").forEach(name -> add(context, name));
              add(context, "cancelled").cancel(false);
              add(context, "last");
              jobs.pause("paused");
              eventually(
                  () ->
                      Apps.skipped(context, "paused") == 1 && Apps.skipped(context, "missed") == 1);
              assertThat(jobs.list()).hasSize(4);
              gate.countDown();
              eventually(() -> started.contains("last"));
              assertThat(started).containsExactly("first", "last");
            });
  }

  @Test
  void aLongLineThatIsCalledOffAtOnceEmpties() {
    Apps.scheduling(GROUP)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              add(context, "first");
              AtomicInteger runs = new AtomicInteger();
              IntStream.range(0, 5_000)
                  .forEach(key -> jobs.schedule("sync", "t" + key, HOURLY, runs::incrementAndGet));
              eventually(() -> jobs.get("sync:t4999").state() == JobStatus.State.RUNNING);
              context.getBean(PunctualTaskScheduler.class).stop();
              context.getBean(PunctualTaskScheduler.class).start();
              gate.countDown();
              eventually(() -> runs.get() == 5_000);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "fixed-rate=10s, 0 35 40 50, 2",
    "cron=*/10 * * * * *, 10 50, 3",
    "fixed-delay=10s, 0 45, 0"
  })
  void aSlotThatCannotStartInTimeIsMissed(String schedule, String starts, int missed) {
    VirtualTime time = Apps.midnight();
    Apps.on(time, "punctual.jobs.rate-job.run." + schedule, "punctual.defaults.start-within=5s")
        .withBean(Probe.RateJob.class)
        .run(
            context -> {
              Probe job = context.getBean(Probe.class);
              job.firstRunTakes(35);
              time.advance(Duration.ofSeconds(50));
              assertThat(job.startSeconds.stream().map(String::valueOf))
                  .containsExactly(starts.split(" "));
              assertThat(Apps.skipped(context, "missed")).isEqualTo(missed);
            });
  }

  @Test
  void aCronThatWaitedForAThreadIsMissedButJitterAloneMissesNothing() {
    VirtualTime time = Apps.midnight();
    Apps.on(time, "punctual.defaults.start-within=2s", "punctual.defaults.jitter=9s")
        .withBean(Probe.CronJob.class)
        .run(
            context -> {
              time.advance(Duration.ofSeconds(305));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(30);
              context
                  .getBean(PunctualTaskScheduler.class)
                  .execute(() -> time.advance(Duration.ofSeconds(8)));
              time.advance(Duration.ofSeconds(14));
              assertThat(context.getBean(Probe.class).runs()).isEqualTo(30);
              assertThat(Apps.skipped(context, "missed")).isEqualTo(1);
            });
  }
}
