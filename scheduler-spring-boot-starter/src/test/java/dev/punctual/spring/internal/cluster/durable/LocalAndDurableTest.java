package dev.punctual.spring.internal.cluster.durable;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.Scheduler;
import dev.punctual.VirtualTime;
import dev.punctual.spring.internal.cluster.common.StoreCalls;
import dev.punctual.spring.internal.cluster.database.Database;
import dev.punctual.spring.internal.model.agenda.Event;
import dev.punctual.spring.internal.model.settings.JobName;
import dev.punctual.spring.internal.model.settings.JobSettings;
import dev.punctual.spring.internal.model.settings.SchemaMode;
import dev.punctual.spring.internal.model.timetable.CronTimetable;
import dev.punctual.spring.internal.model.timetable.IntervalTimetable;
import dev.punctual.spring.internal.model.timetable.Timetable;
import dev.punctual.spring.internal.run.runner.BeanInstance;
import dev.punctual.spring.internal.run.runner.Cluster;
import dev.punctual.spring.internal.run.runner.Job;
import dev.punctual.spring.internal.run.runner.JobTransactions;
import dev.punctual.spring.internal.run.store.ChangeNote;
import dev.punctual.spring.internal.run.store.MemoryStore;
import dev.punctual.spring.jobs.Gap;
import dev.punctual.spring.jobs.JobRun;
import dev.punctual.spring.jobs.JobStatus;
import dev.punctual.spring.jobs.SkipReason;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Bare;
import dev.punctual.spring.testing.Seeds;
import dev.punctual.spring.testing.Settings;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.util.Assert;

/**
 * One script of slow runs, failures, pauses, requests, stops, backfills and reschedules gives a
 * local and a durable job the same runs.
 */
class LocalAndDurableTest {
  private static final ChangeNote NOTE = new ChangeNote("any", null, "");
  private static final JobName NAME = new JobName("job", "job", null);

  private record SlotAccounting(List<String> runs, List<Gap> gaps, JobStatus.Counts counts) {}

  @Test
  void aLocalAndADurableJobMakeTheSameRunsAndLeaveTheSameGaps() {
    Seeds.each(100, seed -> assertThat(play(seed, true)).isEqualTo(play(seed, false)));
  }

  private static Timetable draw(Random random) {
    int seconds = Seeds.oneOf(random, 10, 15, 20);
    return Seeds.oneOf(
        random,
        CronTimetable.of("*/" + seconds + " * * * * *", ZoneOffset.UTC),
        IntervalTimetable.rate(0, SECONDS.toNanos(seconds)),
        IntervalTimetable.delay(0, SECONDS.toNanos(seconds)));
  }

  private static Event repairOfLatestGap(Job job) {
    return job.status().gaps().stream()
        .findFirst()
        .<Event>map(gap -> new Event.Rerun(job.pastSlots().between(gap.first(), gap.last())))
        .orElse(Event.REQUEST);
  }

  private static SlotAccounting play(long seed, boolean durable) {
    Random random = new Random(seed);
    VirtualTime time = Apps.midnight();
    JobSettings settings = Settings.drawn(random, true);
    StoreCalls calls = new StoreCalls(time, Runnable::run);
    SingleConnectionDataSource source = new SingleConnectionDataSource("jdbc:h2:mem:", true);
    Database database = new Database(() -> source, SchemaMode.ALWAYS);
    Cluster.Parts parts =
        durable
            ? new DurableStore(
                    database.tablesOf("shop"),
                    new DurableStore.Setup(
                        new Tables.Node("a", "a", "1", true),
                        calls,
                        Clock.systemUTC(),
                        DurableStore.POLL,
                        any -> "id",
                        DurableStore.MOST_HELD))
                .partsOf(NAME, settings, null)
            : new Cluster.Parts(List.of(), new MemoryStore(settings, "id"::hashCode));
    Job job =
        new Job(
            NAME, settings, parts.gates(), parts.store(), JobTransactions.NONE, true, idle -> {});
    List<String> runs = new ArrayList<>();
    Runnable body =
        () -> {
          JobRun run = JobRun.current().orElseThrow();
          Random ofRun = new Random(seed * 1_000 + runs.size());
          runs.add(run + " after " + run.lastSuccessfulSlot() + " at " + time.clock().instant());
          time.advance(Duration.ofMillis(ofRun.nextInt(ofRun.nextInt(5) == 0 ? 45_000 : 2_000)));
          Assert.state(ofRun.nextInt(3) > 0, "It fails");
        };
    Bare.runner(time)
        .start(
            job,
            new BeanInstance(SkipReason.DECLINED),
            Bare.asCall(body),
            draw(random),
            failure -> {});
    // The commands come from a scheduler of their own, and so also during a run.
    try (Scheduler operator = Scheduler.builder().timeSource(time).build()) {
      for (int command = 0; command < 12; command++) {
        Event event =
            Seeds.oneOf(
                random,
                Event.PAUSE,
                Event.RESUME,
                Event.RESUME,
                Event.REQUEST,
                Event.WITHDRAW,
                Event.STOP,
                null,
                new Event.Reschedule(draw(random)),
                new Event.Reschedule(null));
        operator.schedule(
            () -> job.command(event != null ? event : repairOfLatestGap(job), NOTE),
            random.nextInt(300_000),
            MILLISECONDS);
      }
      time.advance(Duration.ofSeconds(330));
    }
    Thread.interrupted();
    // The last run may have outlasted that time, so that no timer has yet stored what it missed.
    job.command(Event.SETTLE, NOTE);
    JobStatus status = job.status();
    source.destroy();
    assertThat(runs).isNotEmpty();
    return new SlotAccounting(runs, status.gaps(), status.counts());
  }
}
