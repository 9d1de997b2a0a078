package dev.punctual.spring.dropin;

import static dev.punctual.spring.dropin.EitherScheduler.app;
import static dev.punctual.spring.testing.Apps.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.testing.Apps;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.task.ThreadPoolTaskSchedulerCustomizer;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextImpl;

/** What a job finds on its thread: inherited thread-locals, the class loader and interrupts. */
class ThreadStateTest {
  @BeforeEach
  void makeTheSecurityContextInheritable() {
    SecurityContextHolder.setStrategyName(SecurityContextHolder.MODE_INHERITABLETHREADLOCAL);
  }

  @AfterEach
  void restoreTheSecurityContext() {
    SecurityContextHolder.clearContext();
    SecurityContextHolder.setStrategyName(SecurityContextHolder.MODE_THREADLOCAL);
  }

  private static void signIn(String user) {
    SecurityContextHolder.setContext(
        new SecurityContextImpl(new TestingAuthenticationToken(user, "")));
  }

  private static String user() {
    Authentication authentication = SecurityContextHolder.getContext().getAuthentication();
    return authentication == null ? "nobody" : authentication.getName();
  }

  /** Asks on three threads at once on Punctual, which has to add two, and on Spring's only one. */
  private static <T> List<T> onEveryThread(
      boolean punctual, TaskScheduler scheduler, Supplier<T> question) {
    int threads = punctual ? 3 : 1;
    List<T> answers = new CopyOnWriteArrayList<>();
    CountDownLatch asked = new CountDownLatch(threads);
    for (int i = 0; i < threads; i++) {
      scheduler.schedule(
          () -> {
            answers.add(question.get());
            asked.countDown();
            Apps.waitFor(asked);
          },
          Instant.EPOCH);
    }
    Apps.waitFor(asked);
    return answers;
  }

  /** Signs in while the context starts, and after the scheduler has been made. */
  static class SystemUser implements InitializingBean {
    final CompletableFuture<String> seen = new CompletableFuture<>();

    SystemUser(TaskScheduler madeFirst) {}

    @Override
    public void afterPropertiesSet() {
      signIn("system");
    }

    @Scheduled(initialDelay = 0)
    void run() {
      seen.complete(user());
    }
  }

  @ParameterizedTest(name = "punctual.enabled={0}, virtual threads {1}")
  @CsvSource({"true, false", "true, true", "false, false", "false, true"})
  void everyThreadInheritsTheUserThatStartUpSignedIn(boolean punctual, boolean virtual) {
    app(punctual, "spring.threads.virtual.enabled=" + virtual)
        .withBean(SystemUser.class)
        .run(
            context -> {
              assertThat(resultOf(context.getBean(SystemUser.class).seen)).isEqualTo("system");
              signIn("somebody later");
              assertThat(
                      onEveryThread(
                          punctual, context.getBean(TaskScheduler.class), ThreadStateTest::user))
                  .containsOnly("system");
            });
  }

  @Test
  void noThreadInheritsTheUserOfARequestThatSchedulesTheFirstTask() {
    signIn("system");
    app(true)
        .run(
            context -> {
              FutureTask<List<String>> request =
                  new FutureTask<>(
                      () -> {
                        signIn("alice");
                        return onEveryThread(
                            true, context.getBean(TaskScheduler.class), ThreadStateTest::user);
                      });
              new Thread(request).start();
              assertThat(resultOf(request)).containsOnly("system");
            });
  }

  @OnBoth
  void everyThreadHasTheClassLoaderOfTheThreadThatStartedTheScheduler(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              Thread starter = Thread.currentThread();
              ClassLoader before = starter.getContextClassLoader();
              try (URLClassLoader plugins = new URLClassLoader(new URL[0], before)) {
                starter.setContextClassLoader(plugins);
                assertThat(
                        onEveryThread(
                            punctual,
                            context.getBean(TaskScheduler.class),
                            () -> Thread.currentThread().getContextClassLoader()))
                    .containsOnly(plugins);
              } finally {
                starter.setContextClassLoader(before);
              }
            });
  }

  @OnBoth
  void theThreadsOfAnApplicationsFactoryInheritTheUserAndAreNoDaemons(boolean punctual) {
    signIn("system");
    app(punctual)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () -> scheduler -> scheduler.setThreadFactory(Thread::new))
        .run(
            context ->
                assertThat(
                        onEveryThread(
                            punctual,
                            context.getBean(TaskScheduler.class),
                            () -> user() + " " + Thread.currentThread().isDaemon()))
                    .containsOnly("system " + Thread.currentThread().isDaemon()));
  }

  @OnBoth
  void aThreadFactoryMayAskTheSchedulerForItsSize(boolean punctual) {
    app(punctual)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () ->
                scheduler ->
                    scheduler.setThreadFactory(
                        body -> new Thread(body, "job-" + scheduler.getPoolSize())))
        .run(
            context ->
                assertThat(
                        onEveryThread(
                            punctual,
                            context.getBean(TaskScheduler.class),
                            () -> Thread.currentThread().getName()))
                    .containsExactlyInAnyOrderElementsOf(
                        punctual ? List.of("job-0", "job-1", "job-2") : List.of("job-0")));
  }

  @OnBoth
  void aCallerThatWasInterruptedCanScheduleAndStaysInterrupted(boolean punctual) {
    app(punctual)
        .run(
            context -> {
              CompletableFuture<Boolean> taskWasInterrupted = new CompletableFuture<>();
              FutureTask<Boolean> caller =
                  new FutureTask<>(
                      () -> {
                        Thread.currentThread().interrupt();
                        context
                            .getBean(TaskScheduler.class)
                            .schedule(
                                () -> taskWasInterrupted.complete(Thread.interrupted()),
                                Instant.EPOCH);
                        return Thread.interrupted();
                      });
              new Thread(caller).start();
              assertThat(resultOf(caller)).isTrue();
              assertThat(resultOf(taskWasInterrupted)).isFalse();
            });
  }

  static class SelfInterrupting {
    final BlockingQueue<Boolean> interruptedAtStart = new LinkedBlockingQueue<>();

    @Scheduled(fixedDelay = 1)
    void run() {
      interruptedAtStart.add(Thread.currentThread().isInterrupted());
      Thread.currentThread().interrupt();
      throw new IllegalStateException("gave up");
    }
  }

  @OnBoth
  void aJobsOwnInterruptReachesTheErrorHandlerAndNotTheNextRun(boolean punctual) {
    BlockingQueue<Boolean> interruptedInHandler = new LinkedBlockingQueue<>();
    app(punctual)
        .withBean(SelfInterrupting.class)
        .withBean(
            ThreadPoolTaskSchedulerCustomizer.class,
            () ->
                scheduler ->
                    scheduler.setErrorHandler(
                        failure ->
                            interruptedInHandler.add(Thread.currentThread().isInterrupted())))
        .run(
            context -> {
              BlockingQueue<Boolean> atStart =
                  context.getBean(SelfInterrupting.class).interruptedAtStart;
              assertThat(List.of(atStart.take(), atStart.take(), atStart.take()))
                  .containsOnly(false);
              assertThat(interruptedInHandler.take()).isTrue();
            });
  }
}
