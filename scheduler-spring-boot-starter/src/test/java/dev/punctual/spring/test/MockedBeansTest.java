package dev.punctual.spring.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.times;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.verifyNoInteractions;

import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.testing.Apps;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.context.bean.override.mockito.MockitoSpyBean;

/** An application with a durable job still starts in a test that mocks or spies on its beans. */
class MockedBeansTest {
  static class Billing {
    final AtomicInteger runs = new AtomicInteger();

    @Scheduled(cron = "*/10 * * * * *")
    public void charge() {
      runs.incrementAndGet();
    }
  }

  /** With a job of the same method name, which must not be taken for the mocked one. */
  static class Fees {
    @Scheduled(cron = "@daily")
    public void charge() {}
  }

  @SpringBootTest(
      classes = {Apps.Everything.class, Apps.Scheduling.class, Billing.class, Fees.class},
      webEnvironment = SpringBootTest.WebEnvironment.NONE,
      properties = {"punctual.jobs.billing.charge.durable=true", "spring.main.banner-mode=off"})
  @DirtiesContext
  @WithVirtualTime
  abstract static class Application {
    @Autowired VirtualTime time;
    @Autowired Jobs jobs;
  }

  @Nested
  class MockedJob extends Application {
    @MockitoBean Billing billing;

    @Test
    void theContextStartsAndTheMockedJobDoesNotRun() {
      time.advance(Duration.ofSeconds(30));
      verifyNoInteractions(billing);
    }
  }

  @Nested
  class SpiedJob extends Application {
    @MockitoSpyBean Billing billing;

    @Test
    void aSpiedJobRunsUnderItsOwnNameAndStaysDurable() {
      time.advance(Duration.ofSeconds(30));
      verify(billing, times(3)).charge();
      assertThat(jobs.get("Billing.charge").durable()).isNotNull();
    }
  }

  @Nested
  class MockedScheduler extends Application {
    @MockitoBean TaskScheduler scheduler;

    @Test
    void theContextStartsWithAMockedTaskSchedulerAndNoJobRuns(@Autowired Billing billing) {
      time.advance(Duration.ofSeconds(30));
      assertThat(billing.runs).hasValue(0);
    }
  }

  @Nested
  class MockedThreadPoolScheduler extends Application {
    @MockitoBean ThreadPoolTaskScheduler scheduler;

    @Test
    void theContextStartsWithAMockedThreadPoolTaskSchedulerAndNoJobRuns(
        @Autowired Billing billing) {
      time.advance(Duration.ofSeconds(30));
      assertThat(billing.runs).hasValue(0);
    }
  }

  @Nested
  class SpiedScheduler extends Application {
    @MockitoSpyBean TaskScheduler scheduler;

    @Test
    void aSpiedSchedulerStillRunsTheJob(@Autowired Billing billing) {
      time.advance(Duration.ofSeconds(30));
      assertThat(billing.runs).hasValue(3);
    }
  }
}
