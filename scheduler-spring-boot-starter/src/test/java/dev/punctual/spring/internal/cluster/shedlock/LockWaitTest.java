package dev.punctual.spring.internal.cluster.shedlock;

import static dev.punctual.spring.testing.Apps.NOTHING;
import static dev.punctual.spring.testing.Apps.eventually;
import static dev.punctual.spring.testing.Apps.resultOf;
import static dev.punctual.spring.testing.Apps.waitFor;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.PunctualTaskScheduler;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Logs;
import dev.punctual.spring.testing.Probe;
import dev.punctual.spring.testing.Store;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;

/** A run that waits for its lock is open, and has not started. */
class LockWaitTest {
  @RegisterExtension final Logs logs = new Logs();
  private final Store store = Store.slow();
  private final Probe task = new Probe();

  private interface WhileWaiting {
    void test(ConfigurableApplicationContext context, Future<?> job) throws Exception;
  }

  private void whileWaiting(String property, WhileWaiting test) {
    Apps.scheduling("punctual.defaults.once-per-cluster=true", property)
        .withBean(LockProvider.class, () -> store)
        .run(
            context -> {
              Future<?> job =
                  context
                      .getBean(Jobs.class)
                      .schedule("bill", JobSchedule.fixedRate(Duration.ofHours(1)), task::record);
              waitFor(store.asked);
              test.test(context, job);
            });
  }

  private void answerAndExpectNoRun() {
    store.answer.countDown();
    eventually(() -> task.runs() > 0 || (store.granted.get() > 0 && store.held.isEmpty()));
    assertThat(task.runs()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cancel", "pause", "stop"})
  void aWaitingRunThatIsUnwantedNeverStartsAndGivesItsClaimBack(String how) {
    whileWaiting(
        "",
        (context, job) -> {
          switch (how) {
            case "cancel" -> job.cancel(false);
            case "pause" -> context.getBean(Jobs.class).pause("bill");
            default -> context.getBean(PunctualTaskScheduler.class).stop();
          }
          answerAndExpectNoRun();
          if (how.equals("pause")) {
            eventually(() -> Apps.skipped(context, "paused") == 1);
          } else if (how.equals("stop")) {
            context.start();
            resultOf(task.thread);
          } else {
            eventually(() -> context.getBean(Jobs.class).list().isEmpty());
          }
        });
  }

  @Test
  void aWaitingRunNeverStartsOnceTheGracePeriodHasEnded() {
    whileWaiting(
        "spring.lifecycle.timeout-per-shutdown-phase=50ms",
        (context, job) -> {
          Future<?> closed = CompletableFuture.runAsync(context::close);
          eventually(
              () -> logs.warnings().stream().anyMatch(line -> line.startsWith("Closing goes on")));
          answerAndExpectNoRun();
          resultOf(closed);
        });
  }

  @Test
  void duringTheGracePeriodACloseWaitsForARunThatWaitsForItsLock() {
    whileWaiting(
        "",
        (context, job) -> {
          Future<?> closed = CompletableFuture.runAsync(context::close);
          eventually(() -> logs.infos().stream().anyMatch(line -> line.contains("waits up to")));
          store.answer.countDown();
          resultOf(closed);
          assertThat(task.runs()).isEqualTo(1);
          assertThat(store.runLocks()).isZero();
          assertThat(logs.infos()).anyMatch(line -> line.contains("job bill (waiting for"));
        });
  }

  @Test
  void aWaitingRunHoldsNoThreadAndTheWatchdogNamesItsStore() {
    whileWaiting(
        "spring.task.scheduling.pool.size=1",
        (context, job) -> {
          Future<?> other = context.getBean(PunctualTaskScheduler.class).submit(NOTHING);
          eventually(() -> !logs.warnings().isEmpty());
          assertThat(logs.warnings())
              .singleElement()
              .asString()
              .contains("job bill (waiting for", "its lock store, " + Store.class.getName());
          assertThat(other).isDone();
          assertThat(context.getBean(Jobs.class).get("bill").overdue())
              .isGreaterThan(Duration.ofSeconds(1));
          store.answer.countDown();
        });
  }
}
