package dev.punctual.spring.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Duration;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.autoconfigure.json.JsonTest;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;

/** A slice loads none of the starter's auto-configuration. Boot's slices all work alike. */
class SliceTest {
  @Nested
  @JsonTest
  @DirtiesContext
  @WithVirtualTime
  @ContextConfiguration(classes = {Apps.Scheduling.class, Probe.CronJob.class})
  class OnVirtualTime {
    @Test
    void jobsFollowTheTest(@Autowired VirtualTime time, @Autowired Probe job) {
      time.advance(Duration.ofSeconds(25));
      assertThat(job.startSeconds).containsExactly(10L, 20L);
    }
  }

  @Nested
  @JsonTest(properties = "punctual.defaults.durable=true")
  @DirtiesContext
  @WithVirtualTime
  @ContextConfiguration(classes = {Apps.Scheduling.class, Probe.CronJob.class})
  class WithNoDataSource {
    @Test
    void aDurableJobRunsAsALocalOne(@Autowired VirtualTime time, @Autowired Probe job) {
      time.advance(Duration.ofSeconds(25));
      assertThat(job.startSeconds).containsExactly(10L, 20L);
    }
  }

  @Nested
  @DirtiesContext
  @JsonTest(
      properties = {"punctual.scheduling.enabled=false", "punctual.defaults.timeout=${NOT_SET}"})
  @ContextConfiguration(classes = {Apps.Scheduling.class, Probe.CronJob.class})
  class SwitchedOff {
    @Test
    void nothingIsScheduled(@Autowired ScheduledTaskHolder processor) {
      assertThat(processor.getScheduledTasks()).isEmpty();
    }
  }
}
