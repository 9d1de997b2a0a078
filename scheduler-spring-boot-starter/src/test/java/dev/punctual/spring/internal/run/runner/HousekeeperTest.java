package dev.punctual.spring.internal.run.runner;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.clearInvocations;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import dev.punctual.VirtualTime;
import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.internal.support.Timebase;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.Outcome;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Bare;
import dev.punctual.spring.testing.Probe;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.mockito.AdditionalAnswers;
import org.slf4j.LoggerFactory;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;

/** A timeout comes on time, whichever code of the application is blocked. */
class HousekeeperTest {
  private final Probe.Gated blocked = new Probe.Gated();
  private final ApplicationContextRunner app =
      Apps.scheduling("punctual.jobs.slow.timeout=10ms", "punctual.jobs.first.timeout=100ms");

  private void assertATimeoutComesWhileBlocked(ApplicationContext context) throws Exception {
    Probe.Gated slow = new Probe.Gated();
    try {
      resultOf(blocked.thread);
      Jobs jobs = context.getBean(Jobs.class);
      jobs.schedule("slow", JobSchedule.fixedDelay(Duration.ofHours(1)), slow::record);
      // The timeout may come before the task is entered, so the task itself cannot report it.
      eventually(
          () -> jobs.history("slow").stream().anyMatch(run -> run.outcome() == Outcome.TIMEOUT));
    } finally {
      blocked.gate.countDown();
      slow.gate.countDown();
    }
  }

  @Test
  void aTriggerIsAskedAsideAfterItsDecoratorHasDroppedARun() {
    VirtualTime time = Apps.midnight();
    Queue<Runnable> aside = new ArrayDeque<>();
    AtomicInteger asked = new AtomicInteger();
    Runner runner =
        Bare.runner(new Platform(time, aside::add, Timebase.NEVER), time.clock(), task -> NOTHING);
    runner.repeat(NOTHING, past -> asked.incrementAndGet() == 1 ? Instant.EPOCH : null, null);

    time.advance(Duration.ofMinutes(1));
    assertThat(asked).hasValue(1);

    List.copyOf(aside).forEach(Runnable::run);
    assertThat(asked).hasValue(2);
  }

  @Test
  void aClockOfTheApplicationsIsComparedAsideAndByOneThreadAtATime() {
    VirtualTime time = Apps.midnight();
    Queue<Runnable> aside = new ArrayDeque<>();
    Clock clock = mock(Clock.class, AdditionalAnswers.delegatesTo(time.clock()));
    Runner runner = Bare.runner(new Platform(time, aside::add, Timebase.NEVER), clock, null);
    runner.repeat(NOTHING, past -> Instant.parse("2040-01-01T00:00:00Z"), null);
    clearInvocations(clock);

    time.advance(Duration.ofMinutes(1));
    verify(clock, never()).instant();
    assertThat(aside).hasSize(1);

    aside.remove().run();
    verify(clock).instant();
  }

  @Test
  void anObservationHandlerThatBlocksAtOneTimeoutHoldsUpNoOther() {
    Probe.Gated first = new Probe.Gated();
    ObservationRegistry registry = ObservationRegistry.create();
    registry
        .observationConfig()
        .observationHandler(
            new ObservationHandler<>() {
              @Override
              public boolean supportsContext(Observation.Context observed) {
                return true;
              }

              @Override
              public void onScopeOpened(Observation.Context observed) {
                if (!Thread.currentThread().getName().startsWith("scheduling-")) {
                  blocked.record();
                }
              }
            });
    app.withBean(ObservationRegistry.class, () -> registry)
        .run(
            context -> {
              context
                  .getBean(Jobs.class)
                  .schedule("first", JobSchedule.fixedDelay(Duration.ofHours(1)), first::record);
              assertATimeoutComesWhileBlocked(context);
            });
  }

  @Test
  void anAppenderThatBlocksOnTheWatchdogsWarningHoldsUpNoTimeout() {
    Logger log = (Logger) LoggerFactory.getLogger(Watchdog.class);
    UnsynchronizedAppenderBase<ILoggingEvent> appender =
        new UnsynchronizedAppenderBase<>() {
          @Override
          protected void append(ILoggingEvent event) {
            blocked.record();
          }
        };
    appender.start();
    log.addAppender(appender);
    try {
      app.withPropertyValues("punctual.pool.max-size=1")
          .run(
              context -> {
                PunctualTaskScheduler scheduler = context.getBean(PunctualTaskScheduler.class);
                Probe.Gated busy = new Probe.Gated();
                scheduler.execute(busy::record);
                scheduler.execute(NOTHING);
                resultOf(blocked.thread);
                busy.gate.countDown();
                assertATimeoutComesWhileBlocked(context);
              });
    } finally {
      log.detachAppender(appender);
    }
  }
}
