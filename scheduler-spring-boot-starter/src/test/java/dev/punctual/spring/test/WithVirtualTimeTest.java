package dev.punctual.spring.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.VirtualTime;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Probe;
import java.time.Clock;
import java.time.Duration;
import java.time.LocalTime;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Bean;

@SpringBootTest(
    classes = {
      Apps.Everything.class,
      Apps.Scheduling.class,
      Probe.CronJob.class,
      WithVirtualTimeTest.OwnClock.class
    },
    webEnvironment = SpringBootTest.WebEnvironment.NONE)
@WithVirtualTime(start = "2031-06-01T12:00", zone = "Europe/Berlin")
@org.springframework.test.annotation.DirtiesContext
class WithVirtualTimeTest {
  static class OwnClock {
    @Bean
    Clock clock() {
      return Clock.systemUTC();
    }
  }

  @Test
  void jobsAndTheApplicationsClockFollowTheTest(
      @Autowired VirtualTime time, @Autowired Clock clock, @Autowired Probe job) {
    time.advance(Duration.ofSeconds(25));
    assertThat(job.wallTimes)
        .containsExactly("2031-06-01T12:00:10+02:00", "2031-06-01T12:00:20+02:00");
    assertThat(LocalTime.now(clock)).hasToString("12:00:25");
  }
}
