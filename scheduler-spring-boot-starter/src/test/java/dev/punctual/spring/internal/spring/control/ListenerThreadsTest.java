package dev.punctual.spring.internal.spring.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.jobs.JobListener;
import dev.punctual.spring.testing.Apps;
import dev.punctual.spring.testing.Node;
import dev.punctual.spring.testing.Probe;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** The thread of a listener belongs to the application, and to no request. */
class ListenerThreadsTest {
  private static final InheritableThreadLocal<String> USER = new InheritableThreadLocal<>();

  @Test
  void aListenersThreadInheritsNothingFromItsFirstEventAndEndsWithTheContext() {
    CompletableFuture<Thread> thread = new CompletableFuture<>();
    List<String> users = new CopyOnWriteArrayList<>();
    JobListener listener =
        new JobListener() {
          @Override
          public void changed(String job, String action, String user) {
            users.add(String.valueOf(USER.get()));
            thread.complete(Thread.currentThread());
          }
        };
    Apps.scheduling("punctual.jobs.cron-job.run.cron=@yearly")
        .withBean(Probe.CronJob.class)
        .withBean(JobListener.class, () -> listener)
        .run(
            context -> {
              new Thread(
                      () -> {
                        USER.set("a request's user");
                        context.getBean(Jobs.class).pause(Node.JOB);
                      })
                  .start();
              Apps.resultOf(thread);
            });

    assertThat(users).containsExactly("null");
    assertThat(thread.join().isAlive()).isFalse();
  }
}
