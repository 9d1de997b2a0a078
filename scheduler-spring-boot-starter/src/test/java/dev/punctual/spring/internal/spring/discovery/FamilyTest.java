package dev.punctual.spring.internal.spring.discovery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FamilyTest {
  private static final JobSchedule MINUTELY = JobSchedule.fixedRate(Duration.ofMinutes(1));

  private final VirtualTime time = Apps.midnight();

  @Test
  void twoThousandMembersHaveTheMetersOfOneJobUntilTheLastIsCancelled() {
    Apps.on(time)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              MeterRegistry meters = context.getBean(MeterRegistry.class);
              int none = meters.getMeters().size();
              jobs.schedule("single", MINUTELY, Apps.NOTHING);
              int one = meters.getMeters().size() - none;
              List<Future<?>> members =
                  IntStream.range(0, 2_000)
                      .<Future<?>>mapToObj(
                          key -> jobs.schedule("sync", "t" + key, MINUTELY, Apps.NOTHING))
                      .toList();
              time.advance(Duration.ZERO);

              members.subList(1, 2_000).forEach(member -> member.cancel(false));
              assertThat(meters.getMeters()).hasSize(none + 2 * one);
              assertThat(
                      meters
                          .get("punctual.runs")
                          .tags("job.name", "sync", "outcome", "success")
                          .timer()
                          .count())
                  .isEqualTo(2_000);
              members.get(0).cancel(false);
              assertThat(meters.getMeters()).hasSize(none + one);
            });
  }

  @Test
  void membersShareSettingsAndArePausedRunAndReadOneByOne() {
    Apps.on(time, "punctual.jobs.sync.retries=1")
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              Probe failing = new Probe();
              Probe paused = new Probe();
              failing.failsUpTo(9);
              jobs.schedule("sync", "a.b", MINUTELY, failing::record);
              jobs.schedule("sync", "ab", MINUTELY, paused::record);
              jobs.pause("sync:ab");
              time.advance(Duration.ofSeconds(30));
              jobs.runNow("sync:ab");
              time.advance(Duration.ZERO);

              assertThat(failing.attempts()).containsExactly("0#1", "0#2");
              assertThat(paused.identities)
                  .singleElement()
                  .matches(run -> run.onRequest() && run.job().equals("sync:ab"));
              assertThat(jobs.get("sync:a.b").family()).isEqualTo("sync");
              assertThat(
                      context
                          .getBean(MeterRegistry.class)
                          .get("punctual.consecutive.failures")
                          .gauge()
                          .value())
                  .isEqualTo(2);
            });
  }

  @Test
  void aFamilyAndAJobCannotShareANameAndAKeyIsPlainText() {
    Apps.on(time)
        .run(
            context -> {
              Jobs jobs = context.getBean(Jobs.class);
              jobs.schedule("single", MINUTELY, Apps.NOTHING);
              jobs.schedule("sync", "a", MINUTELY, Apps.NOTHING);
              assertThatThrownBy(() -> jobs.runNow("sync"))
                  .hasMessageContaining("sync is a family");
              assertThatThrownBy(() -> jobs.schedule("single", "a", MINUTELY, Apps.NOTHING))
                  .hasMessageContaining("already a job named single");
              assertThatThrownBy(() -> jobs.schedule("sync", MINUTELY, Apps.NOTHING))
                  .hasMessageContaining("already a job named sync");
              assertThatThrownBy(() -> jobs.schedule("sync", "a", MINUTELY, Apps.NOTHING))
                  .hasMessageContaining("already a job named sync:a");
              assertThatThrownBy(() -> jobs.schedule("sync", "a/b", MINUTELY, Apps.NOTHING))
                  .hasMessageContaining("\"a/b\" cannot name");
            });
  }
}
